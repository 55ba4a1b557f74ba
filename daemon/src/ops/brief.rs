//! Says what a session should know as its next prompt is sent.

use pi_refactor_protocol::{Brief, Briefing};

use super::Job;
use crate::error::Result;
use crate::tasks;

impl Job<'_> {
    pub(super) fn brief(self, request: Brief) -> Result<Briefing> {
        let git = self.git_at_rest(&request.cwd)?;
        match self.enter_if_used(&git)? {
            Some(worktree) => tasks::briefing(&worktree, &request.session),
            None => Ok(Briefing::default()),
        }
    }
}
