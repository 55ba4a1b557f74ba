//! Whether a bisect has the worktree away from where the user left it.
//!
//! The backups say so: the newest is then that of a visit, and an undo is the way back. A flag file spares every other
//! request that look.

use std::fs::{self, File};
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use super::running::sessions_in_a_turn;
use crate::error::{Attempted, Code, Result};
use crate::git::Git;
use crate::store::{self, Shelf};
use crate::tasks::records::move_record::{BisectState, MoveKind};
use crate::tasks::records::recorded::RecordedMove;
use crate::worktree::{BackupId, Worktree};

/// Longer than a command gets to leave, and shorter than a hook waits.
const TIME_TO_RETURN: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(20);

pub(crate) fn lock_file(git: &Git) -> PathBuf {
    git.git_dir.join(store::FOLDER).join("bisect.lock")
}

fn flag(worktree: &Worktree) -> PathBuf {
    worktree.git.git_dir.join(store::FOLDER).join("bisect")
}

pub(crate) fn raise_flag(worktree: &Worktree) -> Result<()> {
    fs::write(flag(worktree), "").attempted("write", flag(worktree))
}

/// The backup of the visit under way.
pub(crate) fn unfinished_visit(worktree: &Worktree) -> Result<Option<RecordedMove>> {
    if !flag(worktree).exists() {
        return Ok(None);
    }
    let newest = RecordedMove::all(worktree)?.next();
    if let Some(visit) = newest.filter(|it| it.note.is_a_visit()) {
        if !has_returned(worktree, &visit)? {
            return Ok(Some(visit));
        }
        set_aside(worktree, visit)?;
    }
    let _ = fs::remove_file(flag(worktree));
    Ok(None)
}

fn has_returned(worktree: &Worktree, visit: &RecordedMove) -> Result<bool> {
    let names = worktree.store.names(Shelf::Backups)?;
    let later = names
        .iter()
        .filter(|name| **name > visit.backup.id.to_string());
    let mut later = later.filter_map(|name| RecordedMove::with_id(worktree, name).ok()?);
    Ok(later.any(|it| it.note.restores() == Some(&visit.backup.id)))
}

fn set_aside(worktree: &Worktree, visit: RecordedMove) -> Result<()> {
    let RecordedMove {
        mut backup,
        mut note,
    } = visit;
    note.kind = MoveKind::Bisect(BisectState::Over { visit: None });
    backup.note = worktree.store.save(&note)?;
    worktree
        .store
        .put(Shelf::Backups, &backup.id.to_string(), &backup)
}

fn is_running(git: &Git) -> bool {
    File::open(lock_file(git)).is_ok_and(|lock| lock.try_lock_shared().is_err())
}

/// Has a running bisect put the worktree back and end, so that no agent works on an earlier turn's files and no
/// checkpoint records them. The caller must not hold the worktree.
pub(crate) fn stop_bisect(git: &Git) -> Result<()> {
    let began = Instant::now();
    while is_running(git) && began.elapsed() < TIME_TO_RETURN {
        git.caller.check_cancelled()?;
        fs::write(lock_file(git), "stop").attempted("write", lock_file(git))?;
        thread::sleep(POLL);
    }
    Ok(())
}

/// For a move, which would begin from an earlier turn's files.
pub(crate) fn refuse_during_bisect(worktree: &Worktree) -> Result<()> {
    if is_running(&worktree.git) {
        let (situation, way_back) = situation(worktree);
        return Err(Code::BisectInProgress.refused(situation, way_back));
    }
    Ok(())
}

pub(crate) fn warn_if_away(worktree: &mut Worktree) {
    if let Ok(Some(_)) = unfinished_visit(worktree) {
        let (situation, way_back) = situation(worktree);
        worktree.warnings.push(format!("{situation} {way_back}"));
    }
}

/// Whether a move to that backup ends a visit. If so, it needs no warning of one.
pub(crate) fn is_way_back(worktree: &mut Worktree, to: &BackupId) -> Result<bool> {
    let is_way_back = unfinished_visit(worktree)?.is_some_and(|visit| visit.backup.id == *to);
    if is_way_back {
        let (situation, _) = situation(worktree);
        worktree.warnings.retain(|it| !it.starts_with(situation));
    }
    Ok(is_way_back)
}

fn situation(worktree: &Worktree) -> (&'static str, &'static str) {
    if is_running(&worktree.git) {
        return (
            "A bisect is running here, and will set aside whatever changes meanwhile.",
            "Let it end, or press Ctrl-C in its terminal.",
        );
    }
    (
        "A bisect was interrupted here, so the files may be those of an earlier turn.",
        "`pi-refactor undo` goes back to where it began.",
    )
}

/// A bisect would move the files under another bisect, or under an agent.
pub(crate) fn refuse_if_busy(worktree: &Worktree) -> Result<()> {
    if unfinished_visit(worktree)?.is_some() {
        let (situation, way_back) = situation(worktree);
        return Err(Code::BisectInProgress.refused(situation, way_back));
    }
    match sessions_in_a_turn(worktree)?.first() {
        Some(session) => Err(Code::TurnRunning.refused(
            format!("A turn of the session {session:?} is running in this worktree."),
            format!("Let it end. If it was interrupted, say so with `pi-refactor checkpoint --session {session}`."),
        )),
        None => Ok(()),
    }
}
