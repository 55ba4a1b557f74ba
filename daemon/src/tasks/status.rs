//! Describes a worktree.

use pi_refactor_protocol::WorktreeStatus;

use crate::error::Result;
use crate::git::Git;
use crate::store::Store;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::catalog::{Catalog, Listed};
use crate::tasks::records::turn::{CheckpointRecord, Turn};
use crate::tasks::routes::destination::head_if_restarted;
use crate::tasks::sessions::waiting::Waiting;
use crate::worktree::Worktree;

/// With no `worktree`, nothing is recorded.
pub(crate) fn status(
    git: &Git,
    worktree: Option<&mut Worktree>,
    session: Option<&str>,
) -> Result<WorktreeStatus> {
    let catalog = Catalog::read(git, worktree.as_deref())?;
    let mut status = WorktreeStatus {
        worktree: git.root.display().to_string(),
        head: Some(git.head()?)
            .filter(|it| !it.commit.is_null())
            .as_ref()
            .map(Into::into),
        session: None,
        base: None,
        checkpoints: 0,
        backups: catalog.own().count(),
        latest_backup: catalog.last_move().map(Listed::names),
        waiting_packet: None,
        store_bytes: 0,
        watching: false,
        warnings: catalog.warnings.clone(),
    };
    let Some(worktree) = worktree else {
        return Ok(status);
    };
    if session.is_none() {
        Attempt::warn_of_damage(worktree)?;
    }
    if let Some(attempt) = Attempt::meant(worktree, session)? {
        let marks = attempt.marks_in_order(&worktree.store)?;
        status.checkpoints = Turn::all(&marks).len();
        // Only turns can move the base. Halfway through a merge, say, it cannot be told.
        let base = match marks.iter().any(CheckpointRecord::is_of_a_turn) {
            true => head_if_restarted(worktree, &attempt).ok(),
            false => Some(attempt.task.head.clone()),
        };
        status.base = base.as_ref().map(Into::into);
        status.session = Some(attempt.info());
    }
    status.waiting_packet = Waiting::find(worktree)?.map(|waiting| waiting.info(worktree));
    status.store_bytes = Store::size_in(&git.common_dir);
    status.watching = worktree.is_watched();
    status.warnings.extend(worktree.take_warnings());
    Ok(status)
}
