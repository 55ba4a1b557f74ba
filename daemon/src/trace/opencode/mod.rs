//! OpenCode's sessions: messages made of parts, from `opencode export` or from its database.

mod database;
mod export;

use pi_refactor_protocol::{Host, Outcome};
use serde_json::Value;

use super::json::{Content, Fields};
use super::recorder::{Recorder, Standing, USER_SHELL};
use super::{Kind, Origin, Trace};

pub(super) use database::{newest_session, read_database};
pub(super) use export::{export_start, read_export};

#[derive(Default)]
struct Reader {
    out: Recorder,
    /// By the recorder's node.
    message_ids: Vec<String>,
    /// `/undo` hides this message and all later ones, but deletes them only at the next prompt.
    first_undone: Option<String>,
    /// The message before announced a `!` command.
    user_runs_next: bool,
}

impl Reader {
    fn session(&mut self, mut info: Value) {
        (self.out.session, self.out.folder) = (info.pull_text("id"), info.pull_text("directory"));
        self.first_undone = info.pull("revert").pull_text("messageID");
    }

    fn message(&mut self, info: &Value, parts: Vec<Value>) {
        self.out.node = self.message_ids.len();
        self.message_ids.push(info.text("id").into());
        let by_user = std::mem::take(&mut self.user_runs_next);
        let mut content = Content::default();
        for part in parts {
            match part.text("type") {
                "text" if part.is("synthetic") || part.is("ignored") => {
                    self.user_runs_next |=
                        part["text"] == "The following tool was executed by the user";
                    if info["role"] == "user"
                        && part.is("synthetic")
                        && part.text("text").starts_with(super::TITLE)
                    {
                        self.out.injected(part.text("text"));
                    }
                }
                "text" | "file" => content.add(part),
                "tool" => {
                    self.out.time = part["state"]["time"]
                        .time("start")
                        .or(info["time"].time("created"));
                    self.tool(part, by_user);
                }
                "subtask" => self.out.unseen_work(),
                "reasoning" | "step-start" | "step-finish" | "patch" | "snapshot"
                | "compaction" | "agent" | "retry" => {}
                other => self.out.unknown_record(other),
            }
        }
        match info.text("role") {
            "user" => self.out.user(content, Origin::Prompt),
            _ if info.is("summary") => {}
            _ => self.out.prose(content.text),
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
        if call.kind == Kind::Read && call.output.lines().nth(1) == Some("<type>directory</type>") {
            call.paths.clear();
        }
    }

    fn finish(self) -> Trace {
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
        self.out.finish(Host::OpenCode, standing)
    }
}
