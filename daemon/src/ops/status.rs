//! Describes a worktree. Entering it rolls back a move that was killed there.

use pi_refactor_protocol::{Status, WorktreeStatus};

use super::Job;
use crate::error::Result;
use crate::tasks;

impl Job<'_> {
    pub(super) fn status(self, request: Status) -> Result<WorktreeStatus> {
        let git = self.git(&request.cwd)?;
        let mut worktree = self.enter_if_used(&git)?;
        tasks::status(&git, worktree.as_mut(), request.session.as_deref())
    }
}
