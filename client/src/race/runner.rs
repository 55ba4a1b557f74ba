//! Takes each racer from a new worktree to a backup.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;
use std::{io, thread};

use pi_refactor_protocol::{Code, DiffBackups, DiffText, Error, RacerState, RacerStep};

use super::board::{Board, Line};
use super::copies::Copies;
use super::entrant::Entrant;
use super::redirect::redirect;
use super::running::RunningRace;
use super::standing::{Outcome, Standing, changed_lines};
use crate::hosts::{Account, Job};
use crate::script::shell;
use crate::supervised::{Ending, Ran, cannot_run};

pub(super) struct RacerRunner<'a> {
    pub(super) race: &'a RunningRace<'a>,
    pub(super) copies: &'a Copies,
    pub(super) setup: Option<&'a str>,
    pub(super) check: &'a str,
}

impl RacerRunner<'_> {
    /// Runs the check in a copy that no racer has touched. It also tries the setup before anything is spent.
    pub(super) fn check_untouched(&self, seat: usize, line: &Line) -> Result<Ran, Error> {
        let worktree = self.prepare(seat, line)?;
        line.show("running the check");
        let ran = self.run_script(self.check, &worktree)?;
        self.race.advance(seat, RacerStep::Retire)?;
        Ok(ran)
    }

    /// No more than `jobs` at once. The standings are in the entrants' order.
    pub(super) fn run_all(
        &self,
        entrants: &[Entrant],
        jobs: usize,
        board: &Board,
    ) -> Vec<Standing> {
        let lines: Vec<_> = entrants.iter().map(|it| board.line(&it.name)).collect();
        let next = AtomicUsize::new(0);
        let work = || {
            let mut done = Vec::new();
            loop {
                let racer = next.fetch_add(1, Ordering::SeqCst);
                let Some(entrant) = entrants.get(racer) else {
                    return done;
                };
                done.push((racer, self.run(racer, entrant, &lines[racer])));
            }
        };
        let mut standings = Vec::new();
        thread::scope(|scope| {
            let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
            for worker in workers {
                standings.extend(worker.join().expect("no worker panics"));
            }
        });
        standings.sort_by_key(|(racer, _)| *racer);
        standings
            .into_iter()
            .map(|(_, standing)| standing)
            .collect()
    }

    /// Whatever goes wrong is this racer's outcome, and the others go on.
    fn run(&self, racer: usize, entrant: &Entrant, line: &Line) -> Standing {
        let mut standing = Standing {
            name: entrant.name.clone(),
            host: entrant.host().map(|host| host.program.host()),
            ..Standing::default()
        };
        let competed = self.compete(racer, entrant, line, &mut standing);
        let retired = self.retire(racer, &mut standing);
        if let Err(error) = competed.and(retired) {
            standing.outcome = Outcome::Error;
            standing.detail = Some(error.message);
        }
        line.finish(&standing.verdict());
        standing
    }

    fn compete(
        &self,
        racer: usize,
        entrant: &Entrant,
        line: &Line,
        standing: &mut Standing,
    ) -> Result<(), Error> {
        let worktree = self.prepare(racer, line)?;
        self.race.advance(racer, RacerStep::Start)?;
        line.show("working");
        let began = Instant::now();
        let (ran, account) = self.run_agent(entrant, &worktree).map_err(cannot_run)?;
        standing.seconds = began.elapsed().as_secs_f64();
        standing.take_account(&account);
        standing.take_state(self.race.advance(racer, RacerStep::Stop)?);

        match (&ran.ending, &account.error) {
            (Ending::Stopped, _) => return Err(interrupted()),
            (Ending::TimedOut, _) => standing.outcome = Outcome::TimedOut,
            (_, Some(error)) => standing.detail = Some(error.clone()),
            (Ending::Exited(0), None) => {
                self.judge(&worktree, line, standing)?;
                standing.blame_denials(&account);
            }
            (Ending::Exited(_), None) => {
                standing.detail = Some(format!("It {}", ran.how_it_ended()))
            }
        }
        Ok(())
    }

    fn prepare(&self, seat: usize, line: &Line) -> Result<PathBuf, Error> {
        if self.race.stop.is_set() {
            return Err(interrupted());
        }
        line.show("making its worktree");
        let worktree = self.race.advance(seat, RacerStep::Seat)?.worktree.to_path();
        self.copies
            .make(&worktree, &self.race.stop)
            .map_err(|error| {
                let hint = "Free some space, or name fewer files in .worktreeinclude.";
                Code::Io.failed(format!("Cannot copy {error}."), hint)
            })?;
        if let Some(setup) = self.setup {
            line.show("running the setup");
            let ran = self.run_script(setup, &worktree)?;
            if !ran.has_passed() {
                let message = format!("The setup command {}", ran.how_it_ended());
                return Err(
                    Code::SetupFailed.failed(message, "Correct `[race] setup` in config.toml.")
                );
            }
        }
        Ok(worktree)
    }

    fn run_agent(&self, entrant: &Entrant, worktree: &Path) -> io::Result<(Ran, Account)> {
        let reports = self.race.scratch()?;
        let events = reports.path().join("events.jsonl");
        let check = self.in_copy(self.check, worktree);
        let job = Job {
            folder: worktree,
            model: entrant.model(),
            check: Some(&check),
            reports: reports.path(),
        };
        let packet = self.in_copy(&self.race.begun.packet, worktree);
        let prompt = format!("{}\n\n{}", packet.trim_end(), briefing(&check));
        let has_events = entrant.host().is_some();
        let ran = self.race.run(
            entrant.command(&job),
            &prompt,
            has_events.then_some(&events),
        )?;
        Ok((ran, entrant.account(&events, &job)))
    }

    fn judge(&self, worktree: &Path, line: &Line, standing: &mut Standing) -> Result<(), Error> {
        if standing.files.is_empty() {
            standing.outcome = Outcome::NoChange;
            return Ok(());
        }
        line.show("running the check");
        let ran = self.run_script(self.check, worktree)?;
        if ran.has_passed() {
            standing.outcome = Outcome::Passed;
            return Ok(());
        }
        standing.outcome = Outcome::Failed;
        standing.detail = Some(format!("The check {}", ran.how_it_ended()));
        // The copy will be gone when the next attempt reads this.
        let first = self.race.begun.worktree.to_path();
        standing.check_output = Some(redirect(&ran.output, worktree, &first));
        Ok(())
    }

    fn retire(&self, racer: usize, standing: &mut Standing) -> Result<(), Error> {
        standing.take_state(self.race.advance(racer, RacerStep::Retire)?);
        let Some(id) = standing.backup.clone() else {
            return Ok(());
        };
        let diff = self.race.context.call(&DiffBackups {
            cwd: self.race.begun.worktree.clone(),
            id,
            text: Some(DiffText::Patch),
            ..DiffBackups::default()
        });
        let patch = diff.ok().and_then(|diff| diff.text);
        standing.lines = patch.as_deref().map(changed_lines);
        Ok(())
    }

    fn run_script(&self, script: &str, worktree: &Path) -> Result<Ran, Error> {
        let command = shell(&self.in_copy(script, worktree), worktree);
        match self.race.run(command, "", None).map_err(cannot_run)? {
            Ran {
                ending: Ending::Stopped,
                ..
            } => Err(interrupted()),
            ran => Ok(ran),
        }
    }

    fn in_copy(&self, text: &str, worktree: &Path) -> String {
        self.race.spellings.redirect(text, worktree)
    }
}

impl Standing {
    fn take_account(&mut self, account: &Account) {
        self.session = account.session.clone();
        self.denials = account.denials.clone();
        (self.tokens, self.cost_usd) = (account.tokens, account.cost);
    }

    fn take_state(&mut self, state: RacerState) {
        (self.files, self.changed_tests) = (state.files, state.changed_tests);
        self.backup = state.backup.map(|backup| backup.id);
        self.warnings.extend(state.warnings);
    }

    /// One that passed had all that it needed.
    fn blame_denials(&mut self, account: &Account) {
        if let Some(calls) = account.denied().filter(|_| self.outcome != Outcome::Passed) {
            (self.outcome, self.was_denied) = (Outcome::Error, true);
            self.detail = Some(format!("It was denied {calls}."));
        }
    }
}

/// What a racer must know beside the packet. It ends with a list, as what follows that would be read as the user's words.
fn briefing(check: &str) -> String {
    let indented = check.replace('\n', "\n    ");
    format!(
        "## The check\n\n\
         The work is judged by this command. Others may be refused.\n\n    {indented}\n\n\
         ## Recovery\n\n\
         - This folder is a copy of the project, and nobody is watching. Ask nothing, and change nothing outside it.\n\
         - You need not commit. Do not push, and do not weaken a test.\n"
    )
}

fn interrupted() -> Error {
    Code::Cancelled.failed("Interrupted.", "Your worktree is as it was.")
}
