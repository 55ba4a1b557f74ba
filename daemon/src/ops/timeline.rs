//! Lists a session's turns.

use pi_refactor_protocol::{ShowTimeline, Timeline};

use super::Job;
use crate::error::Result;
use crate::tasks::{self, Attempt};

impl Job<'_> {
    pub(super) fn timeline(self, request: ShowTimeline) -> Result<Timeline> {
        let git = self.git(&request.cwd)?;
        let Some(mut worktree) = self.enter_if_used(&git)? else {
            return Err(Attempt::missing(request.source.session.as_deref()));
        };
        tasks::timeline(&mut worktree, &request)
    }
}
