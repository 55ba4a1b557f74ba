//! pi's session files, formats 1 to 3: a header, then entries that form a tree.

use std::collections::HashSet;
use std::path::Path;

use pi_refactor_protocol::{Code, Error, Host, Outcome};
use serde_json::{Value, json};

use super::assembly::assemble;
use super::dialect::{Dialect, Found, Input, LineReader, Lines, Selector};
use super::json::{Content, Fields};
use super::lines::Records;
use super::places;
use super::recorder::{Recorder, Standing};
use super::records::{Call, Kind, Offer, OfferKind, Trace, USER_SHELL};
use super::tree::Tree;
use crate::caller::Environment;

pub(super) const DIALECT: Dialect = Dialect {
    host: Host::Pi,
    lines: Some(Lines { recognises, begin }),
    find,
};

fn begin(_: &Value, input: Input) -> Result<Box<dyn LineReader>, Error> {
    Ok(Box::new(Reader {
        out: input.recorder(),
        ..Reader::default()
    }))
}

fn find(selector: Selector, environment: &Environment) -> Option<Found> {
    let mut files = Vec::new();
    if let Some(home) = places::folder(environment, "PI_CODING_AGENT_DIR", Some(".pi/agent")) {
        files = places::project_files(&home.join("sessions"), selector);
    }
    if let Some(folder) = places::folder(environment, "PI_CODING_AGENT_SESSION_DIR", None) {
        files.extend(places::files_under(&folder, 1));
    }
    let identify = |path: &Path| {
        let mut header = Records::first_with(path, "cwd")?;
        Some((header.pull_text("id")?, header.pull_text("cwd")?))
    };
    places::newest_file(Host::Pi, files, selector, identify)
}

/// Reads the header and entries of a session that has no file.
pub(crate) fn read_pi_entries(entries: &[Value], leaf: Option<&str>) -> Result<Trace, Error> {
    let mut reader = Reader::default();
    entries
        .iter()
        .for_each(|entry| reader.record(entry.clone()));
    reader.up_to(leaf)
}

fn recognises(record: &Value) -> bool {
    record["type"] == "session"
        || (record["type"] == "message" && record["message"]["role"].is_string())
}

#[derive(Clone, Default)]
struct Reader {
    out: Recorder,
    tree: Tree,
    /// The calls of the last message, if the token limit cut it off.
    cut_calls: HashSet<String>,
}

impl LineReader for Reader {
    fn record(&mut self, mut entry: Value) {
        if entry.text("type") == "session" {
            (self.out.session, self.out.folder) = (entry.pull_text("id"), entry.pull_text("cwd"));
            return;
        }
        // Format 1 has no ids, and a damaged line leaves a gap. Either way the entry follows the one before it.
        let parent = match entry.get("parentId") {
            Some(Value::Null) => None,
            id => id
                .and_then(Value::as_str)
                .and_then(|id| self.tree.find(id))
                .or(self.tree.last()),
        };
        self.out.node = self.tree.add(entry.pull_text("id"), parent);
        self.out.time = entry.time("timestamp");
        match entry.text("type") {
            "message" => self.message(entry.pull("message")),
            "custom_message" => self.out.injected(&Content::of(entry.pull("content")).text),
            "custom"
                if entry["customType"] == "pi-refactor-base" && self.out.base_commit.is_none() =>
            {
                self.out.base_commit = entry.pull("data").pull_text("commit");
            }
            "custom"
            | "model_change"
            | "thinking_level_change"
            | "context_edit"
            | "compaction"
            | "branch_summary"
            | "session_info"
            | "usage"
            | "label" => {}
            other => self.out.unknown_record(other),
        }
    }

    fn recorder(&mut self) -> &mut Recorder {
        &mut self.out
    }

    fn finish(self: Box<Self>, input: Input) -> Result<Trace, Error> {
        self.up_to(input.selector.leaf)
    }
}

impl Reader {
    fn message(&mut self, mut message: Value) {
        let content = message.pull("content");
        match message.text("role") {
            "user" => {
                let mut content = Content::of(content);
                let mut body = None;
                if let Some((typed, text)) = as_typed(&content.text) {
                    (body, content.text) = (Offer::new(OfferKind::Command, text), typed);
                }
                self.out.user_after(content, body);
            }
            "assistant" => self.assistant(content, message.text("stopReason")),
            "toolResult" => self.result(message, Content::of(content)),
            "bashExecution" => self.user_command(message),
            "custom" | "hookMessage" => self.out.injected(&Content::of(content).text),
            "system" | "branchSummary" | "compactionSummary" => {}
            other => self.out.unknown_record(other),
        }
    }

    /// The calls of a message that was cut off look whole, but never ran.
    fn assistant(&mut self, content: Value, stop_reason: &str) {
        self.cut_calls.clear();
        let was_stopped = matches!(stop_reason, "error" | "aborted");
        let mut is_unfinished = was_stopped;
        for block in content.as_array().into_iter().flatten() {
            if block.text("type") != "toolCall" || was_stopped {
                continue;
            }
            is_unfinished = true;
            self.out
                .call(block.text("id"), block.text("name"), &block["arguments"]);
            if stop_reason == "length" {
                self.cut_calls.insert(block.text("id").into());
            }
        }
        self.out.prose(Content::of(content).text);
        if is_unfinished {
            self.out.unfinished();
        }
    }

    fn result(&mut self, mut message: Value, content: Content) {
        let mut nested = message.pull("nestedCalls");
        let details = message.pull("details");
        let (id, failed) = (message.text("toolCallId"), message.is("isError"));
        self.out
            .answer(id, details.get("answers").unwrap_or(&details["answer"]));
        if failed && never_ran(&content.text) {
            return self.out.withdraw(id);
        }
        if let Some(call) = self.out.answered(id) {
            close(call, content, failed);
            // pi ends the output of every command that ran and failed with its exit code.
            let was_blocked = call.name == "bash"
                && call.output.lines().nth(5).is_none()
                && !call.output.contains("exit");
            let has_no_result = call.outcome == Outcome::Failed && call.exit_code.is_none();
            if has_no_result && (was_blocked || self.cut_calls.contains(id)) {
                return self.out.withdraw(id);
            }
        }
        self.sub_agents(id, details);
        // Code mode's inner calls have no entries of their own, and its result hides their failures.
        for mut inner in nested.pull_list("calls") {
            let error = inner.pull_text("error").unwrap_or_default();
            if let Some(call) =
                self.out
                    .call(inner.text("id"), inner.text("name"), &inner["arguments"])
            {
                close(call, error.into(), inner["status"] == "error");
                if !matches!(inner.text("status"), "ok" | "error") {
                    (call.outcome, call.exit_code) = (Outcome::Interrupted, None);
                }
            }
        }
    }

    /// Extensions that run sub-agents keep each one's messages in the result.
    fn sub_agents(&mut self, id: &str, mut details: Value) {
        let mut child = Self::default();
        child.out.time = self.out.time;
        for mut run in details.pull_list("results") {
            run.pull_list("messages")
                .into_iter()
                .for_each(|message| child.message(message));
        }
        if !child.out.events.is_empty() {
            self.out.adopt(id, child.out);
        }
    }

    /// `!!` keeps a command from the model, so it stays out of the trace too.
    fn user_command(&mut self, mut message: Value) {
        let arguments = json!({ "command": message.pull("command") });
        if message.is("excludeFromContext") {
            if super::tools::call(USER_SHELL, Kind::Command, &arguments).changes_files() {
                self.out.unseen_work();
            }
        } else if let Some(call) = self.out.call("", USER_SHELL, &arguments) {
            call.output = message.pull_text("output").unwrap_or_default();
            match message.code("exitCode") {
                _ if message.is("cancelled") => call.outcome = Outcome::Interrupted,
                Some(code) => call.exited(code),
                None => {}
            }
        }
    }

    fn up_to(self, leaf: Option<&str>) -> Result<Trace, Error> {
        let unknown_leaf = |id| {
            let message = format!("The session has no entry {id:?}.");
            Code::UnknownLeaf.failed(
                message,
                "Name an entry of this session, or none to read up to its last.",
            )
        };
        let leaf = leaf
            .map(|id| self.tree.find(id).ok_or_else(|| unknown_leaf(id)))
            .transpose()?;
        let live = self.tree.path_to(leaf.or(self.tree.last()));
        // Moving in pi's tree leaves the files alone, so what ran on other branches still describes the worktree.
        Ok(assemble(self.out, Host::Pi, |node| {
            if live[node] {
                Standing::Live
            } else {
                Standing::CallsOnly
            }
        }))
    }
}

/// pi stores `/skill:NAME words` with the skill's body in place of its name.
fn as_typed(text: &str) -> Option<(String, &str)> {
    let (name, rest) = text
        .strip_prefix("<skill name=\"")?
        .split_once("\" location=\"")?;
    let (inside, words) = rest.split_once("\n</skill>")?;
    let body = inside.split_once('\n').map_or("", |(_, body)| body);
    let typed = format!("/skill:{name} {}", words.trim_start());
    Some((typed.trim_end().into(), body))
}

fn never_ran(error: &str) -> bool {
    error.starts_with("Skipped due to queued user message")
        || error.starts_with("Validation failed for tool ")
        || error == "Tool execution was blocked"
        || (error.starts_with("Tool call ") && error.contains(" was not executed"))
        || error
            .strip_prefix("Tool ")
            .and_then(|rest| rest.strip_suffix(" not found"))
            .is_some_and(|name| !name.contains(' '))
}

/// pi gives a command's exit code only in the last line of its output.
fn close(call: &mut Call, content: Content, failed: bool) {
    (call.output, call.images) = (content.text, content.images);
    call.outcome = if failed { Outcome::Failed } else { Outcome::Ok };
    let last_line = call
        .output
        .trim_end()
        .rsplit('\n')
        .next()
        .unwrap_or_default();
    let code = last_line
        .strip_prefix("Command exited with code ")
        .and_then(|code| code.parse().ok());
    let stopped = ["Command aborted", "Command timed out", "Operation aborted"]
        .iter()
        .any(|end| last_line.starts_with(end));
    match (call.kind, code) {
        _ if failed && stopped => call.outcome = Outcome::Interrupted,
        // Early versions left `isError` unset and began the text with "Command failed" instead.
        (Kind::Command, Some(code)) if failed || call.output.starts_with("Command failed") => {
            call.exited(code)
        }
        (Kind::Command, _) if !failed => call.exited(0),
        _ => {}
    }
}
