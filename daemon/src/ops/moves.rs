//! Plans a move, applies a plan, or does both at once.

use pi_refactor_protocol::{
    Action, Apply, Move, Moved, OsText, Plan, PlanMove, ShowVersions, Versions,
};

use super::Job;
use crate::error::Result;
use crate::tasks::{self, OtherWorktree};
use crate::worktree::Worktree;

impl<'a> Job<'a> {
    pub(super) fn plan(
        self,
        PlanMove {
            cwd,
            action,
            typed_in,
        }: PlanMove,
    ) -> Result<Plan> {
        let (mut worktree, cwd, action) = self.enter_for(cwd, action)?;
        tasks::plan(
            &mut worktree,
            PlanMove {
                cwd,
                action,
                typed_in,
            },
            &self.service.plans,
        )
    }

    pub(super) fn apply(self, request: Apply) -> Result<Moved> {
        let shown = self.service.plans.get(&request.plan)?;
        let mut worktree = self.enter(&shown.request.cwd)?;
        tasks::apply(&mut worktree, &shown, &request)
    }

    pub(super) fn versions(self, request: ShowVersions) -> Result<Versions> {
        let shown = self.service.plans.get(&request.plan)?;
        tasks::versions(&mut self.enter(&shown.request.cwd)?, &shown)
    }

    pub(super) fn move_at_once(
        self,
        Move {
            cwd,
            action,
            typed_in,
        }: Move,
    ) -> Result<Moved> {
        let (mut worktree, cwd, action) = self.enter_for(cwd, action)?;
        tasks::carry_out(
            &mut worktree,
            &PlanMove {
                cwd,
                action,
                typed_in,
            },
        )
    }

    /// The worktree that the move is to be made in, and the request as it reads there.
    pub(super) fn enter_for(
        self,
        cwd: OsText,
        action: Action,
    ) -> Result<(Worktree<'a>, OsText, Action)> {
        let here = self.enter(&cwd)?;
        let Some(other) = OtherWorktree::find(&here, &cwd, &action)? else {
            return Ok((here, cwd, action));
        };
        drop(here);
        let mut there = self.enter(&other.cwd)?;
        other.arrive(&mut there)?;
        let root = there.git.root.display();
        there.warnings.push(format!(
            "The agent worked in another worktree, so this acts there: {root}"
        ));
        Ok((there, other.cwd, other.action))
    }
}
