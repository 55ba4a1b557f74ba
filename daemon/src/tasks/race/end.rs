//! Clears a race away: when its client says so, or once its client has gone.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use pi_refactor_protocol::{EndRace, ErrorKind, RACE_INPUTS, RACE_LEASE, RaceEnded, RacerFailure};

use super::record::Race;
use super::retire::{Ending, remove_tree};
use crate::error::{Code, Result};
use crate::packet::Finding;
use crate::store::Shelf;
use crate::tasks::Attempt;
use crate::trace::scrub;
use crate::worktree::Worktree;

/// Longer than a racer gets to leave once its client has gone.
const TIME_TO_LEAVE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(20);

pub(crate) fn end(first: &mut Worktree, request: EndRace) -> Result<RaceEnded> {
    let mut race = Race::find(first, &request.race, None)?;
    race.tell_the_attempt(first, request.failures)?;
    race.clear_away(first, Ending::Orderly)?;
    Ok(RaceEnded {
        warnings: first.take_warnings(),
    })
}

/// For every request. What goes wrong is a warning, so that no race can bar the way to an undo.
pub(crate) fn end_abandoned(worktree: &mut Worktree) {
    for id in worktree.store.names(Shelf::Races).unwrap_or_default() {
        if let Err(error) = end_if_abandoned(worktree, &id) {
            let warning = format!("A race that was cut short is not yet cleared away. {error}");
            worktree.warnings.push(warning);
        }
    }
}

fn end_if_abandoned(worktree: &mut Worktree, id: &str) -> Result<()> {
    let Some(mut race) = worktree.store.get::<Race>(Shelf::Races, id)? else {
        return Ok(());
    };
    let folder = race.folder.to_path();
    // One worktree's lock keeps two requests from doing this at once. The main one inherits from any that has gone.
    let owner = race
        .worktree
        .as_ref()
        .filter(|id| !id.is_removed(&worktree.git));
    if owner != worktree.id.as_ref() || is_locked(&folder.join(RACE_LEASE)) {
        return Ok(());
    }
    wait_for_commands(&folder.join(RACE_INPUTS))?;
    race.tell_the_attempt(worktree, Vec::new())?;
    race.clear_away(worktree, Ending::Abandoned)?;
    let mut warning = "A race was cut short, and has been cleared away.".to_owned();
    for racer in &race.racers {
        if let Some(backup) = &racer.backup {
            warning += &format!(" The work of {} is backup {}.", racer.name, backup.id);
        }
    }
    worktree.warnings.push(warning);
    Ok(())
}

fn is_locked(file: &Path) -> bool {
    File::open(file).is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
}

fn wait_for_commands(inputs: &Path) -> Result<()> {
    let began = Instant::now();
    for input in fs::read_dir(inputs).into_iter().flatten().flatten() {
        while is_locked(&input.path()) {
            if began.elapsed() > TIME_TO_LEAVE {
                let message = format!(
                    "One of its commands is still running, with {} open.",
                    input.path().display()
                );
                return Err(Code::Timeout.failed(message, ""));
            }
            thread::sleep(POLL);
        }
    }
    Ok(())
}

impl Race {
    /// For its next packet. The words of a race that was declined were never said.
    fn tell_the_attempt(&self, first: &Worktree, failures: Vec<RacerFailure>) -> Result<()> {
        let has_begun = self.racers.iter().any(|racer| racer.start.is_some());
        let words = self.words.as_ref().filter(|_| has_begun);
        let has_news = words.is_some() || !failures.is_empty();
        let Some(session) = self.note.session.as_ref().filter(|_| has_news) else {
            return Ok(());
        };
        let Some(mut attempt) = Attempt::named(first, &session.id)? else {
            return Ok(());
        };
        if let Some(words) = words {
            attempt
                .race_words
                .retain(|earlier| earlier.text != words.text);
            attempt.race_words.push(words.clone());
        }
        for failure in failures {
            attempt.findings.push(Finding::Racer {
                name: scrub(failure.name),
                outcome: failure.outcome,
                check: failure.check.map(scrub),
                output: scrub(failure.output),
            });
        }
        attempt.save(first)
    }

    fn clear_away(&mut self, first: &mut Worktree, ending: Ending) -> Result<()> {
        let mut failure = None;
        for racer in 0..self.racers.len() {
            match self.retire(first, racer, ending) {
                Ok(()) => {}
                // No later try would do better, so the worktree is the user's from now on.
                Err(error) if error.kind == ErrorKind::Refused => first.warnings.push(format!(
                    "The work of {} cannot be backed up, so it stays in {}. {error}",
                    self.racers[racer].name,
                    self.worktree_of(racer).display()
                )),
                Err(error) => failure = Some(error),
            }
        }
        if let Some(error) = failure {
            return Err(error);
        }
        let folder = self.folder.to_path();
        remove_tree(&folder.join(RACE_INPUTS))?;
        let _ = fs::remove_file(folder.join(RACE_LEASE));
        // Each of these stays if anything is left in it.
        let _ = fs::remove_dir(folder);
        let _ = fs::remove_dir(first.git.common_dir.join("worktrees"));
        first.store.forget(Shelf::Races, &self.id)
    }
}
