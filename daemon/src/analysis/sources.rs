//! What the task was read from: an issue, review comments, a page, or a document that the user named.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::LazyLock;

use pi_refactor_protocol::Outcome;
use regex::Regex;

use super::acts::{Act, Work};
use super::command::without_prose;
use super::deeds::{Deed, DeedKind, api_request};
use super::phrasing::word_count;
use super::requests::Requests;
use crate::trace::patterns::{any_of, is_among, regex};
use crate::trace::shell::Step;
use crate::trace::{Call, Kind, Remote, is_status_line, scrub};

/// More than a packet could use.
const MOST: usize = 6;
const MOST_FILES: usize = 2;

pub(crate) struct Source<'a> {
    pub(crate) call: &'a Call,
    /// The command, the address or the path.
    pub(crate) name: String,
    pub(crate) kind: SourceKind,
}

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

pub(crate) struct Sources<'a> {
    /// Those of the task's first request in their order, then the others, newest first. Files come last.
    pub(crate) main: Vec<Source<'a>>,
    /// Those of finished work, and those that are too many.
    pub(crate) minor: Vec<Source<'a>>,
}

pub(super) fn find<'a>(work: &[Work<'a>], requests: &Requests, deeds: &[Deed]) -> Sources<'a> {
    let is_publishing = |deed: &&Deed| {
        matches!(
            deed.kind,
            DeedKind::NewPullRequest | DeedKind::NewIssue | DeedKind::PullRequestChange
        )
    };
    let published: Vec<u32> = deeds
        .iter()
        .filter(is_publishing)
        .map(|deed| deed.call.number)
        .collect();
    let (mut sources, mut edited, mut last_edit) = (Vec::<Source>::new(), HashSet::new(), None);
    for act in work.iter().flat_map(|it| &it.acts) {
        let turn = requests.turn_of(act.call.number);
        if let Some(change) = act.change.as_ref().filter(|change| !change.is_gits) {
            edited.extend(&change.paths);
            last_edit = Some(turn);
        }
        let asked = requests
            .messages
            .get(turn)
            .map_or("", |message| &message.text);
        let Some(source) = source(act, asked) else {
            continue;
        };
        // What the agent wrote itself, or looked up along the way, is not where its task came from.
        let is_just_published = published
            .iter()
            .any(|&call| call <= act.call.number && requests.turn_of(call) == turn);
        let is_an_aside =
            is_just_published || (last_edit == Some(turn) && !names(asked, &source.name));
        let is_wanted = match source.kind {
            SourceKind::File => turn >= requests.lead_up && !edited.contains(&source.name),
            _ => !is_an_aside || asks_for_remarks(&source.name),
        };
        if !is_wanted || excerpt(&source).is_empty() {
            continue;
        }
        match sources.iter_mut().find(|known| known.name == source.name) {
            Some(known) if source.kind != SourceKind::File => *known = source,
            Some(_) => {}
            None => sources.push(source),
        }
    }
    ranked(sources, requests)
}

fn ranked<'a>(sources: Vec<Source<'a>>, requests: &Requests) -> Sources<'a> {
    let [mut first, mut later, mut files, mut minor] = <[Vec<Source>; 4]>::default();
    for source in sources {
        match requests.turn_of(source.call.number) {
            _ if source.kind == SourceKind::File => files.push(source),
            turn if turn < requests.lead_up => minor.push(source),
            turn if turn <= requests.objective => first.push(source),
            _ => later.push(source),
        }
    }
    later.sort_by_key(|source| Reverse(source.call.number));
    let room = MOST - later.len().min(MOST / 2);
    minor.extend(first.drain(room.min(first.len())..));
    minor.extend(later.drain((MOST - first.len()).min(later.len())..));
    minor.sort_by_key(|source| Reverse(source.call.number));
    files.truncate(MOST_FILES);
    let main = first.into_iter().chain(later).chain(files).collect();
    Sources { main, minor }
}

/// `asked` is the message that the call came after.
fn source<'a>(act: &Act<'a>, asked: &str) -> Option<Source<'a>> {
    let call = act.call;
    if !matches!(call.outcome, Outcome::Ok | Outcome::Unknown) {
        return None;
    }
    let found = |kind, name| Some(Source { call, name, kind });
    if let Some(step) = act
        .command
        .iter()
        .flat_map(|it| &it.steps)
        .find(|step| reads_a_task(step, asked))
    {
        let kind = match (step.program(), step.subcommand()) {
            ("curl" | "wget", _) => SourceKind::Page,
            (_, "run") => SourceKind::Log,
            _ => SourceKind::Thread,
        };
        return found(kind, without_prose(step.invocation()));
    }
    match call.remote() {
        Some(Remote::Reads) => {
            return found(
                SourceKind::Thread,
                format!("{} {}", call.name, call.input.replace('\n', ", ")),
            );
        }
        Some(Remote::FetchesPage) => {
            let address = call
                .input
                .split_whitespace()
                .find(|it| is_named_page(it, asked))?;
            return found(SourceKind::Page, address.into());
        }
        _ => {}
    }
    let only_reads =
        call.kind == Kind::Read || act.command.as_ref().is_some_and(|it| it.only_views());
    match &call.paths[..] {
        [path] if only_reads && is_named_document(path, asked) => {
            found(SourceKind::File, path.clone())
        }
        _ => None,
    }
}

/// The files that every project has are named far more often to be edited than to be followed.
fn is_named_document(path: &str, asked: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.rsplit_once('.').is_some_and(|(stem, extension)| {
        is_among(extension, "md mdx txt rst org adoc")
            && !is_among(stem, "README CHANGELOG CLAUDE AGENTS SKILL CONTRIBUTING")
            && asked.contains(name)
    })
}

fn reads_a_task(step: &Step, asked: &str) -> bool {
    let mentions = |words: &[&str]| {
        step.arguments()
            .iter()
            .any(|it| words.iter().any(|word| it.contains(word)))
    };
    match (step.program(), step.after_options()) {
        ("gh" | "glab", ["api", ..]) => {
            api_request(step).is_none()
                && mentions(&[
                    "comments",
                    "reviews",
                    "reviewThreads",
                    "issues/",
                    "/notes",
                    "discussions",
                ])
        }
        (
            "gh" | "glab" | "tea" | "jira" | "linear",
            ["issue" | "pr" | "mr", "view" | "show", ..],
        ) => !step.has(&["--json"]) || mentions(&["body", "comments", "reviews", "Reviews"]),
        ("gh", ["run", "view", ..]) => step.has(&["--log-failed"]),
        ("bd" | "br", ["show", ..]) => true,
        ("curl" | "wget", _) => step.operands().any(|word| is_named_page(word, asked)),
        _ => false,
    }
}

fn is_named_page(word: &str, asked: &str) -> bool {
    let Some((_, address)) = word.split_once("://") else {
        return false;
    };
    let is_local = address.starts_with("localhost") || address.starts_with("127.");
    !is_local
        && (asked.contains(address.trim_end_matches('/'))
            || address.contains("/issues/")
            || address.contains("/pull"))
}

fn asks_for_remarks(name: &str) -> bool {
    ["comments", "reviews", "reviewThreads"]
        .iter()
        .any(|word| name.contains(word))
}

/// Whether the user's words hold a source's address, file name or number.
fn names(asked: &str, name: &str) -> bool {
    let numbers =
        |text| str::split(text, |c: char| !c.is_ascii_digit()).filter(|it| !it.is_empty());
    asked.contains(name.rsplit('/').next().unwrap_or(name))
        || numbers(name).any(|number| numbers(asked).any(|it| it == number))
}

/// Its lines that say something.
pub(crate) fn excerpt(source: &Source) -> Vec<String> {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"(?s:<!--.*?-->|<picture>.*?</picture>)|!\[[^\]]*\]\([^)]*\)",
            r"</?(?:a|b|br|content|details|div|h[1-6]|img|li|p|span|sub|summary|sup|ul)(?: [^>]*)?/?>",
            r"(?m)^ *[0-9]+(?:→|\t|: )|^<(?:path|type)>.*",
            r"^(?:state|author|labels|assignees|reviewers|projects|milestone|number|comments|association|edited|status|additions|deletions|auto-merge):\t.*",
        ])
    });
    static FURNITURE: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"(?s:<head>.*?</head>|<script.*?</script>|<style.*?</style>|<nav.*?</nav>|<svg.*?</svg>)",
            r"</?[a-zA-Z!][^<>]*>|\]\([^)]*\)|(?m)^[ -]*\[",
        ])
    });
    let output = source.call.output.as_str();
    let text = match source.kind {
        SourceKind::File => output.into(),
        SourceKind::Log => failure_in_log(output).into(),
        _ if output.trim_start().starts_with(['{', '[']) && output.contains("\":") => {
            written_fields(source.call).into()
        }
        SourceKind::Page => FURNITURE.replace_all(output, ""),
        SourceKind::Thread => output.into(),
    };
    // A secret in JSON was escaped when the output was masked.
    let text = scrub(MARKUP.replace_all(&text, "").into_owned());
    let (mut lines, mut seen) = (Vec::new(), HashSet::new());
    let is_long_page = source.kind == SourceKind::Page && text.len() > 2000;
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
