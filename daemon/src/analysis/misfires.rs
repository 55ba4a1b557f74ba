//! Runs that say nothing about the code, because what was meant to run never did.

use std::sync::LazyLock;

use pi_refactor_protocol::Outcome;
use regex::Regex;

use super::command::Command;
use super::runners;
use crate::trace::is_status_line;
use crate::trace::patterns::{any_of, regex};

/// How many lines of the output a complaint about the call is looked for in.
const OPENING_LINES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Misfire<'a> {
    /// A wrong option, target, path or folder.
    Mistyped,
    /// By a sandbox, a lock or the lack of a network.
    Blocked,
    MissingProgram(&'a str),
    /// Another step of the command failed, not its checks.
    FailedElsewhere,
    NoTests,
}

pub(super) fn misfire<'a>(command: &Command<'a>) -> Option<Misfire<'a>> {
    let output = command.call.output.as_str();
    let has_failed = command.call.outcome == Outcome::Failed;
    if command.call.outcome == Outcome::Interrupted || (!has_failed && !command.is_check()) {
        return None;
    }
    if has_failed && forbids_listening(output) {
        return Some(Misfire::Blocked);
    }
    // Behind a pipe, a check's complaint comes with no exit code.
    let may_have_failed = has_failed || !command.decides_exit(command.checks[0]);
    if may_have_failed && runners::shows_failing_test(output) {
        return None;
    }
    let complaint = may_have_failed.then(|| complaint(command)).flatten();
    let ran_no_tests =
        || command.is_check() && runners::shows_no_tests(output) && !runners::shows_failure(output);
    complaint.or_else(|| ran_no_tests().then_some(Misfire::NoTests))
}

fn complaint<'a>(command: &Command<'a>) -> Option<Misfire<'a>> {
    static MISTYPED: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"(?i-u:(?:unknown|unrecognized|invalid|illegal|bad) (?:shorthand )?(?:flag|option|switch|(?:sub)?command)s?\b)",
            r"unrecognized arguments|unexpected argument '|flag provided but not defined|no such (?:sub)?command|Unknown JSON field",
            r#"Missing script|Script not found|Command "[^"]+" not found|no task .* found|ERR_PNPM_(?:NO_SCRIPT|NO_PKG|NO_IMPORTER)"#,
            r"No rule to make target [^,]*$|No targets specified|does not contain recipe|Could not read package\.json",
            r"file or directory not found|can't open file|directory not found|no Go files in|matched no packages",
            r"(?:cannot find|does not contain) main module|go\.mod file not found|could not find `Cargo\.toml`",
            r"no (?:test|bin|library) targets? (?:named|found)|did not match any packages|No projects matched",
            r"No test files found|No tests found|did not match any test files|No files matching the pattern",
            r"build constraints exclude all Go files|error TS(?:5023|5057|5058|6053): |This is not the tsc command",
            r"Cannot locate tasks that match|Task '[^']+' not found|Unknown lifecycle phase|error MSB10[0-9][0-9]",
            r"no matches found: |syntax error near|parse error near|unexpected EOF while looking|read-only variable",
            r"\bcd:.*(?:[Nn]o such file or directory|can't cd to)|^[^ ]*sh:.*[Nn]o such file",
        ])
    });
    static BLOCKED: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"[Oo]peration not permitted|Read-only file system|\bE(?:PERM|ROFS)\b",
            r"Could not resolve host|EAI_AGAIN|: no such host|error connecting to |[Nn]etwork is unreachable",
            r"dial tcp: lookup |TLS handshake timeout|ENOTFOUND |No space left on device|are not trusted",
            r"(?:/[Cc]aches?/|/\.cache/|^[^ ]*sh: ).*[Pp]ermission denied",
            r"parallel golangci-lint is running|Unable to acquire lock|Cannot connect to the Docker daemon",
        ])
    });
    let output = command.call.output.as_str();
    if let Some(program) = missing_program(command) {
        return Some(Misfire::MissingProgram(program));
    }
    let opening = || {
        output
            .lines()
            .filter(|line| !line.is_empty() && !is_status_line(line))
            .take(OPENING_LINES)
    };
    // A compiler or a test may use the same words about the code.
    let is_about_the_call =
        |line: &&str| !line.starts_with([' ', '\t']) && !runners::names_a_line(line);
    let has_failed = command.call.outcome == Outcome::Failed || !runners::shows_success(output);
    if has_failed && opening().any(|line| BLOCKED.is_match(line)) {
        return Some(Misfire::Blocked);
    }
    let is_mistyped = opening()
        .map(|line| line.trim_start_matches('\u{2009}'))
        .filter(is_about_the_call)
        .any(|line| MISTYPED.is_match(line));
    if is_mistyped && !runners::shows_success(output) {
        return Some(Misfire::Mistyped);
    }
    let is_another_steps = |line: &str| {
        let speaker = line.split_once(": ").map_or("", |(speaker, _)| speaker);
        let is_a_check = command.check_steps().any(|step| step.program() == speaker);
        !speaker.is_empty()
            && !is_a_check
            && command.uses(speaker)
            && !runners::shows_success(output)
    };
    let failed_elsewhere = (command.uses("git") && shows_git_error(output))
        || (opening().count() == 1 && opening().all(is_another_steps));
    (command.is_check() && failed_elsewhere).then_some(Misfire::FailedElsewhere)
}

/// Tests that start a server fail this way in a sandbox.
fn forbids_listening(output: &str) -> bool {
    static FORBIDDEN: LazyLock<Regex> =
        LazyLock::new(|| regex("(?:bind|socket): operation not permitted|listen EPERM"));
    FORBIDDEN.is_match(output)
}

/// git begins its errors as compilers do.
fn shows_git_error(output: &str) -> bool {
    static GIT_ERROR: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"(?m)^(?:CONFLICT \(|error: (?:could not apply|failed to push|pathspec|Your local changes)|fatal: )",
        )
    });
    GIT_ERROR.is_match(output)
}

/// A program of the command's own that the shell could not find. One that a check needs in turn is that check's failure.
pub(super) fn missing_program<'a>(command: &Command<'a>) -> Option<&'a str> {
    static MISSING: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"(?mR)command not found: ([^ \r\n]+)$",
            r"([^ :\r\n]+): command not found$",
            r"sh: [0-9]+: ([^ :\r\n]+): not found$",
            r"python[0-9.]*: No module named ([^ \r\n]+)$",
        ])
    });
    let output = command.call.output.as_str();
    if !output.contains("not found") && !output.contains("No module named") {
        return None;
    }
    let name = MISSING
        .captures(output)?
        .iter()
        .skip(1)
        .flatten()
        .next()?
        .as_str();
    let is_typed = command.steps.iter().any(|step| step.words.contains(&name));
    let is_a_scripts =
        !command.only_views() && (!command.is_check() || command.call.exit_code == Some(127));
    (is_typed || is_a_scripts).then_some(name)
}
