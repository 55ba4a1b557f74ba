//! Lists the sessions and their turns, and shows what one changed.

use pi_refactor_protocol::{
    BackupDiff, DiffTurn, ListSessions, SessionList, ShowTimeline, Timeline,
};

use super::Job;
use crate::error::Result;
use crate::tasks::{self, Attempt};

impl Job<'_> {
    pub(super) fn sessions(self, request: ListSessions) -> Result<SessionList> {
        match self.enter_if_used(&self.git(&request.cwd)?)? {
            Some(worktree) => tasks::search(worktree, self.caller, &request),
            None => Ok(SessionList::default()),
        }
    }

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
