//! Writes the Evidence: what the task was read from, the failures that are still open, and what changed.

use std::collections::HashSet;

use pi_refactor_protocol::Outcome;

use super::layout::{Item, Rank, Section, Sheet};
use super::quote::{self, cite, cite_all, code, count, inert, listed, tool_line};
use super::wording::{cite_run, cite_runs, name, relative, result, state};
use crate::analysis::facts::{Facts, FileState, Finding};
use crate::analysis::failures::{Failure, Sequel, Standing};
use crate::analysis::files::{Changed, Changes};
use crate::analysis::runs::Run;
use crate::analysis::sources::{Source, SourceKind};
use crate::analysis::{Findings, excerpt};

/// How many failures that are not open are worth a reader's time: those that nothing resolved, and tests that were mended.
const MOST_UNRESOLVED: usize = 5;
const MOST_MENDED: usize = 2;
const NAMES_A_LINE: usize = 8;

pub(super) fn write(
    sheet: &mut Sheet,
    findings: &Findings,
    failures: &[Failure],
    facts: &[&Facts],
) {
    let is_one_attempt = facts.len() == 1;
    for (at, source) in findings.sources.main.iter().enumerate() {
        write_source(sheet, source, at);
    }
    if !findings.sources.minor.is_empty() {
        let cited =
            |source: &Source| format!("{} {}", code(&source.name), cite(source.call.number));
        let line = format!(
            "- Also read: {}.",
            listed(findings.sources.minor.iter().map(cited), 8)
        );
        sheet.add(Item::new(Section::Evidence, Rank::Useful, line));
    }
    let named = write_failures(sheet, failures, is_one_attempt);
    for finding in facts.iter().rev().flat_map(|it| &it.findings) {
        write_racer(sheet, finding);
    }
    for (age, changes) in findings.files.changes.iter().rev().enumerate() {
        write_changes(
            sheet,
            changes,
            is_one_attempt,
            if age == 0 {
                Rank::Essential
            } else {
                Rank::Useful
            },
        );
    }
    let others: Vec<&(&str, u32)> = findings
        .runs
        .failed_tests
        .iter()
        .filter(|(test, _)| !named.contains(test))
        .collect();
    write_other_tests(sheet, &others);
}

fn write_source(sheet: &mut Sheet, source: &Source, place: usize) {
    let with_text = |mut room: usize| {
        let mut text = format!(
            "- The agent read {} {}:",
            code(&source.name),
            cite(source.call.number)
        );
        for line in &source.lines {
            if room < 40 {
                return text + "\n" + &tool_line("…");
            }
            let line = quote::clip(line, room.min(800));
            room = room.saturating_sub(line.chars().count() + 5);
            text.extend(["\n", quote::TOOL, &inert(&line)]);
        }
        text
    };
    let (rank, brief, full) = match place {
        _ if source.kind == SourceKind::File => (Rank::Important, 200, 600),
        0..3 if source.kind == SourceKind::Thread => (Rank::Essential, 400, 4000),
        0 => (Rank::Essential, 400, 2500),
        _ => (Rank::Important, 200, 1200),
    };
    sheet.add(Item::new(Section::Evidence, rank, with_text(brief)).or_longer(with_text(full)));
}

/// Returns the tests that it named.
fn write_failures<'a>(
    sheet: &mut Sheet,
    failures: &[Failure<'_, 'a>],
    is_one_attempt: bool,
) -> HashSet<&'a str> {
    let with = |standing| {
        failures
            .iter()
            .filter(move |it| !it.recurs && it.standing == standing)
    };
    let mut named: HashSet<&str> = HashSet::new();
    for (at, failure) in with(Standing::Open).enumerate() {
        let (rank, lines) = if at < 3 {
            (Rank::Urgent, (4, 12))
        } else {
            (Rank::Important, (3, 5))
        };
        named.extend(write_failure(sheet, failure, rank, lines, is_one_attempt));
    }
    let mut unresolved: Vec<&Failure> = with(Standing::Unresolved).collect();
    unresolved.sort_by_key(|it| (!it.last().is_check(), it.last().tests.is_empty()));
    sheet.leave_out(
        Section::Evidence,
        unresolved.len().saturating_sub(MOST_UNRESOLVED),
    );
    for failure in unresolved.into_iter().take(MOST_UNRESOLVED) {
        named.extend(write_failure(
            sheet,
            failure,
            Rank::Useful,
            (2, 4),
            is_one_attempt,
        ));
    }
    let mut mended = 0;
    for failure in with(Standing::Overtaken) {
        if mended < MOST_MENDED
            && failure
                .last()
                .tests
                .iter()
                .any(|test| !named.contains(test))
        {
            let lines = if failure.runs.len() > 1 { 3 } else { 0 };
            named.extend(write_failure(
                sheet,
                failure,
                Rank::Extra,
                (0, lines),
                is_one_attempt,
            ));
            mended += 1;
        }
    }
    named
}

/// Takes the number of lines of output for its brief and its full form. Returns the tests that it named.
fn write_failure<'h, 'a>(
    sheet: &mut Sheet,
    failure: &Failure<'h, 'a>,
    rank: Rank,
    lines: (usize, usize),
    is_one_attempt: bool,
) -> &'h [&'a str] {
    let (last, head) = (failure.last(), head(failure, is_one_attempt));
    let tests = &last.tests[..last.tests.len().min(NAMES_A_LINE)];
    let with_lines = |most| {
        let lines = if most == 0 {
            Vec::new()
        } else {
            excerpt(&last.call.output, most)
        };
        let is_unnamed = |test: &&&str| !lines.iter().any(|line| line.contains(**test));
        let unnamed: Vec<String> = tests
            .iter()
            .filter(is_unnamed)
            .map(|test| code(test))
            .collect();
        let mut text = match (unnamed.is_empty(), lines.is_empty()) {
            (true, _) => head.clone(),
            (false, true) => format!("{head} Failing: {}.", unnamed.join(", ")),
            (false, false) => format!(
                "{head} Failing, besides those below: {}.",
                unnamed.join(", ")
            ),
        };
        if last.tests.len() > tests.len() {
            text += &format!(
                " It names {} in all.",
                count(last.tests.len(), "failing test")
            );
        }
        lines.iter().fold(text, |text, line| {
            text + "\n" + &tool_line(&relative(last, line))
        })
    };
    sheet.add(
        Item::new(Section::Evidence, rank, with_lines(lines.0)).or_longer(with_lines(lines.1)),
    );
    tests
}

fn head(failure: &Failure, is_one_attempt: bool) -> String {
    let last = failure.last();
    let outcome = match last.verdict {
        Outcome::Ok | Outcome::Unknown => format!("showed failing tests {}", state(last)),
        _ => result(last),
    };
    let mut head = format!("- {} {} {outcome}", cite_run(last), name(last));
    if !is_one_attempt {
        head += &format!(" in attempt {}", last.attempt);
    }
    let earlier = failure.runs[..failure.runs.len() - 1].iter();
    let (at_base, others): (Vec<&Run>, Vec<&Run>) =
        earlier.partition(|run| run.is_at_start() && !last.is_at_start());
    if !others.is_empty() {
        head += &format!(", as did {}", cite_runs(&others));
    }
    if !at_base.is_empty() {
        head += &format!(", and the same way at base {}", cite_runs(&at_base));
    }
    let cut = if last.call.is_cut {
        " The end of its output was not kept."
    } else {
        ""
    };
    format!("{head}.{}{cut}", sequel(failure))
}

fn sequel(failure: &Failure) -> String {
    let last = failure.last();
    let when = |run: &Run| match run.attempt == last.attempt {
        true => format!("later {}", cite_run(run)),
        false => format!("in attempt {} {}", run.attempt, cite_run(run)),
    };
    match failure.sequel {
        Some(Sequel::Passed(run)) if run.text == last.text => format!(" It passed {}.", when(run)),
        Some(Sequel::Passed(run)) => format!(" {} passed {}.", name(run), when(run)),
        Some(Sequel::Outlived(run)) => format!(
            " It was not run again, but {} passed {}.",
            name(run),
            when(run)
        ),
        Some(Sequel::Changed { run, pass }) => {
            let end = pass.map_or_else(String::new, |pass| format!(", and passed {}", when(pass)));
            format!(" It failed differently {}{end}.", when(run))
        }
        Some(Sequel::Quiet(run)) => format!(" Its last run showed no verdict {}.", cite_run(run)),
        None if last.is_check() && !failure.is_open() => format!(
            " It was not run again, and {} followed.",
            count(last.edits_after, "edit")
        ),
        None if last.is_check() => " It was not seen to pass afterwards.".into(),
        None => String::new(),
    }
}

/// By name only: they tell the retry which tests this work touches.
fn write_other_tests(sheet: &mut Sheet, tests: &[&(&str, u32)]) {
    let mut lines = tests.chunks(3 * NAMES_A_LINE);
    for tests in lines.by_ref().take(8) {
        let shown_by = |alike: &[&(&str, u32)]| {
            let names = alike.iter().map(|(test, _)| code(test));
            format!("{} {}", listed(names, usize::MAX), cite(alike[0].1))
        };
        let groups: Vec<String> = tests
            .chunk_by(|one, other| one.1 == other.1)
            .map(shown_by)
            .collect();
        sheet.add(Item::new(
            Section::Evidence,
            Rank::Extra,
            format!(
                "- Other tests that failed at some point: {}.",
                groups.join("; ")
            ),
        ));
    }
    sheet.leave_out(Section::Evidence, lines.len());
}

fn write_racer(sheet: &mut Sheet, finding: &Finding) {
    let Finding::Racer {
        name,
        outcome,
        check,
        output,
    } = finding
    else {
        return;
    };
    let ending = match (outcome.as_str(), check) {
        ("failed", Some(check)) => format!("failed {}", code(check)),
        ("no_change", _) => "changed nothing".into(),
        ("timed_out", _) => "ran out of time".into(),
        (other, _) => format!("ended as {}", code(other)),
    };
    let head = format!("- In a race, the retry {} {ending}.", code(name));
    let with_lines = |most| {
        excerpt(output, most)
            .iter()
            .fold(head.clone(), |text, line| text + "\n" + &tool_line(line))
    };
    sheet
        .add(Item::new(Section::Evidence, Rank::Important, with_lines(2)).or_longer(with_lines(6)));
}

fn write_changes(sheet: &mut Sheet, changes: &Changes, is_one_attempt: bool, rank: Rank) {
    let who = if is_one_attempt {
        "The attempt".into()
    } else {
        format!("Attempt {}", changes.attempt)
    };
    let files = count(changes.files.len(), "file");
    let mut head = match changes.is_gits {
        true => format!("- {who} left {files} changed, by git's account"),
        false if changes.files.is_empty() => return,
        false => format!("- {who} edited {files}"),
    };
    if changes.commits > 0 {
        head += &format!(", and made {}", count(changes.commits, "commit"));
    }
    let line = |most| match changes.files.is_empty() {
        true => format!("{head}."),
        false => format!(
            "{head}: {}.",
            listed(changes.files.iter().map(changed), most)
        ),
    };
    sheet.add(Item::new(Section::Evidence, rank, line(3)).or_longer(line(6)));
}

fn changed(file: &Changed) -> String {
    let state = match file.state {
        Some(FileState::Added) => "added ",
        Some(FileState::Deleted) => "deleted ",
        Some(FileState::Modified) => "modified ",
        None => "",
    };
    let edits = match &file.calls[..] {
        [] => String::new(),
        [.., last] if file.calls.len() > 2 => {
            format!(" ({} edits, the last {})", file.calls.len(), cite(*last))
        }
        few => format!(" {}", cite_all(few)),
    };
    format!("{state}{}{edits}", code(&file.path))
}
