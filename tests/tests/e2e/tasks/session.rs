//! A Claude Code session without Claude Code: it writes the transcript, and takes checkpoints as the hooks do.

use std::io::Write;
use std::path::PathBuf;

use jiff::Timestamp;
use pi_refactor_tests::Lab;
use serde_json::{Value, json};

use crate::socket::Wire;

pub(super) struct Session<'a> {
    pub(super) lab: &'a Lab,
    wire: Wire,
    id: &'a str,
    /// Where its hooks say that it is.
    pub(super) cwd: PathBuf,
    /// Which ends of each tool call its hooks report.
    pub(super) reports: [bool; 2],
    rows: usize,
}

impl<'a> Session<'a> {
    pub(super) fn start(lab: &'a Lab, id: &'a str) -> Self {
        let mut session = Self::unrecorded(lab, id);
        session.call("start", json!({}));
        session
    }

    /// One whose host reports no calls.
    pub(super) fn by_turns(lab: &'a Lab, id: &'a str) -> Self {
        Self {
            reports: [false; 2],
            ..Self::start(lab, id)
        }
    }

    /// The one that a restart opens.
    pub(super) fn after(lab: &'a Lab, id: &'a str, restart: &Value) -> Self {
        let mut session = Self::unrecorded(lab, id);
        session.call("start", json!({ "restart": restart["backup"]["id"] }));
        session
    }

    pub(super) fn unrecorded(lab: &'a Lab, id: &'a str) -> Self {
        let mut wire = Wire::connect(lab);
        wire.hello(lab);
        let session = Self {
            lab,
            wire,
            id,
            cwd: lab.repo.clone(),
            reports: [true; 2],
            rows: 0,
        };
        let _ = std::fs::remove_file(session.transcript());
        session
    }

    /// After the daemon has stopped.
    pub(super) fn reconnect(&mut self) {
        self.wire = Wire::connect(self.lab);
        self.wire.hello(self.lab);
    }

    fn transcript(&self) -> PathBuf {
        self.lab.top.join(format!("{}.jsonl", self.id))
    }

    pub(super) fn call(&mut self, method: &str, mut params: Value) -> Value {
        params["cwd"] = json!(self.cwd);
        params["session"] = json!(self.id);
        params["host"] = json!("claude");
        params["transcript"] = json!(self.transcript());
        let mut reply = self.wire.call(method, params);
        assert!(reply["error"].is_null(), "{reply}");
        reply["result"].take()
    }

    pub(super) fn write(&mut self, role: &str, content: Value) {
        self.rows += 1;
        let row = json!({
            "type": role,
            "uuid": self.rows.to_string(),
            "parentUuid": (self.rows > 1).then(|| (self.rows - 1).to_string()),
            "sessionId": self.id,
            "cwd": self.lab.repo,
            "timestamp": Timestamp::now().to_string(),
            "message": { "role": role, "content": content },
        });
        let mut options = std::fs::File::options();
        let mut file = options
            .create(true)
            .append(true)
            .open(self.transcript())
            .unwrap();
        writeln!(file, "{row}").unwrap();
    }

    /// The agent calls a tool. Gives the call, for `end`.
    pub(super) fn begin(&mut self, tool: &str, input: Value) -> Value {
        let id = format!("call-{}", self.rows);
        self.write(
            "assistant",
            json!([{ "type": "tool_use", "id": id, "name": tool, "input": input }]),
        );
        let call = json!({ "id": id, "tool": tool, "input": input });
        if self.reports[0] {
            self.call(
                "checkpoint",
                json!({ "moment": "call_start", "call": call }),
            );
        }
        call
    }

    pub(super) fn end(&mut self, call: &Value, output: &str) {
        if self.reports[1] {
            self.call("checkpoint", json!({ "moment": "call_end", "call": call }));
        }
        self.write(
            "user",
            json!([{ "type": "tool_result", "tool_use_id": call["id"], "content": output }]),
        );
    }

    /// `effect` is all that happens while the call runs, whoever does it.
    pub(super) fn tool(&mut self, name: &str, input: Value, effect: &str) {
        let call = self.begin(name, input);
        let output = self.lab.sh(effect);
        self.end(&call, &output);
    }

    /// The agent runs a command, in the folder where the session began.
    pub(super) fn shell(&mut self, command: &str) {
        self.tool("Bash", json!({ "command": command }), command);
    }

    /// The agent writes a file with its edit tool.
    pub(super) fn edit(&mut self, path: &str, line: &str) {
        let input = json!({ "file_path": self.lab.repo.join(path), "content": line });
        self.tool("Write", input, &format!("echo {line} >{path}"));
    }

    pub(super) fn prompt(&mut self, words: &str) {
        self.call("checkpoint", json!({ "moment": "prompt", "words": words }));
        self.write("user", json!(words));
    }

    pub(super) fn stop(&mut self) {
        self.call("checkpoint", json!({ "moment": "turn_end" }));
    }

    pub(super) fn turn(&mut self, words: &str, command: &str) {
        self.prompt(words);
        self.shell(command);
        self.stop();
    }

    pub(super) fn plan(&self, options: &[&str]) -> Value {
        self.ask(&["refactor", "--dry-run"], options)
    }

    pub(super) fn restart(&self, options: &[&str]) -> Value {
        self.ask(&["refactor", "--yes"], options)
    }

    pub(super) fn ask(&self, command: &[&str], options: &[&str]) -> Value {
        let cwd = ["-C", self.cwd.to_str().unwrap()];
        self.lab
            .ask(&[&cwd, command, &["--session", self.id], options].concat())
    }

    /// A restart with no question leaves a worktree in which `look` prints `seen`, and its undo is exact.
    #[track_caller]
    pub(super) fn restarts_to(&self, look: &str, seen: &str) -> Value {
        let before = self.lab.state();
        let moved = self.restart(&[]);
        assert_eq!(moved["questions"], json!([]));
        assert_eq!(self.lab.sh(look), seen);
        self.lab.ask(&["undo", "--yes"]);
        assert_eq!(self.lab.state(), before);
        moved
    }
}
