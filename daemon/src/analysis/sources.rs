//! What the task was read from: an issue, review comments, a page or a document.

use std::cmp::Reverse;
use std::collections::HashSet;

use pi_refactor_protocol::Outcome;

use super::acts::{Act, Work};
use super::command::without_prose;
use super::deeds::{Deed, DeedKind, api_request};
use super::requests::Requests;
use super::source_text;
pub(crate) use super::source_text::SourceKind;
use crate::trace::patterns::is_among;
use crate::trace::shell::Step;
use crate::trace::{Call, Kind, Remote};

/// More than a packet could use.
const MOST: usize = 6;
const MOST_FILES: usize = 2;

pub(crate) struct Source<'a> {
    pub(crate) call: &'a Call,
    /// The command, the address or the path.
    pub(crate) name: String,
    pub(crate) kind: SourceKind,
    /// Those that say something, and that the agent did not write.
    pub(crate) lines: Vec<String>,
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
    let (mut drafts, mut first_read) = (Vec::new(), None);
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
        if may_be_posted(act) {
            drafts.push(act.call.input.as_str());
        }
        if turn >= requests.objective && !act.call.paths.is_empty() {
            first_read.get_or_insert(act.call.number);
        }
        let is_first_read = first_read == Some(act.call.number);
        let Some(mut source) = source(act, asked, is_first_read) else {
            continue;
        };
        let is_own = drop_own_lines(&mut source, &drafts);
        // What the agent wrote itself, or looked up along the way, is not where its task came from.
        let is_just_published = published
            .iter()
            .any(|&call| call <= act.call.number && requests.turn_of(call) == turn);
        let is_an_aside =
            is_own || is_just_published || (last_edit == Some(turn) && !names(asked, &source.name));
        let is_wanted = match source.kind {
            SourceKind::File => turn >= requests.lead_up && !edited.contains(&source.name),
            _ => !is_an_aside || asks_for_remarks(&source.name),
        };
        if !is_wanted || source.lines.is_empty() {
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

/// Whether the call holds text that the agent may have put on a tracker, directly or by way of a file.
fn may_be_posted(act: &Act) -> bool {
    let call = act.call;
    let posts = |step: &Step| is_among(step.program(), "gh glab tea jira linear bd br");
    match &act.command {
        Some(command) => command
            .steps
            .iter()
            .any(|step| posts(step) || !step.targets.is_empty()),
        None if call.kind == Kind::Edit => act.change.is_none(),
        None => call.remote() == Some(Remote::Writes),
    }
}

/// Returns whether there were any.
fn drop_own_lines(source: &mut Source, drafts: &[&str]) -> bool {
    const SHORTEST_TELLING: usize = 30;
    const MOST_DRAFTS: usize = 100;
    let is_own = |line: &String| {
        let mut recent = drafts.iter().rev().take(MOST_DRAFTS);
        line.len() >= SHORTEST_TELLING && recent.any(|draft| draft.contains(line.as_str()))
    };
    let before = source.lines.len();
    source.lines.retain(|line| !is_own(line));
    source.lines.len() < before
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
fn source<'a>(act: &Act<'a>, asked: &str, is_first_read: bool) -> Option<Source<'a>> {
    let call = act.call;
    if !matches!(call.outcome, Outcome::Ok | Outcome::Unknown) {
        return None;
    }
    let found = |kind, name: String| {
        let lines = source_text::lines(call, kind, &name);
        Some(Source {
            call,
            name,
            kind,
            lines,
        })
    };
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
        [path] if only_reads && is_task_document(path, asked, is_first_read) => {
            found(SourceKind::File, path.clone())
        }
        _ => None,
    }
}

/// A document that the user names, or a plan that the agent opens before any other file.
fn is_task_document(path: &str, asked: &str, is_first_read: bool) -> bool {
    const PLANS: &str = "plan plans playbook spec specs task tasks todo prd requirements phase issue issues handoff";
    let name = path.rsplit('/').next().unwrap_or(path);
    let Some((stem, extension)) = name.rsplit_once('.') else {
        return false;
    };
    // The files that every project has are named far more often to be edited than to be followed.
    let is_document = is_among(extension, "md mdx txt rst org adoc")
        && !is_among(stem, "README CHANGELOG CLAUDE AGENTS SKILL CONTRIBUTING");
    let is_a_plan = || {
        let mut words = path.split(|c: char| !c.is_alphabetic());
        extension != "txt" && words.any(|word| is_among(&word.to_lowercase(), PLANS))
    };
    is_document && (asked.contains(name) || (is_first_read && is_a_plan()))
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
                    ".body",
                    "/notes",
                    "discussions",
                ])
        }
        (
            "gh" | "glab" | "tea" | "jira" | "linear",
            ["issue" | "pr" | "mr", "view" | "show", ..],
        ) => !step.has(&["--json"]) || mentions(&["body", "comments", "reviews", "Reviews"]),
        ("gh", ["run", "view", ..]) => step.has(&["--log-failed"]),
        ("bd" | "br", ["show", ..]) | ("acli", ["jira", _, "view", ..]) => true,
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
