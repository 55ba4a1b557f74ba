//! The daemon's part in a race.

use pi_refactor_protocol::{
    Action, AdoptRacer, AdvanceRacer, BeginRace, EndRace, Moved, RaceBegun, RaceEnded, RacerState,
};

use super::Job;
use crate::error::Result;
use crate::tasks::race;

impl Job<'_> {
    pub(super) fn begin_race(self, request: BeginRace) -> Result<RaceBegun> {
        let (mut worktree, cwd, action) =
            self.enter_for(request.cwd, Action::Restart(request.restart))?;
        let Action::Restart(restart) = action else {
            unreachable!("a restart is one in any worktree");
        };
        race::begin(
            &mut worktree,
            &BeginRace {
                cwd,
                restart,
                ..request
            },
        )
    }

    pub(super) fn advance_racer(self, request: AdvanceRacer) -> Result<RacerState> {
        race::advance(&mut self.enter(&request.cwd)?, &request)
    }

    pub(super) fn adopt_racer(self, request: AdoptRacer) -> Result<Moved> {
        let git = self.git_at_rest(&request.cwd)?;
        race::adopt(&mut self.enter_at(git)?, &request)
    }

    pub(super) fn end_race(self, request: EndRace) -> Result<RaceEnded> {
        race::end(&mut self.enter(&request.cwd)?, request)
    }
}
