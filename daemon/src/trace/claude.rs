//! Claude Code's transcripts: rows that form a tree, among rows of bookkeeping.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::LazyLock;

use pi_refactor_protocol::{Host, Outcome};
use regex::Regex;
use serde_json::{Value, json};

use super::input::Records;
use super::json::{Content, Fields, tagged};
use super::recorder::{Recorder, Standing, USER_SHELL};
use super::tree::Tree;
use super::{Call, Kind, Origin, Trace};

/// Commands that drive the host and ask nothing of the agent.
const BUILT_IN: &str = "/add-dir /agents /bashes /clear /compact /config /context /cost /doctor /effort /exit /export \
    /fast /help /hooks /ide /login /logout /mcp /memory /model /permissions /plugin /quit /rename /resume /rewind \
    /status /statusline /tasks /theme /usage /vim";

pub(super) fn recognises(record: &Value) -> bool {
    let is_row = record["uuid"].is_string() && record.get("parentUuid").is_some();
    record["type"].is_string() && (is_row || record["sessionId"].is_string())
}

pub(super) fn read(first: Value, mut records: Records) -> io::Result<Trace> {
    let mut reader = Reader::default();
    reader.row(first);
    records.each(|row| reader.row(row))?;
    records.report(&mut reader.out);
    Ok(reader.finish())
}

#[derive(Default)]
struct Reader {
    out: Recorder,
    tree: Tree,
    /// The rows that hold a prompt. Only at one of these can a rewind branch off.
    prompts: HashSet<usize>,
    sidechain: HashSet<usize>,
    last_row: Option<usize>,
    leaf: Option<usize>,
    /// Typed while the agent worked, and not yet delivered.
    queue: Vec<String>,
    /// Delivered mid-turn and recorded already.
    steered: Vec<String>,
    /// Commands that run in the background: the call's id by the shell's.
    background: HashMap<String, String>,
    /// Calls that fetch a background command's output: the command's call id by theirs.
    polls: HashMap<String, Option<String>>,
}

impl Reader {
    fn row(&mut self, mut row: Value) {
        if let Some(session) = row.pull_text("sessionId") {
            self.out.session = Some(session);
        }
        self.out.folder = self
            .out
            .folder
            .take()
            .or_else(|| row["cwd"].as_str().map(Into::into));
        self.out.time = row.time("timestamp");
        let Some(uuid) = row.pull_text("uuid") else {
            if row["type"] == "queue-operation" {
                self.queue_operation(row);
            }
            return;
        };
        // A resumed session may repeat rows.
        if self.tree.find(&uuid).is_some() {
            return;
        }
        // A compaction or a damaged line leaves a row whose parent is not in the file. It follows the row before it.
        let parent = ["parentUuid", "logicalParentUuid"]
            .iter()
            .find_map(|key| self.tree.find(row.text(key)));
        let is_root = row["parentUuid"].is_null()
            && row["type"] == "user"
            && row["turnPosition"]["promptIndex"] == 1;
        let node = self
            .tree
            .add(Some(uuid), parent.or(self.last_row.filter(|_| !is_root)));
        self.out.node = node;
        if row.is("isSidechain") {
            self.sidechain.insert(node);
        } else {
            self.last_row = Some(node);
            self.leaf = if matches!(row.text("type"), "user" | "assistant") {
                Some(node)
            } else {
                self.leaf
            };
        }
        match row.text("type") {
            "user" => self.user(row),
            "assistant" => self.assistant(row.pull("message").pull("content"), row["cwd"].as_str()),
            "attachment" => self.attachment(row.pull("attachment")),
            "system" | "progress" => {}
            other => self.out.unknown_record(other),
        }
    }

    /// In older versions, the queue's log is the only record of a message that was delivered mid-turn.
    fn queue_operation(&mut self, mut row: Value) {
        let text = Content::of(row.pull("content")).text;
        match row.text("operation") {
            "enqueue" => self.queue.push(text),
            "popAll" => self.queue.clear(),
            operation @ ("dequeue" | "remove") if !self.queue.is_empty() => {
                let text = self.queue.remove(
                    self.queue
                        .iter()
                        .position(|queued| *queued == text)
                        .unwrap_or(0),
                );
                if operation == "remove"
                    && !text.starts_with(['<', '{', '/'])
                    && self.last_row.is_some()
                {
                    self.steer(text.into());
                }
            }
            _ => {}
        }
    }

    /// Newer versions record such a message twice, in either order.
    fn steer(&mut self, content: Content) {
        match self.steered.iter().position(|text| *text == content.text) {
            Some(at) => drop(self.steered.remove(at)),
            None => {
                self.steered.push(content.text.clone());
                self.out.user(content, Origin::Prompt);
            }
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
                }
            }
            "hook_additional_context" => {
                attachment
                    .items("content")
                    .iter()
                    .filter_map(Value::as_str)
                    .for_each(|text| self.out.injected(text));
            }
            _ => {}
        }
    }

    /// The shell keeps its folder from call to call, and each row notes it.
    fn assistant(&mut self, content: Value, folder: Option<&str>) {
        for block in content
            .as_array()
            .into_iter()
            .flatten()
            .filter(|block| block["type"] == "tool_use")
        {
            let (id, name, input) = (block.text("id"), block.text("name"), &block["input"]);
            if matches!(name, "BashOutput" | "TaskOutput") {
                let shell = input["bash_id"].as_str().unwrap_or(input.text("task_id"));
                self.polls
                    .insert(id.into(), self.background.get(shell).cloned());
            } else if !is_plan_file(input.text("file_path"))
                && let Some(call) = self
                    .out
                    .call(id, name, input)
                    .filter(|call| call.kind == Kind::Command)
            {
                call.folder = folder.map(Into::into);
            }
        }
        self.out.prose(Content::of(content).text);
    }

    fn user(&mut self, mut row: Value) {
        let mut typed = Content::default();
        let blocks = match row.pull("message").pull("content") {
            Value::Array(blocks) => blocks,
            text => vec![json!({ "type": "text", "text": text })],
        };
        for mut block in blocks {
            match block.text("type") {
                "tool_result" => self.result(block, &row),
                "text" => {
                    typed.add_text(without_context(block.pull_text("text").unwrap_or_default()))
                }
                _ => typed.add(block),
            }
        }
        if row.is("isCompactSummary") || row.is("isSidechain") || row.is("isMeta") {
            return;
        }
        let text = typed.text.trim_start();
        if !is_human(&row) {
            self.out.injected(text);
        } else if let Some(command) =
            tagged(text, "bash-input").filter(|_| text.starts_with("<bash-input>"))
        {
            self.out
                .call("", USER_SHELL, &json!({ "command": command }));
        } else if text.starts_with("<bash-std") {
            if let Some(call) = self.out.find("") {
                let streams = ["bash-stdout", "bash-stderr"]
                    .map(|name| tagged(text, name).unwrap_or_default());
                call.output = streams.join("\n").trim().into();
            }
        } else if text.starts_with("<command-") {
            let name = format!(
                "/{}",
                tagged(text, "command-name")
                    .unwrap_or_default()
                    .trim_start_matches('/')
            );
            let begins_no_turn = row["rowSource"] == "local" && row["turnPosition"].is_null();
            let is_built_in = begins_no_turn || BUILT_IN.split(' ').any(|known| known == name);
            if !is_built_in && name != "/" {
                typed.text = format!(
                    "{name} {}",
                    tagged(text, "command-args").unwrap_or_default()
                )
                .trim_end()
                .into();
                self.prompt(typed);
            }
        } else if !is_from_host(text) && (!text.is_empty() || !typed.images.is_empty()) {
            self.prompt(typed);
        }
    }

    fn prompt(&mut self, content: Content) {
        self.prompts.insert(self.out.node);
        self.steered.clear();
        self.out.user(content, Origin::Prompt);
    }

    fn result(&mut self, mut block: Value, row: &Value) {
        let Content { text, images } = Content::of(block.pull("content"));
        let (id, failed, details) = (
            block.text("tool_use_id"),
            block.is("is_error"),
            &row["toolUseResult"],
        );
        if let Some(command) = self.polls.remove(id) {
            if let Some(call) = command.and_then(|id| self.out.find(&id)) {
                add_background_output(call, &text);
            }
            return;
        }
        let stopped = row["toolCallEnded"] == "stopped_during_run"
            || text.starts_with("[Request interrupted by user");
        if failed
            && !stopped
            && (text.starts_with("The user doesn't want to")
                || text.starts_with("Permission for this"))
        {
            let reason = ["the user said:", "reason for the rejection:"]
                .iter()
                .find_map(|mark| text.split_once(mark));
            return self.out.reject(
                id,
                &without_context(reason.map_or("", |(_, reason)| reason).into()),
            );
        }
        if failed && !stopped && (row["toolDenialKind"].is_string() || never_ran(&text)) {
            return self.out.withdraw(id);
        }
        self.out.answer(id, &details["answers"]);
        self.out.answer(
            id,
            &details["annotations"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(_, it)| it["notes"].clone())
                .collect(),
        );
        let Some(call) = self.out.find(id) else {
            return;
        };
        call.outcome = if failed { Outcome::Failed } else { Outcome::Ok };
        call.output = match tagged(&text, "tool_use_error").filter(|_| failed) {
            Some(error) => error.into(),
            None => without_reminders(text),
        };
        call.images = images;
        let first_line = call.output.lines().next().unwrap_or_default();
        let code = first_line
            .strip_prefix("Exit code ")
            .and_then(|code| code.parse().ok());
        let timed_out = failed
            && call
                .output
                .lines()
                .take(2)
                .any(|line| line.starts_with("Command timed out"));
        if stopped || timed_out || details.is("interrupted") {
            call.outcome = Outcome::Interrupted;
        } else if let Some(shell) = details["backgroundTaskId"].as_str() {
            call.outcome = Outcome::Unknown;
            self.background.insert(shell.into(), id.into());
        } else if let Some(code) =
            (if failed { code } else { Some(0) }).filter(|_| call.kind == Kind::Command)
        {
            call.exited(code);
        }
    }

    /// Parallel calls branch too, so a side branch is rewound only if it begins with a prompt of its own.
    fn finish(self) -> Trace {
        let on_path = self.tree.path_to(self.leaf);
        let mut standings: Vec<Standing> = Vec::with_capacity(on_path.len());
        for (node, &on_path) in on_path.iter().enumerate() {
            let inherited = self
                .tree
                .parent(node)
                .map_or(Standing::Live, |parent| standings[parent]);
            standings.push(match inherited {
                _ if on_path => Standing::Live,
                _ if self.prompts.contains(&node) => Standing::Rewound,
                Standing::Live if self.sidechain.contains(&node) => Standing::CallsOnly,
                inherited => inherited,
            });
        }
        self.out.finish(Host::Claude, |node| standings[node])
    }
}

/// Older rows have no `origin`.
fn is_human(row: &Value) -> bool {
    matches!(row["origin"].text("kind"), "" | "human")
}

fn is_from_host(text: &str) -> bool {
    const OPENINGS: [&str; 10] = [
        "<local-command-",
        "<task-notification>",
        "<bash-notification>",
        "<agent-notification>",
        "<teammate-message",
        "<user-prompt-submit-hook>",
        "[Request interrupted by user",
        "This session is being continued from a previous conversation",
        "Caveat: The messages below were generated by the user",
        "Stop hook feedback:",
    ];
    OPENINGS.iter().any(|opening| text.starts_with(opening))
}

fn never_ran(error: &str) -> bool {
    let error = error.strip_prefix("<tool_use_error>").unwrap_or(error);
    let openings = [
        "Sibling tool call errored",
        "Cancelled: parallel tool call",
        "InputValidationError",
        "Error: No such tool",
        "Permission to use ",
        "Claude requested permissions",
    ];
    openings.iter().any(|opening| error.starts_with(opening))
}

/// Plan mode and memory write the model's prose with the ordinary file tools.
fn is_plan_file(path: &str) -> bool {
    path.contains("/.claude/plans/")
        || (path.contains("/.claude/projects/") && path.contains("/memory/"))
}

/// Removes the blocks that the host puts before and after what the user typed.
fn without_context(text: String) -> String {
    static CONTEXT: LazyLock<Regex> = LazyLock::new(|| {
        let blocks = [
            "system-reminder",
            "ide_opened_file",
            "ide_selection",
            "ide_diagnostics",
            "system_instruction",
        ]
        .map(|name| format!("<{name}>.*?</{name}>"));
        Regex::new(&format!(r"(?ms)\n*^(?:{})\n*", blocks.join("|"))).expect("the pattern is valid")
    });
    match CONTEXT.split(&text).collect::<Vec<_>>()[..] {
        [_] => text,
        ref parts => parts
            .iter()
            .copied()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("\n"),
    }
}

fn without_reminders(mut output: String) -> String {
    while output.trim_end().ends_with("</system-reminder>")
        && let Some(start) = output.rfind("<system-reminder>")
    {
        output.truncate(output[..start].trim_end().len());
    }
    output
}

fn add_background_output(call: &mut Call, report: &str) {
    for stream in ["stdout", "stderr", "output"]
        .iter()
        .filter_map(|name| tagged(report, name))
    {
        call.output.extend(["\n", stream.trim()]);
    }
    if let Some(code) = tagged(report, "exit_code").and_then(|code| code.trim().parse().ok()) {
        call.exited(code);
    }
}
