use jiff::Timestamp;
use pi_refactor_protocol::Outcome::{self, Failed, Ok, Unknown};

use super::{FAILS, PASSES, asked, assert_has, assert_lacks, section};
use crate::trace::tests::fixture;

#[test]
fn each_runners_failure_is_found_behind_a_pipe_in_the_middle_of_a_long_log() {
    let noise = "compiling a module that handles errors\n".repeat(500);
    let mut listing = String::new();
    for (log, command) in [
        ("cargo-build", "cargo build"),
        ("cargo-test", "cargo test"),
        ("nextest", "cargo nextest run"),
        ("go-test", "go test -v ./..."),
        ("pytest", "python3 -m pytest"),
        ("unittest", "python3 -m unittest"),
        ("jest", "npm test"),
        ("vitest", "npx vitest run"),
        ("node-tap", "node --test"),
        ("node-spec", "node --test"),
        ("tsc", "npx tsc"),
        ("gcc", "make"),
        ("javac", "javac Dates.java"),
        ("maven", "./mvnw test"),
        ("gradle", "./gradlew test"),
    ] {
        let output = std::fs::read_to_string(fixture(&format!("logs/{log}.log"))).unwrap();
        let ran = |output: &str| asked("Fix it.").run(&format!("{command} 2>&1 | cat"), output, 0);
        let packet = ran(&output).packet();
        listing += &format!("== {log}\n{}\n\n", section(&packet, "Evidence"));

        let buried = ran(&format!("{noise}{output}{noise}"));
        assert_eq!(buried.task().tools()[0].outcome, Failed, "{log}");
        let telling = section(&packet, "Evidence")
            .lines()
            .find(|line| line.contains("202") || line.contains("rror"));
        assert_has(&buried.packet(), telling.unwrap());
    }
    insta::assert_snapshot!(listing);
}

#[test]
fn output_overrules_the_exit_code_only_where_it_is_the_commands_own() {
    for (command, output, wanted) in [
        ("cargo test | tail", FAILS, Failed),
        ("cargo test; echo done", FAILS, Failed),
        ("cargo test || true", FAILS, Failed),
        (
            "./run.sh | tail",
            "Traceback (most recent call last):",
            Failed,
        ),
        ("cat old.log", FAILS, Ok),
        ("grep -rn FAILED .", FAILS, Ok),
        ("git log", "error: in a commit's message", Ok),
        (
            "cargo test",
            "error: printed by a test\ntest result: ok.",
            Ok,
        ),
        ("tracker states", "  ● blocked    Waits for another", Ok),
        (
            "npx jest | tail",
            "  ● Console\n\nTests: 3 passed, 3 total",
            Ok,
        ),
    ] {
        assert_eq!(
            asked("Go.").run(command, output, 0).task().tools()[0].outcome,
            wanted,
            "{command}"
        );
    }
}

fn verdict(command: &str, output: &str, code: i32) -> Option<Outcome> {
    let task = asked("Go.").run(command, output, code).task();
    task.calls_by_time()
        .last_check_between(Timestamp::UNIX_EPOCH, None)
        .map(|check| check.outcome)
}

#[test]
fn a_check_passes_only_on_its_own_exit_code_or_words() {
    for (command, output, code, wanted) in [
        ("cargo test && echo done", "", 0, Some(Ok)),
        ("cargo test | tail -3", PASSES, 0, Some(Ok)),
        ("go build ./... | tail", "", 0, Some(Ok)),
        ("cargo test && ls gone", PASSES, 2, Some(Ok)),
        ("cargo test | head -1", PASSES, 0, Some(Unknown)),
        ("npm run build | tail -1", "Bundling", 0, Some(Unknown)),
        ("cargo test | grep FAILED", "", 1, Some(Unknown)),
        ("cargo test >/tmp/out &", "", 0, Some(Unknown)),
        ("make", "", 2, Some(Failed)),
        ("make", "/bin/sh: 1: cc: not found", 2, Some(Failed)),
        ("pytest", "bash: pytest: command not found", 127, None),
        (
            "cd ui && npm test",
            "bash: cd: ui: No such file or directory",
            1,
            None,
        ),
        (
            "make && git push",
            "error: failed to push some refs",
            1,
            None,
        ),
        ("cargo fmt", "", 0, None),
        ("pytest --version", "", 0, None),
    ] {
        assert_eq!(verdict(command, output, code), wanted, "{command}");
    }
}

#[test]
fn an_error_on_many_lines_is_shown_once_but_tests_that_differ_by_a_digit_are_not_folded() {
    let errors: String = (1..50)
        .map(|line| format!("a.ts({line},5): error TS2554: Expected 2 arguments.\n"))
        .collect();
    let packet = asked("Go.")
        .run(
            "tsc",
            &format!("{errors}b.ts(1,1): error TS2304: Cannot find name."),
            2,
        )
        .packet();
    assert_eq!(packet.matches("TS2554").count(), 1);
    assert_has(&packet, "TS2304");

    let tests: String = (0..40)
        .map(|case| format!("test case_{case}_ ... FAILED\n"))
        .collect();
    let packet = asked("Go.").run("cargo test", &tests, 101).packet();
    (0..40).for_each(|case| assert_has(&packet, &format!("case_{case}_")));
}

#[test]
fn a_models_writing_inside_a_command_stays_out() {
    let command =
        "# PROSE\necho 'PROSE'; python3 -c 'x = 1\n# PROSE' && git commit -m 'PROSE here'";
    let packet = asked("Go.").run(command, "hook refused", 1).packet();
    assert_has(&packet, "`python3 -c … && git commit -m …` failed (exit 1)");
    assert_lacks(&packet, "PROSE");
}
