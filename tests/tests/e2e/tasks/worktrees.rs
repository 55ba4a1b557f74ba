//! A session follows the agent into another worktree.

use serde_json::json;

use super::{Session, kinds, project};

const EXCLUDED: &str = "echo .worktrees >>.git/info/exclude";

#[test]
fn a_worktree_made_during_a_turn_began_as_its_commit() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("Look around.", "cat a");
    session.prompt("Fix a in a worktree.");
    session.shell("git worktree add -q -b fix ../fix; cd ../fix; echo x >>a; git commit -qam wip; echo y >new");
    session.cwd = lab.top.join("fix");
    session.stop();
    lab.sh("echo mine >../fix/notes; echo mine >b");
    assert_eq!(session.ask(&["timeline"], &[])["turns"][0]["number"], 2);

    let moved = session.restart(&[]);
    assert_eq!(kinds(&moved), [""; 0]);
    assert_eq!(
        lab.sh("cd ../fix; git status -sb; git log --format=%s"),
        "## fix\n?? notes\nbase"
    );
    assert_eq!(lab.sh("git status --short"), "M b");
}

#[test]
fn a_host_that_never_left_restarts_and_undoes_where_the_agent_worked() {
    let lab = project(EXCLUDED);
    let mut first = Session::start(&lab, "first");
    first.prompt("Fix a in a worktree.");
    first.shell("git worktree add -q -b x .worktrees/x");
    first.edit(".worktrees/x/a", "agent");
    first.stop();
    lab.sh("echo mine >b");
    let both = "git status --short; echo -; git -C .worktrees/x status --short";

    let moved = first.restart(&[]);
    assert_eq!(
        (&moved["worktree"], kinds(&moved)),
        (&json!(lab.repo.join(".worktrees/x")), vec![])
    );
    assert_eq!(lab.sh(both), "M b\n-");
    lab.ask(&["undo", "--yes"]);
    assert_eq!(lab.sh(both), "M b\n-\n M a");

    let mut second = Session::after(&lab, "second", &first.restart(&[]));
    second.prompt("Go.");
    second.edit(".worktrees/x/c", "agent");
    second.stop();
    let moved = second.restart(&[]);
    assert_eq!(lab.sh(both), "M b\n-");
    assert_eq!(
        (&moved["session"]["attempt"], kinds(&moved)),
        (&json!(2), vec![])
    );
    assert!(
        moved["packet"]
            .as_str()
            .unwrap()
            .contains("Fix a in a worktree.")
    );
}

#[test]
fn edits_in_an_older_worktree_have_no_base_and_are_asked_about() {
    let lab = project("git worktree add -q -b old ../old; echo mine >../old/notes; sleep 0.1");
    let mut session = Session::start(&lab, "s");
    session.prompt("Fix a over there.");
    session.edit("../old/a", "agent");
    session.stop();
    assert_eq!(kinds(&session.restart(&[])), ["late_base"]);
    assert_eq!(lab.sh("git -C ../old status --short"), "M a\n?? notes");
}

#[test]
fn the_worktree_that_was_left_keeps_the_users_later_edits() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.prompt("Fix a, then go on in a worktree.");
    session.edit("a", "agent");
    session.shell("git worktree add -q -b fix ../fix");
    session.cwd = lab.top.join("fix");
    session.stop();
    lab.sh("echo mine >b");
    session.cwd = lab.repo.clone();
    session.restart(&[]);
    assert_eq!(lab.sh("git status --short"), "M b");
}

#[test]
fn a_race_is_run_and_undone_where_the_agent_worked() {
    let lab = project(EXCLUDED);
    let mut session = Session::start(&lab, "s");
    session.prompt("Fix a in a worktree.");
    session.shell("git worktree add -q -b x .worktrees/x");
    session.edit(".worktrees/x/a", "wrong");
    session.stop();
    let both = "git status --short; cat .worktrees/x/a";

    let terms = ["--check", "grep -q fixed a", "--run", "echo fixed >a"];
    session.ask(&["race", "--yes"], &terms);
    assert_eq!(lab.sh(both), "fixed");
    lab.ask(&["undo", "--yes"]);
    assert_eq!(lab.sh(both), "wrong");
}
