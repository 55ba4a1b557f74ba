//! `sessions` finds a session by the user's words, or by what its steps changed.

use pi_refactor_tests::Lab;
use serde_json::json;

use super::project;
use super::session::Session;

fn found(lab: &Lab, query: &[&str]) -> String {
    let list = lab.ask(&[&["sessions"], query].concat());
    let sessions = list["sessions"].as_array().unwrap();
    let ids: Vec<_> = sessions
        .iter()
        .map(|it| it["id"].as_str().unwrap())
        .collect();
    ids.join(" ")
}

#[test]
fn every_word_must_be_in_some_message_of_the_users() {
    let lab = project("");
    assert_eq!(found(&lab, &[]), "");
    assert!(!lab.repo.join(".git/pi-refactor").exists());
    let mut long = Session::start(&lab, "long");
    long.turn(
        &format!("{}and the Zebra.", "Padding. ".repeat(500)),
        "echo giraffe >a",
    );
    long.prompt("Cafe\u{301} next.");
    long.write("user", json!("Typed meanwhile: 日付を直して"));
    long.stop();
    Session::start(&lab, "short").turn("Feed the zebra.", "echo 2 >b");

    for (query, sessions) in [
        (&[][..], "short long"),
        (&["ZEBRA"], "short long"),
        (&["zebra", "caf\u{e9}"], "long"),
        (&["zebra feed"], "short"),
        (&["日付"], "long"),
        (&["giraffe"], ""),
        (&["zebra", "--", "b"], "short"),
    ] {
        assert_eq!(found(&lab, query), sessions, "{query:?}");
    }
    lab.sh("rm ../short.jsonl");
    assert_eq!(found(&lab, &["feed"]), "short");
}

#[test]
fn only_a_steps_change_to_a_file_counts() {
    let lab = project("");
    let mut first = Session::start(&lab, "first");
    first.prompt("One.");
    first.edit("d/e", "changed");
    lab.sh("echo mine >b");
    first.stop();
    lab.sh("echo mine >c");
    first.turn("Two.", "rm a");
    let mut running = Session::start(&lab, "running");
    running.prompt("Three.");
    running.edit("d/new", "new");

    for (query, sessions) in [
        (&["--", "d"][..], "running first"),
        (&["-C", "d", "--", "e"], "first"),
        (&["--", "a", "poem"], "first"),
        (&["--", "b"], ""),
        (&["--", "c"], ""),
    ] {
        assert_eq!(found(&lab, query), sessions, "{query:?}");
    }
    assert_eq!(
        lab.ask_error(2, &["sessions", "--", "../x"])["code"],
        "outside_worktree"
    );
}

#[test]
fn a_later_attempt_has_its_tasks_title_and_other_worktrees_are_named() {
    let lab = project("git worktree add -q ../side");
    let mut side = Session::unrecorded(&lab, "side");
    side.cwd = lab.top.join("side");
    side.turn("Elsewhere.", "echo 1 >../side/c");
    let mut first = Session::start(&lab, "first");
    first.turn("Fix the \u{1b}[31mparser.", "echo 1 >a");
    Session::after(&lab, "second", &first.restart(&[])).turn("Go ahead.", "echo 2 >a");

    assert_eq!(found(&lab, &["parser"]), "second first");
    assert_eq!(found(&lab, &["--", "c"]), "side");
    insta::assert_snapshot!(lab.run(&["sessions"]).stdout.replace("1 min ago", "just now"), @r"
    SESSION  HOST    TASK                                  TURNS   ACTIVE
    second   claude  attempt 2: Fix the \u{1b}[31mparser.  1 turn  just now
    first    claude  Fix the \u{1b}[31mparser.             1 turn  just now
    side     claude  in side: Elsewhere.                   1 turn  just now

    `pi-refactor browse --session ID` shows what one did.
    ");
}
