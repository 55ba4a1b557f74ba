//! The bundled pi session. It is scripted; its test results are what those edits really give.

use pi_refactor_protocol::Error;
use serde_json::Value;

use super::scratch::{Scratch, failed};
use crate::output::{CYAN, DIM, RED, paint};

pub(super) const ID: &str = "demo";
pub(super) const TRANSCRIPT: &str = "../session.jsonl";
const SESSION: &str = include_str!("session.jsonl");

fn entries() -> impl Iterator<Item = Value> {
    SESSION
        .lines()
        .map(|line| serde_json::from_str(line).expect("the bundled session is JSON"))
}

/// Saves the transcript as if it had just been recorded in the scratch repository.
pub(super) fn save(scratch: &Scratch) -> Result<(), Error> {
    let mut entries: Vec<_> = entries().collect();
    entries[0]["cwd"] = scratch.repository.to_string_lossy().into();
    for entry in &mut entries {
        entry["timestamp"] = jiff::Timestamp::now().to_string().into();
    }
    let text: String = entries.iter().map(|entry| format!("{entry}\n")).collect();
    std::fs::write(scratch.repository.join(TRANSCRIPT), text).map_err(failed)
}

/// Does to the repository what the session's tools did, and returns the conversation in brief.
pub(super) fn play(scratch: &Scratch) -> Result<String, Error> {
    let mut story = Vec::new();
    for entry in entries() {
        let message = &entry["message"];
        for part in items(&message["content"]) {
            match (text(&message["role"]), text(&part["type"])) {
                ("user", _) => {
                    story.push(format!("{}    {}", paint(CYAN, "you"), text(&part["text"])))
                }
                ("assistant", "text") => {
                    story.push(format!("{}  {}", paint(CYAN, "agent"), text(&part["text"])))
                }
                ("assistant", _) => {
                    let done = play_tool(scratch, text(&part["name"]), &part["arguments"])?;
                    story.push(format!("       {}", paint(DIM, done)));
                }
                _ => {
                    if let Some(call) = story.last_mut().filter(|_| message["isError"] == true) {
                        *call += &paint(RED, " (fails)");
                    }
                }
            }
        }
    }
    Ok(story.join("\n"))
}

/// Of the shell commands only commits change anything, so the demo needs no Python.
fn play_tool(scratch: &Scratch, name: &str, arguments: &Value) -> Result<String, Error> {
    let (path, command) = (text(&arguments["path"]), text(&arguments["command"]));
    if name == "write" {
        scratch.write(path, text(&arguments["content"]))?;
    }
    for edit in items(&arguments["edits"]) {
        scratch.write(
            path,
            &scratch
                .read(path)?
                .replacen(text(&edit["oldText"]), text(&edit["newText"]), 1),
        )?;
    }
    if let Some(subject) = command.strip_prefix("git commit -qam ") {
        scratch.git(&["commit", "-qam", subject.trim_matches('"')])?;
    }
    Ok(format!("{name} {path}{command}"))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
