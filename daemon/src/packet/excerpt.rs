//! Picks the lines of a log that say what went wrong, wherever they are.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::quote::regex;
use super::runners;

/// How far before and after a runner's own failure line its details are looked for.
const REACH: (usize, usize) = (6, 30);

/// At most `most` lines, in their order. An error that recurs on other lines of a file is shown once.
pub(super) fn excerpt(output: &str, most: usize) -> Vec<&str> {
    static DETAIL: LazyLock<Regex> = LazyLock::new(|| {
        let words = "error|fail|fatal|panic|assert|expected|received|exception|denied|not permitted|not found|no such|cannot|unable|invalid|refused|conflict|timed out|undefined|want ";
        regex(&format!(
            r"(?i-u:{words})|^E  |^ *(?:left|right|got|want|actual|have):|^ *(?:-->|×|!) "
        ))
    });
    // Go prints a test's complaints and its mere logging alike.
    static TEST_LOG: LazyLock<Regex> = LazyLock::new(|| regex(r"^ +[^ ]+_test\.go:[0-9]+: "));
    static SOURCE: LazyLock<Regex> = LazyLock::new(|| regex(r"^[ >]*[0-9]+ \| "));
    static OTHER_CASE: LazyLock<Regex> =
        LazyLock::new(|| regex(r"^ *(?:=== RUN|--- PASS|ok [0-9]|✓|✔)"));
    // A progress bar redraws its line after each carriage return.
    let lines: Vec<&str> = output
        .split('\n')
        .map(|line| line.trim_end().rsplit('\r').next().unwrap_or_default())
        .collect();
    let says_something = |at: &usize| lines.get(*at).is_some_and(|line| !is_noise(line));
    let is_detail = |at: &usize| {
        let is_telling = |line: &&str| {
            (DETAIL.is_match(line) || TEST_LOG.is_match(line))
                && !is_summary(line)
                && !SOURCE.is_match(line)
        };
        lines.get(*at).is_some_and(is_telling) && says_something(at)
    };

    let (verdicts, all_marks): (Vec<usize>, Vec<usize>) = runners::failure_lines(output)
        .take(200)
        .filter(says_something)
        .partition(|&at| is_summary(lines[at]));
    let is_same_case = |at: &usize| {
        all_marks.binary_search(at).is_err()
            && lines
                .get(*at)
                .is_some_and(|line| !OTHER_CASE.is_match(line))
    };
    let mut seen = HashSet::new();
    let marks: Vec<usize> = all_marks
        .iter()
        .copied()
        .filter(|&at| seen.insert(gist(lines[at])))
        .take(most)
        .collect();
    let details_of = |&mark: &usize| {
        let below = (mark + 1..=mark + REACH.1).take_while(is_same_case);
        below
            .chain(
                (mark.saturating_sub(REACH.0)..mark)
                    .rev()
                    .take_while(is_same_case),
            )
            .filter(is_detail)
    };
    let (first_marks, other_marks) = marks.split_at(marks.len().min(most.div_ceil(3)));
    let mut candidates: Vec<usize> = first_marks.to_vec();
    candidates.extend(
        first_marks
            .iter()
            .flat_map(|mark| details_of(mark).take((most / first_marks.len()).clamp(3, 5))),
    );
    candidates.extend(
        other_marks
            .iter()
            .flat_map(|mark| std::iter::once(*mark).chain(details_of(mark).take(1))),
    );
    if marks.is_empty() {
        candidates.extend((0..lines.len()).filter(is_detail).take(most.div_ceil(2)));
        let last_words = if verdicts.is_empty() {
            5
        } else {
            2 * usize::from(candidates.is_empty())
        };
        candidates.extend(verdicts.first());
        let is_told = |at: &usize| says_something(at) && !is_summary(lines[*at]);
        candidates.extend((0..lines.len()).rev().filter(is_told).take(last_words));
        candidates.extend(
            lines
                .iter()
                .position(|line| is_summary(line))
                .filter(|_| candidates.is_empty()),
        );
    } else {
        let continues = |at: &usize| says_something(at) && lines[*at].starts_with([' ', '\t']);
        let is_bare = |mark: &&usize| details_of(mark).next().is_none();
        candidates.extend(
            marks
                .iter()
                .filter(is_bare)
                .flat_map(|mark| (mark + 1..mark + 4).take_while(continues)),
        );
    }
    seen.clear();
    let chosen: BTreeSet<usize> = candidates
        .into_iter()
        .filter(|&at| seen.insert(gist(lines[at])))
        .take(most)
        .collect();
    chosen.into_iter().map(|at| lines[at]).collect()
}

/// Without line numbers and durations, which shift from run to run.
pub(super) fn gist(text: &str) -> Cow<'_, str> {
    static SHIFTING: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"(?::[0-9]+)+:|:[0-9]+:[0-9]+|[(\[][0-9]+,[0-9]+[)\]]|, line [0-9]+|[0-9]+\.[0-9]+ ?m?s|[0-9]+ ?ms",
        )
    });
    SHIFTING.replace_all(text.trim(), "")
}

/// Says that the run failed, but not why.
pub(super) fn is_summary(line: &str) -> bool {
    static SUMMARY: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"^ *(?:FAIL\t|test result: |error: (?:test (?:run )?failed|could not compile|aborting)|FAILED \()",
            r"^g?make(?:\[[0-9]+\])?: \*\*\* ",
            r"^npm (?:ERR!|error) (?:code|path|workspace|location|command|Lifecycle|A complete log)",
            r"^(?:=* ?[0-9]+ failed|(?:Found )?[0-9]+ errors?(?:$|\.| in )|(?:#|ℹ) fail |[0-9]+ tests completed)",
            r"^ *(?:Tests|Test Files|Test Suites):? +[0-9]+ failed",
            r"^\[ERROR\] (?:Failures|Errors|Tests run):",
            r"ELIFECYCLE|BUILD FAIL|FAILURE: Build failed|Some errors were emitted|Cancelling due to",
        ])
    });
    SUMMARY.is_match(line)
}

fn is_noise(line: &str) -> bool {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            // What the packet says already.
            r"^(?:Command exited with code|Exit code|exit status) [0-9]+$|^(?:\(no output\)|</?[a-z]+_metadata>)$",
            // What passed.
            r"^ *(?:=== (?:RUN|PAUSE|CONT|NAME)|--- (?:PASS|SKIP)|ok[ \t]|\? +\t|✓|✔|\(pass\)|PASS )|\.\.\. ok$| PASSED",
            // Headings and advice.
            r"^ *(?:FAIL|failures:|✖ failing tests:|=+ FAILURES =+|stdout ─+|- Expected|\+ Received)$|^ *(?:note: run with|For more information|hint: |⎯⎯|failureType: |code: 'ERR_ASS)",
            r"^(?:Debugger attached|Waiting for the debugger)",
            // Listings of source, and the stack frames of libraries.
            r"^[ >]*[0-9]+(?:\| | [ 0-9]*│)",
            r"^[ \t]*(?:(?:at|❯) .*(?:node_modules/|node:|/rustc/|org\.junit\.)|[0-9]+: <?(?:core|std|__rustc)::)",
        ])
    });
    !line.contains(char::is_alphanumeric) || NOISE.is_match(line)
}

fn any_of(patterns: &[&str]) -> Regex {
    regex(&patterns.join("|"))
}
