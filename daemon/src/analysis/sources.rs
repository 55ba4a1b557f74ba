//! What the task was read from: an issue, review comments, a page or a document.

use std::cmp::Reverse;
use std::collections::HashSet;

use pi_refactor_protocol::Outcome;

use super::acts::{Act, Work};
use super::command::{Command, without_prose};
use super::deeds::{Deed, DeedKind, api_request};
use super::requests::Requests;
use super::source_text;
pub(crate) use super::source_text::SourceKind;
use crate::trace::patterns::{holds_any, is_among};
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
    /// Those of the task's first turn that has any in their order, then the others, newest first. Files come last.
    pub(crate) main: Vec<Source<'a>>,
    /// Those from before the task, and those that are too many.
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
    // The last turn in which the agent has begun to look around by itself.
    let (mut drafts, mut last_explored) = (Vec::new(), None);
    for act in work.iter().flat_map(|it| &it.acts) {
        let turn = requests.turn_of(act.call.number);
        if let Some(change) = act.change.as_ref().filter(|change| !change.is_gits) {
            // A document that is the first thing to be changed is the work, and not its source.
            if last_edit != Some(turn) {
                sources.retain(|it| {
                    !change.paths.contains(&it.name) || requests.turn_of(it.call.number) != turn
                });
            }
            edited.extend(&change.paths);
            last_edit = Some(turn);
        }
        if may_be_posted(act) {
            drafts.push(act.call.input.as_str());
        }
        let Some(mut source) = source(act, last_explored != Some(turn)) else {
            if act.call.outcome != Outcome::Failed {
                last_explored = Some(turn);
            }
            continue;
        };
        let is_own = drop_own_lines(&mut source, &drafts);
        // What the agent wrote itself, or looked up along the way, is not where its task came from.
        let is_just_published = published
            .iter()
            .any(|&call| call <= act.call.number && requests.turn_of(call) == turn);
        let is_an_aside = is_own || is_just_published || last_edit == Some(turn);
        let is_wanted = match source.kind {
            SourceKind::File => turn >= requests.first && !edited.contains(&source.name),
            _ => !is_an_aside || holds_any(&source.name, "comments reviews reviewThreads"),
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
    let turns = sources.iter().map(|it| requests.turn_of(it.call.number));
    let opening = turns.filter(|&turn| turn >= requests.first).min();
    let [mut first, mut later, mut files, mut minor] = <[Vec<Source>; 4]>::default();
    for source in sources {
        match requests.turn_of(source.call.number) {
            _ if source.kind == SourceKind::File => files.push(source),
            turn if turn < requests.first => minor.push(source),
            turn if Some(turn) == opening => first.push(source),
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

/// `opens_turn` says that the agent did nothing else since the last message, which is thus likely what led to it.
fn source<'a>(act: &Act<'a>, opens_turn: bool) -> Option<Source<'a>> {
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
        .find(|step| reads_a_task(step, opens_turn))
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
                .find(|it| is_task_page(it, opens_turn))?;
            return found(SourceKind::Page, address.into());
        }
        _ => {}
    }
    let only_reads =
        call.kind == Kind::Read || act.command.as_ref().is_some_and(|it| it.only_views());
    match &call.paths[..] {
        [path] if only_reads && opens_turn && is_task_document(path) => {
            found(SourceKind::File, path.clone())
        }
        _ => None,
    }
}

/// Wherever it stands in its turn.
pub(super) fn may_be_one(call: &Call, command: Option<&Command>) -> bool {
    let steps = command.map_or(&[][..], |command| &command.steps);
    let shown = steps.iter().flat_map(Step::files_shown);
    call.remote().is_some()
        || steps.iter().any(|step| reads_a_task(step, true))
        || shown
            .chain(call.paths.iter().cloned())
            .any(|path| is_task_document(&path))
}

/// The documents that every project has are opened far more often to be edited than to be followed.
fn is_task_document(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.rsplit_once('.').is_some_and(|(stem, extension)| {
        is_among(extension, "md mdx txt rst org adoc")
            && !is_among(
                stem,
                "README CHANGELOG CLAUDE AGENTS SKILL CONTRIBUTING CMakeLists requirements",
            )
    })
}

fn reads_a_task(step: &Step, opens_turn: bool) -> bool {
    let mentions = |list| step.arguments().iter().any(|it| holds_any(it, list));
    match (step.program(), step.after_options()) {
        ("gh" | "glab", ["api", ..]) => {
            api_request(step).is_none()
                && mentions("comments reviews reviewThreads issues/ .body /notes discussions")
        }
        (
            "gh" | "glab" | "tea" | "jira" | "linear",
            ["issue" | "pr" | "mr", "view" | "show", ..],
        ) => !step.has(&["--json"]) || mentions("body comments reviews Reviews"),
        ("gh", ["run", "view", ..]) => step.has(&["--log-failed"]),
        ("bd" | "br", ["show", ..]) | ("acli", ["jira", _, "view", ..]) => true,
        ("curl" | "wget", _) => step.operands().any(|word| is_task_page(word, opens_turn)),
        _ => false,
    }
}

fn is_task_page(word: &str, opens_turn: bool) -> bool {
    let Some((_, address)) = word.split_once("://") else {
        return false;
    };
    let is_local = address.starts_with("localhost") || address.starts_with("127.");
    !is_local && (opens_turn || address.contains("/issues/") || address.contains("/pull"))
}
