//! Takes a snapshot as a turn opens or ends, or when asked.

use pi_refactor_protocol::{Checkpoint, Checkpointed, Moment};

use super::Job;
use crate::error::Result;
use crate::tasks;

impl Job<'_> {
    pub(super) fn checkpoint(self, request: Checkpoint) -> Result<Checkpointed> {
        let mut worktree = self.enter_to_record(&request.cwd)?;
        let (attempt, number, drift) = tasks::checkpoint(&mut worktree, &request)?;
        let ends_turn = request.moment == Moment::TurnEnd;
        self.service
            .growth
            .tidy_if_due(&worktree, &attempt, ends_turn);
        if request.moment != Moment::CallStart {
            tasks::read_ahead(&worktree, &attempt);
        }
        Ok(Checkpointed {
            number,
            session: attempt.id,
            drift,
            warnings: worktree.take_warnings(),
        })
    }
}
