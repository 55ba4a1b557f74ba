//! What is the user's own reaches neither a remote nor, unasked, the repository's objects.

use super::*;

const SECRET: &str = "0f3c9a7d51e8";

#[track_caller]
fn assert_in_no_object(lab: &Lab, repository: &str) {
    let objects = lab.sh(&format!(
        "git -C {repository} cat-file --batch-all-objects --batch"
    ));
    assert!(!objects.contains(SECRET));
}

fn push_mirror(lab: &Lab) -> String {
    lab.sh("git init -q --bare ../mirror; git push -q --mirror ../mirror");
    lab.sh("git -C ../mirror for-each-ref --format='%(refname:rstrip=-3)' | uniq | xargs")
}

#[test]
fn a_mirror_gets_no_commit_that_was_amended_away() {
    for lab in [Lab::new(), Lab::with_newest_tools()] {
        lab.sh(&format!(
            "git init -q; {PROJECT}; echo {SECRET} >key; git add key; git commit -qm oops"
        ));
        lab.ask(&["start", "--session", "s"]);
        lab.sh("git rm -q key; git commit -q --amend --allow-empty -m fine");
        assert_eq!(push_mirror(&lab), "refs/heads/main");
        assert_in_no_object(&lab, "../mirror");
    }
}

#[test]
fn the_pins_of_earlier_releases_are_hidden_by_the_first_command() {
    let lab = Lab::new();
    let archive = pi_refactor_tests::workspace().join("tests/stored/format-1-0.3.0.tar.gz");
    lab.sh(&format!(
        "tar --no-same-owner -xpzf '{}'",
        archive.display()
    ));
    let pinned = "git for-each-ref --format='%(objectname)' refs/pi-refactor/pins 'refs/pi-refactor-pin-*' | sort";
    let before = lab.sh(pinned);
    assert_ne!(before, "");
    lab.ask(&["status"]);
    let after = lab.sh(pinned);
    assert!(before.lines().all(|commit| after.contains(commit)));
    assert_eq!(
        push_mirror(&lab),
        "refs/heads/main refs/pi-refactor/backups"
    );
}

#[test]
fn an_untracked_file_that_no_move_touches_stays_out_of_the_repository() {
    let lab = started(&format!(
        "echo {SECRET} >credentials; echo mine | tee 'my notes' >added"
    ));
    lab.sh(&format!(
        "git add added; {ATTEMPT}; echo agent >>'my notes'"
    ));
    let attempted = lab.state();
    restart(&lab);
    lab.ask(&["recover", "diff"]);
    lab.sh("echo again >scratch; echo later >>top");
    run_git_commands(&lab, &lab.ask(&["recover", "show", "latest"]));
    let recovered = lab.state();
    assert_eq!(
        (recovered.files, recovered.index),
        (attempted.files, attempted.index)
    );
    assert_in_no_object(&lab, ".");
}
