//! Times a restart after many turns, each with an edit by hand before it, beside a restart of the same changes in a
//! session with no turns. See docs/performance.md.
//!
//! Usage: `cargo build --profile dist && PI_REFACTOR_BIN=target/dist/pi-refactor cargo bench --bench turns`

mod common;

use std::fs;
use std::time::Instant;

use pi_refactor_tests::Lab;
use serde_json::json;

use self::common::{hook, median_ms};

const FILES: usize = 1_000;
const TURNS: usize = 200;
const ROUNDS: usize = 7;
/// The agent and the user both edit each of these, so each is merged.
const FILES_EDITED: usize = 50;
const LINES: usize = 60;

fn main() {
    let [with_turns, without] = [true, false].map(median_restart);
    println!("{FILES} files, the median of {ROUNDS}");
    println!("{with_turns:8.1} ms  restart after {TURNS} turns, with an edit by hand before each");
    println!("{without:8.1} ms  restart of the same changes, with no turns");
    println!("{:8.1} times as long", with_turns / without);
}

/// In milliseconds.
fn median_restart(has_turns: bool) -> f64 {
    let lab = Lab::new();
    for file in 0..FILES {
        let text: String = (0..LINES)
            .map(|line| format!("line {line} of {file}\n"))
            .collect();
        fs::write(lab.repo.join(format!("file{file}")), text).unwrap();
    }
    lab.sh("git init -q; git add -A; git commit -qm base");
    lab.ask(&["start", "--session", "s"]);
    for turn in 0..TURNS {
        let (file, round) = (turn % FILES_EDITED, turn / FILES_EDITED);
        edit(&lab, file, round * 10, "by hand");
        if has_turns {
            hook(&lab, "UserPromptSubmit", json!({ "prompt": "Next." }));
        }
        edit(&lab, file, round * 10 + 5, "by the agent");
        if has_turns {
            hook(&lab, "Stop", json!({}));
        }
    }

    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        lab.sh("sleep 1.1; git status; sync");
        let began = Instant::now();
        lab.ask(&["refactor", "--yes", "--session", "s", "again"]);
        times.push(began.elapsed());
        let left = lab.sh("cat file* | grep -c '^by ' || true");
        assert_eq!(left, if has_turns { TURNS } else { 0 }.to_string());
        lab.ask(&["undo", "--yes"]);
    }
    median_ms(times)
}

fn edit(lab: &Lab, file: usize, line: usize, text: &str) {
    let path = lab.repo.join(format!("file{file}"));
    let old = fs::read_to_string(&path).unwrap();
    fs::write(path, old.replace(&format!("line {line} of"), text)).unwrap();
}
