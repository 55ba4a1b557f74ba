use std::path::PathBuf;

use super::drift::Watch;
use super::scope::Scope;
use crate::packet::drift_notice;
use crate::packet::tests::{FAILS, Session, asked};
use crate::trace::shell::steps;

#[test]
fn a_check_includes_another_only_if_it_runs_all_of_it() {
    let includes =
        |wide, narrow| Scope::of(&steps(wide)[0]).includes(&Scope::of(&steps(narrow)[0]));
    for (wide, narrow) in [
        ("cargo test", "cargo test -p parser dates -- --nocapture"),
        ("pytest", "uv run pytest -x tests/a.py -k dates"),
        ("go test ./...", "go test ./db -run TestA -v"),
        ("go test ./db/...", "go test ./db/"),
        (
            "go test -tags e2e -run TestA ./db",
            "go test -tags=e2e -run TestA_b ./db",
        ),
    ] {
        assert!(includes(wide, narrow) && !includes(narrow, wide), "{wide}");
    }
    for (one, other) in [
        ("cargo build", "cargo test"),
        ("cargo test", "cargo test --all-features"),
        ("make", "make test"),
        ("go test", "go test ./db"),
        ("go test ./...", "SLOW=1 go test ./db"),
        ("go test -run TestA", "go test -run 'TestA|TestB'"),
        ("npm run test", "npm run test:e2e"),
    ] {
        assert!(!includes(one, other), "{one}");
    }
}

#[test]
fn edits_have_absolute_paths_where_the_words_tell() {
    let session = asked("Go.")
        .edit("a")
        .run("cd ../other && sed -i -e s/a/b/ b c; cd ui; echo >d", "", 0)
        .run("grep -rn format src >/dev/null", "", 0)
        .run("cargo fmt; rm $FILE", "", 0);
    let effects = |call: &crate::trace::Call| super::Effects::of(call, "/work/app").files;
    let found: Vec<_> = session.trace().tools.iter().flat_map(effects).collect();
    let wanted = [
        Some("/work/app/a"),
        Some("/work/other/b"),
        Some("/work/other/c"),
        Some("/work/other/ui/d"),
        None,
        None,
    ];
    let wanted = wanted.map(|path| path.map(PathBuf::from));
    assert_eq!(found, wanted);
}

/// Each notice with its turn. The watch is stored between turns, as it is in use.
fn notices(turns: &[Session]) -> Vec<String> {
    let (mut stored, mut notices) = ("{}".to_owned(), Vec::new());
    for (turn, number) in turns.iter().zip(1..) {
        let mut watch: Watch = serde_json::from_str(&stored).unwrap();
        notices.extend(
            watch
                .turn(turn.trace())
                .map(|drift| format!("{number}: {}", drift_notice(&drift))),
        );
        stored = serde_json::to_string(&watch).unwrap();
    }
    notices
}

#[test]
fn drift_is_told_once_and_again_only_after_a_pass() {
    let tries = || vec![asked("Go.").edit("a").fail(); 6];
    assert_eq!(
        notices(&tries()),
        ["4: parses_dates has kept failing through 3 edits in 4 turns."]
    );
    assert_eq!(
        notices(&[tries(), vec![asked("Go.").pass()], tries()].concat())[1..],
        ["10: `cargo test` passed, but has been failing for 3 turns, now at parses_dates."]
    );
    let builds = |error| {
        asked("Go.")
            .edit("a")
            .edit("b")
            .edit("c")
            .run("make", error, 2)
    };
    assert_eq!(
        notices(&[
            builds("a.c:1:1: error: no x"),
            builds("a.c:9:1: error: no x")
        ]),
        ["2: `make` has failed the same way through 3 edits in 2 turns."]
    );
    assert_eq!(
        notices(&[
            builds("a.c:1:1: error: no x"),
            builds("a.c:1:1: error: no y")
        ]),
        [""; 0]
    );
}

#[test]
fn healthy_work_gets_no_notice() {
    let go = || asked("Go.").edit("a");
    for turns in [
        vec![go().fail().edit("a").pass(); 5],
        vec![
            go().fail()
                .edit("a")
                .fail()
                .edit("a")
                .fail()
                .edit("a")
                .fail(),
            go(),
        ],
        vec![
            go().run("cargo test dates", FAILS, 101)
                .edit("a")
                .run("make ci", "", 0);
            5
        ],
        vec![
            go().run(
                "cargo test --peel",
                "error: unexpected argument '--peel' found",
                1
            );
            5
        ],
        vec![go().pass(), go().fail(), go(), go(), go()],
    ] {
        assert_eq!(notices(&turns), [""; 0]);
    }
}
