//! Turns the last checkpoint of a worktree that git has removed into a backup, if it holds work that is nowhere else.

use std::collections::HashSet;

use crate::error::Result;
use crate::git::{Git, Head};
use crate::store::{DocumentId, Store};
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::move_record::{MoveKind, MoveRecord};
use crate::worktree::{Snapshot, WorktreeId, back_up_stored, changed_files};

/// Once for each, so that a backup that was pruned stays gone.
pub(crate) fn back_up_removed_worktrees(git: &Git, store: &Store) -> Result<()> {
    let mut seen = HashSet::new();
    for attempt in Attempt::everywhere(store)? {
        let is_due = |id: &&WorktreeId| seen.insert((*id).clone()) && id.is_removed(git);
        let Some(worktree) = attempt.worktree.as_ref().filter(is_due) else {
            continue;
        };
        worktree.settle_once(store, || {
            let last = attempt.marks(store).next().transpose()?;
            let id = last.map_or(attempt.first_snapshot, |it| it.snapshot);
            if holds_lost_work(git, &Snapshot::load(store, id)?)? {
                back_up_stored(git, store, worktree, id, note_for(&attempt, store)?)?;
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn holds_lost_work(git: &Git, snapshot: &Snapshot) -> Result<bool> {
    let Head { commit, branch } = &snapshot.head;
    let tip = match branch {
        Some(branch) => git.refs([branch])?.remove(branch),
        None => None,
    };
    // The user may have committed it since.
    for commit in tip.iter().chain([commit]) {
        let committed = Snapshot::of_commit(Head {
            commit: commit.clone(),
            branch: None,
        });
        if changed_files(git, snapshot, &committed)?.is_empty() && git.is_on_a_branch(commit)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn note_for(attempt: &Attempt, store: &Store) -> Result<DocumentId> {
    let marks = attempt.marks_in_order(store)?;
    let first_prompt = marks.iter().find(|it| it.is_the_users_prompt());
    store.save(&MoveRecord {
        kind: MoveKind::WorktreeRemoval,
        session: Some(attempt.info()),
        task: None,
        also_in: Vec::new(),
        first_words: first_prompt.map(|it| it.first_words()),
        took_back: Vec::new(),
        left_work_in: Default::default(),
        is_exact: false,
        lessons: Vec::new(),
        last_check: None,
        restart_before: None,
        restart_after: None,
        base: Some(attempt.task.base),
    })
}
