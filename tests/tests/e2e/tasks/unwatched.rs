//! Turns whose calls are not reported, and that may lack a checkpoint at one end.

use serde_json::json;

use super::{Session, kinds, project};

/// Longer than a call's aftermath.
const LATER: &str = "sleep 1.2";

#[test]
fn a_conflict_at_the_prompt_does_not_give_the_users_work_to_the_turn_before() {
    let lab = project("echo stashed >c; git stash -q");
    let mut session = Session::by_turns(&lab, "s");
    session.turn("Explain a.", "cat a");
    lab.sh("echo mine >c; git commit -qam mine; echo notes >notes; git stash pop -q || true");
    session.prompt("Resolve the conflict.");
    session.shell("echo both >c; git add c");
    session.stop();
    session.restart(&[]);
    assert_eq!(
        lab.sh("git log -1 --format=%s; git status --short; grep -c '^[ms]' c"),
        "mine\nUU c\n?? notes\n2"
    );
}

#[test]
fn after_an_interruption_the_users_commit_stays_and_their_edits_are_asked_about() {
    let lab = project("");
    let mut session = Session::by_turns(&lab, "s");
    session.prompt("Fix a.");
    session.shell("echo x >>a; python3 -c \"open('gen' + 'erated', 'w')\"");
    lab.sh(&format!(
        "{LATER}; echo mine >>b; git commit -qm mine b; echo notes >notes"
    ));
    let moved = session.restart(&[]);
    assert_eq!(
        (kinds(&moved), &moved["questions"][0]["paths"]),
        (
            vec!["owner_in_doubt", "turn_running"],
            &json!(["generated", "notes"])
        )
    );
    assert_eq!(
        lab.sh("git status --short; git log -1 --format=%s"),
        "?? generated\n?? notes\nmine"
    );
}

#[test]
fn an_interrupted_turn_and_its_commit_go() {
    let lab = project("");
    let mut session = Session::by_turns(&lab, "s");
    session.prompt("Fix a.");
    session.shell("echo x >>a; git -c user.name=Agent commit -qam wip; echo y >new");
    assert_eq!(kinds(&session.restart(&[])), ["turn_running"]);
    assert_eq!(lab.sh("git status --short; git log --format=%s"), "base");
}

#[test]
fn in_a_worktree_with_no_checkpoints_the_users_commit_and_lines_stay() {
    let lab = project("");
    let mut session = Session::by_turns(&lab, "s");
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
    let (mut ours, mut other) = (
        Session::by_turns(&lab, "ours"),
        Session::by_turns(&lab, "other"),
    );
    other.prompt("Interrupted.");
    other.shell("make --version || true");
    ours.turn("Generate it.", "python3 -c \"open('gen' + 'erated', 'w')\"");
    assert_eq!(kinds(&ours.restart(&[])), ["turn_running"]);
    assert_eq!(lab.sh("git status --short"), "");
}

#[test]
fn a_turn_holds_only_the_files_that_its_calls_name_unless_one_may_do_more() {
    for (command, left) in [("cat poem", "M b"), ("./generate || :", "")] {
        let lab = project("");
        let mut session = Session::by_turns(&lab, "s");
        session.prompt("Fix a.");
        session.shell(command);
        lab.sh("echo either >>b");
        session.edit("a", "agent");
        session.stop();
        session.restarts_to("git status --short", left);
    }
}
