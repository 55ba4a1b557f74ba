//! Records a session's base, once.

use pi_refactor_protocol::{Start, Started};

use super::Job;
use crate::error::Result;
use crate::tasks;

impl Job<'_> {
    pub(super) fn start(self, request: Start) -> Result<Started> {
        let mut worktree = self.enter_to_record(&request.cwd)?;
        let (attempt, started) = tasks::start(&mut worktree, &request)?;
        self.service.growth.tidy_if_due(&worktree, &attempt, false);
        tasks::read_ahead(&worktree, &attempt);
        Ok(started)
    }
}
