//! The files that the task's attempts changed and read.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use pi_refactor_protocol::Outcome;

use super::acts::Work;
use super::changes::{Place, is_foreign};
use super::facts::{ChangedFile, FileState};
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
        let calls = work.after(last_call_before).iter().map(|act| act.call);
        for call in calls.filter(|call| call.outcome == Outcome::Ok) {
            for path in call.paths.iter().map(String::as_str) {
                // A hidden folder elsewhere is a host's own, as for a skill.
                let is_incidental = work.ground.place(path) == Place::Scratch
                    || (is_foreign(path) && path.contains("/."));
                if call.kind == Kind::Edit && call.creates(path) && !uses.contains_key(path) {
                    created.insert(path.to_owned());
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
        let listed = work.attempt.facts.files.iter().flatten();
        let added = listed.filter(|file| file.state == FileState::Added);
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
    let is_of_the_task = |work: &&Work| work.acts.is_empty() || work.reaches(last_call_before);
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
    let changes = work.changes_after(last_call_before);
    let last_edited = changes.flat_map(|change| &change.paths).last()?;
    work.ground.worktree_of(last_edited).map(Into::into)
}

fn changes(work: &Work, last_call_before: u32) -> Changes {
    let mut edits: BTreeMap<&str, Vec<u32>> = BTreeMap::new();
    for change in work.changes_after(last_call_before) {
        for path in &change.paths {
            edits
                .entry(path)
                .or_default()
                .extend(change.call.map(|call| call.number));
        }
    }
    let facts = work.attempt.facts;
    let is_listed = |path: &str| facts.files.iter().flatten().any(|file| file.path == path);
    // Without the worktree's root, a session that ran in a subfolder names its files from there.
    let calls_for = |path: &str| {
        let tails = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
        let mut tails = tails
            .filter(|tail| facts.root.is_none() && edits.contains_key(tail) && !is_listed(tail));
        edits.get(path).or_else(|| edits.get(tails.next()?))
    };
    let changed = |path: &str, state| Changed {
        path: path.into(),
        state,
        calls: calls_for(path).cloned().unwrap_or_default(),
    };
    let listed = |file: &ChangedFile| changed(&file.path, Some(file.state));
    let mut files: Vec<Changed> = match &facts.files {
        None => edits.keys().map(|path| changed(path, None)).collect(),
        Some(files) => files.iter().map(listed).collect(),
    };
    files.sort_by_key(|file| (is_foreign(&file.path), Reverse(file.calls.len())));
    Changes {
        attempt: work.attempt.number,
        files,
        is_gits: facts.files.is_some(),
        commits: facts.commits,
    }
}
