//! The files that the task's attempts changed and read.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use pi_refactor_protocol::Outcome;

use super::acts::Work;
use super::changes::{Place, is_foreign};
use super::facts::FileState;
use crate::trace::Kind;

pub(crate) struct Files {
    /// By attempt, oldest first.
    pub(crate) changes: Vec<Changes>,
    /// Files that were there before the task, the most edited and read first, each with the first call that used it.
    pub(crate) to_read: Vec<(String, u32)>,
    /// Files that an attempt made.
    pub(crate) created: BTreeSet<String>,
    /// Where the last edit lies, if that is another worktree than the session's.
    pub(crate) worktree: Option<String>,
}

pub(crate) struct Changes {
    pub(crate) attempt: u32,
    /// The most edited first.
    pub(crate) files: Vec<Changed>,
    /// The list is git's, and so complete. Otherwise it holds what calls name.
    pub(crate) is_gits: bool,
    pub(crate) commits: usize,
}

pub(crate) struct Changed {
    pub(crate) path: String,
    pub(crate) state: Option<FileState>,
    pub(crate) calls: Vec<u32>,
}

#[derive(Default)]
struct Uses {
    first: u32,
    edits: usize,
    all: usize,
}

pub(super) fn find(work: &[Work], last_call_before: u32) -> Files {
    let (mut uses, mut created) = (BTreeMap::<&str, Uses>::new(), BTreeSet::new());
    for work in work {
        let acts = work
            .acts
            .iter()
            .filter(|act| act.call.number > last_call_before && act.call.outcome == Outcome::Ok);
        for call in acts.map(|act| act.call) {
            for path in &call.paths {
                // A hidden folder elsewhere is a host's own, as for a skill.
                let is_incidental = work.ground.place(path) == Place::Scratch
                    || (is_foreign(path) && path.contains("/."));
                if call.kind == Kind::Edit
                    && call.creates(path)
                    && !uses.contains_key(path.as_str())
                {
                    created.insert(path.clone());
                } else if !is_incidental {
                    let uses = uses.entry(path).or_insert(Uses {
                        first: call.number,
                        ..Uses::default()
                    });
                    uses.edits += usize::from(call.kind == Kind::Edit);
                    uses.all += 1;
                }
            }
        }
        let added = work
            .attempt
            .facts
            .files
            .iter()
            .flatten()
            .filter(|file| file.state == FileState::Added);
        created.extend(added.map(|file| file.path.clone()));
    }
    let mut used: Vec<_> = uses
        .into_iter()
        .filter(|(path, _)| !created.contains(*path))
        .collect();
    used.sort_by_key(|(path, uses)| {
        (
            is_foreign(path) || path.contains("node_modules/"),
            Reverse((uses.edits, uses.all)),
        )
    });
    let is_of_the_task = |work: &&Work| {
        work.acts
            .last()
            .is_none_or(|act| act.call.number >= last_call_before)
    };
    Files {
        changes: work
            .iter()
            .filter(is_of_the_task)
            .map(|work| changes(work, last_call_before))
            .collect(),
        to_read: used
            .into_iter()
            .map(|(path, uses)| (path.into(), uses.first))
            .collect(),
        created,
        worktree: work
            .last()
            .and_then(|it| last_worktree(it, last_call_before)),
    }
}

fn last_worktree(work: &Work, last_call_before: u32) -> Option<String> {
    let acts = work
        .acts
        .iter()
        .filter(|act| act.call.number > last_call_before);
    let last_edited = acts
        .flat_map(|act| &act.change)
        .flat_map(|change| &change.paths)
        .next_back()?;
    work.ground.worktree_of(last_edited).map(Into::into)
}

fn changes(work: &Work, last_call_before: u32) -> Changes {
    let mut edits: BTreeMap<&str, Vec<u32>> = BTreeMap::new();
    let acts = work
        .acts
        .iter()
        .filter(|act| act.call.number > last_call_before);
    for change in acts.flat_map(|act| &act.change) {
        for path in &change.paths {
            edits
                .entry(path)
                .or_default()
                .extend(change.call.map(|call| call.number));
        }
    }
    let facts = work.attempt.facts;
    let mut files: Vec<Changed> = match &facts.files {
        None => edits
            .into_iter()
            .map(|(path, calls)| Changed {
                path: path.into(),
                state: None,
                calls,
            })
            .collect(),
        Some(files) => {
            let is_listed = |path: &str| files.iter().any(|file| file.path == path);
            // Without the worktree's root, a session that ran in a subfolder names its files from there.
            let calls_for = |path: &str| {
                let tails = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
                let mut tails = tails.filter(|tail| {
                    facts.root.is_none() && edits.contains_key(tail) && !is_listed(tail)
                });
                edits
                    .get(path)
                    .or_else(|| edits.get(tails.next()?))
                    .cloned()
                    .unwrap_or_default()
            };
            let own = files.iter().map(|file| Changed {
                path: file.path.clone(),
                state: Some(file.state),
                calls: calls_for(&file.path),
            });
            own.collect()
        }
    };
    files.sort_by_key(|file| (is_foreign(&file.path), Reverse(file.calls.len())));
    Changes {
        attempt: work.attempt.number,
        files,
        is_gits: facts.files.is_some(),
        commits: facts.commits,
    }
}
