//! Folds failed runs that show the same thing, and finds out whether each was later put right.

use std::collections::HashSet;

use pi_refactor_protocol::Outcome;

use super::excerpt::excerpt;
use super::history::{History, Run, State, grouped};
use super::layout::{Item, Rank, Section, Sheet};
use super::quote::{cite_all, code, listed, tool_line};
use super::runners;

/// How many of the newest failures are looked into. No budget could hold more.
const MOST_STUDIED: usize = 300;
/// How many lesser failures of one sort are worth a reader's time.
const MOST_MINOR: usize = 6;
const NAMES_A_LINE: usize = 8;

pub(super) struct Failure<'h, 'a> {
    /// Never empty.
    pub(super) runs: Vec<&'h Run<'a>>,
    pub(super) tests: Vec<&'a str>,
    /// A later run that passed, of the same check or of a wider one.
    pub(super) passed: Option<&'h Run<'a>>,
}

impl<'h, 'a> Failure<'h, 'a> {
    pub(super) fn last(&self) -> &'h Run<'a> {
        self.runs[self.runs.len() - 1]
    }

    /// The next attempt meets it unless it does something about it.
    pub(super) fn is_open(&self) -> bool {
        self.last().is_check && (self.passed.is_none() || self.runs.iter().any(|run| run.state == State::Base))
    }
}

/// Newest first. Also returns how many older ones there are.
pub(super) fn find<'h, 'a>(history: &'h History<'a>) -> (Vec<Failure<'h, 'a>>, usize) {
    let failed = history.runs.iter().filter(|run| match run.verdict {
        Outcome::Failed => !run.only_views || !excerpt(&run.call.output, 1).is_empty(),
        Outcome::Interrupted => !run.only_views,
        // A log that was viewed, or fetched from CI, can show what no run here did.
        _ => !run.is_check && reads_log(run) && runners::shows_failing_test(&run.call.output),
    });
    let groups = grouped(failed.map(|run| (signature(run), run)));
    let older = groups.len().saturating_sub(MOST_STUDIED);
    let passes: Vec<&Run> = history.runs.iter().filter(|run| run.verdict == Outcome::Ok && !run.only_views).collect();
    let study = |runs: Vec<&'h Run<'a>>| {
        let last = runs[runs.len() - 1];
        let tests = test_names(&last.call.output, last);
        let later = &passes[passes.partition_point(|run| run.call.number <= last.call.number)..];
        let mut later = later.iter().take(500).take_while(|run| run.attempt == last.attempt);
        let passed = later.find(|run| run.key == last.key || covers(run, last, &tests)).copied();
        Failure { runs, tests, passed }
    };
    (groups.into_iter().rev().take(MOST_STUDIED).map(study).collect(), older)
}

fn reads_log(run: &Run) -> bool {
    !run.only_views || [".log", ".out", ".txt", "/tmp/"].iter().any(|sign| run.text.contains(sign))
}

/// Without repeats, and without the cases of a test that is named itself.
fn test_names<'a>(output: &'a str, run: &Run) -> Vec<&'a str> {
    if !run.is_check && !reads_log(run) {
        return Vec::new();
    }
    let mut seen = HashSet::new();
    let mut names: Vec<&str> = runners::failing_tests(output).filter(|name| seen.insert(*name)).collect();
    names.retain(|name| name.split_once('/').is_none_or(|(parent, _)| !seen.contains(parent)));
    names
}

/// The failing tests, or else the first lines of the error without their numbers, which shift with each edit.
fn signature(run: &Run) -> (bool, String) {
    let mut tests = test_names(&run.call.output, run);
    tests.sort_unstable();
    let mut text = tests.join("\n");
    if text.is_empty() {
        text = excerpt(&run.call.output, 3).join("\n");
        if text.contains(':') {
            text = text.split(':').filter(|part| part.parse::<u32>().is_err()).collect();
        }
    }
    (run.is_check, if text.is_empty() || run.verdict == Outcome::Interrupted { run.key.clone() } else { text })
}

/// Whether `pass` ran what `failed` ran: it names the same tests, or is the same runner with no narrower choice.
fn covers(pass: &Run, failed: &Run, tests: &[&str]) -> bool {
    if !pass.is_check || !failed.is_check {
        return false;
    }
    let words: Vec<&str> = failed.key.split_whitespace().collect();
    let is_wider = |check: &str| check.split_whitespace().all(|word| word == "./..." || words.contains(&word));
    let names = |test: &&str| pass.text.contains(test) || pass.call.output.contains(test);
    let (checks, folder) = pass.key.rsplit_once('\n').unwrap_or_default();
    let is_same_place = failed.call.folder.as_deref().unwrap_or_default() == folder;
    let is_single = !failed.key.contains(" && ");
    (is_same_place && is_single && checks.split(" && ").any(is_wider)) || (!tests.is_empty() && tests.iter().all(names))
}

pub(super) fn write(sheet: &mut Sheet, failures: &[Failure], is_one_attempt: bool) {
    let (open, rest): (Vec<_>, Vec<_>) = failures.iter().partition(|failure| failure.is_open());
    for (at, failure) in open.into_iter().enumerate() {
        add(sheet, failure, if at < 3 { Rank::Urgent } else { Rank::Important }, (4, 14), is_one_attempt);
    }
    let (tests, rest): (Vec<_>, Vec<_>) = rest.into_iter().partition(|failure| !failure.tests.is_empty());
    tests.into_iter().for_each(|failure| add(sheet, failure, Rank::Useful, (0, 4), is_one_attempt));

    let (builds, mut others): (Vec<_>, Vec<_>) = rest.into_iter().partition(|failure| failure.last().is_check);
    others.retain(|failure| failure.last().missing_program.is_none() || failure.last().call.exit_code != Some(127));
    for mut minor in [builds, others] {
        minor.sort_by_key(|failure| (failure.last().only_views, failure.passed.is_some(), failure.runs.len() == 1));
        sheet.leave_out(Section::Evidence, minor.len().saturating_sub(MOST_MINOR));
        minor.into_iter().take(MOST_MINOR).for_each(|failure| add(sheet, failure, Rank::Extra, (2, 3), is_one_attempt));
    }
}

fn add(sheet: &mut Sheet, failure: &Failure, rank: Rank, (brief, full): (usize, usize), is_one_attempt: bool) {
    let last = failure.last();
    let result = if matches!(last.verdict, Outcome::Ok | Outcome::Unknown) {
        "showed failing tests".into()
    } else {
        last.result()
    };
    let mut head = format!("- {} {} {result}", last.cite(), last.name());
    if !is_one_attempt {
        head += &format!(" (attempt {})", last.attempt);
    }
    if let [earlier @ .., _] = &failure.runs[..]
        && !earlier.is_empty()
    {
        head += &format!(", as did {}", cite_all(&earlier.iter().map(|run| run.call.number).collect::<Vec<_>>()));
    }
    head += &match failure.passed {
        Some(pass) if pass.text == last.text => format!(". It passed later {}.", pass.cite()),
        Some(pass) => format!(". Later {} passed {}.", pass.name(), pass.cite()),
        None if last.is_check => ". It was not seen to pass afterwards.".into(),
        None => ".".into(),
    };
    let with_lines = |most| {
        let lines = if most == 0 { Vec::new() } else { excerpt(&last.call.output, most) };
        let unnamed =
            failure.tests.iter().take(NAMES_A_LINE).filter(|test| !lines.iter().any(|line| line.contains(**test)));
        let unnamed: Vec<String> = unnamed.map(|test| code(test)).collect();
        let names = match unnamed.len() {
            0 => String::new(),
            _ => format!(
                " Failing{}: {}.",
                if lines.is_empty() { "" } else { ", besides those below" },
                unnamed.join(", ")
            ),
        };
        std::iter::once(format!("{head}{names}")).chain(lines.into_iter().map(tool_line)).collect::<Vec<_>>().join("\n")
    };
    sheet.add(Item::new(Section::Evidence, rank, with_lines(brief)).or_longer(with_lines(full)));
    for more in failure.tests.chunks(NAMES_A_LINE).skip(1).take(25) {
        let names = listed(more.iter().map(|test| code(test)), NAMES_A_LINE);
        sheet.add(Item::new(
            Section::Evidence,
            Rank::Useful,
            format!("- {} also names as failing: {names}.", last.cite()),
        ));
    }
}
