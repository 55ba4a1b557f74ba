//! Seeing what a turn did, and taking out a turn, a step or a few lines.

use pi_refactor_tests::Lab;
use serde_json::{Value, json};

use super::{Session, UPSTREAM, kinds, project};

const LOOK: &str = "git status --short; grep '[a-z]' poem | xargs";

fn three_turns(lab: &Lab) -> Session<'_> {
    let mut session = Session::start(lab, "s");
    session.turn("First.", "sed -i s/^3$/first/ poem");
    session.prompt("Second.");
    session.shell("sed -i s/^15$/middle/ poem");
    lab.sh("sed -i s/^9$/mine/ poem");
    session.shell("printf 'n\\0' >new; sed -i s/^21$/more/ poem");
    session.stop();
    session.turn("Third.", "sed -i s/^28$/last/ poem");
    session
}

fn marked(lab: &Lab) -> String {
    let timeline = lab.run(&["timeline", "--steps"]).stdout;
    let rows = timeline.lines().filter(|it| it.contains("(taken back)"));
    let names = rows.map(|row| row.split_whitespace().next().unwrap());
    names.collect::<Vec<_>>().join(" ")
}

#[test]
fn the_timeline_does_not_mark_work_that_a_move_left_in_place() {
    let rests_on_it = "sed -i s/agent/ours/ poem";
    for (between, command, expected) in [
        ("true", "rewind 1 --keep poem", "2 2.1"),
        (
            "git commit -qam mine",
            "rewind 1 --keep-between-turns",
            "2 2.1",
        ),
        (rests_on_it, "rewind 1 --keep-between-turns", "2 2.1"),
        (rests_on_it, "revert 1 --keep-between-turns", ""),
    ] {
        let lab = project("");
        let mut session = Session::start(&lab, "s");
        session.turn("Fix the poem.", "sed -i s/^3$/agent/ poem");
        lab.sh(between);
        session.turn("And a.", "echo x >>a");
        let moved = session.ask(&command.split(' ').collect::<Vec<_>>(), &["--yes"]);
        assert!(
            !moved["warnings"].to_string().contains("any more"),
            "{moved}"
        );
        assert_eq!(marked(&lab), expected, "{command}");
    }
}

#[test]
fn the_timeline_marks_what_is_taken_back_until_that_is_undone() {
    let lab = project("");
    three_turns(&lab);
    assert_eq!(marked(&lab), "");
    for (command, expected) in [
        (&["revert", "2.1", "--yes"][..], "2.1"),
        (&["revert", "1", "--yes"], "1 1.1 2.1"),
        (&["undo", "--yes"], "2.1"),
        (&["rewind", "3", "--yes"], "3 3.1"),
    ] {
        lab.ask(command);
        assert_eq!(marked(&lab), expected, "{command:?}");
    }
}

#[test]
fn a_checkpoint_taken_by_hand_is_not_said_to_have_changed_nothing() {
    let lab = project("");
    lab.ask(&["start", "--session", "s"]);
    lab.sh("echo x >>a");
    lab.ask(&["checkpoint"]);
    let error = lab.ask_error(3, &["revert", "1", "--yes"]);
    assert!(error["hint"].to_string().contains("rewind"), "{error}");
}

#[test]
fn a_diff_has_the_agents_lines_alone_and_git_applies_it() {
    let lab = project("");
    three_turns(&lab);
    lab.sh("echo by hand >>a");
    lab.ask(&["checkpoint"]);
    let objects = || lab.sh("git count-objects");
    let before = objects();
    for (asked, added) in [
        (&["2"][..], "+middle +more"),
        (&["2.1"], "+middle"),
        (&["2", "--", "new"], ""),
        (&["4"], "+by hand"),
    ] {
        let patch = lab.run(&[&["diff"], asked].concat()).stdout;
        std::fs::write(lab.top.join("patch"), &patch).unwrap();
        assert_eq!(
            lab.sh("git apply --check -R ../patch; grep '^+[a-z]' ../patch | xargs"),
            added
        );
        assert_eq!(lab.ask(&[&["diff"], asked].concat())["text"], patch);
    }
    assert_eq!(objects(), before);
    assert!(
        lab.run(&["diff", "2", "--stat"])
            .stdout
            .contains("2 files changed")
    );
    assert_eq!(
        lab.run(&["diff", "1", "--", "b"]).stderr.trim(),
        "Turn 1 changed none of those files."
    );
    assert_eq!(
        lab.ask_error(3, &["diff", "9"])["code"],
        "unknown_checkpoint"
    );
    assert_eq!(lab.ask_error(2, &["diff", "2.x"])["code"], "usage");
}

#[test]
fn a_revert_keeps_all_later_work_and_can_be_undone() {
    let lab = project("");
    let session = three_turns(&lab);
    let before = lab.state();
    for (asked, seen) in [
        (&["2"][..], "M poem\nfirst mine last"),
        (&["2.1", "3"], "M poem\n?? new\nfirst mine more"),
        (&["2", "--", "new"], "M poem\nfirst mine middle more last"),
    ] {
        assert_eq!(
            kinds(&lab.ask(&[&["revert", "--yes"], asked].concat())),
            [""; 0]
        );
        assert_eq!(lab.sh(LOOK), seen);
        assert_eq!(kinds(&lab.ask(&["undo", "--yes"])), [""; 0]);
        assert_eq!(lab.state(), before);
    }
    assert_eq!(
        lab.ask_error(2, &["revert", "1", "--yes", "--", "new"])["code"],
        "no_such_path"
    );

    lab.ask(&["revert", "2", "--yes"]);
    assert_eq!(kinds(&lab.ask(&["revert", "2", "-n"])), ["nothing_to_do"]);
    lab.sh("sed -i s/^15$/instead/ poem");
    session.restarts_to(LOOK, "M poem\nmine instead");
}

#[test]
fn later_work_that_rests_on_it_is_a_question() {
    let lab = project("");
    let mut session = three_turns(&lab);
    session.turn("Fourth.", "sed -i s/^middle$/better/ poem");
    session.turn("Why?", "cat poem");
    assert_eq!(
        lab.ask_error(3, &["revert", "5", "--yes"])["code"],
        "nothing_to_revert"
    );
    assert_eq!(kinds(&lab.ask(&["revert", "2", "--yes"])), ["conflict"]);
    assert_eq!(lab.sh(LOOK), "M poem\nfirst mine last");
    lab.ask(&["undo", "--yes"]);
    lab.ask(&["revert", "2", "--yes", "--keep-between-turns"]);
    assert_eq!(lab.sh(LOOK), "M poem\nfirst mine better last");
}

#[test]
fn a_commit_goes_with_its_turn_only_while_nothing_stands_on_it() {
    let lab = project("");
    let mut session = Session::start(&lab, "s");
    session.turn("One.", "echo x >>a; git commit -qam one");
    session.turn("Two.", "echo y >>b; git commit -qam two");
    for (turn, seen) in [("2", "one\nbase"), ("1", "M  a\ntwo\none\nbase")] {
        lab.ask(&["revert", turn, "--yes"]);
        assert_eq!(lab.sh("git status --short; git log --format=%s"), seen);
        lab.ask(&["undo", "--yes"]);
    }
}

#[test]
fn a_pull_is_no_part_of_its_turn_and_an_amended_commit_comes_back() {
    let theirs = "(cd ../teammate; echo t >t; git add t; git commit -qm theirs; git push -q)";
    for (before, command, log) in [
        (theirs, "git pull -q; echo x >>a", "theirs\nbase"),
        (
            "echo m >>b; git commit -qam mine",
            "echo x >>a; git commit -qa --amend --no-edit",
            "mine\nbase",
        ),
    ] {
        let lab = project(&format!("{UPSTREAM}; {before}"));
        Session::start(&lab, "s").turn("Fix a.", command);
        assert!(
            lab.run(&["diff", "1", "--stat"])
                .stdout
                .contains("1 file changed")
        );
        lab.ask(&["revert", "1", "--yes"]);
        assert_eq!(
            lab.sh("git status --short; cat a; git log --format=%s"),
            format!("a\n{log}")
        );
    }
}

#[test]
fn lines_that_were_picked_stay_in_a_restart_and_come_back_from_its_backup() {
    let lab = project("chmod +x poem; git commit -qam mode");
    let mut session = three_turns(&lab);
    let mut move_with = |mut action: Value, from: &str, to: &str| {
        let plan = session.call("plan", json!({ "action": action }));
        let files = session.call("versions", json!({ "plan": plan["id"] }))["files"].take();
        let poem = files
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["path"] == "poem")
            .unwrap();
        let side = if action["kind"] == "restart" {
            "planned"
        } else {
            "now"
        };
        action["picked"] =
            json!([{ "path": "poem", "content": poem[side].as_str().unwrap().replace(from, to) }]);
        session.call("move", json!({ "action": action }))
    };
    let moved = move_with(json!({ "kind": "restart" }), "\n15\n", "\nmiddle\n");
    assert_eq!(
        lab.sh(&format!("test -x poem; {LOOK}")),
        "M poem\nmine middle"
    );
    assert!(
        moved["packet"].as_str().unwrap().contains("picked"),
        "{moved}"
    );
    move_with(
        json!({ "kind": "restore", "id": "latest" }),
        "\n28\n",
        "\nlast\n",
    );
    assert_eq!(lab.sh(LOOK), "M poem\nmine middle last");
}
