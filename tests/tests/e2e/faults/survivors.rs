//! What goes on after the daemon is killed: its git children, and its user.

use super::*;

fn is_running(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

/// Kills the daemon while git hangs, and holds the next command to ending that git before it rolls back.
fn outlive_the_daemon(lab: &Lab, attempt: &State) {
    let client = start_hanging_restart(lab);
    kill_daemon(lab);
    assert_eq!(code_of(&finish(client)), "daemon_died");
    let survivor = lab.sh("cat ../hanging");
    assert!(is_running(&survivor) || !cfg!(target_os = "linux"));
    recover(lab);
    wait_until("the survivor ends", || !is_running(&survivor));
    lab.sh("rm ../hang");
    assert_eq!(lab.state(), *attempt);
    assert_tidy(lab, "after the rollback");
}

#[test]
fn a_git_that_outlives_the_daemon_moves_no_ref_after_the_rollback() {
    for phase in ["prepared", "committed"] {
        let (lab, attempt, base) = drifted();
        hook_on(&lab, MAIN, phase, &hang(&lab));
        outlive_the_daemon(&lab, &attempt);
        assert_restart_and_undo_work(&lab, &attempt, &base);
    }
}

#[test]
fn a_filter_that_outlives_the_daemon_and_ignores_sigterm_is_ended() {
    let (lab, attempt, base) = drifted();
    let filter = format!("trap \"\" TERM; {}; cat", hang(&lab));
    lab.sh(&format!(
        "echo 'edited filter=slow' >.git/info/attributes; git config filter.slow.smudge '{filter}'"
    ));
    outlive_the_daemon(&lab, &attempt);
    assert_restart_and_undo_work(&lab, &attempt, &base);
}

#[test]
fn a_user_who_deletes_the_lock_and_works_on_loses_neither_attempt() {
    for point in [
        "replace-file:2",
        "set-aside:2",
        "swap-in:3",
        "update-refs:2",
        "point-head:1",
        "commit:1",
    ] {
        for commit in ["", "git add -A; git commit -qm later"] {
            let (lab, attempt, _) = drifted();
            kill_restart_at(&lab, point);
            lab.sh(&format!("rm .git/index.lock; echo later >edited; echo later >deleted; echo later >own; {commit}"));
            let later = lab.state();

            let report = recover(&lab);
            assert_tidy(&lab, point);
            assert_eq!(
                lab.sh("cat edited deleted own"),
                "later\nlater\nlater",
                "{point}"
            );
            assert_eq!(
                lab.state().index.lines().next(),
                later.index.lines().next(),
                "{point}"
            );
            assert!(
                commit.is_empty() || lab.state().head == later.head,
                "{point}"
            );
            // Before its backup is made, a move has touched nothing.
            let Some(backup) = lab.ask(&["status"])["latest_backup"]["id"]
                .as_str()
                .map(String::from)
            else {
                assert_eq!((point, lab.state()), ("replace-file:2", later));
                continue;
            };
            assert!(
                report.contains(&format!("recover restore {backup}")),
                "{point}: {report}"
            );
            let recovered = lab.state();
            lab.ask(&["recover", "restore", &backup, "--yes"]);
            assert_eq!(lab.state(), attempt, "{point} {commit}");
            succeed(&lab, UNDO);
            assert_eq!(lab.state(), recovered, "{point} {commit}");
        }
    }
}

#[test]
fn a_rollback_leaves_another_programs_lock_alone() {
    let (lab, attempt, _) = drifted();
    kill_restart_at(&lab, "commit:1");
    lab.sh("rm .git/index.lock; echo theirs >.git/index.lock");
    recover(&lab);
    assert_eq!(lab.sh("cat .git/index.lock"), "theirs");
    assert_eq!(lab.state(), attempt);
}

#[test]
fn a_rollback_that_has_ended_is_not_done_again() {
    let (lab, _, base) = drifted();
    let ran = run_with_fault(&lab, "commit:1:error,remove-displaced:1:kill", RESTART);
    assert_eq!(code_of(&ran), "daemon_died");
    // The user does by hand what the move would have done.
    lab.sh(&format!(
        "git switch -qf main; git reset -q --hard {}",
        base.head.lines().next().unwrap()
    ));
    let by_hand = lab.state();
    recover(&lab);
    assert_eq!(lab.state(), by_hand);
    assert_tidy(&lab, "after the next command");
}
