//! What can keep our command from working in Codex.

use super::app_server::{self, ListedHook};
use crate::hosts::kit::{Adapter, Check, Setup, plugin};

pub(super) fn approval_of_installed(setup: &Setup) -> Option<Check> {
    if !setup.changes_nothing() {
        return None;
    }
    let hooks = setup.adapter.hooks.as_ref()?;
    let place = hooks.file.display().to_string();
    Some(approval(&place, |hook| hooks.is_our_command(&hook.command)))
}

pub(super) fn approval_of_plugin() -> Check {
    approval("the plugin", |hook| {
        hook.plugin_id.as_deref() == Some(plugin::ID)
    })
}

fn approval(place: &str, is_ours: impl Fn(&ListedHook) -> bool) -> Check {
    let unknown = |cause: &str| {
        let message = format!("Whether the hooks are approved is not known: {cause}.");
        Check::warning("codex", message, "See /hooks in Codex.")
    };
    let Ok(codex) = which::which("codex") else {
        return unknown("`codex` is not on PATH");
    };
    let mut listed = match app_server::list_hooks(&codex) {
        Ok(listed) => listed,
        Err(error) => return unknown(&error.to_string()),
    };
    listed.retain(is_ours);
    if listed.is_empty() {
        let message = format!("Codex does not load the hooks in {place}.");
        let fix = "Update Codex, turn its `hooks` feature on, and see what /hooks reports.";
        return Check::problem("codex", message, fix);
    }
    listed.retain(|hook| !hook.will_run());
    let fix = "Approve them in Codex with /hooks.";
    if listed.is_empty() {
        Check::ok("codex", "The hooks are approved.")
    } else if listed.iter().all(ListedHook::is_for_tool_calls) {
        let message =
            "The hooks for tool calls are not approved, so a whole turn counts as one step.";
        Check::warning("codex", message, fix)
    } else {
        let message = "The hooks are not approved, so Codex skips them.";
        Check::problem("codex", message, fix)
    }
}

pub(super) fn old_prompt(adapter: &Adapter) -> Option<Check> {
    let prompt = adapter.folder.join("prompts/refactor.md");
    if !prompt.exists() {
        return None;
    }
    let prompt = prompt.display();
    let message = format!("Codex no longer reads {prompt}; $refactor replaces /prompts:refactor.");
    let fix = "Remove it if it came with the old npm package.";
    Some(Check::warning("codex", message, fix))
}
