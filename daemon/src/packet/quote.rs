//! Puts other people's text into a packet so that it stays text.

use std::sync::LazyLock;

use regex::Regex;

use crate::trace::patterns::regex;

/// Begins each line of the user's words.
pub(super) const USER: &str = "> ";
/// Begins each line of the agent's words, or of a command's body.
pub(super) const ACCEPTED: &str = "~ ";
/// Begins each line of a tool's output.
pub(super) const TOOL: &str = "  | ";
const LINE_WIDTH: usize = 240;
const CODE_WIDTH: usize = 160;

/// The user's text, unchanged but for the mark on each line.
pub(super) fn user(text: &str) -> String {
    text.split('\n')
        .flat_map(|line| [if line.is_empty() { ">" } else { USER }, line, "\n"])
        .collect()
}

pub(super) fn accepted(text: &str) -> String {
    let marked = |line: &str| format!("{ACCEPTED}{}", inert(line)).trim_end().to_owned() + "\n";
    text.lines().map(marked).collect()
}

pub(super) fn tool_line(line: &str) -> String {
    format!("{TOOL}{}", inert(&clip(line.trim_end(), LINE_WIDTH)))
}

/// A command, a path or a name, as a code span on one line.
pub(super) fn code(text: &str) -> String {
    whole_code(&clip(text.trim(), CODE_WIDTH))
}

/// The same, never cut.
pub(super) fn whole_code(text: &str) -> String {
    let text = inert(text.trim());
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = (
        "`".repeat(longest_run + 1),
        if longest_run > 0 { " " } else { "" },
    );
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// Text that can neither break its line, steer a terminal, nor pass for a citation.
pub(super) fn inert(text: &str) -> String {
    static CITATION: LazyLock<Regex> = LazyLock::new(|| regex(r"\[([TU])([0-9])"));
    CITATION
        .replace_all(&printable(text), "[$1 $2")
        .into_owned()
}

pub(super) fn printable(text: &str) -> String {
    let is_hidden = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}')
    };
    text.replace('\t', "  ").replace(is_hidden, " ")
}

pub(super) fn one_line(text: &str) -> String {
    printable(text)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

/// At most `width` characters, the last of them `…` if any were cut.
pub(super) fn clip(text: &str, width: usize) -> String {
    let mut ends = text.char_indices().skip(width.saturating_sub(1));
    match (ends.next(), ends.next()) {
        (Some((end, _)), Some(_)) => format!("{}…", &text[..end]),
        _ => text.into(),
    }
}

/// At most `width` characters: as many of the last lines as fit, after a `…` if any were cut.
pub(super) fn tail(text: &str, width: usize) -> String {
    let mut starts = text.char_indices().rev().skip(width.saturating_sub(3));
    let (Some((start, _)), Some(_)) = (starts.next(), starts.nth(2)) else {
        return text.into();
    };
    match text[start..].split_once('\n') {
        Some((stump, lines)) if stump.len() < lines.len() => {
            format!("…\n{}", lines.trim_start_matches('\n'))
        }
        _ => format!("…{}", &text[start..]),
    }
}

pub(super) fn cite(call: u32) -> String {
    format!("[T{call}]")
}

/// The first and the last few of many calls.
pub(super) fn cite_all(calls: &[u32]) -> String {
    let all = |calls: &[u32]| {
        calls
            .iter()
            .map(|&call| cite(call))
            .collect::<Vec<_>>()
            .join(" ")
    };
    match calls {
        [first, _, _, .., before_last, last] => {
            format!("{} … {}", cite(*first), all(&[*before_last, *last]))
        }
        few => all(few),
    }
}

/// `a, b and 3 more`.
pub(super) fn listed(items: impl ExactSizeIterator<Item = String>, most: usize) -> String {
    let more = items.len().saturating_sub(most);
    let shown = items.take(most).collect::<Vec<_>>().join(", ");
    if more == 0 {
        shown
    } else {
        format!("{shown} and {more} more")
    }
}

/// `1 file`, `2 files`.
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
