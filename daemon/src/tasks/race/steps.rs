//! Takes a racer one step on.

use pi_refactor_protocol::{AdvanceRacer, RacerState, RacerStep};

use super::racer::discard;
use super::record::Race;
use super::retire::Ending;
use crate::error::{Code, Result};
use crate::system::fail_point;
use crate::worktree::{Look, Snapshot, Worktree};

pub(crate) fn advance(first: &mut Worktree, request: &AdvanceRacer) -> Result<RacerState> {
    let number = request.racer;
    let mut race = Race::find(first, &request.race, Some(number))?;
    let racer = &race.racers[number];
    match (request.step, racer.start, racer.result) {
        (RacerStep::Retire, ..) => race.retire(first, number, Ending::Orderly)?,
        (RacerStep::Seat, None, _) if !racer.is_saved => race.seat(first, number)?,
        (RacerStep::Start, None, _) => race.start(first, number)?,
        (RacerStep::Stop, Some(start), None) => {
            race.visit(first, number, |race, worktree| {
                race.stop(worktree, number, start)
            })?;
        }
        _ => {
            let hint = "The steps are seat, start, stop and retire, each once.";
            return Err(Code::Usage.usage("That is not the racer's next step.", hint));
        }
    }
    let worktree = race.worktree_of(number).into();
    let racer = race.racers.swap_remove(number);
    Ok(RacerState {
        worktree,
        files: racer.files,
        changed_tests: racer.changed_tests,
        backup: racer.backup,
        warnings: first.take_warnings(),
    })
}

impl Race {
    fn seat(&mut self, first: &mut Worktree, racer: usize) -> Result<()> {
        let commit = Snapshot::load(&first.store, self.target)?.head.commit;
        first.git.add_worktree(&self.worktree_of(racer), &commit)?;
        fail_point("racer-seated")?;
        self.visit(first, racer, |race, worktree| {
            // It would hold a bare checkout.
            let backup = race.go_back(worktree, racer, race.target)?;
            discard(worktree, backup.as_slice())
        })
    }

    fn start(&mut self, first: &mut Worktree, racer: usize) -> Result<()> {
        self.visit(first, racer, |race, worktree| {
            let mut start = worktree.survey(Look::Move)?.snapshot;
            race.racers[racer].start = Some(worktree.capture(&mut start)?);
            race.save(worktree)
        })
    }
}
