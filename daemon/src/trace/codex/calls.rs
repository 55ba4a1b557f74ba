//! Joins a Codex call with its result, its later polls and the events that it caused.

use std::collections::HashSet;

use pi_refactor_protocol::Outcome;
use serde_json::{Value, json};

use crate::trace::QuickMap;
use crate::trace::json::{Content, Fields, tagged};
use crate::trace::recorder::Recorder;
use crate::trace::records::{Call, Kind, USER_SHELL};

#[derive(Clone, Default)]
pub(super) struct Calls {
    /// Each call that started a sub-agent, with that agent's thread.
    pub(super) sub_agents: Vec<(String, String)>,
    /// The last goal that the agent set for itself.
    pub(super) agents_goal: String,
    /// Commands that outlived their call: the call's id by the process's.
    running: QuickMap<String, String>,
    /// `write_stdin` calls: the id of the command's call by theirs.
    polls: QuickMap<String, Option<String>>,
    /// Calls that an event has described in full.
    settled: HashSet<String, foldhash::fast::RandomState>,
    /// The last code-mode script. Once events describe what it ran, it matters only if it throws.
    script: Option<(String, Call)>,
    /// A `!` command has been recorded from its event, and its echo is yet to come.
    awaits_echo: bool,
}

impl Calls {
    pub(super) fn begin(&mut self, out: &mut Recorder, mut item: Value) {
        let arguments = match (item.pull("arguments"), item.pull("input")) {
            (Value::String(text), _) => serde_json::from_str(&text).unwrap_or(Value::String(text)),
            (Value::Null, Value::Null) => item.pull("action"),
            (Value::Null, other) | (other, _) => other,
        };
        let (id, name) = (
            item.text("call_id"),
            item["name"].as_str().unwrap_or("local_shell"),
        );
        if name == "create_goal" {
            self.agents_goal = arguments.text("objective").into();
        }
        if name == "write_stdin" {
            let process = arguments["session_id"].to_string();
            self.polls.insert(
                id.into(),
                self.running.get(process.trim_matches('"')).cloned(),
            );
        } else if let Some(call) = out.call(id, name, &arguments).filter(|_| name == "exec") {
            self.script = Some((id.into(), call.clone()));
        }
    }

    pub(super) fn search(&self, out: &mut Recorder, action: &Value) {
        if let Some(call) = out.call("", "web_search", action) {
            call.outcome = Outcome::Ok;
        }
    }

    pub(super) fn result(&mut self, out: &mut Recorder, id: &str, mut output: Value) {
        let content = Content::of(if output.is_object() {
            output.pull("content")
        } else {
            output
        });
        let Some(id) = self.polls.remove(id).unwrap_or_else(|| Some(id.into())) else {
            return;
        };
        if self.settled.contains(&id) {
            return;
        }
        if content.text.starts_with("{\"answers\"") {
            out.answer(
                &id,
                &serde_json::from_str(&content.text).unwrap_or_default(),
            );
        }
        if content.text.starts_with("{\"agent_id\"")
            && let Ok(mut started) = serde_json::from_str::<Value>(&content.text)
        {
            self.sub_agents.extend(
                started
                    .pull_text("agent_id")
                    .map(|thread| (id.clone(), thread)),
            );
        }
        let first_line = content.text.lines().next().unwrap_or_default();
        if never_ran(first_line) {
            return out.withdraw(&id);
        }
        if let Some((_, script)) = self.script.as_ref().filter(|(script, _)| *script == id)
            && first_line == "Script failed"
            && out.find(&id).is_none()
            && let Some(call) = out.call(&id, "exec", &Value::Null)
        {
            *call = script.clone();
        }
        if let Some(call) = out.answered(&id)
            && let Some(process) = add_result(call, content)
        {
            self.running.insert(process, id);
        }
    }

    /// In code mode this is the only record of a command, and its id is not the script's.
    pub(super) fn command_ended(&mut self, out: &mut Recorder, mut event: Value) {
        let id = event_id(&event);
        if self.polls.contains_key(&id) || event.text("source") == "unified_exec_interaction" {
            return;
        }
        if !out.knows(&id) {
            self.awaits_echo = event.text("source") == "user_shell";
            let cwd = event.text("cwd").trim_start_matches("file://");
            let arguments = json!({ "command": event["command"], "cwd": cwd });
            out.call(
                &id,
                if self.awaits_echo {
                    USER_SHELL
                } else {
                    "exec_command"
                },
                &arguments,
            );
            self.withdraw_script(out);
        }
        if event.text("status") == "declined" {
            out.withdraw(&id);
        } else if let Some(call) = out.answered(&id) {
            let streams = || [event.text("stdout"), event.text("stderr")].concat();
            let streams = if event.text("aggregated_output").is_empty() {
                Some(streams())
            } else {
                None
            };
            let output = streams
                .or_else(|| event.pull_text("aggregated_output"))
                .unwrap_or_default();
            match event.code("exit_code") {
                Some(..0) => call.outcome = Outcome::Interrupted,
                Some(code) => call.exited(code),
                None => {}
            }
            // Some versions blank the event's output before they save it.
            if !output.is_empty() {
                call.output = output;
                self.settled.insert(id);
            }
        }
    }

    pub(super) fn patch_ended(&mut self, out: &mut Recorder, event: Value) {
        let id = event_id(&event);
        if !out.knows(&id) {
            let mut patch = String::new();
            for (path, change) in event["changes"].as_object().into_iter().flatten() {
                let verb = match change.text("type") {
                    "add" => "Add",
                    "delete" => "Delete",
                    _ => "Update",
                };
                patch += &format!(
                    "*** {verb} File: {path}\n{}{}\n",
                    change.text("unified_diff"),
                    change.text("content")
                );
            }
            out.call(&id, "apply_patch", &patch.into());
            self.withdraw_script(out);
        }
        if event.text("status") == "declined" {
            out.withdraw(&id);
        } else if let Some(call) = out.answered(&id) {
            call.output = [event.text("stdout"), event.text("stderr")].concat();
            call.outcome = if event.is("success") || event.text("status") == "completed" {
                Outcome::Ok
            } else {
                Outcome::Failed
            };
            self.settled.insert(id);
        }
    }

    /// The message that shows the model a `!` command. In the legacy dialect it is the only record of one.
    pub(super) fn user_command_echo(&mut self, out: &mut Recorder, echo: &str) {
        let command = tagged(echo, "command").unwrap_or_default().trim();
        if !std::mem::take(&mut self.awaits_echo)
            && let Some(call) = out.call("", USER_SHELL, &json!({ "command": command }))
        {
            add_result(
                call,
                tagged(echo, "result")
                    .unwrap_or_default()
                    .trim_start()
                    .to_owned()
                    .into(),
            );
        }
    }

    fn withdraw_script(&self, out: &mut Recorder) {
        if let Some((id, _)) = &self.script
            && out
                .find(id)
                .is_some_and(|script| script.outcome == Outcome::Unknown)
        {
            out.withdraw(id);
        }
    }
}

fn never_ran(first_line: &str) -> bool {
    const OPENINGS: [&str; 6] = [
        "unsupported call",
        "failed to parse function arguments",
        "exec_command failed",
        "approval policy is",
        "Command blocked by",
        "patch rejected",
    ];
    (first_line.len() < 300 && first_line.contains("rejected by user"))
        || OPENINGS
            .iter()
            .any(|opening| first_line.starts_with(opening))
}

fn event_id(event: &Value) -> String {
    event["call_id"].as_str().unwrap_or(event.text("id")).into()
}

/// Adds a result as the model saw it. Returns the process's id if the command is still running.
fn add_result(call: &mut Call, content: Content) -> Option<String> {
    let Content { text, images, .. } = content;
    call.images.extend(images);
    if text.starts_with("{\"output\":")
        && let Ok(mut old) = serde_json::from_str::<Value>(&text)
        && let Some(code) = old["metadata"].code("exit_code")
    {
        call.output = old.pull_text("output").unwrap_or_default();
        call.exited(code);
        return None;
    }
    let headers = [
        "Chunk ID: ",
        "Command: ",
        "Exit code: ",
        "Wall time",
        "Script ",
    ];
    let has_header = headers.iter().any(|start| text.starts_with(start));
    let Some((header, body)) = text.split_once("\nOutput:").filter(|_| has_header) else {
        call.outcome = match call.kind {
            _ if text.starts_with("aborted") || text.starts_with("write_stdin failed") => {
                if call.exit_code.is_some() {
                    call.outcome
                } else {
                    Outcome::Interrupted
                }
            }
            Kind::Command => Outcome::Failed,
            Kind::Edit if !text.starts_with("Success") => Outcome::Failed,
            _ => Outcome::Ok,
        };
        call.output += &text;
        return None;
    };
    call.output += body.strip_prefix('\n').unwrap_or(body);
    let field = |name: &str| {
        header
            .lines()
            .rev()
            .find_map(|line| line.strip_prefix(name))
    };
    let process = field("Process running with session ID ");
    match field("Process exited with code ")
        .or(field("Exit code: "))
        .and_then(|code| code.parse().ok())
    {
        Some(..0) => call.outcome = Outcome::Interrupted,
        Some(code) => call.exited(code),
        None if header.starts_with("Script failed") => call.outcome = Outcome::Failed,
        None if process.is_some()
            || header.starts_with("Script running")
            || call.kind == Kind::Command => {}
        None => call.outcome = Outcome::Ok,
    }
    process.map(Into::into)
}
