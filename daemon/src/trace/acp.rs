//! The transcript that our editors' proxy keeps for an agent with no adapter: each prompt, update and reply of the
//! Agent Client Protocol, with its time.

use std::collections::HashMap;

use pi_refactor_protocol::{Error, Outcome};
use serde_json::{Value, json};

use super::assembly::assemble;
use super::dialect::{Input, LineReader, Lines};
use super::json::{Content, Fields};
use super::recorder::{Recorder, Standing};
use super::records::{Kind, Trace};

pub(super) const LINES: Lines = Lines { recognises, begin };

/// Where agents put a command's exit code. The protocol has no place for it.
const EXIT_CODES: [&str; 3] = ["/exit_code", "/exitCode", "/metadata/exit"];

fn recognises(record: &Value) -> bool {
    record["acp"].is_number()
}

fn begin(_: &Value, input: Input) -> Result<Box<dyn LineReader>, Error> {
    Ok(Box::new(Story {
        out: input.recorder(),
        ..Story::default()
    }))
}

#[derive(Clone, Default)]
struct Story {
    out: Recorder,
    /// Those of the present turn, with each call's updates and each message's chunks made one.
    records: Vec<Value>,
    calls: HashMap<String, usize>,
}

impl Story {
    fn end_turn(&mut self) {
        self.calls.clear();
        for record in self.records.drain(..) {
            tell(&mut self.out, record);
        }
    }
}

impl LineReader for Story {
    fn record(&mut self, mut record: Value) {
        let (mut update, time) = (record.pull("update"), record["time"].clone());
        match update.text("sessionUpdate") {
            "agent_message_chunk" => {
                let chunk = update["content"].text("text");
                match self
                    .records
                    .last_mut()
                    .and_then(|last| last.get_mut("prose"))
                {
                    Some(Value::String(prose)) => *prose += chunk,
                    _ => self.records.push(json!({ "time": time, "prose": chunk })),
                }
            }
            kind @ ("tool_call" | "tool_call_update") => {
                let id = update.text("toolCallId").to_owned();
                // Some agents number their calls afresh in each turn or process.
                let is_over = |at: &usize| self.records[*at]["call"]["status"] == "completed";
                let known = self
                    .calls
                    .get(&id)
                    .filter(|at| kind != "tool_call" || !is_over(at));
                let at = known.copied().unwrap_or_else(|| {
                    self.records.push(json!({ "time": time, "call": {} }));
                    self.records.len() - 1
                });
                self.calls.insert(id, at);
                self.records[at]["ended"] = time;
                for (name, value) in update.as_object_mut().into_iter().flatten() {
                    if !value.is_null() {
                        self.records[at]["call"][name] = value.take();
                    }
                }
            }
            "" => {
                self.records.push(record);
                self.end_turn();
            }
            _ => {}
        }
    }

    fn recorder(&mut self) -> &mut Recorder {
        &mut self.out
    }

    fn finish(mut self: Box<Self>, _: Input) -> Result<Trace, Error> {
        self.end_turn();
        Ok(assemble(self.out, None, |_| Standing::Live))
    }
}

fn tell(out: &mut Recorder, mut record: Value) {
    out.time = record.time("time");
    if let Some(prose) = record.pull_text("prose") {
        out.prose(prose);
    } else if record["call"].is_object() {
        call(out, record);
    } else if record["prompt"].is_array() {
        out.session = record.pull_text("session").or(out.session.take());
        out.folder = record.pull_text("cwd").or(out.folder.take());
        out.user(prompt(record.pull_list("prompt")));
    } else if record["stop"] != "end_turn" {
        out.unfinished();
    }
}

fn prompt(blocks: Vec<Value>) -> Content {
    let mut content = Content::default();
    for block in blocks {
        match block["uri"].as_str().or(block["resource"]["uri"].as_str()) {
            Some(uri) if block["type"] != "image" => {
                content
                    .attached
                    .push(uri.trim_start_matches("file://").into());
            }
            _ => content.add(block),
        }
    }
    content
}

fn call(out: &mut Recorder, mut record: Value) {
    let mut fields = record.pull("call");
    let (mut input, blocks) = (fields.pull("rawInput"), fields.pull_list("content"));
    let name = match fields.text("kind") {
        "think" | "switch_mode" => return,
        "execute" => "shell",
        "edit" | "delete" | "move" => "edit",
        "" => "other",
        other => other,
    };
    if input.as_object().is_none_or(|it| it.is_empty()) {
        let key = if name == "shell" { "command" } else { "title" };
        input = json!({ key: fields.text("title") });
    }
    let id = fields.text("toolCallId");
    out.call(id, name, &input);
    out.time = record.time("ended");
    let Some(call) = out.answered(id) else {
        return;
    };
    if call.kind != Kind::Command {
        let places = fields.items("locations").iter().chain(&blocks);
        for path in places.filter_map(|place| place["path"].as_str()) {
            if !call.paths.iter().any(|known| known == path) {
                call.paths.push(path.into());
            }
        }
    }
    let mut output = Content::default();
    for mut block in blocks {
        output.add(block.pull("content"));
    }
    let raw = &fields["rawOutput"];
    if output.text.is_empty() && !raw.is_null() {
        let text = raw.as_str().or(raw["output"].as_str());
        output.text = text.map_or_else(|| raw.to_string(), String::from);
    }
    (call.output, call.images) = (output.text, output.images);
    let code = EXIT_CODES
        .iter()
        .find_map(|at| raw.pointer(at)?.as_i64()?.try_into().ok());
    match (fields.text("status"), code) {
        (_, Some(code)) if call.kind == Kind::Command => call.exited(code),
        ("failed", _) => call.outcome = Outcome::Failed,
        // Some agents call any command completed that has ended.
        ("completed", _) if call.kind == Kind::Command => call.outcome = Outcome::Unknown,
        ("completed", _) => call.outcome = Outcome::Ok,
        _ => call.outcome = Outcome::Interrupted,
    }
}
