//! What an undo or a restore would take away that the task did not make.

use std::collections::{BTreeSet, HashSet};

use pi_refactor_protocol::Commit;

use super::questions;
use crate::error::Result;
use crate::git::RepoPath;
use crate::store::Side;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::catalog::Listed;
use crate::tasks::records::recorded::RecordedMove;
use crate::tasks::steps::{Owner, Past, Point, SessionRecord};
use crate::tasks::target::{Options, Outside, Subtraction, standing};
use crate::worktree::{MovePlan, Snapshot, Survey, Worktree};

/// Of those that leave the branch, the ones that the backup's own move did not put there.
pub(super) fn commits_made_since(
    listed: &Listed,
    plan: &MovePlan,
    worktree: &Worktree,
) -> Result<Vec<Commit>> {
    let mut dropped = plan.branches.dropped.clone();
    if let Some(recorded) = listed.recorded.as_ref().filter(|_| !dropped.is_empty()) {
        let put_there = worktree
            .git
            .commits_between(&plan.branches.to.commit, &recorded.backup.to.commit)?;
        let put_there: HashSet<_> = put_there.into_iter().map(|commit| commit.id).collect();
        dropped.retain(|commit| !put_there.contains(&commit.id));
    }
    Ok(dropped)
}

/// The files that the plan changes, and that hold uncommitted changes of anyone's but the task's.
pub(super) fn outside_changes_since(
    listed: &Listed,
    plan: &MovePlan,
    worktree: &mut Worktree,
) -> Result<BTreeSet<RepoPath>> {
    let moved = listed
        .recorded
        .as_ref()
        .filter(|it| it.backup.worktree == worktree.id);
    let last_move = RecordedMove::all(worktree)?.next();
    let is_as_moved = |path: &RepoPath| {
        let verdict = last_move
            .as_ref()
            .and_then(|it| worktree.backups().is_as_moved(&it.backup, path));
        verdict == Some(true)
    };
    // No steps are weighed for ignored files and nested repositories: any later change to one counts.
    let apart: BTreeSet<_> = plan
        .paths_apart()
        .filter(|path| !is_as_moved(path))
        .cloned()
        .collect();
    // An undo is the way out of trouble, so it must not rest on the checkpoints being readable.
    if let Some(Ok(Some(outside))) = moved.map(|moved| by_the_steps(moved, &plan.now, worktree)) {
        worktree
            .warnings
            .extend(questions::aftermath(&(&outside.aftermath & &plan.paths())));
        return Ok(&outside.taken_by(plan) | &apart);
    }
    let mut paths = plan.paths();
    paths.retain(|path| plan.now.snapshot.files.contains_key(path) && !is_as_moved(path));
    Ok(&paths | &apart)
}

/// `None` if no session of that move's task is recorded.
fn by_the_steps(
    moved: &RecordedMove,
    now: &Survey,
    worktree: &Worktree,
) -> Result<Option<Outside>> {
    let is_of_its_task = |attempt: &Attempt| {
        let is_its_session = moved
            .note
            .session
            .as_ref()
            .is_some_and(|it| it.id == attempt.id);
        attempt.task.id == moved.note.task || (is_its_session && moved.note.restores().is_none())
    };
    let Some(attempt) = Attempt::all(worktree)?.into_iter().find(is_of_its_task) else {
        return Ok(None);
    };
    let start = Point {
        time: moved.backup.id.time(),
        snapshot: Snapshot::load(&worktree.store, moved.backup.snapshot)?,
    };
    let recorded = SessionRecord::load_since(worktree, attempt, start.time)?;
    let mut past = Past::since(start.clone(), recorded.witness(worktree), now)?;
    let intervals = standing(&past.intervals, start.time);
    let mut changes = intervals.iter().flat_map(|it| it.files.values());
    if changes.all(|(owner, _)| *owner == Owner::Task) {
        return Ok(Some(Outside::default()));
    }
    let (ends, options) = (
        [&start.snapshot, &past.present],
        Options::the_tasks(Side::Ours),
    );
    let without_task =
        Subtraction::settling(&worktree.git, &mut past.merger, ends, &intervals, &options)?;
    Ok(Some(without_task.outside))
}
