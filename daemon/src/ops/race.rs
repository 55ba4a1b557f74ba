//! The daemon's part in a race.

use pi_refactor_protocol::{
    AdoptRacer, AdvanceRacer, BeginRace, EndRace, Moved, RaceBegun, RaceEnded, RacerState,
};

use super::Job;
use crate::error::Result;
use crate::tasks::race;

impl Job<'_> {
    pub(super) fn begin_race(self, request: BeginRace) -> Result<RaceBegun> {
        race::begin(&mut self.enter(&request.cwd)?, &request)
    }

    pub(super) fn advance_racer(self, request: AdvanceRacer) -> Result<RacerState> {
        race::advance(&mut self.enter(&request.cwd)?, &request)
    }

    pub(super) fn adopt_racer(self, request: AdoptRacer) -> Result<Moved> {
        race::adopt(&mut self.enter(&request.cwd)?, &request)
    }

    pub(super) fn end_race(self, request: EndRace) -> Result<RaceEnded> {
        race::end(&mut self.enter(&request.cwd)?, request)
    }
}
