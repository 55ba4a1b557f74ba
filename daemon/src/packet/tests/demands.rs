//! The retry is told only what is so, and asked only what can be run.

use super::super::{DEFAULT_BUDGET, Facts, History};
use super::{FAILS, PASSES, Session, asked, assert_has, assert_lacks, proofs, section};

fn edited() -> Session {
    asked("Go.").edit("a")
}

#[test]
fn a_run_that_misfired_neither_failed_nor_passed() {
    for (command, output, code) in [
        ("golangci-lint run --peel", "Error: unknown flag: --peel", 3),
        ("npm run lint", "npm error Missing script: \"lint\"", 1),
        (
            "make tset",
            "make: *** No rule to make target 'tset'.  Stop.",
            2,
        ),
        (
            "pytest tests/gone.py | tail",
            "ERROR: file or directory not found: tests/gone.py",
            0,
        ),
        (
            "python3 -m pytest",
            "/usr/bin/python3: No module named pytest",
            1,
        ),
        ("go test ./...", "open /cache/a: operation not permitted", 1),
        (
            "go test ./...",
            "--- FAIL: TestA\npanic: listen tcp: bind: operation not permitted",
            1,
        ),
        ("go test ./...", "ok  \tapp\t0.1s", 137),
        ("go test -run Gone", "ok  \tapp\t0.1s [no tests to run]", 0),
        (
            "cargo test gone",
            "running 0 tests\ntest result: ok. 0 passed",
            0,
        ),
        ("sed -n 1p gone && make", "sed: can't read gone", 2),
        (
            "go test ./e2e",
            "package e2e: build constraints exclude all Go files in e2e",
            1,
        ),
        (
            "go test ./... | tail",
            "go: a@v1: dial tcp: lookup example.com: i/o timeout",
            0,
        ),
        ("./test.sh", "bash: ./test.sh: Permission denied", 126),
        (
            "tsc -p gone.json",
            "error TS5058: The specified path does not exist",
            1,
        ),
        ("sh test.sh", "sh: 0: cannot open test.sh: No such file", 2),
        ("golangci-lint version", "v2", 0),
        ("npm ci", "npm error code EUSAGE", 1),
        ("/tmp/app-test nonsense", "Error: no", 1),
    ] {
        let packet = edited().run(command, output, code).packet();
        assert!(
            !packet.contains("Make these pass") && !packet.contains("Keep these passing"),
            "{packet}"
        );
        assert_lacks(section(&packet, "Verification"), "failed");
    }
    let about_the_code = edited().run("go vet", "a.go:3:1: unknown flag in a struct tag", 1);
    assert_has(&about_the_code.packet(), "Make these pass");
}

#[test]
fn a_command_to_run_is_whole_and_keeps_what_it_needs() {
    let long = format!("cargo test {}", "a_long_name ".repeat(30));
    for (command, wanted) in [
        (
            "uv run --extra dev pytest -m 'not slow' 2>&1 | tail",
            "uv run --extra dev pytest -m 'not slow'",
        ),
        (
            "export TZ=UTC; echo 'PROSE'; CI=1 npm test",
            "export TZ=UTC; CI=1 npm test",
        ),
        (
            "A=1; B=2; source env.sh && make test N=$B",
            "B=2; source env.sh && make test N=$B",
        ),
        (
            "bash -c \"cd ui && npm test\" | tail",
            "bash -c \"cd ui && npm test\"",
        ),
        (
            "for d in a b\ndo\n  go test ./$d\ndone",
            "for d in a b; do go test ./$d; done",
        ),
        (
            "(cd ui && npm test) && cargo test",
            "(cd ui && npm test) && cargo test",
        ),
        (
            "docker compose exec -T app pytest",
            "docker compose exec -T app pytest",
        ),
        (&long, long.trim()),
    ] {
        assert_has(
            &edited().run(command, FAILS, 1).packet(),
            &format!("Make these pass: `{wanted}` [T2]."),
        );
    }
}

#[test]
fn every_check_behind_a_pipe_has_to_speak_for_itself() {
    let verification = |output| {
        let packet = edited()
            .run(
                "go test ./... | tail -1; golangci-lint run | tail",
                output,
                0,
            )
            .packet();
        section(&packet, "Verification").to_owned()
    };
    assert_has(&verification("ok  \tapp\t0.1s\n0 issues."), " passed ");
    assert_has(
        &verification("ok  \tapp\t0.1s\nlevel=warning"),
        " showed no verdict ",
    );
    assert_has(
        &verification("ok  \tapp\t0.1s\n[lint] 2 issues:"),
        " failed ",
    );
}

#[test]
fn a_slip_that_was_mended_is_left_out() {
    let slipped = || {
        edited()
            .run("go vet ./...", "vet: a.go:3:2: undefined: pear", 1)
            .edit("a")
    };
    for mended in [
        slipped().run("go vet ./...", "", 0),
        slipped().run("make ci", "", 0),
        slipped().run("go test ./...", "", 0),
    ] {
        let packet = mended.packet();
        assert!(
            !packet.contains("pear") && !packet.contains("Make these pass"),
            "{packet}"
        );
    }
    assert_has(
        &slipped().run("npm run lint:css", "", 0).packet(),
        "Make these pass: `go vet ./...`",
    );
}

#[test]
fn a_lesson_says_no_more_than_the_runs_prove() {
    let lessons = |session: Session| proofs(&session.packet());
    let otherwise = FAILS.replace("year == 2024", "month == 2");
    assert_has(
        &lessons(edited().fail().edit("a").run("cargo test", &otherwise, 101)),
        "It kept failing [T2] [T4]",
    );
    assert_has(
        &lessons(edited().fail().run("TZ=UTC cargo test", PASSES, 0)),
        "then `TZ=UTC cargo test` passed [T3] on the same files",
    );
    let lost_path = edited().run("grep a b", "", 0).run(
        "PATH=; grep a b",
        "bash: grep: command not found",
        127,
    );
    for session in [
        edited().fail().run("./setup", "", 0).pass(),
        edited().fail().say("I fixed it myself.").pass(),
        edited().fail().run("grep -rn format src", "", 0).fail(),
        lost_path,
    ] {
        assert_eq!(lessons(session), "");
    }
}

#[test]
fn a_worktree_in_a_temporary_folder_is_no_scratch() {
    let test = |session: Session| session.run("cd /tmp/copy && cargo test", FAILS, 101);
    assert_has(
        &test(test(asked("Go.")).edit("/tmp/copy/a")).packet(),
        "survived an edit",
    );
}

#[test]
fn a_check_may_report_its_own_exit_code() {
    for (command, output, wanted) in [
        ("make >/tmp/log; echo \"exit=$?\"", "exit=0", " passed "),
        ("make >/tmp/log; echo \"exit=$?\"", "exit=2", " failed "),
        (
            "make | tail -1; echo \"exit=$?\"",
            "cc a.c\nexit=0",
            " no verdict ",
        ),
        (
            "make | tail -1; echo \"exit=${PIPESTATUS[0]}\"",
            "cc a.c\nexit=2",
            " failed ",
        ),
        ("make && echo BUILT; ls", "cc a.c\nBUILT\na", " passed "),
        ("make && echo BUILT; ls", "cc a.c\na", " no verdict "),
        (
            "make | tail -1 && echo BUILT",
            "cc a.c\nBUILT",
            " no verdict ",
        ),
        (
            "make && git commit -a | tail -1",
            "1 file changed",
            " passed ",
        ),
    ] {
        let packet = edited().run(command, output, 0).packet();
        assert_has(section(&packet, "Verification"), wanted);
    }
}

#[test]
fn a_block_is_told_until_the_check_gets_through() {
    let blocked = || edited().run("cargo test", "Read-only file system", 1);
    assert_has(&blocked().packet(), "was blocked");
    assert_lacks(&blocked().fail().packet(), "was blocked");
}

#[test]
fn a_failure_that_changed_and_then_passed_says_both() {
    let session = edited()
        .fail()
        .edit("a")
        .run("cargo test", "test other ... FAILED", 101);
    assert_has(
        &session.edit("a").pass().packet(),
        "It failed differently later [T4], and passed later [T6].",
    );
}

#[test]
fn edits_in_another_worktree_are_said_to_lie_there() {
    let elsewhere = "another worktree, `../copy`";
    let tested = asked("Go.")
        .run("cd ../copy && cargo test", PASSES, 0)
        .edit("../copy/src/a");
    assert_has(&tested.packet(), elsewhere);
    assert_lacks(&tested.edit("a").packet(), elsewhere);
    assert_has(
        &asked("Go.").edit(".tool/worktrees/fix/src/a").packet(),
        "another worktree, `.tool/worktrees/fix`",
    );
    assert_lacks(
        &asked("Go.").edit("src/worktrees/list/a").packet(),
        "another worktree",
    );
}

#[test]
fn an_excerpt_says_when_the_host_cut_the_output() {
    let mut trace = edited().fail().trace();
    trace.tools[1].is_cut = true;
    let packet = History::build(None, Some(trace), "", Facts::default()).render(DEFAULT_BUDGET);
    assert_has(&packet, "The end of its output was not kept.");
}

#[test]
fn a_command_that_failed_and_was_run_again_after_an_edit_is_a_check() {
    let fails = |session: Session, command| session.run(command, "expected 3 rows, got 2", 1);
    let twice = |command| fails(fails(asked("Go."), command).edit("a"), command).packet();
    assert_has(
        &twice("./reproduce sample.csv"),
        "Make these pass: `./reproduce sample.csv` [T1].",
    );
    assert_has(
        &twice("curl -f localhost:3000/rows"),
        "Make these pass: `curl -f localhost:3000/rows`",
    );
    let hidden = fails(edited(), "./reproduce")
        .edit("a")
        .run("./reproduce | tail -1", "2 rows", 0);
    assert_has(
        &hidden.packet(),
        "its last run showed no verdict [T4].\n  | 2 rows",
    );
    for packet in [
        twice("git push"),
        twice("pkill server"),
        twice("python3 - <<EOF\nprint(1)\nEOF"),
        fails(fails(edited(), "./reproduce"), "./reproduce").packet(),
        edited()
            .run("./show", "", 0)
            .edit("a")
            .run("./show", "", 0)
            .packet(),
    ] {
        assert_eq!(section(&packet, "Verification"), "_Nothing recorded._");
    }
}

#[test]
fn a_result_that_is_not_understood_is_quoted() {
    let packet = edited()
        .run("make test | tail -3", "41 Beispiele, 2 Abweichungen\n", 0)
        .packet();
    assert_has(
        section(&packet, "Verification"),
        "[T2].\n  | 41 Beispiele, 2 Abweichungen",
    );
}

#[test]
fn a_check_that_passed_at_base_is_one_to_keep_passing() {
    let broken = |command| asked("Go.").pass().edit("a").run(command, FAILS, 101);
    for command in ["cargo test", "cargo test dates"] {
        let packet = broken(command).packet();
        assert_has(&packet, "Keep these passing: `cargo test` [T1].");
        assert_has(
            section(&packet, "Verification"),
            &format!("`{command}` failed"),
        );
        assert_lacks(&packet, "Make these pass");
    }
    let facts = Facts {
        keeps_files: true,
        ..Facts::default()
    };
    let in_place = History::build(None, Some(broken("cargo test").trace()), "", facts);
    assert_has(
        &in_place.render(DEFAULT_BUDGET),
        "Make these pass: `cargo test` [T3].",
    );
}
