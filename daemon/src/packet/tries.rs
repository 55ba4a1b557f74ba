//! Writes what was tried: each turn whose work does not stay, with an excerpt of its net diff.

use super::diffs::HUNK;
use super::layout::{Item, Rank, Section, Sheet};
use super::quote::{self, cite_all, code, count, listed, tool_line};
use crate::analysis::facts::FileDiff;
use crate::analysis::turns::{Cause, Fate, Turn};

/// Of one turn's excerpt, and of one file's within it.
const LONGEST: usize = 3500;
const SHORTEST: usize = 280;
/// The heads of turns before these yield to all else, as their files also stand under their messages.
const RECENT: usize = 20;

/// One turn's item.
pub(super) struct Try {
    pub(super) head: String,
    /// Empty, or lines that each begin with a line break.
    pub(super) excerpt: String,
}

pub(super) fn write(sheet: &mut Sheet, tries: Vec<Try>) {
    for (age, Try { head, excerpt }) in (0..tries.len()).rev().zip(tries) {
        let rank = if age < RECENT || !excerpt.is_empty() {
            Rank::Important
        } else {
            Rank::Spare
        };
        let item = Item::new(Section::Lessons, rank, head.clone()).aged(age);
        sheet.add(item.or_longer(head + &excerpt));
    }
}

/// Oldest first. `room` is for their excerpts.
pub(super) fn of(turns: &[&Turn], is_one_attempt: bool, room: usize) -> Vec<Try> {
    let diffs = turns.iter().map(|turn| tried(turn).collect()).collect();
    let with_head = |(turn, excerpt): (&&Turn, String)| Try {
        head: head(turn, is_one_attempt),
        excerpt,
    };
    turns
        .iter()
        .zip(excerpts(diffs, room))
        .map(with_head)
        .collect()
}

/// One for each turn, oldest first. Later turns get more of the room, and what one leaves goes to those before it.
pub(super) fn excerpts(mut turns: Vec<Vec<&FileDiff>>, mut room: usize) -> Vec<String> {
    let weight = |age: usize| 1.0 / (age + 3) as f64;
    turns
        .iter_mut()
        .for_each(|diffs| diffs.retain(|diff| !diff.lines.is_empty()));
    let shown: Vec<usize> = (0..turns.len())
        .rev()
        .filter(|&at| !turns[at].is_empty())
        .collect();
    let mut excerpts = vec![String::new(); turns.len()];
    for (age, &at) in shown.iter().enumerate() {
        if room < SHORTEST {
            break;
        }
        let part = weight(age) / (age..shown.len()).map(weight).sum::<f64>();
        let share = (room as f64 * part) as usize;
        excerpts[at] = excerpt(&turns[at], share.clamp(SHORTEST, LONGEST));
        room = room.saturating_sub(excerpts[at].chars().count());
    }
    excerpts
}

fn tried<'t>(turn: &'t Turn) -> impl Iterator<Item = &'t FileDiff> {
    let files = turn.files.iter().filter(|(_, fate)| *fate != Fate::Stays);
    files.map(|(diff, _)| diff)
}

fn head(turn: &Turn, is_one_attempt: bool) -> String {
    let when = match (turn.cause, turn.followed_by) {
        (Cause::Message(asked), Some(next)) => format!("Between [U{asked}] and [U{next}]"),
        (Cause::Message(asked), None) => format!("After [U{asked}]"),
        (Cause::Opening, Some(next)) => format!("Before [U{next}]"),
        (Cause::Opening, None) => "With no new message".into(),
        (Cause::Unseen, _) => "In a turn that was rewound, or that the transcript lacks".into(),
    };
    let who = match is_one_attempt {
        true => "the agent".into(),
        false => format!("attempt {}", turn.attempt),
    };
    let paths: Vec<&str> = tried(turn).map(|diff| diff.path.as_str()).collect();
    let what = changed(&paths, turn.unnamed.is_some(), 5);
    let head = format!(
        "- {when}, {who} {} {what} {}",
        verb_of_change(turn),
        cite_all(&turn.calls)
    );
    format!("{}.", head.trim_end())
}

pub(super) fn verb_of_change(turn: &Turn) -> &'static str {
    if turn.is_unsure {
        "may have changed"
    } else {
        "changed"
    }
}

/// The files of a turn, of which a command may have changed more than it names.
pub(super) fn changed(paths: &[&str], has_unnamed: bool, most: usize) -> String {
    let named = listed(paths.iter().map(|path| code(path)), most);
    match (paths.is_empty(), has_unnamed) {
        (true, _) => "files from the shell".into(),
        (false, true) => format!("{named}, and perhaps others from the shell"),
        (false, false) => named,
    }
}

/// The smallest diffs choose first, so that a one-line fix is not lost beside a new file.
fn excerpt(diffs: &[&FileDiff], mut room: usize) -> String {
    let diffs = &diffs[..diffs.len().min((room / SHORTEST).div_ceil(2).max(2))];
    let mut order: Vec<usize> = (0..diffs.len()).collect();
    order.sort_by_key(|&at| diffs[at].lines.iter().map(String::len).sum::<usize>());
    let mut parts = vec![String::new(); diffs.len()];
    for (done, at) in order.into_iter().enumerate() {
        parts[at] = of_file(diffs[at], room / (diffs.len() - done));
        room = room.saturating_sub(parts[at].chars().count());
    }
    parts.concat()
}

/// Empty if not one changed line fits.
fn of_file(diff: &FileDiff, room: usize) -> String {
    const NOTE: usize = 28;
    let line = |text: &str| format!("\n{}", tool_line(text));
    let width = |text: &str| line(text).chars().count();
    let is_change = |text: &&str| text.starts_with(['+', '-']);
    let mut text = line(&format!("{HUNK} {}", diff.path));
    let mut room = room.saturating_sub(text.chars().count() + NOTE);
    let mut lines: Vec<&str> = diff.lines.iter().map(String::as_str).collect();
    let changes = lines.iter().copied().filter(is_change).count();
    if lines.iter().map(|it| width(it)).sum::<usize>() > room {
        lines = telling(&lines);
    }
    let mut shown = 0;
    for (at, &next) in lines.iter().enumerate() {
        // A line that was replaced, without what replaced it, would pass for one that was deleted.
        let successor = lines
            .get(at + 1)
            .filter(|it| next.starts_with('-') && it.starts_with('+'));
        if successor.is_some_and(|it| width(next) + width(it) > room) {
            continue;
        }
        if width(next) > room && (shown > 0 || room < 60) {
            break;
        }
        let next = quote::clip(next, room.saturating_sub(quote::TOOL.len() + 1));
        room = room.saturating_sub(width(&next));
        shown += usize::from(is_change(&next.as_str()));
        text += &line(&next);
    }
    let mut text = text.trim_end_matches(&line(HUNK)).to_owned();
    match changes + diff.more - shown {
        _ if shown == 0 => text.clear(),
        0 => {}
        more => text += &line(&format!("… {}", count(more, "more line"))),
    }
    text
}

/// What is left when room is short: no context, little of what was replaced, and only code that does something.
fn telling<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let says_little = |line: &str| {
        let code = line[1..].trim_start();
        !code.contains(char::is_alphanumeric)
            || ["//", "/*", "* ", "import "]
                .iter()
                .any(|it| code.starts_with(it))
    };
    let is_change = |line: &&&str| line.starts_with(['+', '-']);
    let has_code = lines
        .iter()
        .filter(is_change)
        .any(|line| !says_little(line));
    let mut kept = Vec::new();
    for hunk in lines.split(|line| *line == HUNK) {
        let with_sign = |sign| {
            hunk.iter()
                .filter(move |line| line.starts_with(sign) && !(has_code && says_little(line)))
        };
        let most_removed = match (with_sign('+').count(), with_sign('-').count()) {
            (0, 0) => continue,
            (0, _) => 3,
            _ => 1,
        };
        kept.extend((!kept.is_empty()).then_some(HUNK));
        kept.extend(with_sign('-').take(most_removed).chain(with_sign('+')));
    }
    kept
}
