//! What the benchmarks share.
#![allow(
    dead_code,
    reason = "each benchmark is a crate of its own, and uses a part"
)]

use std::fmt::Display;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use pi_refactor_tests::{Lab, binary};
use serde_json::{Value, json};

pub(crate) const SHADOW_INDEX: &str = "export GIT_INDEX_FILE=../shadow; git add -A; git write-tree";
const FILES_IN_A_FOLDER: usize = 16;

/// The numbers on the command line, or else those.
pub(crate) fn sizes(usual: &[usize]) -> Vec<usize> {
    let given: Vec<_> = std::env::args().filter_map(|it| it.parse().ok()).collect();
    if given.is_empty() {
        usual.into()
    } else {
        given
    }
}

pub(crate) fn path(file: usize) -> String {
    let folder = file / FILES_IN_A_FOLDER;
    format!("part{}/module{}/file{file}.txt", folder / 100, folder % 100)
}

/// A repository with that many small files, whose commit is tagged `base`.
pub(crate) fn project(files: usize) -> Lab {
    let lab = Lab::new();
    for file in 0..files {
        let path = lab.repo.join(path(file));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("this is a line of file {file}\n").repeat(15)).unwrap();
    }
    lab.sh("git init -q; git -c core.bigFileThreshold=1 add -A; git commit -qm base; git tag base");
    lab
}

/// As Claude Code calls it, for the session `s`.
pub(crate) fn hook(lab: &Lab, event: &str, input: Value) {
    hook_of("claude", lab, event, input);
}

/// Gives what it printed.
pub(crate) fn hook_of(host: &str, lab: &Lab, event: &str, mut input: Value) -> String {
    input["session_id"] = json!("s");
    input["hook_event_name"] = json!(event);
    input["cwd"] = json!(lab.repo);
    let mut command = lab.command(binary());
    command.args(["hook", host]);
    let mut child = Lines::start(&mut command);
    child.send(&input);
    child.finish()
}

/// A child that reads and writes a message a line.
pub(crate) struct Lines(pub(crate) Child, BufReader<ChildStdout>);

impl Lines {
    pub(crate) fn start(command: &mut Command) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self(child, output)
    }

    pub(crate) fn send(&mut self, message: &impl Display) {
        let mut input = self.0.stdin.as_ref().unwrap();
        input.write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    /// Empty once it has ended.
    pub(crate) fn receive(&mut self) -> String {
        let mut line = String::new();
        self.1.read_line(&mut line).unwrap();
        line.trim_end().into()
    }

    pub(crate) fn exchange(&mut self, message: &impl Display) -> String {
        self.send(message);
        self.receive()
    }

    /// It must succeed. Gives the rest of what it printed.
    pub(crate) fn finish(mut self) -> String {
        self.0.stdin.take();
        let rest = std::io::read_to_string(self.1).unwrap();
        assert!(self.0.wait().unwrap().success(), "{rest}");
        rest
    }
}

/// The editors' proxy, with the session `s` open. Its agent is `cat`, so whatever is sent comes back as the agent's.
pub(crate) fn proxy(lab: &Lab) -> Lines {
    let mut proxy = Lines::start(lab.command(binary()).args(["acp", "--", "cat"]));
    proxy.exchange(&json!({ "id": 1, "method": "session/new", "params": { "cwd": lab.repo } }));
    proxy.exchange(&json!({ "id": 1, "result": { "sessionId": "s" } }));
    assert!(proxy.receive().contains("refactor"));
    proxy
}

pub(crate) fn acp_prompt(text: &str) -> Value {
    let prompt = json!({ "sessionId": "s", "prompt": [{ "type": "text", "text": text }] });
    json!({ "id": "prompt", "method": "session/prompt", "params": prompt })
}

pub(crate) fn timed(work: impl FnOnce()) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}

pub(crate) fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}
