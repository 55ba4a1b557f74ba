//! What git and the checkpoints add to a packet.

use jiff::Timestamp;

use super::super::{
    ChangedFile, DEFAULT_BUDGET, Facts, FileState, Finding, History, Remaining, TurnChanges,
};
use super::{FAILS, Session, asked, assert_has, assert_lacks, proofs, section};

fn restarted() -> Facts {
    let files = Some(vec![ChangedFile {
        path: "a".into(),
        state: FileState::Modified,
    }]);
    Facts {
        base: Some("abc1234".into()),
        files,
        ..Facts::default()
    }
}

fn packet(session: &Session, facts: Facts) -> String {
    History::build(None, Some(session.trace()), "", facts).render(DEFAULT_BUDGET)
}

#[test]
fn nothing_that_stayed_is_called_gone_whatever_the_budget() {
    let session = asked("Go.").edit("a");
    assert_has(
        &packet(&session, restarted()),
        "the abandoned changes are gone",
    );
    let remaining = vec![Remaining {
        path: "vendor/b".into(),
        reason: "ignored".into(),
    }];
    for (facts, wanted) in [
        (
            Facts {
                remaining,
                ..restarted()
            },
            "not taken back, and are unverified: `vendor/b` (ignored)",
        ),
        (
            Facts {
                late_base: true,
                ..restarted()
            },
            "edits made before that are still there",
        ),
        (
            Facts {
                lost: vec!["dump.bin".into()],
                ..restarted()
            },
            "could not be brought back: `dump.bin`",
        ),
        (
            Facts {
                keeps_files: true,
                ..restarted()
            },
            "the work so far is in place",
        ),
        (
            Facts {
                files: Some(Vec::new()),
                ..restarted()
            },
            "no change was taken back",
        ),
    ] {
        let packet = History::build(None, Some(session.trace()), "", facts).render(0);
        assert_has(section(&packet, "Retry plan"), wanted);
        assert_lacks(&packet, "gone");
    }
    let spared = Facts {
        spared: vec!["SPEC.md".into()],
        spared_commits: 2,
        ..restarted()
    };
    let packet = packet(&session, spared);
    assert_has(&packet, "not yours to undo: 2 commits, `SPEC.md`.");
    assert_lacks(section(&packet, "Evidence"), "SPEC.md");
}

#[test]
fn a_command_that_was_interrupted_is_not_known_to_have_changed_anything() {
    let command = serde_json::json!({ "command": "sleep 99; sed -i s/x/y/ a" });
    let stopped = asked("Go.").tool("bash", command, "Command aborted", true);
    assert_has(&stopped.packet(), "- Its turn may have changed `a`.");
    assert_has(&stopped.edit("a").packet(), "- Its turn changed `a`.");
}

#[test]
fn a_file_in_a_subfolder_cites_its_edit_where_the_root_is_unknown() {
    let files = Some(vec![ChangedFile {
        path: "app/a".into(),
        state: FileState::Modified,
    }]);
    let facts = Facts {
        files,
        ..restarted()
    };
    let packet = packet(&asked("Go.").edit("a"), facts);
    assert_has(section(&packet, "Evidence"), "`app/a` [T1]");
}

#[test]
fn work_in_place_is_abandoned_only_by_a_later_restart() {
    let facts = Facts {
        keeps_files: true,
        ..restarted()
    };
    let first = History::build(
        None,
        Some(asked("Go.").fail().edit("a").pass().trace()),
        "",
        facts,
    );
    let packet = first.render(DEFAULT_BUDGET);
    assert_has(&packet, "`cargo test` passed with the work so far [T3]");
    assert!(
        !packet.contains("abandoned") && !packet.contains("Make these pass"),
        "{packet}"
    );

    let second = History::build(
        Some(first),
        Some(asked(&packet).pass().trace()),
        "",
        restarted(),
    );
    let packet = second.render(DEFAULT_BUDGET);
    assert_has(&packet, "passed with the abandoned changes [T4]");
    assert_has(&packet, "Make these pass: `cargo test` [T1]");
}

#[test]
fn checkpoints_say_what_a_turn_changed() {
    let lessons = |command, files: &[&str]| {
        let turns = vec![TurnChanges {
            number: 1,
            began: Timestamp::UNIX_EPOCH,
            ended: Some(Timestamp::MAX),
            files: files.iter().map(|&file| file.into()).collect(),
            ..TurnChanges::default()
        }];
        let session = asked("Go.").fail().run(command, "", 0).fail();
        proofs(&packet(
            &session,
            Facts {
                turns,
                ..restarted()
            },
        ))
    };
    assert_has(
        &lessons("./regenerate", &["a"]),
        "survived an edit to `a` [T2].",
    );
    assert_has(
        &lessons("cargo fmt", &["a"]),
        "survived an edit to `a` [T2].",
    );
    assert_eq!(lessons("sed -i s/x/y/ a", &[]), "");
}

#[test]
fn paths_start_at_the_worktree() {
    let build = |folder: &str, root: &str, file: &str| {
        let output = format!("{FAILS}\npanicked at {root}/ui/a:1");
        let mut trace = asked("Go.")
            .edit(file)
            .run("cargo test", &output, 101)
            .trace();
        trace.folder = Some(folder.into());
        let facts = Facts {
            root: Some(root.into()),
            ..Facts::default()
        };
        History::build(None, Some(trace), "", facts).render(DEFAULT_BUDGET)
    };
    let below = build("/tmp/app/ui", "/tmp/app", "a");
    assert_has(&below, "edited 1 file: `ui/a`");
    assert_has(&below, "Make these pass: `cargo test` in `ui`");
    assert_lacks(&below, "/tmp/app");

    let moved = build("/app", "/app/.worktrees/x", ".worktrees/x/ui/a");
    assert_has(&moved, "edited 1 file: `ui/a`");
    assert_has(&moved, "The work is in the worktree `/app/.worktrees/x`");
    assert_lacks(&build("/link", "/real", "a"), "/link");
}

#[test]
fn a_bisect_and_a_race_reach_the_packet() {
    let findings = vec![
        Finding::Bisect {
            command: "make".into(),
            first_bad: Some(3),
            words: Some("Speed it up".into()),
            files: vec!["a".into()],
        },
        Finding::Racer {
            name: "codex".into(),
            outcome: "failed".into(),
            check: Some("make".into()),
            output: FAILS.into(),
        },
    ];
    let packet = packet(
        &asked("Go."),
        Facts {
            findings,
            ..restarted()
        },
    );
    assert_has(
        section(&packet, "Lessons"),
        "`make` passed before turn 3 (`Speed it up`) and failed after that turn, which changed `a`.",
    );
    assert_has(
        section(&packet, "Evidence"),
        "the retry `codex` failed `make`.\n  | test parses_dates ... FAILED",
    );
}
