//! Folds failed runs that show the same thing, and finds out what became of each.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use pi_refactor_protocol::Outcome;

use super::excerpt::{complaints, excerpt};
use super::runs::{Misfire, Run, Runs, State, grouped, last_verdicts};

/// How many failures are looked into, the open ones and then the newest. No budget could hold more.
const MOST_STUDIED: usize = 200;
/// How many runs after a failure have their output searched for its tests.
const MOST_SEARCHED: usize = 200;
/// After this many messages with edits and no new run, a failure no longer says how the attempt ended.
const MOST_TURNS: usize = 3;
/// After this many edits, one that is not open says nothing at all.
const MOST_EDITS: usize = 20;

pub(crate) struct Failure<'h, 'a> {
    /// Up to the end of one attempt. Never empty.
    pub(crate) runs: Vec<&'h Run<'a>>,
    /// `runs`, and the earlier ones in which these tests failed among others or in another way.
    pub(super) sightings: Vec<&'h Run<'a>>,
    /// A later attempt met it too, and has a `Failure` of its own for it.
    pub(crate) recurs: bool,
    pub(crate) sequel: Option<Sequel<'h, 'a>>,
    pub(crate) standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// A check failed this way at base, which the restart brings back, or as the attempt ended.
    Open,
    /// Nothing put it right, but it is no check's, or much was edited since.
    Unresolved,
    Overtaken,
    /// So much was edited since that it says nothing of the end.
    Stale,
}

/// The later run that overtook a failure.
#[derive(Clone, Copy)]
pub(crate) enum Sequel<'h, 'a> {
    /// The same check passed, or a wider one.
    Passed(&'h Run<'a>),
    /// It was not run again, but a check that may hold it passed.
    Outlived(&'h Run<'a>),
    /// The same check failed in another way, and may have passed after that.
    Changed {
        run: &'h Run<'a>,
        pass: Option<&'h Run<'a>>,
    },
    /// The same check showed neither a failure nor a pass, because a filter hid its end.
    Quiet(&'h Run<'a>),
}

impl<'h, 'a> Failure<'h, 'a> {
    pub(crate) fn last(&self) -> &'h Run<'a> {
        self.runs[self.runs.len() - 1]
    }

    pub(crate) fn is_open(&self) -> bool {
        self.standing == Standing::Open
    }
}

/// Newest first.
pub(crate) fn find<'h, 'a>(history: &'h Runs<'a>) -> Vec<Failure<'h, 'a>> {
    let failed: Vec<&Run> = history
        .runs
        .iter()
        .filter(|run| is_failure(run, history))
        .collect();
    let mut by_test: HashMap<&str, Vec<&Run>> = HashMap::new();
    for run in failed.iter().filter(|run| run.verdict == Outcome::Failed) {
        run.tests
            .iter()
            .for_each(|test| by_test.entry(test).or_default().push(run));
    }
    let studied = most_telling(history, failed);
    let mut failures = Vec::new();
    for group in grouped(studied.into_iter().map(|run| (signature(run), run))) {
        let attempts = group.chunk_by(|one, other| one.attempt == other.attempt);
        let mut end = 0;
        for attempt in attempts {
            end += attempt.len();
            failures.push(study(history, &group[..end], end < group.len(), &by_test));
        }
    }
    failures.sort_by_key(|failure| Reverse(failure.last().call.number));
    failures
}

/// Those that may be open, and then the newest, in order.
fn most_telling<'h, 'a>(history: &Runs, mut failed: Vec<&'h Run<'a>>) -> Vec<&'h Run<'a>> {
    let last_verdicts = last_verdicts(history.runs.iter());
    let may_be_open = |run: &Run| {
        run.is_check() && (run.is_at_start() || last_verdicts.contains(&run.call.number))
    };
    failed.sort_by_cached_key(|run| Reverse((may_be_open(run), run.call.number)));
    failed.truncate(MOST_STUDIED);
    failed.sort_by_key(|run| run.call.number);
    failed
}

fn study<'h, 'a>(
    history: &'h Runs<'a>,
    runs: &[&'h Run<'a>],
    recurs: bool,
    by_test: &HashMap<&str, Vec<&'h Run<'a>>>,
) -> Failure<'h, 'a> {
    let last = runs[runs.len() - 1];
    let names_all = |run: &&Run| {
        let names = |test| {
            by_test[test]
                .binary_search_by_key(&run.call.number, |it| it.call.number)
                .is_ok()
        };
        run.call.number <= last.call.number && last.tests.iter().all(names)
    };
    let sightings = match last
        .tests
        .first()
        .filter(|_| last.verdict == Outcome::Failed)
    {
        Some(test) => by_test[test].iter().copied().filter(names_all).collect(),
        None => runs.to_vec(),
    };
    let sequel = sequel(history, last);
    // A pass on the very same files shows that the fault was not theirs.
    let comes_back = |run: &&Run| {
        let passed_there = || history.pass_after(run).is_some_and(Run::is_at_start);
        run.is_at_start() && !passed_there() && !is_mended_in_place(sequel)
    };
    let has_moved_on = last.edits_after > 0 && history.last_turn >= last.turn + MOST_TURNS;
    let standing = match sequel {
        _ if last.is_check() && runs.iter().any(comes_back) => Standing::Open,
        Some(_) => Standing::Overtaken,
        None if last.is_check() && !has_moved_on => Standing::Open,
        None if last.edits_after >= MOST_EDITS => Standing::Stale,
        None => Standing::Unresolved,
    };
    Failure {
        runs: runs.to_vec(),
        sightings,
        recurs,
        sequel,
        standing,
    }
}

fn is_mended_in_place(sequel: Option<Sequel>) -> bool {
    matches!(sequel, Some(Sequel::Passed(run) | Sequel::Changed { run, .. }) if run.state == State::InPlace)
}

fn is_failure(run: &Run, history: &Runs) -> bool {
    match (run.misfire, run.verdict) {
        (Some(misfire), _) => {
            let got_through = |later: &Run| later.key == run.key && later.has_verdict();
            misfire == Misfire::Blocked && !history.after(run).iter().any(got_through)
        }
        // A look that went wrong matters only while it is the last word.
        (_, Outcome::Failed) if run.only_views => {
            run.edits_after == 0
                && run.turn + MOST_TURNS > history.last_turn
                && !excerpt(&run.call.output, 1).is_empty()
        }
        (_, Outcome::Failed) => true,
        (_, Outcome::Interrupted) => false,
        // A log that was viewed, or fetched from CI, can show what no run here did.
        _ => !run.is_check() && !run.tests.is_empty(),
    }
}

fn sequel<'h, 'a>(history: &'h Runs<'a>, failed: &Run) -> Option<Sequel<'h, 'a>> {
    let later = || {
        history
            .after(failed)
            .iter()
            .filter(|run| run.attempt == failed.attempt)
    };
    let wider = history.pass_after(failed);
    let sooner = later().take_while(|run| wider.is_none_or(|it| run.call.number < it.call.number));
    let pass = sooner
        .take(MOST_SEARCHED)
        .find(|run| shows_passing(run, failed))
        .or(wider);
    if !failed.is_check() {
        let works = |run: &&Run| {
            run.verdict == Outcome::Ok
                && (failed.programs.iter().all(|it| run.programs.contains(it))
                    && !failed.programs.is_empty())
        };
        let outlives = |run: &&Run| {
            works(run) || (!failed.tests.is_empty() && run.is_check() && run.verdict == Outcome::Ok)
        };
        return pass
            .map(Sequel::Passed)
            .or_else(|| later().find(outlives).map(Sequel::Outlived));
    }
    let reruns = || later().filter(|run| run.key == failed.key && run.misfire.is_none());
    let precedes_pass = |run: &&Run| pass.is_none_or(|pass| run.call.number < pass.call.number);
    // A build that broke says nothing about the tests that failed before it.
    let replaces = |run: &&Run| {
        run.verdict == Outcome::Failed
            && run.state != State::Stashed
            && (failed.tests.is_empty() || !run.tests.is_empty())
    };
    let follows_an_edit = |run: &Run| !history.edits_between(failed, run).is_empty();
    let is_quiet = |run: &&Run| {
        let ended = matches!(run.call.outcome, Outcome::Ok | Outcome::Failed);
        run.verdict == Outcome::Unknown && ended && follows_an_edit(run)
    };
    let outlives = |run: &&Run| {
        let skips_one = failed
            .tests
            .iter()
            .any(|test| run.call.output.contains(test));
        let is_elsewhere = run.call.folder.is_some() && run.call.folder != failed.call.folder;
        run.may_cover(failed) && !is_elsewhere && follows_an_edit(run) && !skips_one
    };
    let changed = reruns()
        .take_while(precedes_pass)
        .find(replaces)
        .map(|run| Sequel::Changed { run, pass });
    changed
        .or(pass.map(Sequel::Passed))
        .or_else(|| reruns().next_back().filter(is_quiet).map(Sequel::Quiet))
        .or_else(|| {
            later()
                .take(MOST_SEARCHED)
                .find(outlives)
                .map(Sequel::Outlived)
        })
}

/// Whether a check that passed names each of the tests that failed, other than to skip it, or shows the command itself.
pub(super) fn shows_passing(run: &Run, failed: &Run) -> bool {
    if !run.is_check() || run.verdict != Outcome::Ok || run.state == State::Stashed {
        return false;
    }
    let echoes = failed.is_check()
        && run
            .call
            .output
            .lines()
            .any(|line| line.trim_start_matches(['$', '>', '+', ' ']) == failed.text);
    echoes || (!failed.tests.is_empty() && failed.tests.iter().all(|test| ran(run, test)))
}

pub(super) fn ran(run: &Run, test: &str) -> bool {
    let is_run = |line: &str| {
        !["SKIP", "skipped", "ignored", "=== "]
            .iter()
            .any(|word| line.contains(word))
    };
    let output = &run.call.output;
    run.text.contains(test)
        || run.scopes.iter().any(|scope| scope.selects(test))
        || (output.contains(test)
            && output
                .lines()
                .any(|line| line.contains(test) && is_run(line)))
}

/// The failing tests and what went wrong. Where the output says neither, only the command can tell two failures apart.
fn signature<'h>(run: &'h Run) -> (bool, BTreeSet<&'h str>, Vec<String>, &'h str) {
    let complaints = complaints(&run.call.output, &run.tests);
    let is_bare = run.tests.is_empty() && complaints.is_empty();
    (
        run.is_check(),
        run.tests.iter().copied().collect(),
        complaints,
        if is_bare { &run.key } else { "" },
    )
}
