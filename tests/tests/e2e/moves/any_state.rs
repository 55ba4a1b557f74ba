//! Checkpoints in the middle of an operation, in a conflict and before the first commit, and moves to them.

use pi_refactor_tests::Lab;

use crate::recover::COLLECT;

pub(crate) const SIDES: &str = "echo base | tee a >b; git add -A; git commit -qm base
    git switch -qc side; for n in 1 2; do echo side$n >a; echo $n >new$n; git add -A; git commit -qm side$n; done
    git switch -q main; echo main >a; git commit -qam main; echo more >>b; git commit -qam more; echo mine >notes";

/// What gets stuck, what takes that back, and what goes on once `a` is resolved.
pub(crate) const OPERATIONS: [[&str; 3]; 8] = [
    [
        "git merge side",
        "git merge --abort",
        "git merge --continue",
    ],
    [
        "git rebase side",
        "git rebase --abort",
        "git rebase --continue",
    ],
    [
        "git rebase --apply side",
        "git rebase --abort",
        "git rebase --continue",
    ],
    [
        "echo edit >>b; git rebase --autostash side",
        "git rebase --abort; git checkout b",
        "git rebase --continue; grep edit b",
    ],
    [
        "git cherry-pick side~ side",
        "git cherry-pick --abort",
        "! git cherry-pick --continue; test -f new2",
    ],
    [
        "git revert side",
        "git revert --abort",
        "git revert --continue",
    ],
    [
        "git format-patch -1 --stdout side~ | git am -3",
        "git am --abort",
        "git am --continue",
    ],
    [
        "git merge --squash side",
        "git reset -q --hard",
        "git commit",
    ],
];

pub(crate) fn git_says(lab: &Lab) -> String {
    lab.sh("git status")
}

fn rewind(lab: &Lab, number: &serde_json::Value) {
    lab.ask(&["rewind", &number.to_string(), "--yes", "--session", "s"]);
}

fn return_into_each_operation(init: &str) {
    for [begin, abort, go_on] in OPERATIONS {
        let lab = Lab::new();
        lab.sh(&format!("git init -q {init}; {SIDES}"));
        lab.ask(&["start", "--session", "s"]);
        lab.sh(&format!("({begin}) || true; echo half >>a"));
        let (mut stuck, said) = (lab.state(), git_says(&lab));
        let number = lab.ask(&["checkpoint"])["number"].take();
        lab.ask_error(3, &["refactor", "--yes"]);
        lab.sh(&format!(
            "git add a; {abort}; git branch -qD side; {COLLECT}"
        ));
        stuck.branches = lab.state().branches;
        rewind(&lab, &number);
        assert_eq!((lab.state(), git_says(&lab)), (stuck, said), "{begin}");
        lab.sh(&format!(
            "git fsck; echo resolved >a; git add a; export GIT_EDITOR=true; {go_on}"
        ));
    }
}

#[test]
fn a_rewind_returns_into_the_middle_of_an_operation() {
    return_into_each_operation("");
}

#[test]
#[cfg_attr(not(has_reftable), ignore = "needs git 2.45")]
fn so_it_does_with_a_reftable() {
    return_into_each_operation("--ref-format=reftable");
}

#[test]
fn a_restart_goes_back_to_before_the_first_commit() {
    for before in [
        "true",
        "git add SPEC",
        "git add SPEC; git commit -qm old; git checkout -q --orphan fresh",
    ] {
        let lab = Lab::new();
        lab.sh(&format!("git init -q; echo spec >SPEC; {before}"));
        let began = lab.state();
        lab.ask(&["start", "--session", "s"]);
        lab.sh("echo code >main.py; echo done >>SPEC; git add -A; git commit -qm first; echo more >>main.py");
        let attempted = lab.state();
        let moved = lab.ask(&["refactor", "--yes"]);
        assert_eq!(
            (lab.state(), &moved["commit_count"]),
            (began.clone(), &1.into()),
            "{before}"
        );
        assert!(lab.run(&["recover", "diff"]).stdout.contains("+more"));
        lab.sh(COLLECT);
        lab.ask(&["undo", "--yes"]);
        assert_eq!(lab.state(), attempted, "{before}");
        lab.ask(&["recover", "show", "latest"]);
        lab.ask(&["undo", "--yes"]);
        assert_eq!(lab.state(), began, "{before}");
    }
}

#[test]
fn work_before_the_first_commit_is_backed_up_and_can_become_a_branch() {
    let lab = Lab::new();
    lab.sh("git init -q; echo spec >SPEC");
    lab.ask(&["start", "--session", "s"]);
    lab.sh("echo code >main.py; rm SPEC");
    lab.ask(&["refactor", "--yes"]);
    assert_eq!(lab.sh("ls"), "SPEC");
    lab.ask(&["recover", "restore", "latest", "--branch", "saved"]);
    assert_eq!(lab.sh("git ls-tree --name-only saved"), "main.py");
}
