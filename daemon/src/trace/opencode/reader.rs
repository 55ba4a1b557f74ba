//! Reads a session's messages, wherever they were stored.

use std::collections::HashSet;

use pi_refactor_protocol::{Host, Outcome};
use serde_json::Value;

use crate::trace::assembly::assemble;
use crate::trace::json::{Content, Fields};
use crate::trace::opening::TITLE;
use crate::trace::recorder::{Recorder, Standing};
use crate::trace::records::{Kind, Offer, OfferKind, Trace, USER_SHELL};

#[derive(Clone, Default)]
pub(super) struct Reader {
    pub(super) out: Recorder,
    /// By the recorder's node.
    pub(super) message_ids: Vec<String>,
    /// Each call that started a sub-agent, with that agent's session.
    pub(super) sub_agents: Vec<(String, String)>,
    pub(super) damaged_rows: usize,
    /// The last words of the agent that plans, until the user turns to another.
    plan: Option<String>,
    /// What that agent wrote to its plan file.
    plan_file: Option<String>,
    /// `/undo` hides this message and all later ones, but deletes them only at the next prompt.
    first_undone: Option<String>,
    /// The message before announced a `!` command.
    user_runs_next: bool,
}

impl Reader {
    pub(super) fn session(&mut self, mut info: Value) {
        (self.out.session, self.out.folder) = (info.pull_text("id"), info.pull_text("directory"));
        self.first_undone = info.pull("revert").pull_text("messageID");
    }

    pub(super) fn message(&mut self, info: &Value, parts: Vec<Value>) {
        self.out.node = self.message_ids.len();
        self.message_ids.push(info.text("id").into());
        self.out.time = info["time"].time("created");
        let by_user = std::mem::take(&mut self.user_runs_next);
        let (mut content, mut delegation, mut edited) = (Content::default(), None, HashSet::new());
        let is_unfinished = !info["error"].is_null() || parts.iter().any(|it| it["type"] == "tool");
        for part in parts {
            match part.text("type") {
                "text" if part.is("synthetic") || part.is("ignored") => {
                    self.hosts_text(info, &part)
                }
                "text" | "file" => content.add(part),
                "tool" => {
                    self.out.time = part["state"]["time"].time("start").or(self.out.time);
                    let id = part.text("callID").to_owned();
                    self.tool(part, by_user);
                    edited.extend(
                        self.out
                            .find(&id)
                            .into_iter()
                            .flat_map(|call| call.paths.clone()),
                    );
                    delegation = self.out.is_delegation(&id).then_some(id).or(delegation);
                }
                "patch" => delegation
                    .iter()
                    .for_each(|id| self.sub_agents_edits(id, &part, &edited)),
                "subtask" => self.out.unseen_work(),
                "reasoning" | "step-start" | "step-finish" | "snapshot" | "compaction"
                | "agent" | "retry" => {}
                other => self.out.unknown_record(other),
            }
        }
        let is_planning = info["agent"].as_str().unwrap_or(info.text("mode")) == "plan";
        match info.text("role") {
            "user" => {
                let plan = self.plan.take().filter(|_| !is_planning);
                let plan = plan.map(|words| self.plan_file.clone().unwrap_or(words));
                self.out.user_after(
                    content,
                    plan.and_then(|plan| Offer::new(OfferKind::Plan, &plan)),
                );
            }
            _ if info.is("summary") || content.text.is_empty() => {}
            _ => {
                self.plan = is_planning.then(|| content.text.clone());
                self.out.prose(content.text);
                if is_unfinished {
                    self.out.unfinished();
                }
            }
        }
    }

    fn hosts_text(&mut self, info: &Value, part: &Value) {
        let text = part.text("text");
        self.user_runs_next |= text == "The following tool was executed by the user";
        if info["role"] == "user" && part.is("synthetic") && text.starts_with(TITLE) {
            self.out.injected(text);
        }
    }

    /// An export leaves out a sub-agent's session, but names the files that changed while it ran.
    fn sub_agents_edits(&mut self, id: &str, patch: &Value, parents: &HashSet<String>) {
        let files = patch.items("files").iter().filter_map(Value::as_str);
        let paths: Vec<String> = files
            .filter(|file| !parents.contains(*file))
            .map(String::from)
            .collect();
        let mut child = Recorder::default();
        child.time = self.out.time;
        if !paths.is_empty()
            && let Some(call) = child.call("", "patch", &Value::Null)
        {
            call.input = format!("Changed while a sub-agent ran:\n{}", paths.join("\n"));
            call.paths = paths;
            self.out.adopt(id, child);
        }
    }

    fn note_plan_file(&mut self, input: &Value) {
        if !input.text("filePath").contains("opencode/plans/") {
            return;
        }
        if let Some(text) = input["content"].as_str() {
            self.plan_file = Some(text.into());
        } else if let Some((plan, old)) = self.plan_file.as_mut().zip(input["oldString"].as_str()) {
            *plan = plan.replacen(old, input.text("newString"), 1);
        }
    }

    fn tool(&mut self, mut part: Value, by_user: bool) {
        let mut state = part.pull("state");
        let (id, name) = (
            part.text("callID"),
            if by_user {
                USER_SHELL
            } else {
                part.text("tool")
            },
        );
        let output = state
            .pull_text("output")
            .or_else(|| state.pull_text("error"))
            .unwrap_or_default();
        let images = Content::of(state.pull("attachments")).images;
        let (status, metadata) = (state.text("status"), &state["metadata"]);
        let was_aborted = status == "error" && output.starts_with("Tool execution aborted");
        if status == "pending"
            || (was_aborted
                && state["input"]
                    .as_object()
                    .is_none_or(|input| input.is_empty()))
        {
            return;
        }
        self.out.call(id, name, &state["input"]);
        self.out.answer(id, &metadata["answers"]);
        if status == "completed" {
            self.note_plan_file(&state["input"]);
            self.out
                .approve(id, self.plan_file.as_deref().or(self.plan.as_deref()));
        }
        if let Some(session) = metadata["sessionId"].as_str() {
            self.sub_agents.push((id.into(), session.into()));
        }
        if status == "error" && output.contains("tool was called with invalid arguments") {
            return self.out.withdraw(id);
        }
        if status == "error"
            && (output.contains("The user rejected permission")
                || output.contains("The user has specified a rule"))
        {
            return self.out.reject(
                id,
                output
                    .split_once("following feedback:")
                    .map_or("", |(_, reason)| reason),
            );
        }
        let Some(call) = self.out.find(id) else {
            return;
        };
        let note = output
            .trim_end()
            .ends_with("_metadata>")
            .then(|| output.rsplit_once("_metadata>\n"))
            .flatten();
        let was_stopped =
            note.is_some_and(|(_, note)| note.contains("aborted") || note.contains("timeout"));
        match (status, metadata.code("exit")) {
            _ if was_aborted || was_stopped => call.outcome = Outcome::Interrupted,
            ("error", _) => call.outcome = Outcome::Failed,
            // A failing command is "completed" too.
            ("completed", Some(code)) if call.kind == Kind::Command => call.exited(code),
            ("completed", _) if call.kind != Kind::Command => call.outcome = Outcome::Ok,
            _ => {}
        }
        call.output = if output.is_empty() {
            metadata.text("output").into()
        } else {
            output
        };
        call.images = images;
        call.ended = state["time"].time("end");
        call.is_cut = metadata.is("truncated") && !call.output.starts_with("...");
        if call.kind == Kind::Read && call.output.lines().nth(1) == Some("<type>directory</type>") {
            call.paths.clear();
        }
    }

    pub(super) fn finish(mut self) -> Trace {
        if let damaged @ 1.. = self.damaged_rows {
            self.out.warnings.push(format!(
                "Skipped {damaged} of the session's rows, which are not valid JSON."
            ));
        }
        let undone = self
            .message_ids
            .iter()
            .position(|id| Some(id) == self.first_undone.as_ref());
        let standing = |node| {
            if undone.is_some_and(|first| node >= first) {
                Standing::Rewound
            } else {
                Standing::Live
            }
        };
        assemble(self.out, Host::OpenCode, standing)
    }
}
