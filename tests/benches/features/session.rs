//! A Claude Code session, recorded by its hooks. Each turn reads a file, edits two, and runs a check that fails.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use jiff::Timestamp;
use pi_refactor_tests::Lab;
use serde_json::{Value, json};

use crate::common::hook;

/// How many of the project's files the agent works on.
const FILES: usize = 100;

pub(crate) fn transcript(lab: &Lab) -> PathBuf {
    lab.top.join("s.jsonl")
}

struct Session<'a> {
    lab: &'a Lab,
    file: File,
    rows: usize,
}

pub(crate) fn record(lab: &Lab, turns: usize) {
    let listed = lab.sh("git ls-files -s | grep ^100644 | cut -f2 | grep -v '[\"]\\|\\.git'");
    let all: Vec<&str> = listed.lines().collect();
    let spread: Vec<&str> = all
        .iter()
        .copied()
        .step_by(all.len().div_ceil(FILES))
        .collect();
    let log = "test parses ... ok\n".repeat(300) + "test dates ... FAILED\n";
    let file = File::create(transcript(lab)).unwrap();
    let mut session = Session { lab, file, rows: 0 };
    for turn in 0..turns {
        let words = format!("Try approach {turn}.");
        session.hook("UserPromptSubmit", json!({ "prompt": words }));
        session.write("user", json!(words));
        let paths = [0, 1].map(|nth| lab.repo.join(spread[(2 * turn + nth) % spread.len()]));
        let read = || {
            String::from_utf8_lossy(&fs::read(&paths[0]).unwrap())
                .chars()
                .take(50_000)
                .collect()
        };
        session.call("Read", json!({ "file_path": paths[0] }), read);
        for path in &paths {
            session.call("Edit", json!({ "file_path": path }), || {
                writeln!(
                    File::options().append(true).open(path).unwrap(),
                    "// turn {turn}"
                )
                .unwrap();
                "The file has been updated.".into()
            });
        }
        session.call("Bash", json!({ "command": "cargo test | cat" }), || {
            log.clone()
        });
        session.write(
            "assistant",
            json!([{ "type": "text", "text": "It still fails." }]),
        );
        session.hook("Stop", json!({}));
    }
}

impl Session<'_> {
    fn hook(&self, event: &str, mut input: Value) {
        input["transcript_path"] = json!(transcript(self.lab));
        hook(self.lab, event, input);
    }

    fn write(&mut self, role: &str, content: Value) {
        self.rows += 1;
        let row = json!({
            "type": role, "uuid": self.rows.to_string(), "parentUuid": (self.rows - 1).to_string(), "sessionId": "s",
            "cwd": self.lab.repo, "timestamp": Timestamp::now().to_string(), "message": { "content": content },
        });
        self.file.write_all(format!("{row}\n").as_bytes()).unwrap();
    }

    fn call(&mut self, tool: &str, input: Value, act: impl FnOnce() -> String) {
        let id = format!("call-{}", self.rows);
        self.write(
            "assistant",
            json!([{ "type": "tool_use", "id": id, "name": tool, "input": input }]),
        );
        let report = |session: &Self, event| {
            if tool != "Read" {
                session.hook(
                    event,
                    json!({ "tool_name": tool, "tool_input": input, "tool_use_id": id }),
                );
            }
        };
        report(self, "PreToolUse");
        let output = act();
        report(self, "PostToolUse");
        self.write(
            "user",
            json!([{ "type": "tool_result", "tool_use_id": id, "content": output }]),
        );
    }
}
