//! Codex's rollouts. Most things are recorded twice, as what the model saw and as an event; each has gaps.

mod calls;
mod chain;

use std::io;
use std::path::Path;

use pi_refactor_protocol::Host;
use serde_json::Value;

use super::input::Records;
use super::json::{Content, Fields, image_in_url};
use super::recorder::{Recorder, Standing};
use super::{Origin, Trace};
use crate::caller::Environment;

pub(super) use chain::rollouts;

pub(super) fn recognises(record: &Value) -> bool {
    let is_wrapped = matches!(
        record.text("type"),
        "session_meta" | "response_item" | "event_msg" | "turn_context"
    );
    (is_wrapped && record["payload"].is_object()) || is_bare_header(record)
}

/// The first rollouts had a plain header, then response items with no wrapper.
fn is_bare_header(record: &Value) -> bool {
    record.get("type").is_none() && record["id"].is_string() && record.get("instructions").is_some()
}

pub(super) fn read(
    first: Value,
    mut records: Records,
    place: Option<(&Path, &Environment)>,
) -> io::Result<Trace> {
    let mut reader = Reader::default();
    for (path, end) in chain::earlier_files(&first, place, &mut reader.out.warnings) {
        let mut earlier = Records::open(&path)?;
        let mut ordinal = 0;
        while let Some(record) = earlier.next()? {
            ordinal = record["ordinal"].as_u64().unwrap_or(ordinal);
            if ordinal >= end {
                // A rewind leaves the files as the undone turns changed them.
                reader.out.unseen_work();
                break;
            }
            ordinal += 1;
            reader.record(record);
        }
        earlier.report(&mut reader.out);
    }
    let session = first.get("payload").unwrap_or(&first)["id"]
        .as_str()
        .filter(|_| first["type"] != "response_item");
    let session = session.map(String::from);
    reader.record(first);
    records.each(|record| reader.record(record))?;
    records.report(&mut reader.out);
    reader.out.session = session;
    Ok(reader.finish())
}

#[derive(Default)]
struct Reader {
    out: Recorder,
    calls: calls::Calls,
    /// For each record so far, by the recorder's node.
    standings: Vec<Standing>,
    /// The nodes of user messages as events, which hold only what was typed.
    prompts: Vec<usize>,
    /// The nodes of user messages as the model saw them. They count only in a file that has no such events.
    echoes: Vec<usize>,
    has_events: bool,
}

impl Reader {
    fn record(&mut self, mut record: Value) {
        self.out.node = self.standings.len();
        self.standings.push(Standing::Live);
        self.out.time = record.time("timestamp");
        let payload = record.pull("payload");
        match record.text("type") {
            "session_meta" => self.header(payload),
            "response_item" => self.response_item(payload),
            "event_msg" => self.event(payload),
            "turn_context"
            | "compacted"
            | "world_state"
            | "token_usage_record"
            | "inter_agent_communication_metadata" => {}
            "" if is_bare_header(&record) => self.header(record),
            "" if record.get("record_type").is_some() => {}
            other if !payload.is_null() => self.out.unknown_record(other),
            _ => self.response_item(record),
        }
    }

    /// Rewinds and forks record HEAD afresh, so the first header's commit is the base.
    fn header(&mut self, mut header: Value) {
        if self.out.node == 0 {
            self.out.base_commit = header.pull("git").pull_text("commit_hash");
            self.out.folder = header.pull_text("cwd");
        }
    }

    fn response_item(&mut self, mut item: Value) {
        match item.text("type") {
            "message" => self.message(item),
            "function_call" | "custom_tool_call" | "local_shell_call" => {
                self.calls.begin(&mut self.out, item)
            }
            "function_call_output" | "custom_tool_call_output" => {
                let output = item.pull("output");
                self.calls
                    .result(&mut self.out, item.text("call_id"), output);
            }
            "web_search_call" => self.calls.search(&mut self.out, &item["action"]),
            "reasoning"
            | "agent_message"
            | "additional_tools"
            | "tool_search_call"
            | "tool_search_output"
            | "compaction"
            | "compaction_summary"
            | "ghost_snapshot"
            | "image_generation_call" => {}
            other => self.out.unknown_record(other),
        }
    }

    fn message(&mut self, mut message: Value) {
        let mut blocks = message.pull_list("content");
        match message.text("role") {
            "assistant" => self.out.prose(Content::of(blocks.into()).text),
            "user" => {
                for block in blocks
                    .iter()
                    .filter(|block| block.text("text").starts_with("<user_shell_command>"))
                {
                    self.calls
                        .user_command_echo(&mut self.out, block.text("text"));
                }
                if !self.has_events {
                    blocks.retain(|block| !is_context(block.text("text")));
                    self.echoes.push(self.out.node);
                    self.out
                        .user(as_typed(Content::of(blocks.into())), Origin::Prompt);
                }
            }
            _ => blocks
                .iter()
                .for_each(|block| self.out.injected(block.text("text"))),
        }
    }

    fn event(&mut self, mut event: Value) {
        let mut item = if event["type"] == "item_completed" {
            event.pull("item")
        } else {
            event
        };
        match item.text("type") {
            "UserMessage" => self.prompt(Content::of(item.pull("content"))),
            "user_message" if matches!(item.text("kind"), "" | "plain") => {
                let images = item
                    .items("images")
                    .iter()
                    .filter_map(|url| image_in_url(url.as_str()?))
                    .collect();
                self.prompt(Content {
                    text: item.pull_text("message").unwrap_or_default(),
                    images,
                });
            }
            "CommandExecution" | "exec_command_end" => {
                self.calls.command_ended(&mut self.out, item)
            }
            "FileChange" | "patch_apply_end" => self.calls.patch_ended(&mut self.out, item),
            "thread_rolled_back" => {
                let turns =
                    usize::try_from(item["num_turns"].as_u64().unwrap_or(0)).unwrap_or(usize::MAX);
                if let Some(start) = self
                    .prompts
                    .drain(self.prompts.len().saturating_sub(turns)..)
                    .next()
                {
                    self.standings[start..].fill(Standing::Rewound);
                }
            }
            _ => {}
        }
    }

    fn prompt(&mut self, content: Content) {
        if !is_context(&content.text) {
            self.has_events = true;
            self.prompts.push(self.out.node);
            self.out.user(as_typed(content), Origin::Prompt);
        }
    }

    fn finish(mut self) -> Trace {
        for &echo in self.echoes.iter().filter(|_| self.has_events) {
            self.standings[echo] = Standing::CallsOnly;
        }
        self.out.finish(Host::Codex, |node| self.standings[node])
    }
}

/// Text under the user's role that Codex wrote itself.
fn is_context(text: &str) -> bool {
    const OPENINGS: [&str; 12] = [
        "# AGENTS.md instructions for ",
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
fn as_typed(mut content: Content) -> Content {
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
