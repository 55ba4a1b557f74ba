//! Lists a session's turns, and shows what one changed.

use pi_refactor_protocol::{BackupDiff, DiffTurn, ShowTimeline, Timeline};

use super::Job;
use crate::error::Result;
use crate::tasks::{self, Attempt};

impl Job<'_> {
    pub(super) fn diff(self, request: DiffTurn) -> Result<BackupDiff> {
        let git = self.git(&request.cwd)?;
        let Some(mut worktree) = self.enter_if_used(&git)? else {
            return Err(Attempt::missing(request.session.as_deref()));
        };
        tasks::diff(&mut worktree, &request)
    }

    pub(super) fn timeline(self, request: ShowTimeline) -> Result<Timeline> {
        let git = self.git(&request.cwd)?;
        let Some(mut worktree) = self.enter_if_used(&git)? else {
            return Err(Attempt::missing(request.source.session.as_deref()));
        };
        tasks::timeline(&mut worktree, &request)
    }
}
