//! The net change to one file, as far as a packet may show it.

use std::collections::HashMap;
use std::sync::LazyLock;

use imara_diff::{Algorithm, Diff, InternedInput};
use regex::Regex;

use crate::analysis::facts::{Facts, FileDiff};
use crate::analysis::turns::Turn;
use crate::trace::patterns::any_of;
use crate::trace::{Rewrite, scrub};

/// No packet has room for the diffs of more turns than the last so many.
pub(crate) const MOST_TURNS_DIFFED: usize = 40;
/// More than a packet has room for.
const MOST_LINES: usize = 80;
const LONGEST_LINE: usize = 240;
/// Stands between two changes to one file.
pub(super) const HUNK: &str = "@@";

impl FileDiff {
    /// Each side is masked whole, since a change may lie inside a private key and lack the line that says so.
    pub(crate) fn between(path: &str, old: &[u8], new: &[u8]) -> Self {
        let masked = |bytes| scrub(String::from_utf8_lossy(bytes).into_owned());
        match is_only_named(path) {
            true => Self::named(path),
            false => Self::of_pieces(path, &[(masked(old), masked(new))]),
        }
    }

    fn of_pieces(path: &str, pieces: &[(String, String)]) -> Self {
        let mut diff = Self::named(path);
        if !is_only_named(path)
            && pieces
                .iter()
                .all(|(old, new)| is_source(old) && is_source(new))
        {
            pieces.iter().for_each(|(old, new)| diff.add(old, new));
        }
        diff
    }

    /// Lines that differ only in white space are the same, and blank ones are none.
    fn add(&mut self, old: &str, new: &str) {
        let [old, new] = [old, new].map(|text| {
            let lines = text.lines().filter(|line| !line.trim().is_empty());
            lines.collect::<Vec<_>>()
        });
        // Of what the two begin with, only a line of context is needed.
        let same = old.iter().zip(&new).take_while(|(old, new)| old == new);
        let skipped = same.count().saturating_sub(1);
        let (old, new) = (&old[skipped..], &new[skipped..]);
        let [old_keys, new_keys] =
            [old, new].map(|lines| lines.iter().map(|line| squeezed(line)).collect::<Vec<_>>());
        let mut input = InternedInput::default();
        input.update_before(old_keys.iter().map(Vec::as_slice));
        input.update_after(new_keys.iter().map(Vec::as_slice));
        let mut diff = Diff::compute(Algorithm::Histogram, &input);
        diff.postprocess_no_heuristic(&input);
        for hunk in diff.hunks() {
            let [removed, added] =
                [hunk.before, hunk.after].map(|it| it.start as usize..it.end as usize);
            // A formatter moves line breaks too.
            if old_keys[removed.clone()].concat() != new_keys[added.clone()].concat() {
                let context = &new[added.start.saturating_sub(1)..added.start];
                self.add_hunk(context, &old[removed], &new[added]);
            }
        }
    }

    fn add_hunk(&mut self, context: &[&str], removed: &[&str], added: &[&str]) {
        let room = MOST_LINES.saturating_sub(self.lines.len());
        // What was put in says more of a try than what it replaced.
        let shown_removed = &removed[..removed
            .len()
            .min(room.saturating_sub(added.len()).max(room / 8))];
        let shown_added = &added[..added.len().min(room - shown_removed.len())];
        self.more += removed.len() + added.len() - shown_removed.len() - shown_added.len();
        if room == 0 {
            return;
        }
        let all = context.iter().chain(shown_removed).chain(shown_added);
        let indent = all
            .map(|line| line.len() - line.trim_start_matches([' ', '\t']).len())
            .min();
        self.lines
            .extend((!self.lines.is_empty()).then(|| HUNK.into()));
        for (sign, lines, others) in [
            (' ', context, &[][..]),
            ('-', shown_removed, added),
            ('+', shown_added, removed),
        ] {
            for (at, line) in lines.iter().enumerate() {
                let text = match far_difference(line, others.get(at).copied()) {
                    Some(start) => format!("…{}", &line[start..]),
                    None => line[indent.unwrap_or(0)..].into(),
                };
                self.lines.push(
                    [sign]
                        .into_iter()
                        .chain(text.chars().take(LONGEST_LINE))
                        .collect(),
                );
            }
        }
    }
}

fn squeezed(line: &str) -> Vec<u8> {
    let mut bytes = line.as_bytes().to_vec();
    bytes.retain(|byte| !byte.is_ascii_whitespace());
    bytes
}

/// Where to begin a line whose change would otherwise be cut off.
fn far_difference(line: &str, other: Option<&str>) -> Option<usize> {
    let common = line
        .bytes()
        .zip(other?.bytes())
        .take_while(|(one, other)| one == other)
        .count();
    (common > LONGEST_LINE / 2).then(|| line.floor_char_boundary(common - 40))
}

/// Lock files, what tools generate, and files of secrets.
fn is_only_named(path: &str) -> bool {
    static NAMES: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"(?:[.-]lock(?:b|file|\.json|\.yaml|\.hcl)?|go\.(?:work\.)?sum|shrinkwrap\.json|Package\.resolved)$",
            r"(?:\.min\.(?:js|css)|\.map|\.snap|\.svg|\.pb\.(?:go|cc|h)|_pb2\.pyi?|\.g\.dart|[._](?:gen|generated)\.[a-z]+)$",
            r"(?:^|/)(?:node_modules|dist|vendor|generated|__generated__)/",
            r"(?:^|/)(?:\.env(?:\.[^/]+)?|\.envrc|\.netrc|\.pgpass|credentials(?:\.json)?|id_[a-z0-9]+)$|\.(?:env|pem|key)$",
        ])
    });
    NAMES.is_match(path) && !path.ends_with(".example")
}

/// Neither binary, nor marked at its top as generated.
fn is_source(text: &str) -> bool {
    static GENERATED: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            "@generated",
            "DO NOT EDIT",
            "(?i-u:file (?:is|was) auto(?:matically |-)?generated)",
        ])
    });
    !text.contains('\0') && !GENERATED.is_match(&text[..text.floor_char_boundary(300)])
}

/// Gives those of an attempt's turns that have no steps their diffs.
pub(super) fn add_from_edit_calls(turns: &mut [Turn], facts: &Facts) {
    // Git lists no ignored file, and those are private.
    let listed = facts.files.as_ref();
    let is_public = |path: &str| listed.is_none_or(|files| files.iter().any(|it| it.path == path));
    let mut pieces = Pieces::default();
    let oldest = turns.len().saturating_sub(MOST_TURNS_DIFFED);
    for turn in turns[oldest..].iter_mut().filter(|it| !it.edits.is_empty()) {
        let rewrites = turn.edits.iter().flat_map(|call| call.rewrites());
        rewrites
            .filter(|it| is_public(it.path))
            .for_each(|it| pieces.apply(it));
        for (diff, _) in &mut turn.files {
            *diff = pieces.take(&diff.path);
        }
    }
}

/// Adds up edit calls, of which each shows only a piece of its file.
#[derive(Default)]
struct Pieces<'a> {
    /// By file: each piece as it was when the turn began, and as it is now.
    changed: HashMap<&'a str, Vec<(String, String)>>,
    /// The text of files that were written whole.
    whole: HashMap<&'a str, String>,
}

impl<'a> Pieces<'a> {
    fn apply(&mut self, Rewrite { path, old, new }: Rewrite<'a>) {
        let known = self
            .whole
            .get(path)
            .map(|text| (text.clone(), text.clone()));
        let pieces = self
            .changed
            .entry(path)
            .or_insert_with(|| Vec::from_iter(known));
        let Some(old) = old else {
            let before: Vec<String> = pieces.drain(..).map(|(before, _)| before).collect();
            pieces.push((before.join("\n"), new.clone()));
            self.whole.insert(path, new);
            return;
        };
        if let Some(text) = self.whole.get_mut(path).filter(|_| !old.is_empty()) {
            *text = text.replacen(&old, &new, 1);
        }
        if let Some((_, now)) = pieces
            .iter_mut()
            .rfind(|(_, now)| !old.is_empty() && now.contains(&old))
        {
            *now = now.replacen(&old, &new, 1);
            return;
        }
        // This edit may span earlier ones. A short piece can be found in it by chance.
        let mut before = old.clone();
        for (earlier, now) in
            pieces.extract_if(.., |(_, now)| now.len() >= 12 && old.contains(now.as_str()))
        {
            before = before.replacen(&now, &earlier, 1);
        }
        pieces.push((before, new));
    }

    /// What has changed in that file since the last time.
    fn take(&mut self, path: &str) -> FileDiff {
        FileDiff::of_pieces(path, &self.changed.remove(path).unwrap_or_default())
    }
}
