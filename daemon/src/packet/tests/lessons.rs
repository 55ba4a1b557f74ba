use serde_json::json;

use super::{FAILS, PASSES, Session, asked, assert_has, assert_lacks, proofs, section};

fn lessons(session: &Session) -> String {
    proofs(&session.packet()).replace("- `cargo test` (`parses_dates`): ", "")
}

#[test]
fn each_order_of_edits_and_outcomes_proves_its_own_lesson() {
    let go = || asked("Fix it.");
    for (session, wanted) in [
        (go().fail(), ""),
        (go().fail().fail(), ""),
        (
            go().fail().edit("a").fail().edit("b").fail(),
            "The same failure [T1] [T3] [T5] survived 2 edits to `a`, `b` [T2] [T4].",
        ),
        (
            go().pass().edit("a").fail(),
            "It passed [T1], then failed [T3] after an edit to `a` [T2].",
        ),
        (
            go().fail().edit("a").pass(),
            "It failed [T1], then passed [T3] after an edit to `a` [T2].",
        ),
        (
            go().fail().pass(),
            "It failed [T1], then passed [T2] with no edit recorded in between.",
        ),
        (
            go().fail().edit("a").pass().edit("b").fail(),
            "It passed [T3], then failed [T5] after an edit to `b` [T4].",
        ),
        (
            go().fail().run("sed -i s/a/b/ a", "", 0).fail(),
            "The same failure [T1] [T3] survived an edit to `a` [T2].",
        ),
        (
            go().fail().run("cargo fmt", "", 0).fail(),
            "The same failure [T1] [T3] survived an edit from the shell [T2].",
        ),
        (
            go().pass()
                .tool("subagent", json!({}), "PROSE", false)
                .fail(),
            "It passed [T1], then failed [T2] after work that the transcript does not show.",
        ),
        (
            go().fail()
                .tool("edit", json!({ "path": "a" }), "No match.", true)
                .fail(),
            "",
        ),
        (go().fail().edit("/tmp/scratch.rs").fail(), ""),
    ] {
        assert_eq!(lessons(&session), wanted);
    }
}

#[test]
fn a_test_that_outlasts_its_companions_has_survived() {
    let both = format!("test other ... FAILED\n{FAILS}");
    let session = asked("Go.")
        .edit("a")
        .run("cargo test", &both, 101)
        .edit("b")
        .fail();
    assert_eq!(
        lessons(&session),
        "The same failure [T2] [T4] survived an edit to `b` [T3]."
    );
}

#[test]
fn an_error_that_moves_is_the_same_but_a_new_one_or_a_bare_verdict_is_not() {
    let twice = |one, other| {
        lessons(
            &asked("Go.")
                .run("make", one, 2)
                .edit("a")
                .run("make", other, 2),
        )
    };
    assert_has(
        &twice("a.c:3:1: error: no x", "a.c:9:1: error: no x"),
        "The same failure [T1] [T3] survived",
    );
    assert_eq!(twice("a.c:3:1: error: no x", "a.c:3:1: error: no y"), "");
    let bare = "make: *** [all] Error 1";
    assert_eq!(
        twice(bare, bare),
        "- `make`: It kept failing [T1] [T3] through an edit to `a` [T2]."
    );
}

#[test]
fn edits_are_not_blamed_for_what_they_cannot_affect() {
    let push = |session: Session| session.run("git push", "fatal: no remote", 128);
    assert_eq!(lessons(&push(push(asked("Go.")).edit("a"))), "");
}

#[test]
fn a_missing_program_is_a_lesson_and_no_check_to_pass() {
    let missing = |session: Session| session.run("pytest", "bash: pytest: command not found", 127);
    let session = missing(missing(asked("Go.")));
    assert_eq!(
        lessons(&session),
        "- `pytest`: command not found here [T1] [T2]."
    );
    assert_lacks(&session.packet(), "Make these pass");
    assert_has(
        &lessons(&session.run("pytest", "1 passed", 0)),
        "The same command ran later [T3].",
    );
}

#[test]
fn each_result_says_which_worktree_it_saw() {
    let go = || asked("Go.");
    for (session, wanted) in [
        (go().read("a").fail(), "failed (exit 101) at base [T2]."),
        (
            go().fail().edit("a").pass(),
            "passed with the abandoned changes [T3]; failed (exit 101) at base [T1].",
        ),
        (
            go().edit("a").pass().edit("a"),
            "passed with the abandoned changes [T2]; 1 edit followed.",
        ),
        (
            go().edit("a")
                .run("git stash && cargo test; git stash pop", PASSES, 0),
            "passed with changes stashed [T2].",
        ),
        (
            go().tool("subagent", json!({}), "", false).pass(),
            "passed after work that the transcript does not show [T1].",
        ),
    ] {
        assert_eq!(
            section(&session.packet(), "Verification"),
            format!("- `cargo test` {wanted}")
        );
    }
}

#[test]
fn a_failure_is_open_until_something_that_ran_it_overtakes_it() {
    let failed = || {
        asked("Go.")
            .edit("a")
            .run("cargo build && cargo test dates", FAILS, 101)
            .edit("a")
    };
    let again =
        |output, code| failed().run("cargo build && cargo test dates | tail -1", output, code);
    for (session, sequel) in [
        (
            failed().run("cargo build", "", 0),
            "It was not seen to pass afterwards.",
        ),
        (
            failed()
                .run("cargo build", "", 0)
                .run("cd other && cargo test", PASSES, 0),
            "It was not seen to pass",
        ),
        (
            failed().run("cargo build", "", 0).pass(),
            "`cargo test` passed later [T5].",
        ),
        (
            failed().run("make check", "test parses_dates ... ok", 0),
            "`make check` passed later [T4].",
        ),
        (
            failed().run("make check", "test parses_dates ... ignored", 0),
            "It was not seen to pass",
        ),
        (
            again("test other ... FAILED", 0),
            "It failed differently later [T4].",
        ),
        (
            again("error[E0425]: cannot find x", 0),
            "It was not seen to pass",
        ),
        (
            again("Doc-tests app", 0),
            "Its last run showed no verdict [T4].",
        ),
    ] {
        let packet = session.packet();
        assert_has(
            packet
                .lines()
                .find(|line| line.starts_with("- [T2]"))
                .unwrap(),
            sequel,
        );
    }
}

#[test]
fn what_failed_at_base_must_be_fixed_again() {
    let plan = |session: Session| section(&session.packet(), "Retry plan").to_owned();
    assert_has(
        &plan(asked("Go.").fail().edit("a").pass()),
        "Make these pass: `cargo test` [T1].",
    );
    assert_has(
        &plan(asked("Go.").edit("a").fail().edit("a").pass()),
        "Keep these passing: `cargo test` [T4].",
    );
    assert_has(
        &asked("Go.").fail().edit("a").fail().packet(),
        "abandoned changes, and the same way at base [T1].",
    );
}

#[test]
fn only_files_that_outlive_the_restart_are_to_be_read_again() {
    let session = asked("Go.")
        .tool("write", json!({ "path": "new.rs" }), "", false)
        .read("new.rs");
    let packet = session
        .read("/home/u/.agents/SKILL.md")
        .read("/usr/a.h")
        .read("lib.rs")
        .edit("main.rs")
        .packet();
    assert_has(
        &packet,
        "- Read again before editing: `main.rs` [T6], `lib.rs` [T5], `/usr/a.h` [T4].",
    );
}
