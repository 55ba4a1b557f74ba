//! What to keep in memory of a long output: its two ends, and the lines that the other rules could look for.

use std::collections::BTreeSet;

use pi_refactor_protocol::Outcome;

use super::command::Command;
use super::excerpt::{REACH, excerpt};
use super::runs::reads_log;
use super::{runners, sources};
use crate::trace::{Call, Kind};

/// The bytes that are kept of each end. A task may be read from a source, and git's output tells of deeds.
const OF_A_SOURCE: usize = 32 << 10;
const OF_A_RUN: usize = 1500;
const OF_A_VIEW: usize = 400;

const MOST_VERDICTS: usize = 1000;
const FAILURES_IN_CONTEXT: usize = 16;
const LONGEST_LINE: usize = 2000;

/// Stands for what is left out. No rule takes it for a line that says something.
const GAP: &str = "…\n";

/// `None` if there is little to gain.
pub(crate) fn abridge(call: &Call) -> Option<String> {
    let command = Command::of(call);
    let command = command.as_ref();
    let only_views = call.kind == Kind::Read || command.is_some_and(Command::only_views);
    let is_a_run =
        call.outcome == Outcome::Failed || command.is_some_and(|it| !only_views || reads_log(it));
    let may_publish = !only_views && command.is_some_and(|it| it.uses("git") || it.uses("gh"));
    let end = match is_a_run {
        _ if may_publish || sources::may_be_one(call, command) => OF_A_SOURCE,
        true => OF_A_RUN,
        false => OF_A_VIEW,
    };
    let output = call.output.as_str();
    if output.len() < 3 * end {
        return None;
    }
    let head = &output[..output.floor_char_boundary(end)];
    let tail = &output[output.ceil_char_boundary(output.len() - end)..];
    let head = head.rfind('\n').map_or(head, |at| &head[..=at]);
    let tail = tail
        .trim_end()
        .find('\n')
        .map_or(tail, |at| &tail[at + 1..]);

    let mut kept = head.trim_end_matches('\n').to_owned() + "\n";
    let mut copied = head.len();
    let middle = head.len()..output.len() - tail.len();
    let telling = match is_a_run {
        true => telling_lines(output),
        false => BTreeSet::new(),
    };
    for &start in telling.range(middle.clone()) {
        let line = output[start..].split('\n').next().unwrap_or_default();
        let shown = &line[..line.floor_char_boundary(LONGEST_LINE)];
        kept.extend([if start > copied { GAP } else { "" }, shown, "\n"]);
        copied = start + line.len() + 1;
    }
    kept.extend([if copied < middle.end { GAP } else { "" }, tail]);
    (kept.len() < output.len() * 3 / 4).then_some(kept)
}

/// Where each begins.
fn telling_lines(output: &str) -> BTreeSet<usize> {
    let breaks = memchr::memchr_iter(b'\n', output.as_bytes());
    let starts: Vec<usize> = [0].into_iter().chain(breaks.map(|at| at + 1)).collect();
    let line_at = |offset: usize| starts.partition_point(|&start| start <= offset) - 1;
    let line_of = |text: &str| line_at(text.as_ptr().addr() - output.as_ptr().addr());

    let failures: Vec<usize> = runners::failure_lines(output).take(MOST_VERDICTS).collect();
    let around = |&at: &usize| at.saturating_sub(REACH.0)..=at + REACH.1;
    let context = failures.iter().take(FAILURES_IN_CONTEXT).flat_map(around);
    let successes = runners::successes(output).take(MOST_VERDICTS).map(line_of);
    let quoted = excerpt(output, 40).into_iter().map(line_of);
    let lines = context
        .chain(failures.iter().copied())
        .chain(successes)
        .chain(quoted);
    lines.filter_map(|at| starts.get(at).copied()).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::analysis::excerpt::complaints;
    use crate::trace::tests::fixture;

    #[test]
    fn each_runners_log_says_the_same_once_abridged() {
        let noise: String = (0..3000)
            .map(|it| format!("Fetched package {it}\n"))
            .collect();
        let logs: Vec<_> = fs::read_dir(fixture("logs")).unwrap().flatten().collect();
        assert!(logs.len() > 10);
        for log in logs {
            let text = fs::read_to_string(log.path()).unwrap();
            let call = Call {
                kind: Kind::Command,
                input: "make test".into(),
                output: format!("{noise}{text}\n{noise}"),
                ..Call::default()
            };
            let abridged = abridge(&call).unwrap();
            let findings = |output: &str| {
                let tests = runners::failing_tests(output);
                let quoted = (excerpt(output, 12), complaints(output, &tests));
                format!("{tests:?} {quoted:?} {}", runners::kinds_of_success(output))
            };
            assert_eq!(findings(&abridged), findings(&call.output), "{log:?}");
            assert!(abridged.len() < text.len() + 3 * OF_A_RUN);
        }
    }

    #[test]
    fn one_long_line_is_cut_between_characters() {
        let call = Call {
            output: "語".repeat(5000),
            ..Call::default()
        };
        let end = "語".repeat(OF_A_VIEW / 3);
        assert_eq!(abridge(&call), Some(format!("{end}\n…\n{end}")));
    }
}
