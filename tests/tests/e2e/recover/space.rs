//! `recover prune --checkpoints`, and the purge.

use serde_json::json;

use super::*;
use crate::socket::Wire;

const NOISE: &str = "head -c 200000 /dev/urandom >noise";

#[test]
fn all_checkpoints_go_but_backups_and_each_worktrees_latest_base_stay() {
    let lab = started("git worktree add -q ../linked");
    lab.ask(&["-C", "../linked", "start", "--session", "there"]);
    lab.sh(ATTEMPT);
    let backup = restart(&lab);
    lab.sh("echo mine >notes");
    let base = lab.state();
    lab.ask(&["start", "--session", "latest"]);
    for session in ["s", "s", "latest", "latest", "latest"] {
        lab.sh(NOISE);
        lab.ask(&["checkpoint", "--session", session]);
    }

    let prune = ["recover", "prune", "--checkpoints"];
    assert_eq!(lab.ask_error(3, &prune)["code"], "consent_needed");
    let shown = lab.ask(&[&prune[..], &["--dry-run"]].concat());
    assert_eq!([&shown["sessions"], &shown["checkpoints"]], [1, 4]);
    let pruned = lab.ask(&[&prune[..], &["--yes"]].concat());
    assert!(
        pruned["freed_bytes"].as_u64().unwrap() > 790_000,
        "{pruned}"
    );

    assert_eq!(backup_ids(&lab), [backup]);
    lab.ask(&["-C", "../linked", "timeline", "--session", "there"]);
    lab.sh(&format!("{COLLECT}; {NOISE}"));
    assert_eq!(lab.ask(&["checkpoint", "--session", "latest"])["number"], 4);
    lab.ask(&["refactor", "--yes", "--session", "latest"]);
    assert_eq!(lab.state(), base);
}

#[test]
fn a_purge_lists_and_then_removes_all_that_is_ours() {
    let lab = Lab::new();
    lab.sh(&format!("git init -q; {PROJECT}; echo 1 >>top; git stash push -qm mine; git worktree add -q ../linked"));
    let traces = || {
        lab.sh("git for-each-ref; git stash list; find .git -name 'pi-refactor*' -prune ! -path '*/refs/*'")
    };
    let before = traces();
    for folder in [".", "../linked"] {
        lab.ask(&["-C", folder, "start"]);
        lab.sh(&format!("cd {folder}; {ATTEMPT}"));
        lab.ask(&["-C", folder, "refactor", "--yes"]);
    }
    let (state, used) = (lab.state(), traces());
    let mut wire = Wire::connect(&lab);
    wire.hello(&lab);
    let mut purge = |dry_run| {
        wire.call("purge", json!({ "cwd": lab.repo, "dry_run": dry_run }))["result"].take()
    };

    let shown = purge(true);
    assert_eq!(column(&shown["backups"], "row"), ["@2", "@1"]);
    assert_eq!([&shown["sessions"], &shown["stash_entries"]], [2, 2]);
    assert_eq!(traces(), used);
    assert_eq!(purge(false)["backups"], shown["backups"]);
    assert_eq!((traces(), lab.state()), (before.clone(), state));
    assert!(purge(false)["store"].is_null());
    assert_eq!(traces(), before);
}

#[test]
fn a_purge_takes_no_backup_that_the_user_was_not_shown() {
    let lab = started("");
    let shown = restart(&lab);
    lab.sh(ATTEMPT);
    let later = restart(&lab);
    let mut wire = Wire::connect(&lab);
    wire.hello(&lab);
    let reply = wire.call("purge", json!({ "cwd": lab.repo, "backups": [shown] }));
    assert!(reply["error"].to_string().contains("new backup"), "{reply}");
    assert_eq!(backup_ids(&lab), [later, shown]);
}
