//! What the worktree and the checkpoints have to tell a packet.

use pi_refactor_protocol::Change;

use super::route::Route;
use crate::error::Result;
use crate::git::RepoPath;
use crate::packet::{ChangedFile, Facts, FileDiff, FileState, Kept, Remaining, TurnChanges};
use crate::tasks::records::turn::{CheckpointRecord, Turn};
use crate::tasks::target::{Base, ChangedPath, Stretch, Undone};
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
    let undone = match marks
        .first()
        .filter(|first| first.time < base.steps_known_from)
    {
        Some(first) => Undone::since(first.time, worktree, &route.note.task)?,
        None => Undone::default(),
    };
    let public = plan.files().filter(|(path, _)| !plan.is_private(path));
    Ok(Facts {
        base: Some(plan.branches.to.commit.to_string()),
        files: Some(public.map(changed_file).collect()),
        commits: plan.dropped_commits().len(),
        kept: base.first_turn.as_ref().map(kept_from),
        spared: route.spared.files.clone(),
        spared_commits: route.spared.commit_count,
        remaining: remaining.collect(),
        lost: plan.lost().map(ToString::to_string).collect(),
        turns: turn_changes(worktree, plan, base, marks, &undone)?,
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

/// By their steps where those are known, and else by their two checkpoints.
fn turn_changes(
    worktree: &Worktree,
    plan: &MovePlan,
    base: &Base,
    marks: &[CheckpointRecord],
    undone: &Undone,
) -> Result<Vec<TurnChanges>> {
    let mut turns = Vec::new();
    for turn in Turn::all(marks)
        .into_iter()
        .filter(|it| it.start.is_of_a_turn())
    {
        if turn.start.time >= base.steps_known_from {
            let goes =
                |file: &ChangedPath| file.goes && !file.path.is_within_any(&plan.target.kept);
            turns.extend(by_steps(turn, &base.work, goes));
            continue;
        }
        let files = match turn.end {
            Some(end) => end.changed.clone(),
            None => worktree.all_changed_files(
                &Snapshot::load(&worktree.store, turn.start.snapshot)?,
                &plan.now.snapshot,
            )?,
        };
        let files: Vec<String> = files.iter().map(RepoPath::to_string).collect();
        let was_undone = undone.covers(turn.start.time);
        turns.push(TurnChanges {
            gone: was_undone.then(|| files.iter().map(|path| FileDiff::named(path)).collect()),
            files,
            was_undone,
            ..bare(turn)
        });
    }
    Ok(turns)
}

fn bare(Turn { start, end }: Turn) -> TurnChanges {
    TurnChanges {
        number: start.number,
        began: start.time,
        ended: end.map(|end| end.time),
        words: start.words.clone().filter(|_| start.is_the_users_prompt()),
        gone: Some(Vec::new()),
        ..TurnChanges::default()
    }
}

/// One for each of the turn's stretches, or else one with no change.
pub(super) fn by_steps(
    turn: Turn,
    work: &[Stretch],
    goes: impl Fn(&ChangedPath) -> bool,
) -> Vec<TurnChanges> {
    let mut parts: Vec<TurnChanges> = Vec::new();
    let later = &work[work.partition_point(|it| it.began < turn.start.time)..];
    for stretch in later.iter().take_while(|it| it.turn == turn.start.number) {
        let gone = stretch
            .files
            .iter()
            .filter(|file| stretch.was_undone || goes(file));
        parts.push(TurnChanges {
            began: if parts.is_empty() {
                turn.start.time
            } else {
                stretch.began
            },
            files: stretch
                .files
                .iter()
                .map(|file| file.diff.path.clone())
                .collect(),
            gone: Some(gone.map(|file| file.diff.clone()).collect()),
            was_undone: stretch.was_undone,
            ..bare(turn)
        });
    }
    if parts.is_empty() {
        parts.push(bare(turn));
    }
    parts
}
