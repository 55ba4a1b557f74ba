//! What the worktree and the checkpoints have to tell a packet.

use pi_refactor_protocol::Change;

use super::route::Route;
use crate::error::Result;
use crate::git::RepoPath;
use crate::packet::{ChangedFile, Facts, FileState, Kept, Remaining, TurnChanges};
use crate::tasks::records::turn::{CheckpointRecord, Turn};
use crate::tasks::target::Base;
use crate::worktree::{MovePlan, Snapshot, Worktree};

pub(super) fn facts_of(
    worktree: &Worktree,
    plan: &MovePlan,
    route: &Route,
    base: &Base,
    marks: &[CheckpointRecord],
) -> Result<Facts> {
    let remaining = route.remaining_edits.iter().map(|edit| Remaining {
        path: edit.path.clone(),
        reason: edit.reason.clone(),
    });
    Ok(Facts {
        base: Some(plan.branches.to.commit.to_string()),
        files: Some(plan.files().map(changed_file).collect()),
        commits: plan.branches.dropped.len(),
        kept: base.first_turn.as_ref().map(kept_from),
        spared: route.spared.files.clone(),
        spared_commits: route.spared.commit_count,
        remaining: remaining.collect(),
        lost: plan.lost().map(ToString::to_string).collect(),
        turns: turn_changes(worktree, marks, &plan.now.snapshot)?,
        root: Some(worktree.git.root.display().to_string()),
        ..Facts::default()
    })
}

fn kept_from(mark: &CheckpointRecord) -> Kept {
    Kept {
        checkpoint: mark.number,
        time: mark.time,
        words: mark.words.clone(),
    }
}

/// The attempt did the opposite of what the restart does.
fn changed_file((path, change): (&RepoPath, Change)) -> ChangedFile {
    let state = match change {
        Change::Create => FileState::Deleted,
        Change::Replace => FileState::Modified,
        Change::Remove => FileState::Added,
    };
    ChangedFile {
        path: path.to_string(),
        state,
    }
}

fn turn_changes(
    worktree: &Worktree,
    marks: &[CheckpointRecord],
    now: &Snapshot,
) -> Result<Vec<TurnChanges>> {
    let mut turns = Vec::new();
    for Turn { start, end } in Turn::all(marks) {
        let files = match end {
            _ if !start.is_of_a_turn() => continue,
            Some(end) => end.changed.clone(),
            None => {
                worktree.changed_files(&Snapshot::load(&worktree.store, start.snapshot)?, now)?
            }
        };
        turns.push(TurnChanges {
            number: start.number,
            began: start.time,
            ended: end.map(|end| end.time),
            files: files.iter().map(RepoPath::to_string).collect(),
            ..TurnChanges::default()
        });
    }
    Ok(turns)
}
