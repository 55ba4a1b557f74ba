//! Plans a move, applies a plan, or does both at once.

use pi_refactor_protocol::{Apply, Move, Moved, Plan, PlanMove};

use super::Job;
use crate::error::Result;
use crate::tasks;

impl Job<'_> {
    pub(super) fn plan(self, request: PlanMove) -> Result<Plan> {
        let mut worktree = self.enter(&request.cwd)?;
        tasks::plan(&mut worktree, request, &self.service.plans)
    }

    pub(super) fn apply(self, request: Apply) -> Result<Moved> {
        let shown = self.service.plans.get(&request.plan)?;
        let mut worktree = self.enter(&shown.request.cwd)?;
        tasks::apply(&mut worktree, &shown, &request)
    }

    pub(super) fn move_at_once(self, Move { cwd, action }: Move) -> Result<Moved> {
        tasks::carry_out(&mut self.enter(&cwd)?, &cwd, &action)
    }
}
