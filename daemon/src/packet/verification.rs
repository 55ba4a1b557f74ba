//! Each check with its last result, and what the next attempt should do about it.

use std::cmp::Reverse;
use std::collections::HashSet;

use pi_refactor_protocol::Outcome;

use super::failures::Failure;
use super::layout::{Item, Rank, Section, Sheet};
use super::quote::count;
use super::runs::{Run, Runs, State};

/// How many checks that leave nothing to do are worth a reader's time.
const MOST_SETTLED: usize = 8;
/// How many of the newest checks are compared with later runs.
const MOST_COMPARED: usize = 200;

/// One check's runs.
pub(super) struct Check<'h, 'a> {
    runs: Vec<&'h Run<'a>>,
    /// The next attempt must make it pass.
    is_open: bool,
    /// A later run of a wider check that passed.
    covered_by: Option<&'h Run<'a>>,
}

impl<'h, 'a> Check<'h, 'a> {
    fn newest(&self) -> &'h Run<'a> {
        self.runs[self.runs.len() - 1]
    }

    /// Its last verdict says more than a later run that had none.
    fn last(&self) -> &'h Run<'a> {
        self.runs
            .iter()
            .copied()
            .rfind(|run| run.has_verdict())
            .unwrap_or(self.newest())
    }

    fn at_base(&self) -> Option<&'h Run<'a>> {
        self.runs
            .iter()
            .copied()
            .rfind(|run| run.state == State::Base && run.verdict != Outcome::Unknown)
    }

    /// A run with that verdict, at base if there is one.
    fn showing(&self, verdict: Outcome) -> Option<&'h Run<'a>> {
        self.at_base()
            .into_iter()
            .chain([self.last()])
            .find(|run| run.verdict == verdict)
    }
}

/// Open checks first, newest first. Then those that were run most, and last those that a wider one covers.
pub(super) fn by_interest<'h, 'a>(
    history: &'h Runs<'a>,
    failures: &[Failure],
) -> Vec<Check<'h, 'a>> {
    let open = failures
        .iter()
        .filter(|it| it.is_open() && !it.recurs && it.last().verdict == Outcome::Failed);
    let open: HashSet<&str> = open.map(|failure| failure.last().key.as_str()).collect();
    let check = |(age, runs): (usize, Vec<&'h Run<'a>>)| Check {
        is_open: open.contains(runs[0].key.as_str()),
        covered_by: if age < MOST_COMPARED {
            history.pass_after(runs[runs.len() - 1])
        } else {
            None
        },
        runs,
    };
    let mut checks: Vec<Check> = history
        .checks()
        .into_iter()
        .rev()
        .enumerate()
        .map(check)
        .collect();
    checks.sort_by_key(|check| {
        (!check.is_open).then(|| (check.covered_by.is_some(), Reverse(check.runs.len())))
    });
    checks
}

pub(super) fn write(sheet: &mut Sheet, checks: &[Check], is_one_attempt: bool) {
    let open = checks.iter().filter(|check| check.is_open).count();
    let is_telling = |check: &&Check| {
        check.is_open || check.covered_by.is_none() || checks.len() <= MOST_SETTLED
    };
    let shown: Vec<&Check> = checks
        .iter()
        .take(open + MOST_SETTLED)
        .filter(is_telling)
        .collect();
    sheet.leave_out(Section::Verification, checks.len() - shown.len());
    for (at, check) in shown.into_iter().enumerate() {
        let rank = match at {
            ..3 => Rank::Essential,
            _ if check.is_open => Rank::Important,
            _ => Rank::Useful,
        };
        sheet.add(Item::new(
            Section::Verification,
            rank,
            line(check, is_one_attempt),
        ));
    }
}

fn line(check: &Check, is_one_attempt: bool) -> String {
    let (last, newest) = (check.last(), check.newest());
    let mut line = format!("- {} {} {}", last.name(), last.result(), last.cite());
    if !is_one_attempt {
        line += &format!(" in attempt {}", last.attempt);
    }
    match check.covered_by {
        Some(pass) if last.verdict != Outcome::Ok => {
            line += &format!("; later {} passed {}", pass.name(), pass.cite())
        }
        _ if newest.call.number != last.call.number => {
            line += &format!("; its last run {} {}", newest.verb(), newest.cite());
        }
        None if last.state != State::Base && last.edits_after > 0 => {
            line += &format!("; {} followed", count(last.edits_after, "edit"));
        }
        _ => {}
    }
    if let Some(base) = check.at_base().filter(|_| last.state != State::Base) {
        line += &format!("; {} {}", base.result(), base.cite());
    }
    if check.runs.len() > 2 {
        line += &format!("; run {} times", check.runs.len());
    }
    line + "."
}

/// The Retry plan's steps about checks: what to do, and to which.
pub(super) fn steps(checks: &[Check]) -> [(&'static str, Vec<String>); 3] {
    let cited = |run: &Run| format!("{} {}", run.name(), run.cite());
    let (open, settled): (Vec<_>, Vec<_>) = checks.iter().partition(|check| check.is_open);
    let widest = || settled.iter().filter(|check| check.covered_by.is_none());
    let undecided = widest()
        .filter(|check| check.showing(Outcome::Ok).is_none())
        .map(|check| check.newest());
    [
        (
            "Make these pass",
            open.iter()
                .filter_map(|check| check.showing(Outcome::Failed))
                .map(cited)
                .collect(),
        ),
        (
            "Keep these passing",
            widest()
                .filter_map(|check| check.showing(Outcome::Ok))
                .take(3)
                .map(cited)
                .collect(),
        ),
        (
            "Run these to a verdict",
            undecided
                .filter(|run| !run.has_verdict())
                .take(3)
                .map(cited)
                .collect(),
        ),
    ]
}
