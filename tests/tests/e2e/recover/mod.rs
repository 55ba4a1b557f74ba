//! Looking at backups, taking parts of them back, and deleting them.

mod diff;
mod leaks;
mod npm;
mod parts;
mod prune;
mod space;
mod stash_list;
mod worktrees;

use pi_refactor_tests::Lab;
use serde_json::Value;

pub(crate) const PROJECT: &str =
    "mkdir src; seq 9 >src/main; echo lib >src/lib; echo top >top; echo '*.log' >.gitignore
    git add -A; git commit -qm base";

/// A commit, a staged change, an edit, a deletion and a new file.
const ATTEMPT: &str =
    "echo 1 >>src/main; echo extra >src/extra; git add src; git commit -qm attempt
    echo 2 >>src/lib; git add src/lib; echo 3 >>src/main; rm top; echo scratch >scratch";

/// Leaves nothing that only the stash list or a reflog held.
pub(crate) const COLLECT: &str =
    "git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now";

/// A project whose session `s` has begun.
pub(crate) fn started(before: &str) -> Lab {
    let lab = Lab::new();
    lab.sh(&format!("git init -q; {PROJECT}\n{before}"));
    lab.ask(&["start", "--session", "s"]);
    lab
}

/// Gives the backup's id.
pub(crate) fn restart(lab: &Lab) -> String {
    lab.ask(&["refactor", "--yes", "--session", "s"])["backup"]["id"]
        .as_str()
        .unwrap()
        .into()
}

pub(crate) fn column<'a>(items: &'a Value, field: &str) -> Vec<&'a Value> {
    items
        .as_array()
        .unwrap()
        .iter()
        .map(|item| &item[field])
        .collect()
}

/// Newest first.
pub(crate) fn backup_ids(lab: &Lab) -> Vec<String> {
    let list = lab.ask(&["recover", "list", "--all"]);
    column(&list["backups"], "id")
        .into_iter()
        .map(|id| id.as_str().unwrap().into())
        .collect()
}

/// The patch goes to git as bytes, through a pipe.
fn apply_diff(lab: &Lab, ids: &str) {
    let program = pi_refactor_tests::binary();
    lab.sh(&format!(
        "set -o pipefail; '{}' recover diff {ids} | git apply --whitespace=nowarn",
        program.display()
    ));
}

fn run_git_commands(lab: &Lab, detail: &Value) {
    for command in detail["git_commands"].as_array().unwrap() {
        lab.sh(command.as_str().unwrap());
    }
}
