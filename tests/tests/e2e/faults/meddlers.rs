//! Another program that writes just after the backup is made, and before the first file is swapped.

use super::*;

/// Gives how the restart ended, and the state that the script left.
fn restart_with(lab: &Lab, script: &str) -> (Ran, State) {
    hook_on(lab, "refs/pi-refactor/backups", "committed", &hang(lab));
    let client = start_hanging_restart(lab);
    lab.sh(&format!("rm .git/hooks/*; {script}"));
    let meddled = lab.state();
    lab.sh("rm ../hang");
    (finish(client), meddled)
}

#[test]
fn a_late_change_to_a_file_joins_the_backup() {
    let (lab, _, base) = drifted();
    let (ran, meddled) = restart_with(
        &lab,
        "echo late >>edited; echo late >deleted; chmod 640 swapped/new; ln -sfn mine folder",
    );
    assert_eq!(ran.status, Some(0), "{ran:?}");
    assert_at_base(&lab, &base);
    succeed(&lab, UNDO);
    assert_eq!(lab.state(), meddled);
}

#[test]
fn a_late_change_that_cannot_join_the_backup_stops_the_move() {
    for (script, code) in [
        (
            "rm edited; mkdir edited; echo late >edited/late",
            "changed_meanwhile",
        ),
        ("echo late >swapped/late", "changed_meanwhile"),
        ("mkfifo deleted", "changed_meanwhile"),
        ("rm .git/index.lock; git add edited", "changed_meanwhile"),
        (
            "git update-ref refs/heads/main $(git commit-tree -m late -p main main^{tree})",
            "git_failed",
        ),
    ] {
        let (lab, ..) = drifted();
        let (ran, meddled) = restart_with(&lab, script);
        assert_eq!(code_of(&ran), code, "{script}: {ran:?}");
        assert_eq!(lab.state(), meddled, "{script}");
        assert_tidy(&lab, script);
    }
}

#[test]
fn a_folder_that_becomes_a_link_is_not_followed() {
    let lab = Lab::new();
    drift(&lab, BASE, "echo attempt | tee folder/inner >folder/new");
    let (ran, meddled) = restart_with(&lab, "mv folder ../outside; ln -s ../outside folder");
    assert_eq!(code_of(&ran), "changed_meanwhile");
    assert_eq!(lab.state(), meddled);
    assert_eq!(lab.sh("cat ../outside/*"), "attempt\nattempt");
}
