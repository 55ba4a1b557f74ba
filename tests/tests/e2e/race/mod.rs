//! `race`, with shell commands for racers. `tests/hosts` races the real hosts.

mod adoption;
mod copies;
mod endings;
mod outcomes;

use std::fs::{self, File};

use pi_refactor_tests::{Lab, Ran, binary};
use serde_json::{Value, json};

const CHECK: &str = "grep -q fixed a";

/// A task whose one turn committed a wrong `a` and left junk, beside the user's own `notes` and ignored `deps/`.
fn drifted() -> Lab {
    let lab = Lab::new();
    lab.sh("git init -q; mkdir tests deps; echo base > a; seq 9 > b; echo 'assert 1' > tests/t.py
            echo deps > .gitignore; git add .; git commit -qm base; echo mine > notes; echo v1 > deps/lib");
    turn(
        &lab,
        "Make a say fixed.",
        "echo wrong > a; git commit -qam wrong; echo junk > junk",
    );
    lab
}

fn turn(lab: &Lab, prompt: &str, script: &str) {
    let hook = |event: &str| {
        let input = json!({ "hook_event_name": event, "session_id": "s1", "cwd": lab.repo, "prompt": prompt });
        let file = lab.top.join("input");
        fs::write(&file, input.to_string()).unwrap();
        let mut command = lab.command(binary());
        command
            .args(["hook", "claude"])
            .stdin(File::open(file).unwrap());
        assert!(command.output().unwrap().status.success());
    };
    hook("UserPromptSubmit");
    lab.sh(script);
    hook("Stop");
}

fn arguments<'a>(check: &'a str, racers: &[&'a str]) -> Vec<&'a str> {
    let mut arguments = vec!["race", "--check", check];
    arguments.extend(racers.iter().flat_map(|racer| ["--run", racer]));
    arguments
}

fn race_with(lab: &Lab, options: &[&str], check: &str, racers: &[&str]) -> Ran {
    let ran = lab.run(&[&arguments(check, racers), options, &["--json", "--yes"]].concat());
    assert_cleared_away(lab);
    ran
}

#[track_caller]
fn won(lab: &Lab, racers: &[&str]) -> Value {
    let ran = race_with(lab, &[], CHECK, racers);
    assert_eq!(ran.status, Some(0), "{ran:?}");
    ran.json()
}

fn column(report: &Value, key: &str) -> Value {
    let racers = report["racers"]
        .as_array()
        .unwrap_or_else(|| panic!("{report}"));
    racers.iter().map(|racer| racer[key].clone()).collect()
}

fn patch_of(lab: &Lab, backup: &Value) -> String {
    lab.run(&["recover", "diff", backup.as_str().unwrap()])
        .stdout
}

#[track_caller]
fn assert_cleared_away(lab: &Lab) {
    assert_eq!(lab.sh("git worktree list | wc -l"), "1");
    assert!(!lab.repo.join(".git/worktrees").exists());
    assert_eq!(lab.sh("ls -A ../state/races 2>/dev/null || true"), "");
}
