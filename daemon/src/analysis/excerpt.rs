//! Picks the lines of a log that say what went wrong, wherever they are.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::runners;
use crate::trace::is_status_line;
use crate::trace::patterns::{any_of, regex};

/// How far before and after a runner's own failure line its details are looked for.
pub(super) const REACH: (usize, usize) = (6, 30);

/// At most `most` lines, in their order. An error that recurs on other lines of a file is shown once.
pub(crate) fn excerpt(output: &str, most: usize) -> Vec<&str> {
    let log = Log::of(output);
    let candidates = if log.marks.is_empty() {
        log.unmarked(most)
    } else {
        log.around_marks(most)
    };
    let chosen: BTreeSet<usize> = log.distinct(candidates, most).into_iter().collect();
    chosen.into_iter().map(|at| log.lines[at]).collect()
}

/// What a failed run says went wrong, beyond that it failed and which tests did, in a form that two runs can share.
pub(super) fn complaints(output: &str, tests: &[&str]) -> Vec<String> {
    let tells =
        |line: &&str| !is_summary(line) && (tests.is_empty() || !runners::only_names_a_test(line));
    let mut gists: Vec<String> = excerpt(output, 12)
        .into_iter()
        .filter(tells)
        .map(|line| gist(line).into())
        .collect();
    gists.sort();
    gists
}

struct Log<'a> {
    lines: Vec<&'a str>,
    /// The lines in which a runner reports a failure.
    marks: Vec<usize>,
    /// The lines that only say that the run failed.
    verdicts: Vec<usize>,
}

impl<'a> Log<'a> {
    fn of(output: &'a str) -> Self {
        // A progress bar redraws its line after each carriage return.
        let last_drawn = |line: &'a str| line.trim_end().rsplit('\r').next().unwrap_or_default();
        let lines: Vec<&str> = output.split('\n').map(last_drawn).collect();
        let reports = runners::failure_lines(output)
            .take(200)
            .filter(|&at| !is_noise(lines[at]));
        let (verdicts, marks) = reports.partition(|&at| is_summary(lines[at]));
        Self {
            lines,
            marks,
            verdicts,
        }
    }

    /// The first failures with their details, then the others with one each.
    fn around_marks(&self, most: usize) -> Vec<usize> {
        let marks = self.distinct(self.marks.clone(), most);
        let (first, others) = marks.split_at(marks.len().min(most.div_ceil(3)));
        let mut candidates = first.to_vec();
        for &mark in first {
            candidates.extend(self.details_of(mark).take((most / first.len()).clamp(3, 5)));
        }
        for &mark in others {
            candidates.push(mark);
            candidates.extend(self.details_of(mark).next());
        }
        let continues =
            |&at: &usize| self.says_something(at) && self.lines[at].starts_with([' ', '\t']);
        for mark in marks
            .into_iter()
            .filter(|&mark| self.details_of(mark).next().is_none())
        {
            candidates.extend((mark + 1..mark + 4).take_while(continues));
        }
        candidates
    }

    /// Where no runner is recognised: the lines that look like errors, and the last ones.
    fn unmarked(&self, most: usize) -> Vec<usize> {
        let all = 0..self.lines.len();
        let mut candidates: Vec<usize> = all
            .clone()
            .filter(|&at| self.is_detail(at))
            .take(most.div_ceil(2))
            .collect();
        let last_words = match (self.verdicts.is_empty(), candidates.is_empty()) {
            (true, _) => 5,
            (false, true) => 2,
            (false, false) => 0,
        };
        candidates.extend(self.verdicts.first());
        let is_told = |&at: &usize| self.says_something(at) && !is_summary(self.lines[at]);
        candidates.extend(all.rev().filter(is_told).take(last_words));
        if candidates.is_empty() {
            candidates.extend(self.lines.iter().position(|line| is_summary(line)));
        }
        candidates
    }

    fn distinct(&self, mut candidates: Vec<usize>, most: usize) -> Vec<usize> {
        let mut seen = HashSet::new();
        candidates.retain(|&at| seen.len() < most && seen.insert(gist(self.lines[at])));
        candidates
    }

    fn details_of(&self, mark: usize) -> impl Iterator<Item = usize> {
        let below = (mark + 1..=mark + REACH.1).take_while(move |&at| self.is_same_case(mark, at));
        let above = (mark.saturating_sub(REACH.0)..mark)
            .rev()
            .take_while(move |&at| self.is_same_case(mark, at));
        below.chain(above).filter(|&at| self.is_detail(at))
    }

    fn is_same_case(&self, mark: usize, at: usize) -> bool {
        static OTHER_CASE: LazyLock<Regex> =
            LazyLock::new(|| regex(r"^ *(?:=== RUN|--- PASS|ok [0-9]|✓|✔)"));
        // Go indents what a test logs, whatever that looks like.
        let is_logged =
            |line: &str| self.lines[mark].starts_with("--- FAIL") && line.starts_with("        ");
        self.marks.binary_search(&at).is_err()
            && self
                .lines
                .get(at)
                .is_some_and(|line| is_logged(line) || !OTHER_CASE.is_match(line))
    }

    fn is_detail(&self, at: usize) -> bool {
        static DETAIL: LazyLock<Regex> = LazyLock::new(|| {
            any_of(&[
                "(?i-u:error|fail|fatal|panic|assert|expected|received|exception|denied|not permitted|not found|no such)",
                "(?i-u:cannot|unable|invalid|refused|conflict|timed out|undefined|want )",
                r"^E  |^ *(?:left|right|got|want|actual|have):|^ *(?:-->|×|!) ",
                // Go prints a test's complaints and its mere logging alike.
                r"^ +[^ ]+_test\.go:[0-9]+: ",
            ])
        });
        static SOURCE: LazyLock<Regex> = LazyLock::new(|| regex(r"^[ >]*[0-9]+ \| "));
        let is_telling =
            |line: &&str| DETAIL.is_match(line) && !is_summary(line) && !SOURCE.is_match(line);
        self.lines.get(at).is_some_and(is_telling) && self.says_something(at)
    }

    fn says_something(&self, at: usize) -> bool {
        self.lines.get(at).is_some_and(|line| !is_noise(line))
    }
}

/// Without line numbers, durations, addresses and temporary names, which shift from run to run.
fn gist(text: &str) -> Cow<'_, str> {
    static SHIFTING: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"(?::[0-9]+)+:|:[0-9]+:[0-9]+|[(\[][0-9]+,[0-9]+[)\]]|, line [0-9]+|[0-9]+\.[0-9]+ ?m?s|[0-9]+ ?ms|0x[0-9a-f]{6,}|/(?:tmp|var/folders)/[^ ]+|' \([0-9]+\)",
        )
    });
    SHIFTING.replace_all(text.trim(), "")
}

/// Says that the run failed, but not why.
fn is_summary(line: &str) -> bool {
    static SUMMARY: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"^ *(?:FAIL\t|test result: |error: (?:test (?:run )?failed|could not compile|aborting)|FAILED \()",
            r"^g?make(?:\[[0-9]+\])?: \*\*\* ",
            r"^npm (?:ERR!|error) (?:code|path|workspace|location|command|Lifecycle|A complete log)",
            r"^(?:=* ?[0-9]+ failed|(?:Found )?[0-9]+ errors?(?:$|\.| in )|(?:#|ℹ) fail |[0-9]+ tests completed)",
            r"^ *(?:Tests|Test Files|Test Suites):? +[0-9]+ failed",
            r"^\[ERROR\] (?:Failures|Errors|Tests run):",
            r"(?:^|\] )(?:[0-9]+ issues?:$|ERROR task failed)|^error: script .* exited with|^✖ [0-9]+ problems? ",
            r"ELIFECYCLE|BUILD FAIL|FAILURE: Build failed|Some errors were emitted|Cancelling due to",
        ])
    });
    SUMMARY.is_match(line)
}

fn is_noise(line: &str) -> bool {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            // What the packet says already.
            r"^exit status [0-9]+$",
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
    !line.contains(char::is_alphanumeric) || NOISE.is_match(line) || is_status_line(line)
}

/// The last lines that hold any text, for a result that is not understood.
pub(crate) fn last_lines(output: &str, most: usize) -> Vec<&str> {
    let has_text = |line: &&str| line.contains(char::is_alphanumeric) && !is_status_line(line);
    let mut lines: Vec<&str> = output.lines().rev().filter(has_text).take(most).collect();
    lines.reverse();
    lines
}
