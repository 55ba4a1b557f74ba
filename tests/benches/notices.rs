//! Times the hook at a turn's end, which looks for drift, as a transcript grows to 40 MB. See docs/packet.md.
//!
//! Usage: `cargo build --profile dist && PI_REFACTOR_BIN=target/dist/pi-refactor cargo bench --bench notices`

use std::fs::{self, File};
use std::io::Write;
use std::process::{ExitCode, Stdio};
use std::time::{Duration, Instant};

use pi_refactor_tests::{Lab, binary};
use serde_json::{Value, json};

const BYTES_A_TURN: usize = 200_000;
const ROUNDS: usize = 15;
const MOST_TIMES: f64 = 1.5;

fn main() -> ExitCode {
    let labs = [Lab::new(), Lab::new()];
    let mut sessions =
        [(&labs[0], 10), (&labs[1], 200)].map(|(lab, turn)| Session::around(lab, turn));
    // The two take turns, so that other load on the machine falls on both alike.
    let rounds: Vec<[Duration; 2]> = (0..ROUNDS)
        .map(|_| sessions.each_mut().map(Session::turn))
        .collect();
    let [early, late] = [0, 1].map(|session| {
        let mut times: Vec<Duration> = rounds.iter().map(|round| round[session]).collect();
        times.sort();
        times[ROUNDS / 2].as_secs_f64() * 1000.0
    });
    println!("{early:8.1} ms  the hook around turn 10, the median of {ROUNDS}");
    println!("{late:8.1} ms  around turn 200");
    println!("{:8.2} times as long", late / early);
    if late <= MOST_TIMES * early {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

struct Session<'a> {
    lab: &'a Lab,
    transcript: File,
    rows: usize,
}

impl<'a> Session<'a> {
    /// A session whose next turns lie on either side of that one.
    fn around(lab: &'a Lab, turn: usize) -> Self {
        lab.sh("git init -q; echo >a; git add -A; git commit -qm base");
        let transcript = File::create(lab.top.join("s.jsonl")).unwrap();
        let mut session = Self {
            lab,
            transcript,
            rows: 0,
        };
        for _ in 0..turn - ROUNDS / 2 {
            session.turn();
        }
        session
    }

    /// Gives the time of its last hook.
    fn turn(&mut self) -> Duration {
        self.hook("UserPromptSubmit");
        self.write("user", json!("Next."));
        fs::write(self.lab.repo.join("a"), self.rows.to_string()).unwrap();
        self.call(
            "Edit",
            json!({ "file_path": self.lab.repo.join("a") }),
            "Done.",
        );
        let passing = "test case ... ok\n";
        let log = passing.repeat(BYTES_A_TURN / passing.len()) + "test dates ... FAILED";
        self.call("Bash", json!({ "command": "cargo test | cat" }), &log);
        let began = Instant::now();
        self.hook("Stop");
        began.elapsed()
    }

    fn call(&mut self, name: &str, input: Value, output: &str) {
        let id = self.rows.to_string();
        self.write(
            "assistant",
            json!([{ "type": "tool_use", "id": id, "name": name, "input": input }]),
        );
        self.write(
            "user",
            json!([{ "type": "tool_result", "tool_use_id": id, "content": output }]),
        );
    }

    fn write(&mut self, role: &str, content: Value) {
        self.rows += 1;
        let [parent, id] = [self.rows - 1, self.rows].map(|row| row.to_string());
        let row = json!({ "type": role, "uuid": id, "parentUuid": parent, "cwd": self.lab.repo, "message": { "content": content } });
        self.transcript
            .write_all(format!("{row}\n").as_bytes())
            .unwrap();
    }

    fn hook(&self, event: &str) {
        let input = json!({
            "session_id": "s",
            "hook_event_name": event,
            "prompt": "Next.",
            "cwd": self.lab.repo,
            "transcript_path": self.lab.top.join("s.jsonl"),
        });
        let mut command = self.lab.command(binary());
        command
            .args(["hook", "claude"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null());
        let mut child = command.spawn().unwrap();
        write!(child.stdin.take().unwrap(), "{input}").unwrap();
        assert!(child.wait().unwrap().success());
    }
}
