//! Describes a worktree. Entering it rolls back a move that was killed there.

use pi_refactor_protocol::{Moment, Status, WorktreeStatus};

use super::Job;
use super::records::{Catalog, Listed, Session};
use crate::error::Result;
use crate::store::Store;

impl Job<'_> {
    pub(super) fn status(self, request: Status) -> Result<WorktreeStatus> {
        let git = self.git(&request.cwd)?;
        let mut worktree = self.enter_if_used(&git)?;
        let catalog = Catalog::read(&git, worktree.as_ref())?;
        let mut status = WorktreeStatus {
            worktree: git.root.display().to_string(),
            head: git.head()?.as_ref().map(Into::into),
            session: None,
            checkpoints: 0,
            backups: catalog.own().count(),
            latest_backup: catalog.own().next().map(Listed::names),
            store_bytes: 0,
            watching: false,
            warnings: catalog.warnings.clone(),
        };
        if let Some(worktree) = &mut worktree {
            if let Some(session) = Session::chosen(worktree, request.session.as_deref())? {
                let marks = session.marks(&worktree.store).collect::<Result<Vec<_>>>()?;
                status.checkpoints = marks
                    .iter()
                    .filter(|mark| mark.moment != Moment::TurnEnd)
                    .count();
                status.session = Some(session.info());
            }
            (status.store_bytes, status.watching) =
                (Store::size_in(&git.common_dir), worktree.is_watched());
            status.warnings.extend(worktree.take_warnings());
        }
        Ok(status)
    }
}
