//! The lines of a source that say something, without markup, menus and the fields of an answer in JSON.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::trace::patterns::{any_of, regex};
use crate::trace::{Call, is_status_line, scrub};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SourceKind {
    /// An issue, a pull request or a review.
    Thread,
    /// Of a run in CI.
    Log,
    Page,
    /// It may still be there to read.
    File,
}

/// `name` is the command, the address or the path.
pub(super) fn lines(call: &Call, kind: SourceKind, name: &str) -> Vec<String> {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"(?s:<!--.*?-->|<picture>.*?</picture>)|!\[[^\]]*\]\([^)]*\)",
            r"</?(?:a|b|br|details|div|h[1-6]|img|li|p|span|sub|summary|sup|ul)(?: [^>]*)?/?>",
            r"(?m)^(?:state|author|labels|assignees|reviewers|projects|milestone|number|comments|association|edited|status|additions|deletions|auto-merge):\t.*",
        ])
    });
    let output = call.output.as_str();
    let text = match kind {
        SourceKind::File => call.file_text(),
        SourceKind::Log => failure_in_log(output).into(),
        _ if output.trim_start().starts_with(['{', '[']) && output.contains("\":") => {
            written_fields(call).into()
        }
        SourceKind::Page => page_text(output, name).into(),
        SourceKind::Thread => output.into(),
    };
    // A secret in JSON was escaped when the output was masked.
    let text = scrub(MARKUP.replace_all(&text, "").into_owned());
    let (mut lines, mut seen) = (Vec::new(), HashSet::new());
    let is_long_page = kind == SourceKind::Page && text.len() > 2000;
    for line in text
        .lines()
        .filter(|line| line.contains(char::is_alphanumeric) && !is_status_line(line))
    {
        let words: Vec<&str> = line.split_whitespace().collect();
        // The short lines of a page are mostly its menus.
        let is_menu = is_long_page && word_count(line) < 8 && !line.starts_with('#');
        if !is_menu && lines.len() < 200 && seen.insert(line) && line != "null" {
            lines.push(words.join(" "));
        }
    }
    lines
}

/// From the heading that repeats the end of its address, if there is one: what stands above that is the site's.
fn page_text(page: &str, address: &str) -> String {
    static FURNITURE: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"(?s:<head>.*?</head>|<script.*?</script>|<style.*?</style>|<nav.*?</nav>|<svg.*?</svg>)",
            r"(`[^`\n]*`)|!\[[^\]]*\]\([^)]*\)|\[([^\[\]\n]*)\]\([^)]*\)|</?[a-zA-Z!][^<>]*>",
        ])
    });
    let kept = |found: &Captures| {
        let code_or_label = found.get(1).or(found.get(2));
        code_or_label.map_or(String::new(), |text| text.as_str().into())
    };
    let text = FURNITURE.replace_all(page, kept);
    let last_part = address
        .trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or_default();
    let heading = format!("# {}", last_part.trim_end_matches(".md"));
    let title = text
        .lines()
        .position(|line| line.trim().eq_ignore_ascii_case(&heading));
    let lines: Vec<&str> = text.lines().skip(title.unwrap_or(0)).collect();
    lines.join("\n")
}

fn failure_in_log(log: &str) -> String {
    static STAMP: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^[^\t\n]*\t[^\t\n]*\t[^ \n]*Z "));
    super::excerpt::excerpt(&STAMP.replace_all(log, ""), 12).join("\n")
}

/// What people wrote in an answer in JSON, which may be cut short. One with no such text only reports a state.
fn written_fields(call: &Call) -> String {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        regex(r#""(title|path|summary|body|description|content|text)" *: *("(?:[^"\\]|\\.)*")"#)
    });
    let (mut texts, mut has_body) = (Vec::new(), false);
    for found in FIELD.captures_iter(&call.output) {
        let text: String = serde_json::from_str(&found[2]).unwrap_or_default();
        has_body |= !text.is_empty() && !matches!(&found[1], "title" | "path");
        texts.push(text);
    }
    if has_body {
        texts.join("\n")
    } else {
        String::new()
    }
}

/// Scripts without spaces have about two characters to a word.
fn word_count(text: &str) -> usize {
    let unspaced = text
        .chars()
        .filter(|&c| c >= '\u{2e80}' && c.is_alphabetic())
        .count();
    text.split_whitespace().count() + unspaced / 2
}
