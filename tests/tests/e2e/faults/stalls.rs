//! A filter or a hook that hangs.

use super::*;

#[test]
fn a_hang_holds_up_its_own_worktree_alone_and_a_cancel_ends_it() {
    for place in ["clean", "smudge", "prepared", "committed"] {
        let (lab, attempt, _) = drifted();
        lab.sh("git worktree add -q --detach ../other; echo other >../other/file");
        let hang = hang(&lab);
        if ["clean", "smudge"].contains(&place) {
            lab.sh(&format!(
                "echo 'edited filter=slow' >.git/info/attributes
                 git config filter.slow.{place} 'case $PWD in */other) ;; *) {hang};; esac; cat'"
            ));
        } else {
            hook_on(&lab, MAIN, place, &hang);
        }
        let client = start_hanging_restart(&lab);

        lab.ask(&["-C", "../other", "refactor", "--yes", "BASE=HEAD"]);
        lab.sh("test ! -e ../other/file");

        signal(client.id().into(), Signal::INT);
        assert_eq!(code_of(&finish(client)), "cancelled", "{place}");
        lab.sh("rm ../hang");
        assert_eq!(lab.state(), attempt, "{place}");
        assert_tidy(&lab, place);
    }
}

#[test]
fn a_client_that_vanishes_after_the_swap_gets_a_rollback() {
    let (lab, attempt, _) = drifted();
    hook_on(&lab, MAIN, "committed", &hang(&lab));
    let mut client = start_hanging_restart(&lab);
    client.kill().and_then(|()| client.wait()).unwrap();
    wait_until("the index is unlocked", || {
        !lab.repo.join(".git/index.lock").exists()
    });
    assert_eq!(lab.state(), attempt);
}

#[test]
fn stopping_the_daemon_rolls_a_hanging_move_back() {
    let (lab, attempt, _) = drifted();
    hook_on(&lab, MAIN, "prepared", &hang(&lab));
    let client = start_hanging_restart(&lab);
    signal(daemon_pid(&lab), Signal::TERM);
    assert_eq!(code_of(&finish(client)), "cancelled");
    assert_eq!(lab.state(), attempt);
    assert_tidy(&lab, "once the daemon has gone");
}
