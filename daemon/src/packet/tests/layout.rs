use pi_refactor_protocol::{Evidence, LeftInPlace};

use super::super::{
    ChangedFile, DEFAULT_BUDGET, Facts, FileState, History, Recovery, recovery_section,
};
use super::{FAILS, PASSES, asked, assert_has, assert_lacks, no_annex, section};
use crate::trace::tests::recorded;

#[test]
fn a_whole_packet() {
    let session = asked("Dates with four-digit years come out wrong. Fix the parser.")
        .read("src/dates.rs")
        .read("src/lexer.rs")
        .fail()
        .run("cargo clippy", "    Finished `dev` profile", 0)
        .edit("src/dates.rs")
        .run("cargo test 2>&1 | tail -20", FAILS, 0)
        .prose("Shall I add a crate (A) or fix the slicing (B)?")
        .say("B, and keep the public API.")
        .edit("src/dates.rs")
        .run("rg year", "bash: rg: command not found", 127)
        .fail();
    let files = [
        ("src/dates.rs", FileState::Modified),
        ("notes.txt", FileState::Added),
    ];
    let files = Some(
        files
            .map(|(path, state)| ChangedFile {
                path: path.into(),
                state,
            })
            .into(),
    );
    let facts = Facts {
        base: Some("9fceb02d0ae598e95dc970b74767f19372d61af8".into()),
        files,
        commits: 1,
        ..Facts::default()
    };
    let task = History::build(
        None,
        Some(session.trace()),
        "Look at the lexer first.",
        facts,
    );
    let recovery = recovery_section(Recovery {
        backup: "20260101120000000",
        reference: "refs/pi-refactor/backups/20260101120000000",
        stash: Some("1a2b3c4"),
        patch: None,
        left_in_place: &[LeftInPlace {
            path: "dump.bin".into(),
            reason: "over the size limit".into(),
        }],
        session: Some("s1"),
    });
    insta::assert_snapshot!(task.render(DEFAULT_BUDGET) + &recovery);
}

#[test]
fn a_small_budget_keeps_the_open_failure_and_says_what_is_left_out() {
    let mut session = asked("Go.")
        .edit("a")
        .run("make lint", "a.c:1:1: error: still open", 2);
    for case in 0..400 {
        session = session
            .run("cargo test", &format!("test case_{case} ... FAILED"), 101)
            .edit("a")
            .run("cargo test", PASSES, 0);
    }
    let packet = session.task().render(1500);
    assert!(packet.chars().count() <= 1500);
    assert_has(&packet, "error: still open");
    assert!(
        section(&packet, "Evidence").ends_with("more items left out._"),
        "{packet}"
    );
}

#[test]
fn old_lessons_do_not_crowd_out_the_present() {
    let mut session = asked("Go.").edit("a");
    for case in 0..200 {
        let fails = format!("test case_{case} ... FAILED\nassertion failed");
        session = session
            .run("cargo test", &fails, 101)
            .edit("a")
            .edit("b")
            .run("cargo test", &fails, 101)
            .edit("a")
            .pass();
    }
    let packet = session.fail().task().render(6000);
    assert_has(&packet, "assertion failed: year == 2024");
    assert_has(section(&packet, "Verification"), "`cargo test` failed");
    assert_eq!(section(&packet, "Lessons").matches("survived").count(), 3);
}

#[test]
fn what_a_reply_answered_can_be_kept_behind_its_id() {
    let task = asked("Fix it.")
        .prose("A: cache. B: index.")
        .say("yes, option B")
        .prose("Done.")
        .say("Add a test.")
        .task();
    assert_has(
        &task.render(DEFAULT_BUDGET),
        "~ A: cache. B: index.\n> yes, option B\n",
    );
    let packet = task.clone().showing_accepted(false).render(DEFAULT_BUDGET);
    assert_has(&packet, "[U2]\n> yes, option B\n\n[U3]\n");
    assert_lacks(&packet, "cache");
    let Evidence::User(reply) = task.evidence("[u2]", no_annex).unwrap() else {
        panic!("U2 is a message")
    };
    assert_eq!(
        reply.answers_unverified.as_deref(),
        Some("A: cache. B: index.")
    );
    assert_has(
        &task.evidence("T1", no_annex).unwrap_err().hint,
        "U1 to U3. Its tool calls: none.",
    );
}

#[test]
fn images_are_noted_and_kept() {
    let task = History::build(
        None,
        Some(recorded("pi/bash-image.jsonl")),
        "",
        Facts::default(),
    );
    assert_has(&task.render(DEFAULT_BUDGET), "[U1] (1 image)");
    let (Ok(Evidence::User(message)), Ok(Evidence::Tool(call))) =
        (task.evidence("U1", no_annex), task.evidence("T2", no_annex))
    else {
        panic!("both ids exist")
    };
    assert_eq!(
        (
            &message.images[0].media_type[..],
            &call.images[0].media_type[..]
        ),
        ("image/png", "image/png")
    );
}

#[test]
fn a_session_id_reaches_a_command_line_only_if_it_is_plain() {
    let recovery = Recovery {
        backup: "1",
        reference: "r",
        stash: None,
        left_in_place: &[],
        session: Some("a; rm b"),
        patch: None,
    };
    assert_has(&recovery_section(recovery), "`pi-refactor evidence ID`");
}

#[test]
fn turns_whose_changes_do_not_fit_are_said_to_be_left_out() {
    let mut session = asked("Go.");
    for turn in 0..80 {
        session = session.edit(&format!("file{turn}")).say("Go on.");
    }
    let packet = session.task().render(3000);
    assert!(
        section(&packet, "Requirements").ends_with(" turns changed._"),
        "{packet}"
    );
}
