//! A repository that moves or goes, and a git that is too old.

use super::*;

#[test]
fn a_repository_that_was_moved_keeps_its_base_and_backups() {
    let (mut lab, attempt, base) = drifted();
    lab.ask(&["checkpoint"]);
    for (name, args) in [("moved", RESTART), ("moved again", UNDO)] {
        let new_place = lab.top.join(name);
        std::fs::rename(&lab.repo, &new_place).unwrap();
        lab.repo = new_place;
        succeed(&lab, args);
    }
    assert_restart_and_undo_work(&lab, &attempt, &base);
}

#[test]
fn a_repository_that_is_moved_during_a_move_is_rolled_back_in_its_new_place() {
    let (mut lab, attempt, _) = drifted();
    hook_on(&lab, MAIN, "committed", &hang(&lab));
    let client = start_hanging_restart(&lab);
    lab.sh("cd ..; mv repo moved; rm hang");
    assert_eq!(code_of(&finish(client)), "repository_gone");
    assert!(!lab.repo.exists());
    lab.repo = lab.top.join("moved");
    recover(&lab);
    assert_eq!(lab.state(), attempt);
    assert_tidy(&lab, "in the new place");
}

#[test]
fn a_repository_that_is_deleted_during_a_move_stays_deleted() {
    let (lab, ..) = drifted();
    let pid = daemon_pid(&lab);
    hook_on(&lab, MAIN, "committed", &hang(&lab));
    let client = start_hanging_restart(&lab);
    lab.sh("cd ..; rm -rf repo hang");
    assert_eq!(code_of(&finish(client)), "repository_gone");

    std::fs::create_dir(&lab.repo).unwrap();
    assert_eq!(code_of(&lab.run(RESTART)), "not_a_repository");
    let (attempt, base) = drift(&lab, BASE, ATTEMPT);
    assert_restart_and_undo_work(&lab, &attempt, &base);
    assert_eq!(daemon_pid(&lab), pid);
}

#[test]
fn a_git_that_is_too_old_is_refused() {
    let (mut lab, attempt, _) = drifted();
    lab.sh("mkdir ../old; printf '#!/bin/sh\necho git version 2.38.5\n' >../old/git; chmod +x ../old/git");
    let path = lab
        .env
        .insert("PATH".into(), lab.top.join("old").into())
        .unwrap();
    let ran = lab.run(RESTART);
    assert!(
        code_of(&ran) == "git_too_old" && ran.stdout.contains("2.39 or later"),
        "{ran:?}"
    );
    lab.env.insert("PATH".into(), path);
    assert_eq!(lab.state(), attempt);
}
