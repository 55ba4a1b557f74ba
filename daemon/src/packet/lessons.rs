//! Lessons are only what the order of outcomes and edits proves. They name no cause.

use std::collections::{HashMap, HashSet};

use pi_refactor_protocol::Outcome;

use super::failures::{Failure, Sequel};
use super::layout::{Item, Rank, Section, Sheet};
use super::quote::{cite_all, code, listed};
use super::runs::{Run, Runs, State, cite_runs, grouped};
use crate::trace::{Call, Kind};

/// Of an attempt's failures that left nothing open, only the newest few are worth a reader's time: this many that
/// outlasted an edit, and this many that did not.
const MOST_SETTLED: usize = 5;

pub(super) fn write(sheet: &mut Sheet, history: &Runs, failures: &[Failure]) {
    let missing = history
        .runs
        .iter()
        .filter_map(|run| Some((run.missing_program?, run)));
    for runs in grouped(missing).into_iter().rev() {
        let last = runs[runs.len() - 1];
        let program = code(last.missing_program.unwrap_or_default());
        let rerun = history
            .after(last)
            .iter()
            .find(|run| run.key == last.key && run.missing_program.is_none());
        let sequel = rerun.map_or_else(String::new, |run| {
            format!(" The same command ran later {}.", run.cite())
        });
        add(
            sheet,
            Rank::Important,
            format!(
                "{program}: command not found here {}.{sequel}",
                cite_runs(&runs)
            ),
        );
    }

    let is_about_the_code = |failure: &&Failure| {
        let last = failure.last();
        last.verdict == Outcome::Failed && last.tries_the_code && last.missing_program.is_none()
    };
    let (mut settled, mut told) = (HashMap::new(), HashSet::new());
    for failure in failures.iter().filter(is_about_the_code) {
        let stretch = last_stretch(history, failure);
        let is_retold = matches!(failure.sequel, Some(Sequel::Changed(_)))
            && told.contains(&stretch[0].call.number);
        let Some(Story { text, persisted }) =
            story(history, failure, stretch).filter(|_| !is_retold)
        else {
            continue;
        };
        told.extend(stretch.iter().map(|run| run.call.number));
        let is_notable = !failure.tests.is_empty() || failures.len() <= MOST_SETTLED;
        let of_its_sort: &mut usize = settled
            .entry((failure.last().attempt, persisted))
            .or_default();
        if failure.is_open() {
            add(sheet, Rank::Important, text);
        } else if (persisted || (failure.last().is_check() && is_notable))
            && *of_its_sort < MOST_SETTLED
        {
            *of_its_sort += 1;
            add(
                sheet,
                if persisted {
                    Rank::Important
                } else {
                    Rank::Useful
                },
                text,
            );
        } else {
            sheet.leave_out(Section::Lessons, 1);
        }
    }
}

fn add(sheet: &mut Sheet, rank: Rank, lesson: String) {
    sheet.add(Item::new(Section::Lessons, rank, format!("- {lesson}")));
}

/// A pass in between means that the failure came back, not that it survived.
fn last_stretch<'f, 'h, 'a>(history: &Runs, failure: &'f Failure<'h, 'a>) -> &'f [&'h Run<'a>] {
    let breaks = |pair: &[&Run]| {
        pair[0].attempt != pair[1].attempt || history.passed_between(pair[0], pair[1])
    };
    &failure.sightings[failure
        .sightings
        .windows(2)
        .rposition(breaks)
        .map_or(0, |at| at + 1)..]
}

struct Story {
    text: String,
    /// It outlasted an edit or an attempt.
    persisted: bool,
}

/// What led to a failure, what it outlasted and what ended it.
fn story(history: &Runs, failure: &Failure, stretch: &[&Run]) -> Option<Story> {
    let (first, last) = (stretch[0], failure.last());
    let subject = |run: &Run| {
        if run.key == last.key {
            "It".into()
        } else {
            run.name()
        }
    };
    let after = |earlier, later| {
        edits(history, earlier, later).map_or("with no edit recorded in between".into(), |it| {
            format!("after {it}")
        })
    };
    let mut sentences = Vec::new();
    if let Some(pass) = history
        .verdict_before(first)
        .filter(|run| run.verdict == Outcome::Ok)
    {
        let (subject, after) = (subject(pass), after(pass, first));
        sentences.push(format!(
            "{subject} passed {}, then failed {} {after}.",
            pass.cite(),
            first.cite()
        ));
    }
    let outlasted = edits(history, first, last);
    if let Some(edits) = &outlasted {
        sentences.push(match failure.is_specific {
            true => format!("The same failure {} survived {edits}.", cite_runs(stretch)),
            false => format!("It kept failing {} through {edits}.", cite_runs(stretch)),
        });
    }
    let earlier = failure
        .sightings
        .iter()
        .rfind(|run| run.attempt != last.attempt && run.state != State::Base);
    let earlier =
        earlier.filter(|_| failure.is_specific && !failure.recurs && last.state != State::Base);
    if let Some(run) = earlier {
        let (one, other) = (run.attempt, last.attempt);
        sentences.push(format!(
            "The changes of attempts {one} {} and {other} {} both left this failure.",
            run.cite(),
            last.cite()
        ));
    }
    if let Some(Sequel::Passed(pass)) = failure.sequel
        && pass.attempt == last.attempt
    {
        let other = if pass.key == last.key {
            String::new()
        } else {
            format!("{} ", pass.name())
        };
        sentences.push(format!(
            "It failed {}, then {other}passed {} {}.",
            last.cite(),
            pass.cite(),
            after(last, pass)
        ));
    }
    let tests = match failure.tests.len() {
        0 => String::new(),
        _ => format!(
            " ({})",
            listed(failure.tests.iter().map(|test| code(test)), 2)
        ),
    };
    let persisted = (outlasted.is_some() && failure.is_specific) || earlier.is_some();
    (!sentences.is_empty()).then(|| Story {
        text: format!("{}{tests}: {}", last.name(), sentences.join(" ")),
        persisted,
    })
}

/// `2 edits to a, b [T3] [T4]`.
fn edits(history: &Runs, earlier: &Run, later: &Run) -> Option<String> {
    const UNSEEN: &str = "work that the transcript does not show";
    let all = history.edits_between(earlier, later);
    let seen: Vec<&Call> = all.iter().flatten().copied().collect();
    if seen.is_empty() {
        return (!all.is_empty()).then(|| UNSEEN.into());
    }
    let by_tools = || seen.iter().filter(|call| call.kind == Kind::Edit);
    let mut named = HashSet::new();
    let paths: Vec<&String> = by_tools()
        .flat_map(|call| &call.paths)
        .filter(|path| named.insert(*path))
        .collect();
    let files = listed(paths.into_iter().map(|path| code(path)), 3);
    let place = match by_tools().count() {
        0 => "from the shell".into(),
        count if count < seen.len() => format!("to {files} or from the shell"),
        _ => format!("to {files}"),
    };
    let noun = if seen.len() == 1 {
        "an edit".into()
    } else {
        format!("{} edits", seen.len())
    };
    let cited = cite_all(&seen.iter().map(|call| call.number).collect::<Vec<_>>());
    let rest = if seen.len() < all.len() {
        format!(", and {UNSEEN}")
    } else {
        String::new()
    };
    Some(format!("{noun} {place} {cited}{rest}"))
}
