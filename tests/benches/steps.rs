//! Times both hooks of a step beside a shadow index's two snapshots, and measures what a step costs on disk.
//! See docs/performance.md.
//!
//! Usage: `cargo build --profile dist && PI_REFACTOR_BIN=target/dist/pi-refactor cargo bench --bench steps [-- FILES…]`

mod common;

use std::time::Duration;

use pi_refactor_tests::Lab;
use serde_json::json;

use self::common::{SHADOW_INDEX, hook, median_ms, path, project, sizes, timed};

const ROUNDS: usize = 21;
const STEPS_ON_DISK: usize = 300;

fn main() {
    for files in sizes(&[1_000, 100_000]) {
        let lab = project(files);
        lab.sh("sleep 1.1; git status; cp .git/index ../shadow");
        hook(&lab, "UserPromptSubmit", json!({ "prompt": "Fix it." }));
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for round in 0..ROUNDS {
            let before = timed(|| drop(lab.sh(SHADOW_INDEX)));
            ours.push(step(&lab, round));
            theirs.push(before + timed(|| drop(lab.sh(SHADOW_INDEX))));
        }
        let (ours, theirs) = (median_ms(ours), median_ms(theirs));
        println!("{files} files, the median of {ROUNDS}");
        println!(
            "{ours:8.1} ms  both hooks of a step: {:.1} times as fast as the peer",
            theirs / ours
        );
        println!("{theirs:8.1} ms  two snapshots of a shadow index");
        println!(
            "{:8.1} KiB of disk for a step, with its content\n",
            disk_per_step(&lab)
        );
    }
}

/// The time that its hooks take.
fn step(lab: &Lab, number: usize) -> Duration {
    let command = format!("echo {number} >{}", path(0));
    let call = json!({ "tool_name": "Bash", "tool_input": { "command": command }, "tool_use_id": number.to_string() });
    let before = timed(|| hook(lab, "PreToolUse", call.clone()));
    lab.sh(&command);
    before + timed(|| hook(lab, "PostToolUse", call))
}

fn disk_per_step(lab: &Lab) -> f64 {
    let kibibytes = || {
        hook(lab, "Stop", json!({}));
        lab.ask(&["daemon", "stop"]);
        lab.sh("du -sk .git/pi-refactor | cut -f1")
            .parse::<f64>()
            .unwrap()
    };
    let before = kibibytes();
    hook(lab, "UserPromptSubmit", json!({ "prompt": "Go on." }));
    for number in ROUNDS..ROUNDS + STEPS_ON_DISK {
        step(lab, number);
    }
    let each = (kibibytes() - before) / STEPS_ON_DISK as f64;
    let timeline = lab.ask(&["timeline", "--steps"]);
    assert_eq!(
        timeline["turns"][1]["steps"].as_array().unwrap().len(),
        STEPS_ON_DISK
    );
    each
}
