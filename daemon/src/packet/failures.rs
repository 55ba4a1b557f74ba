//! Folds failed runs that show the same thing, and finds out what became of each.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use pi_refactor_protocol::Outcome;

use super::excerpt::{excerpt, gist, is_summary};
use super::runners;
use super::runs::{Run, Runs, State, grouped};

/// How many failures are looked into, the open ones and then the newest. No budget could hold more.
const MOST_STUDIED: usize = 300;
/// How many runs after a failure have their output searched for its tests.
const MOST_SEARCHED: usize = 200;

pub(super) struct Failure<'h, 'a> {
    /// Up to the end of one attempt. Never empty.
    pub(super) runs: Vec<&'h Run<'a>>,
    pub(super) tests: Vec<&'a str>,
    /// `runs`, and the earlier ones in which these tests failed among others.
    pub(super) sightings: Vec<&'h Run<'a>>,
    /// Whether the output says what failed. Two bare verdicts may hide different causes.
    pub(super) is_specific: bool,
    /// A later attempt met it too, and has a `Failure` of its own for it.
    pub(super) recurs: bool,
    pub(super) sequel: Option<Sequel<'h, 'a>>,
}

/// The later run that overtook a failure.
#[derive(Clone, Copy)]
pub(super) enum Sequel<'h, 'a> {
    /// The same check passed, or a wider one.
    Passed(&'h Run<'a>),
    /// The same check failed in another way.
    Changed(&'h Run<'a>),
    /// The same check showed neither a failure nor a pass, because a filter hid its end.
    Quiet(&'h Run<'a>),
}

impl<'h, 'a> Failure<'h, 'a> {
    pub(super) fn last(&self) -> &'h Run<'a> {
        self.runs[self.runs.len() - 1]
    }

    /// Nothing put it right, or the restart brings it back.
    pub(super) fn is_open(&self) -> bool {
        self.last().is_check()
            && (self.sequel.is_none() || self.runs.iter().any(|run| run.state == State::Base))
    }
}

/// Newest first. Also returns how many more there are.
pub(super) fn find<'h, 'a>(history: &'h Runs<'a>) -> (Vec<Failure<'h, 'a>>, usize) {
    let failed: Vec<&Run> = history.runs.iter().filter(|run| is_failure(run)).collect();
    let tests: HashMap<u32, Vec<&str>> = failed
        .iter()
        .map(|run| (run.call.number, test_names(run)))
        .collect();
    let tests_of = |run: &Run| tests.get(&run.call.number).map_or(&[][..], Vec::as_slice);
    let mut by_test: HashMap<&str, Vec<&Run>> = HashMap::new();
    for run in failed.iter().filter(|run| run.verdict == Outcome::Failed) {
        tests_of(run)
            .iter()
            .for_each(|test| by_test.entry(test).or_default().push(run));
    }

    let groups = grouped(
        failed
            .iter()
            .map(|&run| (signature(run, tests_of(run)), run)),
    );
    let mut ends: Vec<(&[&Run], usize)> = Vec::new();
    for runs in &groups {
        let ends_attempt = |&at: &usize| {
            runs.get(at + 1)
                .is_none_or(|next| next.attempt != runs[at].attempt)
        };
        ends.extend(
            (0..runs.len())
                .filter(ends_attempt)
                .map(|at| (&runs[..], at)),
        );
    }
    let last_verdicts: HashMap<&str, u32> = history
        .runs
        .iter()
        .filter(|run| run.has_verdict())
        .map(|run| (run.key.as_str(), run.call.number))
        .collect();
    let may_be_open = |run: &Run| {
        run.is_check()
            && (run.state == State::Base
                || last_verdicts.get(run.key.as_str()) == Some(&run.call.number))
    };
    ends.sort_by_cached_key(|&(runs, at)| {
        Reverse((
            runs[..=at].iter().any(|run| may_be_open(run)),
            runs[at].call.number,
        ))
    });
    let unstudied = ends.split_off(ends.len().min(MOST_STUDIED)).len();
    ends.sort_by_key(|&(runs, at)| Reverse(runs[at].call.number));
    let study = |(group, at): (&[&'h Run<'a>], usize)| {
        let (runs, last, recurs) = (group[..=at].to_vec(), group[at], at + 1 < group.len());
        let tests = tests_of(last).to_vec();
        let names_all = |run: &&Run| {
            let names = |test| {
                by_test[test]
                    .binary_search_by_key(&run.call.number, |it| it.call.number)
                    .is_ok()
            };
            run.call.number <= last.call.number && tests.iter().all(names)
        };
        let sightings = match tests.first().filter(|_| last.verdict == Outcome::Failed) {
            Some(test) => by_test[test].iter().copied().filter(names_all).collect(),
            None => runs.clone(),
        };
        let is_specific = !tests.is_empty()
            || excerpt(&last.call.output, 3)
                .iter()
                .any(|line| !is_summary(line));
        // A build that broke says nothing about the tests that failed before it.
        let replaces = |run: &Run| tests.is_empty() || !tests_of(run).is_empty();
        Failure {
            sequel: sequel(history, last, &tests, replaces),
            runs,
            tests,
            sightings,
            is_specific,
            recurs,
        }
    };
    (ends.into_iter().map(study).collect(), unstudied)
}

fn is_failure(run: &Run) -> bool {
    match run.verdict {
        Outcome::Failed => !run.only_views || !excerpt(&run.call.output, 1).is_empty(),
        Outcome::Interrupted => !run.only_views,
        // A log that was viewed, or fetched from CI, can show what no run here did.
        _ => !run.is_check() && reads_log(run) && runners::shows_failing_test(&run.call.output),
    }
}

fn sequel<'h, 'a>(
    history: &'h Runs<'a>,
    failed: &Run,
    tests: &[&str],
    replaces: impl Fn(&Run) -> bool,
) -> Option<Sequel<'h, 'a>> {
    let wider = history.pass_after(failed);
    let sooner = history
        .after(failed)
        .iter()
        .take_while(|run| wider.is_none_or(|it| run.call.number < it.call.number));
    let by_name = |run: &&Run| {
        run.attempt == failed.attempt && !tests.is_empty() && shows_passing(run, tests)
    };
    let pass = sooner.take(MOST_SEARCHED).find(by_name).or(wider);
    let precedes_pass = |run: &&Run| pass.is_none_or(|pass| run.call.number < pass.call.number);
    let reruns = || {
        history
            .after(failed)
            .iter()
            .filter(|run| run.attempt == failed.attempt && run.key == failed.key)
    };
    let changed = reruns()
        .take_while(precedes_pass)
        .find(|run| run.verdict == Outcome::Failed && replaces(run));
    let is_quiet = |run: &&Run| {
        let ended = matches!(run.call.outcome, Outcome::Ok | Outcome::Failed);
        run.verdict == Outcome::Unknown && ended && !history.edits_between(failed, run).is_empty()
    };
    (changed.filter(|_| failed.is_check()).map(Sequel::Changed))
        .or(pass.map(Sequel::Passed))
        .or_else(|| reruns().next_back().filter(is_quiet).map(Sequel::Quiet))
}

/// Whether a check that passed names each of the tests, other than to skip it.
fn shows_passing(run: &Run, tests: &[&str]) -> bool {
    let output = &run.call.output;
    let ran = |test: &&str| {
        let is_run = |line: &str| {
            !["SKIP", "skipped", "ignored", "=== "]
                .iter()
                .any(|word| line.contains(word))
        };
        output.contains(test)
            && output
                .lines()
                .any(|line| line.contains(test) && is_run(line))
    };
    run.is_check()
        && run.verdict == Outcome::Ok
        && tests
            .iter()
            .all(|test| run.text.contains(test) || ran(test))
}

fn reads_log(run: &Run) -> bool {
    !run.only_views
        || [".log", ".out", ".txt", "/tmp/"]
            .iter()
            .any(|sign| run.text.contains(sign))
}

/// Without repeats, the cases of a test that is named itself, or the short forms of a name that is also given in full.
fn test_names<'a>(run: &Run<'a>) -> Vec<&'a str> {
    if !run.is_check() && !reads_log(run) {
        return Vec::new();
    }
    let mut seen = HashSet::new();
    let mut names: Vec<&str> = runners::failing_tests(&run.call.output)
        .filter(|name| seen.insert(*name))
        .collect();
    let tails = |name: &&'a str| {
        name.match_indices(['.', '›'])
            .map(|(at, mark)| name[at + mark.len()..].trim_start())
            .collect::<Vec<_>>()
    };
    let short_forms: HashSet<&str> = names.iter().flat_map(tails).collect();
    names.retain(|name| {
        !short_forms.contains(name)
            && name
                .split_once('/')
                .is_none_or(|(test, _)| !seen.contains(test))
    });
    names
}

/// The failing tests, or else the gist of the error's first lines.
fn signature(run: &Run, tests: &[&str]) -> (bool, String) {
    let mut tests = tests.to_vec();
    tests.sort_unstable();
    let text = match tests.is_empty() {
        true => gist(&excerpt(&run.call.output, 3).join("\n")).into_owned(),
        false => tests.join("\n"),
    };
    (
        run.is_check(),
        if text.is_empty() || run.verdict == Outcome::Interrupted {
            run.key.clone()
        } else {
            text
        },
    )
}
