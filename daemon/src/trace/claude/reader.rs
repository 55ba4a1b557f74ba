//! Reads the rows of a session and of its sub-agents.

use std::collections::HashSet;

use pi_refactor_protocol::{Error, Host};
use serde_json::{Value, json};

use super::branches::Branches;
use super::phrases::{approved_plan, is_built_in, is_from_host, without_context};
use super::queue::Queue;
use super::results::Results;
use super::side_files::SideFiles;
use crate::trace::assembly::assemble;
use crate::trace::dialect::{Input, LineReader};
use crate::trace::json::{Content, Fields, tagged};
use crate::trace::recorder::{Recorder, Standing};
use crate::trace::records::{Trace, USER_SHELL};

pub(super) fn begin(_: &Value, input: Input) -> Result<Box<dyn LineReader>, Error> {
    Ok(Box::new(Reader::new(input)))
}

#[derive(Clone, Default)]
struct Reader {
    out: Recorder,
    branches: Branches,
    queue: Queue,
    results: Results,
    /// The last message is a command, and the agent has not answered it yet.
    is_in_command: bool,
}

impl LineReader for Reader {
    fn record(&mut self, mut row: Value) {
        if let Some(session) = row.pull_text("sessionId") {
            self.out.session = Some(session);
        }
        if self.out.folder.is_none() {
            self.out.folder = row["cwd"].as_str().map(Into::into);
        }
        self.out.time = row.time("timestamp");
        let Some(uuid) = row.pull_text("uuid") else {
            if row["type"] == "queue-operation" {
                self.queue_operation(row);
            }
            return;
        };
        let Some(node) = self.branches.add(uuid, &row) else {
            return;
        };
        self.out.node = node;
        match row.text("type") {
            "user" => self.user(row),
            "assistant" => self.assistant(row),
            "attachment" => self.attachment(row.pull("attachment")),
            "progress" => self.progress(row),
            "system" => {}
            other => self.out.unknown_record(other),
        }
    }

    fn recorder(&mut self) -> &mut Recorder {
        &mut self.out
    }

    fn finish(mut self: Box<Self>, input: Input) -> Result<Trace, Error> {
        self.read_sub_agents(input, &mut HashSet::new());
        let standings = self.branches.standings();
        let standing = |node: usize| standings.get(node).copied().unwrap_or(Standing::Live);
        Ok(assemble(self.out, Host::Claude, standing))
    }
}

impl Reader {
    fn new(input: Input) -> Self {
        let mut reader = Self {
            out: input.recorder(),
            ..Self::default()
        };
        reader.results.side_files = input.place.map(|place| SideFiles {
            transcript: place.path.into(),
        });
        reader
    }

    /// `seen` keeps files that name each other from being read for ever.
    fn read_sub_agents(&mut self, input: Input, seen: &mut HashSet<String>) {
        let delegations = std::mem::take(&mut self.results.delegations);
        let files = self.results.side_files.as_ref();
        let Some(files) = files.filter(|_| !delegations.is_empty()) else {
            return;
        };
        let mut by_call = files.sub_agents_by_call();
        for (call, agent) in delegations {
            let agent = agent.or_else(|| by_call.remove(&call));
            let path = agent
                .filter(|agent| seen.insert(agent.clone()))
                .and_then(|agent| files.sub_agent(&agent));
            if let Some(mut child) = path.and_then(|it| input.sub_agent(&it, Self::new(input))) {
                child.read_sub_agents(input, seen);
                self.out.adopt(&call, child.out);
            }
        }
    }

    fn queue_operation(&mut self, mut row: Value) {
        let text = Content::of(row.pull("content")).text;
        self.results.notified(&mut self.out, &text);
        let delivered = self.queue.operate(row.text("operation"), text);
        if let Some(text) = delivered.filter(|_| self.branches.has_begun()) {
            self.steer(text.into());
        }
    }

    fn steer(&mut self, content: Content) {
        if self.queue.deliver(&content.text) {
            self.out.user(content);
        }
    }

    fn attachment(&mut self, mut attachment: Value) {
        let content = Content::of(attachment.pull("prompt"));
        match attachment.text("type") {
            "queued_command" => {
                let is_prompt = matches!(attachment.text("commandMode"), "" | "prompt")
                    && !attachment.is("isMeta");
                if is_prompt && is_human(&attachment) && !is_from_host(&content.text) {
                    self.steer(content);
                } else {
                    self.results.notified(&mut self.out, &content.text);
                }
            }
            "hook_additional_context" => {
                for text in attachment.items("content").iter().filter_map(Value::as_str) {
                    self.out.injected(text);
                }
            }
            _ => {}
        }
    }

    fn assistant(&mut self, mut row: Value) {
        self.is_in_command = false;
        let content = row.pull("message").pull("content");
        let mut is_unfinished = row.is("isApiErrorMessage");
        for block in content.as_array().into_iter().flatten() {
            if block["type"] == "tool_use" {
                is_unfinished = true;
                self.results
                    .begin(&mut self.out, block, row["cwd"].as_str());
            }
        }
        self.out.prose(Content::of(content).text);
        if is_unfinished {
            self.out.unfinished();
        }
    }

    /// Some versions report each of a sub-agent's rows in its parent's transcript, and may repeat one.
    fn progress(&mut self, mut row: Value) {
        let mut inner = row.pull("data").pull("message");
        for block in inner.pull("message").pull_list("content") {
            match block.text("type") {
                "tool_use" if !self.out.knows(block.text("id")) => {
                    self.out
                        .adopt(row.text("parentToolUseID"), Recorder::default());
                    self.results
                        .begin(&mut self.out, &block, row["cwd"].as_str());
                }
                "tool_result" => self.results.end(&mut self.out, block, &inner),
                _ => {}
            }
        }
    }

    fn user(&mut self, mut row: Value) {
        let mut typed = Content::default();
        let blocks = match row.pull("message").pull("content") {
            Value::Array(blocks) => blocks,
            text => vec![json!({ "type": "text", "text": text })],
        };
        for mut block in blocks {
            match block.text("type") {
                "tool_result" => self.results.end(&mut self.out, block, &row),
                "text" => {
                    typed.add_text(without_context(block.pull_text("text").unwrap_or_default()))
                }
                _ => typed.add(block),
            }
        }
        let text = typed.text.trim_start();
        if row.is("isCompactSummary")
            || row.is("isSidechain")
            || (text.is_empty() && typed.images.is_empty())
        {
            return;
        }
        if row.is("isMeta") {
            if self.is_in_command && !text.starts_with("<local-command-") {
                self.out.command_body(text);
            }
        } else if is_from_host(text) || !is_human(&row) {
            self.host_text(text);
        } else if text.starts_with("<bash-") {
            self.user_command(text);
        } else if text.starts_with("<command-") {
            self.command(typed, &row);
        } else {
            self.prompt(typed, &row);
        }
    }

    fn host_text(&mut self, text: &str) {
        self.results.notified(&mut self.out, text);
        self.out.injected(text);
        if text.starts_with("[Request interrupted by user") {
            self.out.unfinished();
        }
        // The host answered the command itself. One with words may also have set the agent to work.
        let is_bare = self
            .out
            .last_message()
            .is_some_and(|it| !it.text.contains(' '));
        if text.starts_with("<local-command-std")
            && std::mem::take(&mut self.is_in_command)
            && is_bare
        {
            self.out.withdraw_message();
        }
    }

    /// What the user ran with `!`, or its output.
    fn user_command(&mut self, text: &str) {
        if text.starts_with("<bash-input>") {
            let command = tagged(text, "bash-input");
            self.out
                .call("", USER_SHELL, &json!({ "command": command }));
        } else if let Some(call) = self.out.find("") {
            let streams =
                ["bash-stdout", "bash-stderr"].map(|name| tagged(text, name).unwrap_or_default());
            call.output = streams.join("\n").trim().into();
        }
    }

    fn command(&mut self, mut typed: Content, row: &Value) {
        let [name, words] = ["command-name", "command-args"]
            .map(|tag| tagged(&typed.text, tag).unwrap_or_default());
        let name = format!("/{}", name.trim_start_matches('/'));
        let begins_no_turn = row["rowSource"] == "local" && row["turnPosition"].is_null();
        let carries_a_task =
            matches!(name.as_str(), "/plan" | "/goal") && words.trim().contains(' ');
        self.is_in_command = false;
        if carries_a_task || !(begins_no_turn || is_built_in(&name) || name == "/") {
            typed.text = format!("{name} {words}").trim_end().into();
            self.prompt(typed, row);
            self.is_in_command = true;
        }
    }

    fn prompt(&mut self, content: Content, row: &Value) {
        self.branches.prompts.insert(self.out.node);
        self.is_in_command = false;
        if self.queue.open_turn(&content.text) {
            return;
        }
        match approved_plan(&content.text) {
            Some((words, plan)) => self
                .out
                .approval(words, row["planContent"].as_str().unwrap_or(plan)),
            None => self.out.user(content),
        }
    }
}

/// Older rows have no `origin`.
fn is_human(row: &Value) -> bool {
    matches!(row["origin"].text("kind"), "" | "human")
}
