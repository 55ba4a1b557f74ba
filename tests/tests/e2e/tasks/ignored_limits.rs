//! Ignored files that pass a limit, or come back under it, in the course of a task.

use serde_json::json;

use super::Session;
use super::comes_back::project;

const DATA: &str = "mkdir data; echo mine >data/keep";
const GROW: &str = "touch data/f{1..300}";
const SHRINK: &str = "rm data/f*";
const LOOK: &str = "cat data/keep 2>/dev/null || :";

#[test]
fn an_ignored_file_that_was_past_a_limit_is_neither_deleted_nor_new() {
    let (grow, shrink) = ("seq 900 >>app.db", "echo later >app.db");
    for (events, left, warning) in [
        (&[(true, grow), (false, shrink)][..], "later", "app.db"),
        (&[(true, grow), (true, shrink)], "later", "app.db"),
        (
            &[(false, grow), (true, shrink), (true, "rm app.db")],
            "later",
            "",
        ),
        (
            &[(false, grow), (true, "rm app.db")],
            "",
            "cannot be brought back: app.db",
        ),
        (&[(true, grow), (true, "rm app.db")], "first", ""),
        (&[(true, grow), (false, "rm app.db")], "", ""),
    ] {
        let lab = project("echo first >app.db");
        lab.configure("[capture]\nmax_file_size = \"1 KiB\"");
        let mut session = Session::start(&lab, "s");
        session.prompt("Migrate.");
        session.shell("echo x >>a");
        for (is_the_agents, effect) in events {
            match is_the_agents {
                true => session.tool("Bash", json!({ "command": "./migrate" }), effect),
                false => drop(lab.sh(effect)),
            }
        }
        session.stop();
        let moved = session.restarts_to("cat app.db 2>/dev/null || :", left);
        let warnings = moved["warnings"].to_string();
        assert!(warnings.contains(warning), "{events:?}: {warnings}");
    }
}

#[test]
fn a_folder_that_was_past_the_limit_loses_only_what_the_user_deleted() {
    let delete = "rm data/keep";
    for (events, left) in [
        (
            &[(false, GROW), (false, SHRINK), (true, delete)][..],
            "mine",
        ),
        (&[(true, delete), (false, GROW), (false, SHRINK)], "mine"),
        (&[(true, GROW), (true, delete), (false, SHRINK)], "mine"),
        (&[(true, GROW), (false, "rm -r data")], ""),
    ] {
        let lab = project(DATA);
        let mut session = Session::start(&lab, "s");
        session.prompt("Tidy.");
        for (is_the_agents, effect) in events {
            match is_the_agents {
                true => session.tool("Bash", json!({ "command": "./tidy" }), effect),
                false => drop(lab.sh(effect)),
            }
            session.shell("echo x >>a");
        }
        session.stop();
        println!("{events:?}");
        session.restarts_to(LOOK, left);
    }
}

#[test]
fn a_file_that_is_named_goes_back_though_it_was_past_a_limit() {
    for since in [&[GROW][..], &[GROW, SHRINK]] {
        let lab = project(DATA);
        let mut session = Session::start(&lab, "s");
        session.turn("Fix it.", "echo agent >data/keep");
        for effect in since {
            lab.sh(effect);
            session.turn("Again.", "echo x >>a");
        }
        session.restart(&["--take", "data/keep"]);
        assert_eq!(lab.sh(LOOK), "mine", "{since:?}");
        lab.ask(&["undo", "--yes"]);
        assert_eq!(lab.sh(LOOK), "agent", "{since:?}");
    }
}
