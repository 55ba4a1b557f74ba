//! Which refs move.

use super::case::cases;
use super::{ATTEMPT, column, restart, started, undo};

const ORIGIN: &str =
    "git init -q --bare ../origin; git remote add origin ../origin; git push -qu origin main";
const PUSHED: &str =
    "echo x >top; git commit -qam pushed; git push -q; echo y >top; git commit -qam local";

cases! {
    a_detached_head { before: "git switch -q --detach" }
    the_attempt_detached_head { attempt: "git switch -q --detach; echo x >top; git commit -qam adrift" }
    the_attempt_left_a_detached_head { before: "git switch -q --detach", attempt: "git switch -qc topic; echo x >top; git commit -qam topic" }
    the_attempt_switched_branch { attempt: "git switch -qc topic; echo x >top; git commit -qam topic; echo y >top" }
    the_attempt_committed_and_then_switched { before: "git branch old", attempt: "echo x >top; git commit -qam main; git switch -q old" }
    the_attempt_reset_the_branch_backwards { before: "echo x >top; git commit -qam mine", attempt: "git reset -q --hard HEAD~" }
    unpushed_commits_with_a_remote { before: ORIGIN }
    pushed_commits { before: ORIGIN, attempt: PUSHED, new_branch: Some("main-retry-1") }
    a_retry_name_that_is_taken {
        before: ORIGIN,
        attempt: "git branch main-retry-1/x; git push -q origin main:main-retry-2; git commit -q --allow-empty -m x; git push -q",
        new_branch: Some("main-retry-3"),
    }
    a_branch_that_is_gone { attempt: "git branch -m renamed; echo x >top", new_branch: Some("main-retry-1") }
    a_branch_that_is_checked_out_elsewhere { attempt: "git switch -qc topic; git worktree add -q ../other main", new_branch: Some("main-retry-1") }
    a_branch_with_an_odd_name { before: r"git switch -qc $'(detached)'; git switch -qc $'fix/\xe9'" }
}

#[test]
fn the_plan_shows_the_commits_that_leave() {
    let lab = started("");
    lab.sh("for n in one two; do git commit -q --allow-empty -m $n; done");
    let plan = lab.ask(&["refactor", "--dry-run"]);
    assert_eq!(column(&plan["commits"], "subject"), ["two", "one"]);
    assert_eq!(plan["base"], lab.sh("git rev-parse HEAD~2"));
}

#[test]
fn later_restarts_go_on_with_the_retry_branch() {
    let lab = started(ORIGIN);
    lab.sh(PUSHED);
    restart(&lab, &[]);
    lab.sh(ATTEMPT);
    assert_eq!(restart(&lab, &[])["to"]["branch"], "main-retry-1");
    lab.sh("git commit -q --allow-empty -m again; git push -q origin HEAD");
    assert_eq!(restart(&lab, &[])["to"]["branch"], "main-retry-2");
}

#[test]
fn undo_keeps_a_retry_branch_that_has_moved() {
    let lab = started(ORIGIN);
    lab.sh(PUSHED);
    restart(&lab, &[]);
    let tip = lab.sh("git commit -q --allow-empty -m better; git rev-parse HEAD");
    assert!(
        undo(&lab)["warnings"]
            .to_string()
            .contains("main-retry-1 has new commits")
    );
    assert_eq!(
        lab.sh("git branch --show-current; git rev-parse main-retry-1"),
        format!("main\n{tip}")
    );
}

#[test]
fn undo_does_not_take_pushed_commits_off_a_branch() {
    let lab = started(ORIGIN);
    lab.sh(ATTEMPT);
    let attempt = lab.state();
    restart(&lab, &[]);
    lab.sh(PUSHED);
    let tip = lab.sh("git rev-parse main");
    assert_eq!(undo(&lab)["to"]["branch"], "main-retry-1");
    assert_eq!(
        (lab.state().files, lab.sh("git rev-parse main")),
        (attempt.files, tip)
    );
}

#[test]
fn undo_brings_back_a_branch_that_was_deleted() {
    let lab = started("");
    lab.sh(&format!("git switch -qc topic; {ATTEMPT}"));
    let attempt = lab.state();
    restart(&lab, &[]);
    lab.sh("git branch -qD topic");
    undo(&lab);
    assert_eq!(lab.state(), attempt);
}

#[test]
fn no_ref_of_ours_holds_uncommitted_content() {
    let lab = started("echo private >notes");
    lab.sh(&format!("{ATTEMPT}; echo private >>top"));
    lab.ask(&["checkpoint"]);
    restart(&lab, &[]);
    assert_eq!(
        lab.sh("git for-each-ref --format='%(objecttype)' refs/pi-refactor | sort -u"),
        "commit"
    );
    assert_eq!(
        lab.sh("git log --format=%s --glob=refs/pi-refactor"),
        "attempt\nbase"
    );
    assert_eq!(lab.sh("stat -c %a .git/pi-refactor"), "700");
}
