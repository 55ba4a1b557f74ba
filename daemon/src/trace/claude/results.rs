//! Joins a call with its result, and a command in the background with its later output and its end.

use std::collections::HashMap;

use pi_refactor_protocol::Outcome;
use serde_json::Value;

use super::phrases::{is_plan_file, never_ran, rejection_reason, without_reminders};
use super::side_files::SideFiles;
use crate::trace::json::{Content, Fields, tagged};
use crate::trace::recorder::Recorder;
use crate::trace::records::{Call, Kind};

#[derive(Clone, Default)]
pub(super) struct Results {
    pub(super) side_files: Option<SideFiles>,
    /// Calls that started a sub-agent, in order, with its id where the result gave one.
    pub(super) delegations: Vec<(String, Option<String>)>,
    /// Commands that run in the background: the call's id by the shell's.
    background: HashMap<String, String>,
    /// Calls that fetch a background command's output: the command's call id by theirs.
    polls: HashMap<String, Option<String>>,
}

impl Results {
    /// The shell keeps its folder from call to call, and each row notes it.
    pub(super) fn begin(&mut self, out: &mut Recorder, block: &Value, folder: Option<&str>) {
        let (id, name, input) = (block.text("id"), block.text("name"), &block["input"]);
        let file = input.text("file_path");
        let shell = match name {
            "BashOutput" | "TaskOutput" => {
                Some(input["bash_id"].as_str().unwrap_or(input.text("task_id")))
            }
            "Read" => file
                .strip_suffix(".output")
                .and_then(|path| Some(path.rsplit_once("/tasks/")?.1)),
            _ => None,
        };
        if let Some(shell) = shell {
            self.polls
                .insert(id.into(), self.background.get(shell).cloned());
        } else if !is_plan_file(file) {
            let call = out.call(id, name, input);
            if let Some(command) = call.filter(|call| call.kind == Kind::Command) {
                command.folder = folder.map(Into::into);
            }
            if out.is_delegation(id) {
                self.delegations.push((id.into(), None));
            }
        }
    }

    pub(super) fn end(&mut self, out: &mut Recorder, mut block: Value, row: &Value) {
        let content = Content::of(block.pull("content"));
        let (id, failed, details) = (
            block.text("tool_use_id"),
            block.is("is_error"),
            &row["toolUseResult"],
        );
        if let Some(command) = self.polls.remove(id) {
            if let Some(call) = command.and_then(|id| out.answered(&id)) {
                add_background_output(call, &content.text, details);
            }
            return;
        }
        let first_lines = || content.text.lines().take(2);
        let stopped = row["toolCallEnded"] == "stopped_during_run"
            || details.is("interrupted")
            || first_lines().any(|line| line.starts_with("[Request interrupted by user"))
            || (failed && first_lines().any(|line| line.starts_with("Command timed out")));
        if failed && !stopped {
            if let Some(reason) = rejection_reason(&content.text) {
                return out.reject(id, &reason);
            }
            if row["toolDenialKind"].is_string() || never_ran(&content.text) {
                return out.withdraw(id);
            }
        }
        let Some(call) = out.answered(id) else {
            if !failed {
                self.conversation(out, id, &content.text, details);
            }
            return;
        };
        call.outcome = if failed { Outcome::Failed } else { Outcome::Ok };
        call.images = content.images;
        self.set_output(call, content.text, details);
        if stopped {
            call.outcome = Outcome::Interrupted;
        } else if let Some(shell) = details["backgroundTaskId"].as_str() {
            call.outcome = Outcome::Unknown;
            self.background.insert(shell.into(), id.into());
        } else if call.kind == Kind::Command
            && let Some(code) = exit_code(&call.output, failed)
        {
            call.exited(code);
        }
    }

    /// The result of a question, a plan or a sub-agent.
    fn conversation(&mut self, out: &mut Recorder, id: &str, text: &str, details: &Value) {
        out.answer(id, &details["answers"]);
        for (question, annotation) in details["annotations"].as_object().into_iter().flatten() {
            out.answer(id, &serde_json::json!({ question: annotation["notes"] }));
        }
        let quoted_plan = || {
            text.split_once("## Approved Plan")?
                .1
                .split_once('\n')
                .map(|(_, plan)| plan)
        };
        if !details.is("isAgent") {
            out.approve(id, details["plan"].as_str().or_else(quoted_plan));
        }
        if let Some((_, agent)) = self.delegations.iter_mut().rfind(|(call, _)| call == id) {
            *agent = details["agentId"].as_str().map(String::from);
        }
    }

    fn set_output(&self, call: &mut Call, text: String, details: &Value) {
        if text.starts_with("<persisted-output>") {
            let named = || text.split_once("saved to: ")?.1.lines().next();
            let path = details["persistedOutputPath"].as_str().or_else(named);
            let whole = self
                .side_files
                .as_ref()
                .zip(path)
                .and_then(|(files, path)| files.output(path));
            let start = Some(details.text("stdout")).filter(|start| !start.is_empty());
            call.is_cut = whole.is_none();
            call.output = whole.or(start.map(String::from)).unwrap_or(text);
            return;
        }
        call.output =
            match tagged(&text, "tool_use_error").filter(|_| call.outcome == Outcome::Failed) {
                Some(error) => error.into(),
                None => without_reminders(text),
            };
        // Of a long failure, the host keeps the two ends of only its start.
        let has_gap = || call.output.contains(" characters truncated] ...");
        call.is_cut = call.output.trim_end().ends_with(" truncated] ...")
            || (call.outcome == Outcome::Failed && has_gap());
    }

    /// Takes the host's note that something in the background has ended.
    pub(super) fn notified(&self, out: &mut Recorder, note: &str) {
        let shell = ["task-id", "shell-id"]
            .iter()
            .find_map(|name| tagged(note, name));
        let Some(call) = shell.and_then(|shell| out.answered(self.background.get(shell)?)) else {
            return;
        };
        let code = tagged(note, "summary")
            .and_then(|summary| summary.rsplit_once("exit code "))
            .and_then(|(_, code)| code.trim_end_matches([')', '.']).parse().ok());
        match (code, tagged(note, "status")) {
            (Some(code), _) => call.exited(code),
            (None, Some("killed" | "stopped")) => call.outcome = Outcome::Interrupted,
            _ => {}
        }
    }
}

fn exit_code(output: &str, failed: bool) -> Option<i32> {
    if !failed {
        return Some(0);
    }
    output
        .lines()
        .next()?
        .strip_prefix("Exit code ")?
        .parse()
        .ok()
}

fn add_background_output(call: &mut Call, report: &str, details: &Value) {
    let streams = ["stdout", "stderr", "output"].map(|name| tagged(report, name));
    for stream in streams
        .into_iter()
        .flatten()
        .chain(details["file"]["content"].as_str())
    {
        call.output.extend(["\n", stream.trim()]);
    }
    if let Some(code) = tagged(report, "exit_code").and_then(|code| code.trim().parse().ok()) {
        call.exited(code);
    }
}
