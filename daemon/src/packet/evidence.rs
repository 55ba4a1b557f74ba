//! Writes failures into the Evidence section, the open ones first.

use std::collections::HashSet;

use pi_refactor_protocol::Outcome;

use super::excerpt::excerpt;
use super::failures::{Failure, Sequel};
use super::layout::{Item, Rank, Section, Sheet};
use super::quote::{code, listed, tool_line};
use super::runs::{Run, State, cite_runs};

/// How many build errors that were overtaken, and how many failures of other commands, are worth a reader's time.
const MOST_MINOR: (usize, usize) = (3, 6);
const NAMES_A_LINE: usize = 8;

pub(super) fn write(sheet: &mut Sheet, failures: &[Failure], is_one_attempt: bool) {
    let mut named: HashSet<&str> = HashSet::new();
    let (open, rest): (Vec<_>, Vec<_>) = failures
        .iter()
        .filter(|it| !it.recurs)
        .partition(|it| it.is_open());
    for (at, failure) in open.into_iter().enumerate() {
        named.extend(&failure.tests);
        let (rank, lines) = if at < 3 {
            (Rank::Urgent, (4, 12))
        } else {
            (Rank::Important, (3, 5))
        };
        add(sheet, failure, rank, lines, is_one_attempt);
    }
    let (tests, rest): (Vec<_>, Vec<_>) = rest
        .into_iter()
        .partition(|failure| !failure.tests.is_empty());
    for failure in tests {
        match failure
            .tests
            .iter()
            .filter(|test| named.insert(test))
            .count()
        {
            0 if matches!(failure.sequel, Some(Sequel::Changed(_))) => {
                sheet.leave_out(Section::Evidence, 1)
            }
            _ => add(sheet, failure, Rank::Useful, (0, 4), is_one_attempt),
        }
    }
    let (builds, others): (Vec<_>, Vec<_>) = rest
        .into_iter()
        .partition(|failure| failure.last().is_check());
    for (mut minor, most) in [(builds, MOST_MINOR.0), (others, MOST_MINOR.1)] {
        minor.sort_by_key(|it| {
            (
                !it.is_specific,
                it.last().only_views,
                it.sequel.is_some(),
                it.runs.len() == 1,
            )
        });
        sheet.leave_out(Section::Evidence, minor.len().saturating_sub(most));
        minor
            .into_iter()
            .take(most)
            .for_each(|failure| add(sheet, failure, Rank::Extra, (2, 3), is_one_attempt));
    }
}

fn add(
    sheet: &mut Sheet,
    failure: &Failure,
    rank: Rank,
    (brief, full): (usize, usize),
    is_one_attempt: bool,
) {
    let (last, head) = (failure.last(), head(failure, is_one_attempt));
    let with_lines = |most| {
        let lines = if most == 0 {
            Vec::new()
        } else {
            excerpt(&last.call.output, most)
        };
        let is_unnamed = |test: &&&str| !lines.iter().any(|line| line.contains(**test));
        let unnamed: Vec<String> = failure
            .tests
            .iter()
            .take(NAMES_A_LINE)
            .filter(is_unnamed)
            .map(|test| code(test))
            .collect();
        let names = match (unnamed.is_empty(), lines.is_empty()) {
            (true, _) => String::new(),
            (false, true) => format!(" Failing: {}.", unnamed.join(", ")),
            (false, false) => format!(" Failing, besides those below: {}.", unnamed.join(", ")),
        };
        std::iter::once(format!("{head}{names}"))
            .chain(lines.into_iter().map(tool_line))
            .collect::<Vec<_>>()
            .join("\n")
    };
    sheet.add(Item::new(Section::Evidence, rank, with_lines(brief)).or_longer(with_lines(full)));
    let mut more = failure.tests.chunks(NAMES_A_LINE).skip(1);
    for tests in more.by_ref().take(25) {
        let names = listed(tests.iter().map(|test| code(test)), NAMES_A_LINE);
        let line = format!("- {} also names as failing: {names}.", last.cite());
        sheet.add(Item::new(Section::Evidence, Rank::Useful, line));
    }
    sheet.leave_out(Section::Evidence, more.len());
}

fn head(failure: &Failure, is_one_attempt: bool) -> String {
    let last = failure.last();
    let result = match last.verdict {
        Outcome::Ok | Outcome::Unknown => format!("showed failing tests {}", last.state),
        _ => last.result(),
    };
    let mut head = format!("- {} {} {result}", last.cite(), last.name());
    if !is_one_attempt {
        head += &format!(" in attempt {}", last.attempt);
    }
    let earlier = &failure.runs[..failure.runs.len() - 1];
    let (at_base, others): (Vec<&Run>, Vec<&Run>) = earlier
        .iter()
        .partition(|run| run.state == State::Base && last.state != State::Base);
    if !others.is_empty() {
        head += &format!(", as did {}", cite_runs(&others));
    }
    if !at_base.is_empty() {
        head += &format!(", and the same way at base {}", cite_runs(&at_base));
    }
    let when = |run: &Run| match run.attempt == last.attempt {
        true => "later".into(),
        false => format!("in attempt {}", run.attempt),
    };
    head + &match failure.sequel {
        Some(Sequel::Passed(run)) if run.key == last.key => {
            format!(". It passed {} {}.", when(run), run.cite())
        }
        Some(Sequel::Passed(run)) => {
            format!(". {} passed {} {}.", run.name(), when(run), run.cite())
        }
        Some(Sequel::Changed(run)) => format!(". It failed differently later {}.", run.cite()),
        Some(Sequel::Quiet(run)) => format!(". Its last run showed no verdict {}.", run.cite()),
        None if last.is_check() => ". It was not seen to pass afterwards.".into(),
        None => ".".into(),
    }
}
