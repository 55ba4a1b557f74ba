//! Tells the user's words from the text that Codex writes under the user's role.

use crate::trace::json::Content;

/// Text under the user's role that Codex wrote itself.
pub(super) fn is_context(text: &str) -> bool {
    const OPENINGS: &[&str] = &[
        "<codex_internal_context",
        "<goal_context>",
        "<hook_prompt",
        "<recommended_plugins>",
        "# AGENTS.md instructions",
        "<environment_context>",
        "<user_instructions>",
        "<user_shell_command>",
        "<user_action>",
        "<turn_aborted>",
        "<subagent_notification>",
        "<skill>",
        "<image name=",
        "</image>",
        "Another language model started to solve this problem",
        "Warning: apply_patch was requested via",
    ];
    OPENINGS
        .iter()
        .any(|opening| text.trim_start().starts_with(opening))
}

/// The editor extension puts its open tabs before the request.
pub(super) fn as_typed(mut content: Content) -> Content {
    if content
        .text
        .trim_start()
        .starts_with("# Context from my IDE setup:")
        && let Some((_, request)) = content.text.split_once("## My request for Codex:\n")
    {
        content.text = request.into();
    }
    content
}

/// Where the plan is, if the prompt opens a new thread on an approved one.
pub(super) fn plan_path(prompt: &str) -> Option<&str> {
    prompt
        .strip_prefix("Read the approved plan at ")?
        .trim_end()
        .strip_suffix(" and implement it.")
}

/// Older versions put that plan in the prompt. Gives the instruction and the plan.
pub(super) fn quoted_plan(prompt: &str) -> Option<(&str, &str)> {
    prompt
        .split_once("\n\n")
        .filter(|_| prompt.starts_with("A previous agent produced the plan below"))
}
