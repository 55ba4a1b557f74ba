//! Lessons are only what the order of outcomes and edits proves. They name no cause.

use std::collections::HashSet;

use pi_refactor_protocol::Outcome;

use super::failures::Failure;
use super::history::{History, Run, grouped};
use super::layout::{Item, Rank, Section, Sheet};
use super::quote::{cite_all, code, listed};

/// Of breaks and repairs that left nothing open, only the newest few are worth a reader's time.
const MOST_SETTLED: usize = 6;

pub(super) fn write(sheet: &mut Sheet, history: &History, failures: &[Failure]) {
    let missing = history.runs.iter().filter_map(|run| Some((run.missing_program?, run)));
    for runs in grouped(missing).into_iter().rev() {
        let program = code(runs[0].missing_program.unwrap_or_default());
        add(sheet, Rank::Important, format!("The shell did not find {program} here {}.", cite_runs(&runs)));
    }

    let mut settled = 0;
    for failure in
        failures.iter().filter(|failure| !failure.last().only_views && failure.last().missing_program.is_none())
    {
        let Some((lesson, survived)) =
            story(history, failure).filter(|(_, survived)| failure.last().is_check || *survived)
        else {
            continue;
        };
        if failure.is_open() || survived {
            add(sheet, Rank::Important, lesson);
        } else if settled < MOST_SETTLED && (!failure.tests.is_empty() || failures.len() <= MOST_SETTLED) {
            settled += 1;
            add(sheet, Rank::Useful, lesson);
        }
    }
}

fn add(sheet: &mut Sheet, rank: Rank, lesson: String) {
    sheet.add(Item::new(Section::Lessons, rank, format!("- {lesson}")));
}

fn cite_runs(runs: &[&Run]) -> String {
    cite_all(&runs.iter().map(|run| run.call.number).collect::<Vec<_>>())
}

/// What led to a failure, what it outlasted and what ended it. Also returns whether it outlasted anything.
fn story(history: &History, failure: &Failure) -> Option<(String, bool)> {
    let last = failure.last();
    if last.verdict != Outcome::Failed {
        return None;
    }
    let before = |run: &Run| {
        let earlier = &history.runs[..history.runs.partition_point(|it| it.call.number < run.call.number)];
        let same_attempt = earlier.iter().rev().take(2000).take_while(|it| it.attempt == run.attempt);
        same_attempt.filter(|it| matches!(it.verdict, Outcome::Ok | Outcome::Failed)).find(|it| it.key == run.key)
    };
    // The last unbroken stretch: a pass in between means that the failure came back, not that it survived.
    let passed_since = |earlier: &Run, run: &Run| {
        before(run).is_some_and(|it| it.verdict == Outcome::Ok && it.call.number > earlier.call.number)
    };
    let breaks = |pair: &[&Run]| pair[0].attempt != pair[1].attempt || passed_since(pair[0], pair[1]);
    let stretch = &failure.runs[failure.runs.windows(2).rposition(breaks).map_or(0, |at| at + 1)..];
    let first = stretch[0];

    let mut sentences = Vec::new();
    if let Some(pass) = before(first).filter(|run| run.verdict == Outcome::Ok) {
        let edits = edits(history, pass, first)
            .map_or("with no edit recorded in between".into(), |edits| format!("after {edits}"));
        sentences.push(format!("It passed {}, then failed {} {edits}.", pass.cite(), first.cite()));
    }
    let outlasted = edits(history, first, last);
    if let Some(edits) = &outlasted {
        sentences.push(format!("The same failure {} survived {edits}.", cite_runs(stretch)));
    }
    let in_other_attempt = failure.runs.iter().rfind(|run| run.attempt != last.attempt);
    if let Some(run) = in_other_attempt {
        sentences.push(format!(
            "Attempts {} and {} both met this failure {} {}.",
            run.attempt,
            last.attempt,
            run.cite(),
            last.cite()
        ));
    }
    if let Some(pass) = failure.passed {
        let subject = if pass.text == last.text { String::new() } else { format!("{} ", pass.name()) };
        let edits = edits(history, last, pass)
            .map_or("with no edit recorded in between".into(), |edits| format!("after {edits}"));
        sentences.push(format!("It failed {}, then {subject}passed {} {edits}.", last.cite(), pass.cite()));
    }
    let tests = match failure.tests.len() {
        0 => String::new(),
        _ => format!(" ({})", listed(failure.tests.iter().map(|test| code(test)), 2)),
    };
    let survived = outlasted.is_some() || in_other_attempt.is_some();
    (!sentences.is_empty()).then(|| (format!("{}{tests}: {}", last.name(), sentences.join(" ")), survived))
}

/// `edits to a, b [T3] [T4]`.
fn edits(history: &History, earlier: &Run, later: &Run) -> Option<String> {
    let all = history.edits_between(earlier, later);
    let seen: Vec<_> = all.iter().flatten().collect();
    let cited = cite_all(&seen.iter().map(|call| call.number).collect::<Vec<_>>());
    let mut named = HashSet::new();
    let paths: Vec<&String> = seen.iter().flat_map(|call| &call.paths).filter(|path| named.insert(*path)).collect();
    let noun = if seen.len() == 1 { "an edit".into() } else { format!("{} edits", seen.len()) };
    match (all.len(), seen.len(), paths.len()) {
        (0, ..) => None,
        (_, 0, _) => Some("work that the transcript does not show".into()),
        (_, _, 0) => Some(format!("{noun} from the shell {cited}")),
        _ => Some(format!("{noun} to {} {cited}", listed(paths.into_iter().map(|path| code(path)), 3))),
    }
}
