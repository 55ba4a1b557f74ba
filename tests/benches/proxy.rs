//! Times a streamed message through the editors' proxy, and watches its memory over a long turn. See docs/editors.md.
//!
//! The agent is `cat`, so whatever is sent comes back as the agent's, and passes the proxy twice.
//!
//! Usage: `cargo build && cargo test --bench proxy`, with `PI_REFACTOR_BIN` for another build

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;

use pi_refactor_tests::{Lab, binary};
use serde_json::{Value, json};

const MESSAGES: usize = 20_000;
const ROUNDS: usize = 10;

struct Echo(Child, BufReader<ChildStdout>);

impl Echo {
    fn start(command: &mut Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self(child, output)
    }

    fn send(&mut self, line: &str) -> String {
        self.0
            .stdin
            .as_ref()
            .unwrap()
            .write_all(line.as_bytes())
            .unwrap();
        self.receive()
    }

    fn receive(&mut self) -> String {
        let mut line = String::new();
        self.1.read_line(&mut line).unwrap();
        line
    }

    /// The median and the 99th percentile, in microseconds.
    fn time(&mut self, line: &str) -> [f64; 2] {
        let mut times = Vec::new();
        for _ in 0..MESSAGES {
            let began = Instant::now();
            let echoed = self.send(line);
            times.push(began.elapsed());
            assert_eq!(echoed, line);
        }
        times.sort();
        [50, 99].map(|percent| times[MESSAGES * percent / 100].as_secs_f64() * 1e6)
    }
}

fn line(message: Value) -> String {
    format!("{message}\n")
}

fn main() {
    let lab = Lab::new();
    lab.sh("git init -q; git commit -q --allow-empty -m base");
    let mut proxy = Echo::start(lab.command(binary()).args(["acp", "--", "cat"]));
    proxy.send(&line(
        json!({ "id": 1, "method": "session/new", "params": { "cwd": lab.repo } }),
    ));
    proxy.send(&line(json!({ "id": 1, "result": { "sessionId": "s" } })));
    assert!(proxy.receive().contains("refactor"));
    let prompt = json!({ "sessionId": "s", "prompt": [{ "type": "text", "text": "Talk." }] });
    proxy.send(&line(
        json!({ "id": 2, "method": "session/prompt", "params": prompt }),
    ));

    let content = json!({ "type": "text", "text": "Some words of an answer. ".repeat(4) });
    let update = json!({ "sessionUpdate": "agent_message_chunk", "content": content });
    let params = json!({ "sessionId": "s", "update": update });
    let chunk = line(json!({ "jsonrpc": "2.0", "method": "session/update", "params": params }));
    let resident = |pid: u32| lab.sh(&format!("ps -o rss= -p {pid}")).trim().to_owned();

    let [bare, _] = Echo::start(&mut Command::new("cat")).time(&chunk);
    let [median, slowest] = proxy.time(&chunk);
    let early = resident(proxy.0.id());
    for _ in 1..ROUNDS {
        proxy.time(&chunk);
    }
    let noted = lab.sh("cat .git/pi-refactor/transcripts/* | wc -l");
    assert_eq!(noted.trim(), (1 + ROUNDS * MESSAGES).to_string());
    println!("{bare:8.1} µs  there and back with no proxy, the median");
    println!("{median:8.1} µs  through the proxy both ways, and into its transcript");
    println!("{slowest:8.1} µs  the same, the 99th percentile");
    println!("{early:>8} KiB resident after {MESSAGES} messages");
    println!(
        "{:>8} KiB after {}",
        resident(proxy.0.id()),
        ROUNDS * MESSAGES
    );
}
