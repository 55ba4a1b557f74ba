//! Whose backups and sessions are whose.

use super::*;

/// Gives the id of a backup made in `../old/linked`.
fn restart_in_a_linked_worktree(lab: &Lab) -> String {
    lab.sh("git worktree add -q ../old/linked -b old");
    lab.ask(&["-C", "../old/linked", "start"]);
    lab.sh("echo work >../old/linked/work");
    lab.ask(&["-C", "../old/linked", "refactor", "--yes"])["backup"]["id"]
        .as_str()
        .unwrap()
        .into()
}

#[test]
fn a_new_worktree_inherits_nothing_from_a_removed_one_of_its_name() {
    let lab = started("");
    let id = restart_in_a_linked_worktree(&lab);
    lab.sh("git worktree remove ../old/linked; git worktree add -q ../new/linked -b new");
    assert_eq!(
        lab.ask_error(3, &["-C", "../new/linked", "refactor", "--yes"])["code"],
        "no_base"
    );
    assert_eq!(
        lab.ask_error(3, &["-C", "../new/linked", "undo", "--yes"])["code"],
        "no_backup"
    );
    lab.ask(&[
        "-C",
        "../new/linked",
        "recover",
        "restore",
        &id,
        "--yes",
        "--",
        "work",
    ]);
    assert_eq!(lab.sh("cat ../new/linked/work"), "work");
}

#[test]
fn a_damaged_backup_is_pruned_only_with_all() {
    let lab = started("");
    let id = restart_in_a_linked_worktree(&lab);
    lab.sh(&format!(": >.git/pi-refactor/store/refs/backups/{id}"));
    lab.ask(&["recover", "prune", "--keep", "0", "--yes"]);
    assert_eq!(backup_ids(&lab), [id]);
    lab.ask(&["recover", "prune", "--keep", "0", "--all", "--yes"]);
    assert!(backup_ids(&lab).is_empty());
}

#[test]
fn with_the_store_gone_undo_takes_only_this_worktrees_backup() {
    for later in ["", "git worktree remove ../old/linked"] {
        let lab = started("");
        lab.sh("echo main >own");
        restart(&lab);
        restart_in_a_linked_worktree(&lab);
        lab.sh(&format!("mv .git/pi-refactor ../aside; {later}"));
        lab.ask(&["undo", "--yes"]);
        assert_eq!(
            lab.sh("git branch --show-current; git status -s"),
            "main\n?? own"
        );
        if later.is_empty() {
            lab.ask(&["-C", "../old/linked", "undo", "--yes"]);
            assert_eq!(lab.sh("git -C ../old/linked status -s"), "?? work");
        }
    }
}

#[test]
fn undo_refuses_a_backup_that_may_be_another_worktrees() {
    let lab = started("");
    lab.sh("echo main >own");
    let own = restart(&lab);
    restart_in_a_linked_worktree(&lab);
    // As an earlier release made it.
    lab.sh(
        "git for-each-ref --format='delete %(refname)' | grep .-worktree- | git update-ref --stdin",
    );
    lab.sh("mv .git/pi-refactor ../aside");
    assert_eq!(
        lab.ask_error(3, &["undo", "--yes"])["code"],
        "ambiguous_backup"
    );
    lab.ask(&["recover", "restore", &own, "--yes"]);
    assert_eq!(lab.sh("git status -s"), "?? own");
}

#[test]
fn a_removed_worktrees_last_checkpoint_is_a_backup_if_its_work_is_nowhere_else() {
    for (before, after, is_lost) in [
        ("true", "true", true),
        (
            "git add -A; git commit -qm guide",
            "git checkout -q --detach; git branch -D task",
            true,
        ),
        ("true", "git add -A; git commit -qm guide", false),
    ] {
        let lab = started("git worktree add -q -b task ../linked");
        lab.ask(&["-C", "../linked", "start"]);
        lab.sh(&format!("cd ../linked; echo work >guide; {before}"));
        lab.ask(&["-C", "../linked", "checkpoint"]);
        lab.sh(&format!(
            "cd ../linked; {after}; cd ../repo; git worktree remove --force ../linked; {COLLECT}"
        ));
        let ids = backup_ids(&lab);
        assert_eq!(
            (ids.len(), &backup_ids(&lab)),
            (usize::from(is_lost), &ids),
            "{after}"
        );
        for id in ids {
            lab.ask(&["recover", "restore", &id, "--branch", "saved"]);
            assert_eq!(lab.sh("git show saved:guide"), "work");
            lab.ask(&["recover", "prune", "--all", "--keep", "0", "--yes"]);
            assert!(backup_ids(&lab).is_empty());
        }
    }
}
