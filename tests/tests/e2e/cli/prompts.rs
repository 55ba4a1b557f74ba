//! Asking on a terminal.

use pi_refactor_tests::{Lab, Terminal};

use super::{drifted, state};
use crate::socket::Wire;

#[test]
fn only_a_yes_goes_ahead() {
    let lab = drifted();
    let before = state(&lab);
    for (answer, status) in [("", 3), ("no", 3), ("\x04", 3), ("maybe\nY", 0)] {
        assert_eq!(state(&lab), before);
        let mut terminal = Terminal::run(&lab, &["refactor"]);
        terminal.wait_for("Drop b");
        terminal.answer("Back up and restart?", answer);
        assert_eq!(terminal.finish().0, Some(status), "{answer:?}");
    }
    assert_eq!(
        lab.sh("git status --porcelain; git log --format=%s"),
        "base"
    );
}

#[test]
fn a_file_that_the_plan_did_not_show_is_not_touched() {
    let lab = drifted();
    let mut terminal = Terminal::run(&lab, &["refactor"]);
    terminal.wait_for("Back up and restart?");
    lab.sh("echo mine >later.txt");
    let before = state(&lab);
    terminal.answer("Back up and restart?", "y");
    assert_eq!(terminal.finish().0, Some(3));
    assert_eq!(state(&lab), before);
}

#[test]
fn a_plan_that_outlived_its_daemon_is_refused() {
    let lab = drifted();
    let before = state(&lab);
    let mut terminal = Terminal::run(&lab, &["refactor"]);
    terminal.wait_for("Back up and restart?");
    lab.ask(&["daemon", "stop"]);
    terminal.answer("Back up and restart?", "y");
    let (status, shown) = terminal.finish();
    assert_eq!(status, Some(3), "{shown}");
    assert_eq!(state(&lab), before);
}

/// The agent's turn made `agent.txt`; after it the user made `mine.txt`.
fn edited_between_turns() -> Lab {
    let lab = Lab::new();
    lab.sh("git init -q; git commit -q --allow-empty -m base");
    let mut wire = Wire::connect(&lab);
    wire.hello(&lab);
    for (moment, then) in [
        ("prompt", "touch agent.txt"),
        ("turn_end", "touch mine.txt"),
        ("prompt", ":"),
        ("turn_end", ":"),
    ] {
        let reply = wire.call(
            "checkpoint",
            serde_json::json!({ "cwd": lab.repo, "session": "s1", "moment": moment }),
        );
        assert!(reply["error"].is_null(), "{reply}");
        lab.sh(then);
    }
    lab
}

#[test]
fn a_restart_spares_the_files_changed_between_turns_unasked() {
    let lab = edited_between_turns();
    let mut terminal = Terminal::run(&lab, &["refactor"]);
    terminal.wait_for("Spared changes");
    terminal.answer("Back up and restart?", "y");
    assert_eq!(terminal.finish().0, Some(0));
    assert_eq!(lab.sh("ls"), "mine.txt");
}

#[test]
fn a_question_comes_first_and_its_answer_makes_the_plan() {
    for (answer, left) in [("", ""), ("9\n2", "mine.txt")] {
        let lab = edited_between_turns();
        let mut terminal = Terminal::run(&lab, &["rewind", "1"]);
        terminal.answer("Which?", answer);
        terminal.answer("Back up and rewind?", "y");
        let (status, shown) = terminal.finish();
        assert_eq!((status, lab.sh("ls").as_str()), (Some(0), left), "{shown}");
        assert!(!shown.contains("warning"), "{shown}");
    }
}

#[test]
fn with_no_one_to_ask_each_choice_is_a_command_that_works() {
    let lab = edited_between_turns();
    let plan = lab.run(&["rewind", "1", "--dry-run"]).stdout;
    let lines = plan.lines().map(str::trim);
    let commands: Vec<_> = lines.filter(|it| it.starts_with("pi-refactor ")).collect();
    let expected = ["--yes", "--keep-between-turns"].map(|it| format!("pi-refactor rewind 1 {it}"));
    assert_eq!(commands, expected);

    lab.ask(&["rewind", "1", "--yes", "--keep-between-turns"]);
    assert_eq!(lab.sh("ls"), "mine.txt");
    let unasked = edited_between_turns().run(&["rewind", "1", "--yes"]).stdout;
    assert!(
        unasked.contains("warning: Changes made outside"),
        "{unasked}"
    );
}

#[test]
fn prune_deletes_only_what_it_showed() {
    let lab = drifted();
    lab.ask(&["refactor", "--yes"]);
    let mut terminal = Terminal::run(&lab, &["recover", "prune", "--keep", "0"]);
    terminal.wait_for("Delete 1 backup?");
    let later = lab.ask(&["undo", "--yes"])["backup"]["id"].take();
    terminal.answer("Delete 1 backup?", "y");
    assert_eq!(terminal.finish().0, Some(0));
    let backups = lab.ask(&["recover", "list"])["backups"].take();
    assert_eq!(
        backups
            .as_array()
            .unwrap()
            .iter()
            .map(|backup| &backup["id"])
            .collect::<Vec<_>>(),
        [&later]
    );
}
