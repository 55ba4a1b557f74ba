//! The move to a checkpoint.

use pi_refactor_protocol::{BackupCause, OsText, Rewind};

use super::attempt::Attempt;
use super::keep::Keeping;
use super::route::Route;
use super::turn::{self, Edge};
use crate::error::Result;
use crate::worktree::{Plan, Snapshot, Target, Worktree};

pub(super) fn rewind(
    worktree: &mut Worktree,
    cwd: &OsText,
    request: &Rewind,
) -> Result<(Plan, Route)> {
    let id = request.session.as_deref();
    let attempt = Attempt::chosen(worktree, id)?.ok_or_else(|| Attempt::missing(id))?;
    let marks = attempt.marks_in_order(&worktree.store)?;
    let edge = if request.after {
        Edge::End
    } else {
        Edge::Start
    };
    let mark = match request.number {
        0 => None,
        number => Some(&marks[turn::position(&marks, number, edge)?]),
    };
    let mut target = Target::new(match mark {
        Some(mark) => Snapshot::load(&worktree.store, mark.snapshot)?,
        None => attempt.task.base_snapshot(&worktree.store)?,
    });
    target.spared = attempt.task.spared.clone();
    target.taken = mark.map(|mark| mark.time).or(attempt.task.taken);

    let mut route = Route::new(worktree, BackupCause::Rewind, Some(attempt.info()))?;
    if attempt.task.attempt == 1 {
        let first_words = marks.iter().find_map(|mark| mark.words.clone());
        route.note.first_words = first_words.or(route.note.first_words);
    }
    let keeping = Keeping {
        cwd,
        paths: &request.keep,
        between_turns: request.keep_between_turns,
        session: Some((&attempt, mark)),
    };
    Ok((keeping.plan(worktree, target, &mut route)?, route))
}
