//! Turns that lack a checkpoint at one end.

use serde_json::json;

use super::{Session, kinds, project};

/// Longer than a call's aftermath.
const LATER: &str = "sleep 1.2";

#[test]
fn a_conflict_at_the_prompt_does_not_give_the_users_work_to_the_turn_before() {
    let lab = project("echo stashed >c; git stash -q");
    let mut session = Session::start(&lab, "s");
    session.turn("Explain a.", "cat a");
    lab.sh("echo mine >c; git commit -qam mine; echo notes >notes; git stash pop -q || true");
    session.prompt_unrecorded("Resolve the conflict.");
    session.shell("echo both >c; git add c");
    session.stop();
    session.restart(&[]);
    assert_eq!(
        lab.sh("git log -1 --format=%s; cat c notes"),
        "mine\nmine\nnotes"
    );
}

#[test]
fn after_an_interruption_the_users_commit_stays_and_their_edits_are_asked_about() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.prompt("Fix a.");
    session.shell("echo x >>a; python3 -c \"open('gen' + 'erated', 'w')\"");
    lab.sh(&format!(
        "{LATER}; echo mine >>b; git commit -qm mine b; echo notes >notes"
    ));
    let moved = session.restart(&[]);
    assert_eq!(
        (kinds(&moved), &moved["questions"][0]["paths"]),
        (vec!["owner_in_doubt"], &json!(["notes"]))
    );
    assert_eq!(
        lab.sh("git status --short; git log -1 --format=%s"),
        "?? notes\nmine"
    );
}

#[test]
fn an_interrupted_turn_and_its_commit_go_with_no_question() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.prompt("Fix a.");
    session.shell("echo x >>a; git -c user.name=Agent commit -qam wip; echo y >new");
    session.restarts_to("git status --short; git log --format=%s", "base");
}

#[test]
fn in_a_worktree_with_no_checkpoints_the_users_commit_and_lines_stay() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.prompt("Fix it in a worktree.");
    session.shell("git worktree add -q -b x ../x");
    for path in ["../x/a", "../x/b", "../x/c"] {
        session.edit(path, "agent");
    }
    session.stop();
    lab.sh(&format!(
        "{LATER}; cd ../x; git commit -qm mine a; echo mine >>b"
    ));
    let moved = session.restart(&[]);
    assert_eq!(moved["questions"][0]["paths"], json!(["b"]));
    assert_eq!(
        lab.sh("cd ../x; git status --short; git log -1 --format=%s"),
        "M b\nmine"
    );
}

#[test]
fn another_sessions_call_that_has_ended_casts_no_doubt() {
    let lab = project("");
    let (mut ours, mut other) = (Session::start(&lab, "ours"), Session::start(&lab, "other"));
    other.prompt("Interrupted.");
    other.shell("make --version || true");
    ours.turn("Generate it.", "python3 -c \"open('gen' + 'erated', 'w')\"");
    ours.restarts_to("git status --short", "");
}
