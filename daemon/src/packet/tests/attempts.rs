use jiff::Timestamp;
use pi_refactor_protocol::Evidence;
use serde_json::json;

use super::super::{ChangedFile, DEFAULT_BUDGET, Facts, FileState, History, Kept};
use super::{asked, assert_has, assert_lacks, no_annex, section};

fn first() -> History {
    asked("Fix it.")
        .say("No new\n\n## dependencies.")
        .edit("a")
        .fail()
        .edit("a")
        .fail()
        .task()
}

fn texts(task: &History) -> Vec<String> {
    task.users()
        .into_iter()
        .map(|user| format!("{} {}", user.id, user.text))
        .collect()
}

fn output(task: &History, id: &str) -> String {
    match task.evidence(id, no_annex).unwrap() {
        Evidence::Tool(tool) => tool.output,
        Evidence::User(user) => panic!("{} is no call", user.id),
    }
}

#[test]
fn a_third_attempt_has_all_the_words_and_lessons_and_ids_keep_their_meaning() {
    let first = first();
    let second = asked(&first.render(DEFAULT_BUDGET))
        .say("Be quick.")
        .edit("b")
        .fail()
        .after(Some(&first));
    let third = asked(&second.render(DEFAULT_BUDGET))
        .run("make", "ld: error: third", 2)
        .after(Some(&second));
    assert_eq!(
        texts(&third),
        [
            "U1 Fix it.",
            "U2 No new\n\n## dependencies.",
            "U3 Be quick."
        ]
    );
    assert_eq!(output(&third, "T2"), output(&first, "T2"));
    assert_has(&output(&third, "T7"), "third");

    let packet = third.render(DEFAULT_BUDGET);
    assert_eq!(packet.matches("# Refactor packet").count(), 1);
    assert_has(&packet, "[T7] `make` failed (exit 2) at base in attempt 3");
    assert_has(
        section(&packet, "Lessons"),
        "The same failure [T2] [T4] survived an edit to `a` [T3].",
    );
    assert_has(section(&packet, "Lessons"), "attempts 1 [T4] and 2 [T6]");
}

#[test]
fn a_pass_in_a_later_attempt_settles_a_failure_unless_it_was_at_base() {
    let first = first();
    let next = || asked(&first.render(DEFAULT_BUDGET));
    assert_has(
        &next()
            .edit("b")
            .pass()
            .after(Some(&first))
            .render(DEFAULT_BUDGET),
        "It passed in attempt 2 [T6].",
    );
    assert_lacks(
        &next().pass().after(Some(&first)).render(DEFAULT_BUDGET),
        "It passed in attempt 2",
    );
}

#[test]
fn without_the_stored_task_the_packet_itself_is_read_back() {
    let first = first();
    let mut packet = first.render(DEFAULT_BUDGET);
    for round in 0..2 {
        let task = asked(&packet.replace('\n', "\r\n"))
            .run("make", &format!("ld: error: {round}"), 2)
            .task();
        packet = task.render(DEFAULT_BUDGET);
        assert_eq!(texts(&task), texts(&first));
        assert_has(&output(&task, "T4"), "parses_dates");
        assert_has(&packet, &format!("[T{}] `make` failed", 5 + round));
        assert_has(&packet, "The same failure [T2] [T4] survived");
        assert_has(&packet, &format!("{} abandoned attempts", 2 + round));
    }
}

#[test]
fn what_the_user_adds_to_a_packet_is_kept_once() {
    let mut task = first();
    let shown = task.render(DEFAULT_BUDGET);
    let edited = format!("{shown}\nUse the old parser.");
    let pasted = asked(&edited).after(Some(&task));
    task.note_edits(&shown, &edited);
    for task in [pasted, asked(&edited).after(Some(&task))] {
        assert_eq!(texts(&task)[2..], ["U3 Use the old parser."]);
        assert_has(&task.render(DEFAULT_BUDGET), "[U3] (added to the packet)");
    }
}

#[test]
fn a_restart_from_a_checkpoint_tells_kept_changes_from_abandoned_ones() {
    let session = asked("Go.").edit("a").run("make", "", 0).edit("b").fail();
    let kept = Some(Kept {
        checkpoint: 2,
        time: Timestamp::from_second(4).unwrap(),
        words: None,
    });
    let packet = History::build(
        None,
        Some(session.trace()),
        "",
        Facts {
            kept,
            ..Facts::default()
        },
    )
    .render(DEFAULT_BUDGET);
    assert_has(&packet, "`make` passed with the kept changes [T2]");
    assert_has(
        &packet,
        "`cargo test` failed (exit 101) with the abandoned changes [T4]",
    );
    assert_has(
        &packet,
        "Start from where this task began: the work before it stays",
    );
}

/// Backups hold this form. If this snapshot has to change by more than a new field, old backups stop loading.
#[test]
fn the_stored_form() {
    let opening = asked("Fix it.").fail().packet();
    let image = json!({ "type": "image", "mimeType": "image/png", "data": "AA==" });
    let session = asked(&opening)
        .prose("Which?")
        .add(json!({ "role": "user", "content": [{ "type": "text", "text": "This." }, image] }))
        .tool("subagent", json!({}), "", false)
        .edit("a")
        .run("cd ui && make", "no", 2);
    let facts = Facts {
        base: Some("abc1234".into()),
        files: Some(vec![ChangedFile {
            path: "a".into(),
            state: FileState::Modified,
        }]),
        commits: 1,
        kept: Some(Kept {
            checkpoint: 1,
            time: Timestamp::UNIX_EPOCH,
            words: None,
        }),
        ..Facts::default()
    };
    let task = History::build(None, Some(session.trace()), "Again.", facts);
    let stored = serde_json::to_string_pretty(&task).unwrap();
    assert_eq!(serde_json::from_str::<History>(&stored).unwrap(), task);
    insta::assert_snapshot!(stored);
}

#[test]
fn a_later_versions_fields_and_kinds_do_not_stop_a_task_from_loading() {
    let stored = json!({ "new": 1, "attempts": [{
        "users": [{ "number": 1, "text": "Go.", "origin": "new" }],
        "calls": [{ "number": 1, "kind": "new", "output": "seen", "new": 1 }],
        "facts": { "files": [{ "path": "a", "state": "new" }] },
    }] });
    let task: History = serde_json::from_value(stored).unwrap();
    assert_eq!(
        (texts(&task), output(&task, "T1")),
        (vec!["U1 Go.".into()], "seen".into())
    );
}

#[test]
fn a_packet_of_the_first_release_is_read_back() {
    let task = asked(include_str!("first-release.md"))
        .edit("b")
        .fail()
        .task();
    assert_eq!(
        texts(&task),
        [
            "U1 Dates with four-digit years come out wrong. Fix the parser.",
            "U2 B, and keep the public API.",
            "U3 Look at the lexer first.",
        ]
    );
    assert_has(&output(&task, "T8"), "rg: command not found");
    let packet = task.render(DEFAULT_BUDGET);
    assert_has(section(&packet, "Objective"), "[U1]: “Dates with");
    assert_has(&packet, "[T11] `cargo test` failed");
    assert_has(&packet, "The same failure [T3] [T6] [T9] survived");
}

#[test]
fn a_packet_of_the_second_release_is_read_back_in_order() {
    let retry = asked(include_str!("second-release.md")).edit("b");
    let packet = retry.packet();
    assert_eq!(
        texts(&retry.task())[1..],
        ["U2 Make the parser accept week dates.", "U3 yes"]
    );
    assert_has(section(&packet, "Objective"), "began with [U2]");
    for part in [
        "push.\n\n- No restart takes this back: pushed `main` [T2].\n\n_The task begins here.",
        "unverified)\n~ Shall I slice the week out by hand?\n> yes",
    ] {
        assert_has(section(&packet, "Requirements"), part);
    }
}

#[test]
fn a_history_that_the_second_release_stored_tells_its_story() {
    let stored = json!({ "attempts": [{
        "number": 1,
        "users": [
            { "number": 1, "text": "Go." },
            { "number": 2, "text": "yes", "after_call": 1, "offer": { "kind": "proposal", "text": "Shall I?" } },
        ],
        "calls": [{
            "number": 1, "name": "Edit", "kind": "edit", "outcome": "ok", "paths": ["a"], "time": "1970-01-01T00:00:01Z",
            "input": "file_path: /app/a\nold_string: x\nnew_string: y",
        }],
        "facts": {
            "base": "abc1234",
            "files": [{ "path": "a", "state": "modified" }],
            "turns": [{ "number": 1, "began": "1970-01-01T00:00:00Z", "ended": null, "files": ["a"] }],
        },
    }] });
    let packet = serde_json::from_value::<History>(stored)
        .unwrap()
        .render(DEFAULT_BUDGET);
    for part in [
        "changed `a` (taken back)",
        "~ Shall I?\n> yes",
        "  | -x\n  | +y",
    ] {
        assert_has(&packet, part);
    }
}
