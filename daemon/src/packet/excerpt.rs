//! Picks the lines of a log that say what went wrong, wherever they are.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::quote::regex;
use super::runners;

/// How far before and after a runner's own failure line its details are looked for.
const REACH: (usize, usize) = (6, 16);

/// At most `most` lines, in their order, with no repeats.
pub(super) fn excerpt(output: &str, most: usize) -> Vec<&str> {
    static DETAIL: LazyLock<Regex> = LazyLock::new(|| {
        let words = "error|fail|fatal|panic|assert|expected|received|exception|denied|not permitted|not found|no such|cannot|unable|invalid|refused|conflict|timed out|undefined";
        regex(&format!(r"(?i-u:{words})|^E  |^ *(?:left|right|got|want|actual|have):|^ *--> |^ +[^ ]+\.go:[0-9]+: "))
    });
    // A progress bar redraws its line after each carriage return.
    let lines: Vec<&str> =
        output.split('\n').map(|line| line.trim_end().rsplit('\r').next().unwrap_or_default()).collect();
    let says_something = |at: &usize| lines.get(*at).is_some_and(|line| !is_noise(line));
    let is_detail = |at: &usize| says_something(at) && DETAIL.is_match(lines[*at]);

    let (verdicts, marks): (Vec<usize>, Vec<usize>) =
        runners::failure_lines(output).take(200).filter(says_something).partition(|&at| is_summary(lines[at]));
    let near = |mark: &usize| (mark + 1..=mark + REACH.1).chain((mark.saturating_sub(REACH.0)..*mark).rev());
    let (first_marks, other_marks) = marks.split_at(marks.len().min(most.div_ceil(3)));
    let mut candidates: Vec<usize> = first_marks.to_vec();
    let details_of = |mark| near(mark).filter(|at| is_detail(at) && !verdicts.contains(at)).take(3);
    candidates.extend(first_marks.iter().flat_map(details_of));
    candidates.extend(other_marks.iter().flat_map(|mark| std::iter::once(*mark).chain(details_of(mark).take(1))));
    if marks.is_empty() {
        candidates.extend((0..lines.len()).filter(|at| is_detail(at) && !verdicts.contains(at)).take(most.div_ceil(2)));
        candidates.extend(verdicts.first());
        candidates.extend((0..lines.len()).rev().filter(says_something).take(most.min(5)));
    } else {
        let continues = |at: &usize| says_something(at) && lines[*at].starts_with([' ', '\t']);
        candidates.extend(marks.iter().take(most).flat_map(|mark| (mark + 1..mark + 4).take_while(continues)));
        candidates.extend(verdicts.last());
    }
    let mut seen = HashSet::new();
    let chosen: BTreeSet<usize> =
        candidates.into_iter().filter(|&at| seen.insert(lines[at].trim())).take(most).collect();
    chosen.into_iter().map(|at| lines[at]).collect()
}

/// Says that the run failed, but not why.
fn is_summary(line: &str) -> bool {
    static SUMMARY: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"^(?:FAIL\t|test result: |error: (?:test failed|could not compile|aborting)|g?make(?:\[[0-9]+\])?: \*\*\* |npm (?:ERR!|error) |=* ?[0-9]+ failed|Found [0-9]+ error)|ELIFECYCLE|BUILD FAIL",
        )
    });
    SUMMARY.is_match(line)
}

/// Says nothing that the packet does not say already, or is about something that passed.
fn is_noise(line: &str) -> bool {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"^(?:Command exited with code|Exit code|exit status) [0-9]+$|^(?:FAIL|failures:|\(no output\)|</?[a-z]+_metadata>)$|^ *(?:=== (?:RUN|PAUSE|CONT|NAME)|--- (?:PASS|SKIP)|ok[ \t]|\? +\t|✓|✔|\(pass\)|PASS |note: run with)|\.\.\. ok$| PASSED",
        )
    });
    !line.contains(char::is_alphanumeric) || NOISE.is_match(line)
}
