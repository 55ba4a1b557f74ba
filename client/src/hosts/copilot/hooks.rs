//! Turns Copilot's hook input into the form that the other hosts send, and our answer into the form that it takes.

use std::path::{Path, PathBuf};
use std::{env, fs};

use pi_refactor_protocol::Folders;
use serde_json::{Value, json};

use super::order;
use crate::hosts::kit::rival::OUR_MARK;
use crate::hosts::kit::rows;
use crate::render::fenced;
use crate::session::file_name_for;

/// Opens our skill in the prompt that Copilot makes of it.
const SKILL_OPENING: &str = "<skill-context name=\"refactor\">\n";

pub(super) const FULL_NAME: &str = "/pi-refactor:refactor";

/// How many Copilot processes are remembered as having been given our command.
const REMEMBERED_PROCESSES: usize = 16;

pub(super) fn read(mut input: Value, settings_folder: &Path) -> Value {
    // VS Code runs these hooks too, in the workspace's folder, and may not name it.
    if input.is_object() && input["cwd"].is_null() {
        input["cwd"] = json!(env::current_dir().ok());
    }
    if let Some(session) = users_session(&input, settings_folder) {
        input["session_id"] = session.into();
    }
    let Some(session) = input["session_id"].as_str() else {
        return input;
    };
    let folder = settings_folder.join("session-state").join(session);
    let transcript = folder.join("events.jsonl");
    // A fork may get copies of its parent's files.
    let gate = folder.join(format!("pi-refactor-{session}.lock"));
    let _ = match input["hook_event_name"].as_str() {
        Some("SessionStart") => order::hold(&gate),
        Some("UserPromptSubmit") if input["agent_id"].is_null() => order::wait_at(&gate),
        _ => Ok(()),
    };
    if let Some(typed) = input["prompt"].as_str().and_then(our_skill_as_typed) {
        input["prompt"] = typed.into();
    }
    if input["prompt"]
        .as_str()
        .is_some_and(|prompt| prompt.starts_with("/refactor") || prompt.starts_with(FULL_NAME))
    {
        remember_this_process();
    }
    match input["source"].as_str() {
        Some("new") if is_this_process_remembered() => input["source"] = "clear".into(),
        Some("new") => input["source"] = "startup".into(),
        Some("resume") if parent_of_fork(&transcript).is_some() => input["source"] = "fork".into(),
        _ => {}
    }
    if input["transcript_path"].is_null() {
        input["transcript_path"] = transcript.to_str().into();
    }
    input
}

/// The session that a sub-agent works for. It names only its parent, which may be a sub-agent too, so each leaves its
/// own id in that session's folder.
fn users_session(input: &Value, settings_folder: &Path) -> Option<String> {
    let (agent, parent) = (
        input["session_id"].as_str()?,
        input["parent_agent_id"].as_str()?,
    );
    let mark = |agent: &str| format!("pi-refactor-{}.agent", file_name_for(agent));
    let sessions = settings_folder.join("session-state");
    let mut folder = sessions.join(parent);
    if !folder.is_dir() {
        let mut folders = sessions.read_dir().ok()?.flatten().map(|it| it.path());
        folder = folders.find(|it| it.join(mark(parent)).exists())?;
    }
    let _ = fs::write(folder.join(mark(agent)), "");
    Some(folder.file_name()?.to_str()?.to_owned())
}

/// A hook sees a typed skill expanded. The text before it tells that from a message that quotes one.
fn our_skill_as_typed(prompt: &str) -> Option<String> {
    let (preface, skill) = prompt.split_once(SKILL_OPENING)?;
    let skill = skill.trim_end().strip_suffix("</skill-context>")?;
    let (body, arguments) = skill.split_once("\nARGUMENTS: ").unwrap_or((skill, ""));
    let was_typed = preface.starts_with("The user explicitly invoked");
    let is_plugins = preface.contains(FULL_NAME);
    let name = if is_plugins { FULL_NAME } else { "/refactor" };
    (was_typed && body.contains(OUR_MARK)).then(|| format!("{name} {}", arguments.trim()))
}

/// A fork opens as a resume, on a copy of its parent's events and a note that names the parent.
pub(super) fn parent_of_fork(transcript: &Path) -> Option<String> {
    let is_said = |row: &Value| row["type"] == "user.message" || row["data"]["infoType"] == "fork";
    let last = rows(transcript).filter(is_said).last()?;
    let note = last["data"]["message"]
        .as_str()?
        .strip_prefix("Forked from ")?;
    let (parent, _) = note.split_once(") as ")?;
    Some(parent.rsplit_once('(')?.1.to_owned())
}

/// `/clear` and a new launch look alike to a hook, but only the first stays in the process that was given the command.
fn is_this_process_remembered() -> bool {
    this_process().is_some_and(|(process, file)| remembered(&file).contains(&process))
}

fn remember_this_process() {
    let Some((process, file)) = this_process() else {
        return;
    };
    let mut processes = remembered(&file);
    processes.retain(|other| *other != process);
    processes.insert(0, process);
    processes.truncate(REMEMBERED_PROCESSES);
    // If this fails, the next session is told that a packet waits.
    let _ = fs::write(file, processes.join("\n"));
}

fn remembered(file: &Path) -> Vec<String> {
    let text = fs::read_to_string(file).unwrap_or_default();
    text.lines().map(String::from).collect()
}

fn this_process() -> Option<(String, PathBuf)> {
    let process = env::var("COPILOT_LOADER_PID").ok()?;
    Some((
        process,
        Folders::from_env().ok()?.state.join("copilot-processes"),
    ))
}

/// For our extension, which finds it in the session's folder. Where that is not loaded, the user has the reply.
pub(super) fn leave_follow_up(settings_folder: &Path, session: &str, effect: &Value) {
    let folder = settings_folder.join("session-state").join(session);
    let _ = tempfile::NamedTempFile::new_in(&folder).and_then(|staged| {
        fs::write(&staged, effect.to_string())?;
        Ok(staged.persist(folder.join("pi-refactor-follow-up.json"))?)
    });
}

/// Copilot shows the user a line of progress, and gives the model only context at the top level.
pub(super) fn write(answer: &Value) -> Vec<Value> {
    let mut lines = Vec::new();
    if let Some(message) = answer["systemMessage"].as_str() {
        lines.push(json!({ "type": "progress", "message": fenced(message) }));
    }
    if let Some(reason) = answer["reason"].as_str() {
        lines.push(json!({ "decision": answer["decision"], "reason": fenced(reason) }));
    } else if let Some(context) = answer.pointer("/hookSpecificOutput/additionalContext") {
        lines.push(json!({ "additionalContext": context }));
    }
    lines
}
