//! Replies as text for people. Pure functions; the text holds colours, which `output` strips where they are unwanted.

mod diff;
mod moves;
pub(crate) mod narrow;
mod recovery;
mod session_list;
mod sessions;

use bytesize::ByteSize;
use console::{measure_text_width, truncate_str};
use jiff::Timestamp;
use pi_refactor_protocol::{Commit, LeftInPlace, Outcome, Position};

pub(crate) use self::diff::DiffPainter;
pub(crate) use self::moves::{brings_back_a_session, choice, moved, plan, question, result};
pub(crate) use self::recovery::{
    backup, backup_cells, backups, branched, check, doomed, doomed_summary, pruned, purged,
    to_purge,
};
pub(crate) use self::session_list::{session_cells, session_list};
pub(crate) use self::sessions::{changed_paths, evidence, some_paths, started, status, timeline};
use crate::output::{BOLD, CYAN, DIM, YELLOW, escape, paint, warning_line};

/// The most lines in one list. `--json` has them all.
const LIST_LIMIT: usize = 40;

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn short(commit: &str) -> String {
    paint(YELLOW, format_args!("{commit:.10}"))
}

pub(crate) fn position(position: &Position) -> String {
    match &position.branch {
        Some(branch) => format!(
            "{} at {}",
            paint(CYAN, escape(branch)),
            short(&position.commit)
        ),
        None => format!("a detached HEAD at {}", short(&position.commit)),
    }
}

fn size(bytes: u64) -> String {
    ByteSize(bytes).display().iec().to_string()
}

pub(crate) fn age(then: Timestamp, now: Timestamp) -> String {
    match now.duration_since(then).as_mins() {
        ..1 => "just now".into(),
        minutes @ ..60 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}

fn outcome(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Ok => "ok",
        Outcome::Failed => "failed",
        Outcome::Interrupted => "interrupted",
        Outcome::Unknown => "outcome unknown",
    }
}

/// The start of someone's words, on one line.
pub(crate) fn first_words(text: &str, width: usize) -> String {
    let words: Vec<_> = text.split_whitespace().take(width).collect();
    truncate_str(&escape(&words.join(" ")), width, "…").into_owned()
}

/// A heading over the first of `total` items. Nothing if there are none.
pub(crate) fn section(
    heading: &str,
    total: usize,
    items: impl Iterator<Item = String>,
) -> Option<String> {
    let mut lines: Vec<_> = items.take(LIST_LIMIT).collect();
    if total > lines.len() {
        lines.push(paint(DIM, format_args!("and {} more", total - lines.len())));
    }
    (total > 0).then(|| format!("{}\n  {}", paint(BOLD, heading), lines.join("\n  ")))
}

fn commit_line(commit: &Commit) -> String {
    format!("{} {}", short(&commit.id), escape(&commit.subject))
}

fn left_in_place(heading: &str, paths: &[LeftInPlace]) -> Option<String> {
    let line = |left: &LeftInPlace| {
        format!(
            "{} {}",
            escape(&left.path),
            paint(DIM, format!("({})", escape(&left.reason)))
        )
    };
    section(heading, paths.len(), paths.iter().map(line))
}

/// Lines up cells that may hold colours and wide characters.
pub(crate) fn table(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter()
            .map(|row| measure_text_width(&row[column]))
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let line = |row: &Vec<String>| {
        let pad = |(cell, width): (&String, &usize)| {
            format!("{cell}{}", " ".repeat(width + 2 - measure_text_width(cell)))
        };
        row.iter()
            .zip(&widths)
            .map(pad)
            .collect::<String>()
            .trim_end()
            .to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub(crate) fn header(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| paint(BOLD, name)).collect()
}

/// Labelled values, less those that are absent.
fn facts<const N: usize>(facts: [(&str, Option<String>); N]) -> String {
    table(
        &facts
            .into_iter()
            .filter_map(|(label, value)| Some(vec![paint(BOLD, label), value?]))
            .collect::<Vec<_>>(),
    )
}

pub(crate) fn paragraphs(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

/// For a screen that reads text as Markdown, and so would eat the underscores of `__init__.py`.
pub(crate) fn fenced(text: &str) -> String {
    let longest_run = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}text\n{text}\n{fence}")
}

/// Paragraphs, less the empty ones.
pub(crate) fn joined(parts: impl IntoIterator<Item = String>) -> String {
    paragraphs(parts.into_iter().map(|it| (!it.is_empty()).then_some(it)))
}

/// For a host, which has no stderr to show warnings on.
pub(crate) fn with_warnings(text: String, warnings: &[String]) -> String {
    joined([text, warning_lines(warnings).unwrap_or_default()])
}

fn warning_lines(warnings: &[String]) -> Option<String> {
    let lines: Vec<_> = warnings.iter().map(|it| warning_line(it)).collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}
