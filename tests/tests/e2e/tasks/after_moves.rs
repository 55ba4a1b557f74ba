//! What the user has rewound, reverted or undone by hand stays so through later moves.

use serde_json::json;

use super::{PULL, Session, UPSTREAM, kinds, project};

const WORDS: &str = "grep -h '[a-z]' poem notes 2>/dev/null | xargs";

/// An event is a turn's command after `agent:`, a command of ours after `move:`, or else the user's shell command.
fn after(events: &[&str], check: impl FnOnce(&Session)) -> String {
    let ignored = "echo x >build.log; mkdir node_modules; echo '*' >node_modules/.gitignore";
    let lab = project(&format!("{UPSTREAM}; {ignored}"));
    let mut session = Session::start(&lab, "s");
    for event in events {
        println!("{event}");
        match event.split_once(": ") {
            Some(("agent", command)) => session.turn("Go on.", command),
            Some(("move", words)) => {
                drop(session.ask(&words.split(' ').collect::<Vec<_>>(), &["--yes"]))
            }
            _ => drop(lab.sh(event)),
        }
    }
    check(&session);
    lab.sh(WORDS)
}

const ONE: &str = "agent: sed -i s/^3$/one/ poem";
const TWO: &str = "agent: sed -i s/^10$/two/ poem";
const THREE: &str = "agent: sed -i s/^15$/three/ poem";
const MINE: &str = "sed -i s/^25$/mine/ poem; echo notes >notes";
const ACCIDENT: &str = "git checkout -q poem; rm notes";

#[test]
fn a_restart_does_not_take_back_a_rewind_or_a_revert() {
    for (events, first, left) in [
        (
            &[ONE, MINE, TWO, ACCIDENT, "move: rewind 2 --after", THREE][..],
            "1",
            "mine notes",
        ),
        (
            &[MINE, ONE, ACCIDENT, "move: rewind 1", TWO],
            "1",
            "mine notes",
        ),
        (&[ONE, MINE, "move: rewind 1", TWO], "1", ""),
        (
            &[
                ONE,
                MINE,
                TWO,
                "move: rewind 1",
                THREE,
                "move: rewind 2 --after",
            ],
            "3",
            "one two mine notes",
        ),
        (
            &[
                ONE,
                "agent: sed -i s/one/two/ poem",
                "move: rewind 1",
                THREE,
            ],
            "2",
            "",
        ),
        (
            &[ONE, "git commit -qam done", TWO, "move: revert 1"],
            "2",
            "",
        ),
        (
            &[
                ONE,
                "agent: echo x >>a",
                "move: rewind 1 --keep-between-turns",
                THREE,
            ],
            "2",
            "",
        ),
        (&[ONE, TWO, "move: revert 1", THREE], "1", ""),
    ] {
        let restart = |session: &Session| {
            let moved = session.restart(&["--from", first]);
            assert_eq!(kinds(&moved), [""; 0]);
        };
        assert_eq!(after(events, restart), left);
    }
}

#[test]
fn a_rewind_asks_before_it_leaves_a_pull_behind() {
    after(&[ONE, PULL], |session| {
        let plan = session.ask(&["rewind", "1"], &["--dry-run"]);
        assert_eq!(kinds(&plan), ["outside_changes"]);
    });
}

#[test]
fn a_rewind_goes_forward_again_and_keeps_what_the_user_did_meanwhile() {
    let forward = "move: rewind 2 --keep-between-turns";
    let events = [ONE, TWO, "move: rewind 1", MINE, forward];
    assert_eq!(after(&events, |_| {}), "one mine notes");
}

#[test]
fn the_undo_of_a_rewind_asks_nothing() {
    let undo = |session: &Session| {
        let moved = session.lab.ask(&["undo", "--yes"]);
        assert_eq!(
            (&moved["questions"], &moved["warnings"]),
            (&json!([]), &json!([]))
        );
    };
    assert_eq!(after(&[ONE, TWO, "move: rewind 2"], undo), "one two");
}

#[test]
fn a_revert_of_what_is_gone_changes_nothing() {
    for (events, turn, left) in [
        (
            &[ONE, "agent: sed -i s/one/two/ poem", "move: rewind 1"][..],
            "2",
            "",
        ),
        (
            &[ONE, "move: revert 1", "sed -i s/^3$/mine/ poem"],
            "1",
            "mine",
        ),
    ] {
        let revert = |session: &Session| {
            let moved = session.ask(&["revert", turn], &["--yes"]);
            assert_eq!(kinds(&moved), ["nothing_to_do"]);
        };
        assert_eq!(after(events, revert), left);
    }
}

#[test]
fn work_that_came_back_from_a_stash_and_was_edited_is_asked_about() {
    let events = [
        ONE,
        "git stash -q",
        "agent: true",
        "git stash pop -q; sed -i s/^4$/mine/ poem",
    ];
    let restart = |session: &Session| assert_eq!(kinds(&session.restart(&[])), ["conflict"]);
    assert_eq!(after(&events, restart), "");
}

#[test]
fn the_agents_work_that_a_rewind_brought_back_goes_with_the_next_restart() {
    for rewind in ["move: rewind 2", "move: rewind 2 --keep-between-turns"] {
        let events = [ONE, TWO, "move: refactor", rewind, THREE];
        assert_eq!(after(&events, |session| drop(session.restart(&[]))), "");
    }
}

#[test]
fn a_rewind_to_the_agents_branch_is_no_switch_of_the_users() {
    let events = [
        "agent: git switch -qc feat",
        ONE,
        "agent: git switch -qc more",
        "move: rewind 3",
    ];
    after(&events, |session| {
        assert_eq!(session.restart(&["--from", "1"])["to"]["branch"], "main");
    });
}

#[test]
fn the_users_own_code_does_not_rest_on_undone_work_for_a_blank_line_or_a_bracket() {
    let events = [
        r"agent: printf '\nagent {\n}\n' >>poem",
        "git checkout -q poem",
        "agent: true",
        r"printf '\nmine {\n}\n' >>poem",
    ];
    let restart = |session: &Session| assert_eq!(kinds(&session.restart(&[])), [""; 0]);
    assert_eq!(after(&events, restart), "mine {");
}

#[test]
fn an_ignored_file_that_a_rewind_left_goes_back_with_the_restart() {
    let events = [
        "echo mine >a.log",
        "agent: rm a.log",
        "agent: echo agent >a.log; echo x >>a",
        "move: rewind 2",
    ];
    after(&events, |session| {
        session.restart(&["--from", "1"]);
        assert_eq!(session.lab.sh("cat a.log"), "mine");
    });
}
