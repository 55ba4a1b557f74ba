//! The files that attempts changed and read.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use pi_refactor_protocol::Outcome;

use super::FileState;
use super::history::{Attempt, History};
use super::layout::{Item, Rank, Section, Sheet};
use super::quote::{cite, cite_all, code, count, listed};
use crate::trace::shell;
use crate::trace::{Call, Kind};

/// The calls that touched each path.
type Uses<'a> = BTreeMap<&'a str, Vec<u32>>;

fn edited<'a>(calls: impl Iterator<Item = &'a Call>) -> Uses<'a> {
    let mut uses = Uses::new();
    for call in calls.filter(|call| call.kind == Kind::Edit && call.changes_files()) {
        call.paths
            .iter()
            .for_each(|path| uses.entry(path).or_default().push(call.number));
    }
    uses.values_mut().for_each(Vec::dedup);
    uses
}

/// The files that were read or edited, other than those that an attempt created: the restart removes them.
fn read(task: &History) -> Uses<'_> {
    let mut uses = Uses::new();
    for attempt in &task.attempts {
        let mut written = HashSet::new();
        for call in attempt
            .calls
            .iter()
            .filter(|call| call.outcome == Outcome::Ok)
        {
            for path in call.paths.iter().map(String::as_str) {
                if call.kind == Kind::Edit && creates(call, path) {
                    written.insert(path);
                } else if uses.contains_key(path)
                    || !(written.contains(path) || is_incidental(path))
                {
                    uses.entry(path).or_default().push(call.number);
                }
            }
        }
    }
    uses
}

fn creates(edit: &Call, path: &str) -> bool {
    let adds = |line: &str| {
        (line.starts_with("*** Add File: ") || line.starts_with("*** Move to: "))
            && line.trim_end().ends_with(path)
    };
    edit.name.eq_ignore_ascii_case("write") || edit.input.lines().any(adds)
}

fn is_foreign(path: &str) -> bool {
    path.starts_with(['/', '~']) || path.contains("node_modules/")
}

/// A scratch file, or one of a host's own, such as a skill.
fn is_incidental(path: &str) -> bool {
    shell::is_scratch(path) || (path.starts_with(['/', '~']) && path.contains("/."))
}

/// The project's own files first, and among them the most used.
fn by_use(uses: Uses<'_>) -> Vec<(&str, Vec<u32>)> {
    let mut files: Vec<_> = uses.into_iter().collect();
    files.sort_by_key(|(path, calls)| (is_foreign(path), Reverse(calls.len())));
    files
}

/// Returns the files worth reading again, as code spans with citations.
pub(super) fn write(sheet: &mut Sheet, task: &History) -> Vec<String> {
    for (age, attempt) in task.attempts.iter().rev().enumerate() {
        let name = if task.attempts.len() == 1 {
            "The attempt".into()
        } else {
            format!("Attempt {}", attempt.number)
        };
        write_changes(
            sheet,
            attempt,
            &name,
            if age == 0 {
                Rank::Essential
            } else {
                Rank::Useful
            },
        );
    }

    let edits = edited(task.calls());
    let added = task
        .attempts
        .iter()
        .flat_map(|it| it.facts.files.iter().flatten())
        .filter(|it| it.state == FileState::Added);
    let added: HashSet<&str> = added.map(|file| file.path.as_str()).collect();
    let mut files = by_use(read(task));
    files.retain(|(path, _)| !added.contains(path));
    let cited = |(path, calls): &(&str, Vec<u32>)| format!("{} {}", code(path), cite(calls[0]));
    let only_read: Vec<String> = files
        .iter()
        .filter(|(path, _)| !edits.contains_key(path))
        .map(cited)
        .collect();
    if !only_read.is_empty() {
        let line = |most| {
            format!(
                "- Read but not edited: {}.",
                listed(only_read.iter().cloned(), most)
            )
        };
        sheet.add(Item::new(Section::Evidence, Rank::Useful, line(6)).or_longer(line(12)));
    }
    files.sort_by_key(|(path, _)| {
        (
            is_foreign(path),
            Reverse(edits.get(path).map_or(0, Vec::len)),
        )
    });
    files.iter().take(6).map(cited).collect()
}

fn write_changes(sheet: &mut Sheet, attempt: &Attempt, name: &str, rank: Rank) {
    let edits = edited(attempt.calls.iter());
    let (mut head, lines): (String, Vec<String>) = match &attempt.facts.files {
        None if edits.is_empty() => return,
        None => {
            let line = |(path, calls): (&str, Vec<u32>)| {
                format!("  - {}{}", code(path), edit_note(&calls))
            };
            (
                format!("- {name} edited {}", count(edits.len(), "file")),
                by_use(edits).into_iter().map(line).collect(),
            )
        }
        Some(files) => {
            // A session that ran in a subfolder names its files from there.
            let calls_for = |path: &str| {
                let mut tails = std::iter::once(path)
                    .chain(path.match_indices('/').map(|(at, _)| &path[at + 1..]));
                let is_other_file =
                    |tail: &str| tail != path && files.iter().any(|file| file.path == tail);
                let (tail, calls) = tails.find_map(|tail| edits.get_key_value(tail))?;
                (!is_other_file(tail)).then_some(calls.as_slice())
            };
            let mut files: Vec<_> = files
                .iter()
                .map(|file| (file, calls_for(&file.path).unwrap_or_default()))
                .collect();
            files.sort_by_key(|(_, calls)| Reverse(calls.len()));
            let lines = files.iter().map(|(file, calls)| {
                let state = match file.state {
                    FileState::Added => "added",
                    FileState::Deleted => "deleted",
                    FileState::Modified => "modified",
                };
                format!("  - {state} {}{}", code(&file.path), edit_note(calls))
            });
            (
                format!(
                    "- {name} left {} changed, by git's account",
                    count(files.len(), "file")
                ),
                lines.collect(),
            )
        }
    };
    if attempt.facts.commits > 0 {
        head += &format!(", and made {}", count(attempt.facts.commits, "commit"));
    }
    let text = |most: usize| {
        let more = (lines.len() > most).then(|| format!("  - and {} more", lines.len() - most));
        let head = format!("{head}{}", if lines.is_empty() { "." } else { ":" });
        [head]
            .into_iter()
            .chain(lines.iter().take(most).cloned())
            .chain(more)
            .collect::<Vec<_>>()
            .join("\n")
    };
    sheet.add(Item::new(Section::Evidence, rank, text(6)).or_longer(text(30)));
}

fn edit_note(calls: &[u32]) -> String {
    match calls {
        [] => String::new(),
        [.., last] if calls.len() > 3 => {
            format!(", {} edits, the last {}", calls.len(), cite(*last))
        }
        few => format!(" {}", cite_all(few)),
    }
}
