//! Each rule of the move, against real git.

pub(crate) mod any_state;
mod branches;
mod case;
mod checkpoints;
mod files;
mod losses;
mod plans;
mod repositories;
mod sessions;
mod stash;
mod stays;
mod without_git;

use pi_refactor_tests::Lab;
use serde_json::Value;

const PROJECT: &str =
    "mkdir src docs; echo main >src/main; echo lib >src/lib; echo guide >docs/guide; echo top >top
    printf '*.tmp\\nout/\\n' >.gitignore; git add -A; git commit -qm base";

/// A commit, a staged change, an edit and a new file.
const ATTEMPT: &str =
    "echo 1 >>src/main; echo extra >src/extra; git add src; git commit -qm attempt
    echo 2 >>src/lib; git add src/lib; echo 3 >>src/main; echo scratch >scratch";

fn project(before: &str) -> Lab {
    let lab = Lab::new();
    lab.sh(&format!("git init -q; {PROJECT}\n{before}"));
    lab
}

/// A project whose session `s` has begun.
fn started(before: &str) -> Lab {
    let lab = project(before);
    lab.ask(&["start", "--session", "s"]);
    lab
}

fn restart(lab: &Lab, more: &[&str]) -> Value {
    lab.ask(&[&["refactor", "--yes", "--session", "s"], more].concat())
}

fn undo(lab: &Lab) -> Value {
    lab.ask(&["undo", "--yes"])
}

/// One field of each item.
fn column<'a>(items: &'a Value, field: &str) -> Vec<&'a str> {
    items
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item[field].as_str().unwrap())
        .collect()
}
