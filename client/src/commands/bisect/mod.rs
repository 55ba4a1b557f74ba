//! `bisect`: runs a command at earlier turns, and then steps, to find the one that broke it.

mod check;
mod report;
mod search;

use std::fs::{File, TryLockError};
use std::thread;
use std::time::Duration;

use jiff::Timestamp;
use pi_refactor_protocol::{
    Code, Error, LeaveStage, ListStages, NoteCulprit, OsText, Stage, StageKind, Stages, VisitStage,
};

use self::check::Check;
use self::report::Report;
use self::search::{Conclusion, Verdict, search};
use super::moves::os_texts;
use crate::args::BisectArgs;
use crate::connection::{Connection, Spinner};
use crate::context::Context;
use crate::output::{self, DIM, GREEN, RED, YELLOW, escape, paint};
use crate::supervised::{Stop, cannot_run};

/// The clock that dates files may be this far behind.
const CLOCK_TICK: Duration = Duration::from_millis(20);

pub(crate) fn run(context: &Context, args: BisectArgs) -> Result<(), Error> {
    let names_session = args.session.session.is_some();
    let (cwd, mut daemon) = (context.cwd()?, context.connect()?);
    let request = ListStages {
        cwd: cwd.clone(),
        session: args.session.or_calling_host().session,
        turn: None,
    };
    let mut stages = daemon.call(&request)?;
    let check = match args.command.split_first() {
        Some((program, arguments)) => Check::given(
            program,
            arguments,
            &cwd.to_path(),
            &stages.worktree.to_path(),
        )?,
        None => {
            let offered = Check::offered(&stages)?;
            // The user may have taken their time.
            stages = daemon.call(&request)?;
            offered
        }
    };
    let mut bisect = Bisect {
        daemon,
        cwd,
        keep: os_texts(args.keep),
        check,
        lock: hold_lock(&stages)?,
        stop: Stop::default(),
        report: Report::default(),
    };
    bisect.hear(std::mem::take(&mut stages.warnings));
    let conclusion = bisect.conclude(&stages);
    if conclusion.is_err() || !context.json {
        bisect
            .report
            .warnings
            .iter()
            .for_each(|it| output::warn(it));
    }
    let (conclusion, report) = (conclusion?, bisect.report);
    if !context.json {
        output::note("\n");
    }
    context.print(&report, || report.text(conclusion, &stages, names_session))
}

struct Bisect {
    daemon: Connection,
    cwd: OsText,
    keep: Vec<OsText>,
    check: Check,
    lock: File,
    stop: Stop,
    report: Report,
}

impl Bisect {
    fn conclude(&mut self, stages: &Stages) -> Result<Conclusion, Error> {
        let _interrupt = self.stop.outlast_signals().map_err(cannot_run)?;
        let kinds: Vec<_> = stages.stages.iter().map(|stage| stage.kind).collect();
        let conclusion = search(&kinds, |stage| {
            self.judge(&stages.stages[stage], &stages.session)
        })?;
        self.report.conclude(conclusion, stages);
        let Conclusion::Broke { first_bad, .. } = conclusion else {
            return Ok(conclusion);
        };
        let culprit = &stages.stages[first_bad];
        if !self.report.exact {
            return Ok(conclusion);
        }
        if culprit.kind == StageKind::Turn {
            self.search_steps(culprit, &stages.session)?;
        }
        if let Err(error) = self.note_culprit(culprit, &stages.session) {
            self.hear(vec![format!(
                "The next packet will not have this finding. {error}"
            )]);
        }
        Ok(conclusion)
    }

    /// The turn's two ends have been judged already. If skips hide the step, the turn is the answer.
    fn search_steps(&mut self, turn: &Stage, session: &str) -> Result<(), Error> {
        let listed = self.daemon.call(&ListStages {
            cwd: self.cwd.clone(),
            session: Some(turn.session.clone()),
            turn: turn.number,
        });
        let stages = match listed {
            Ok(listed) => listed.stages,
            Err(error) => {
                self.hear(vec![format!("The turn's steps cannot be tried. {error}")]);
                return Ok(());
            }
        };
        let kinds: Vec<_> = stages.iter().map(|stage| stage.kind).collect();
        let conclusion = search(&kinds, |stage| match stage {
            0 => Ok(Verdict::Passed),
            _ if stage + 1 == stages.len() => Ok(Verdict::Failed),
            _ => self.judge(&stages[stage], session),
        })?;
        if let Conclusion::Broke {
            last_good,
            first_bad,
        } = conclusion
            && last_good + 1 == first_bad
        {
            self.report.narrow(&stages, first_bad);
        }
        Ok(())
    }

    /// Whatever happens to the command, the worktree comes back.
    fn judge(&mut self, stage: &Stage, session: &str) -> Result<Verdict, Error> {
        if self.must_stop() {
            return Err(self.cancelled());
        }
        let visited = self.daemon.call(&VisitStage {
            cwd: self.cwd.clone(),
            place: stage.place.clone(),
            keep: self.keep.clone(),
        })?;
        let arrived = Timestamp::now();
        self.hear(visited.warnings);
        self.report.runs += 1;
        let (run, label) = (self.report.runs, report::label(stage, session));
        let heading = format!("Run {run}. {label}");
        let spinner = Spinner::start(&heading);
        let ran = self.check.run(|| self.must_stop());
        drop(spinner);
        if self.must_stop() {
            output::note("Stopping, and putting the worktree back.");
        }
        wait_out_the_second(arrived);

        let left = self.daemon.call(&LeaveStage {
            cwd: self.cwd.clone(),
        });
        let left = left.map_err(still_away)?;
        self.hear(left.warnings);
        self.report.backups.extend(left.backup);
        let ran = ran.map_err(cannot_run)?;
        let verdict = check::verdict(&ran).ok_or_else(|| self.cancelled())?;
        let mut outcome = match verdict {
            Verdict::Passed => paint(GREEN, "passed"),
            Verdict::Failed => paint(RED, "failed"),
            Verdict::Skipped => paint(YELLOW, "skipped"),
        };
        // Each failure is earlier than the one before. A mistyped command shows in the first, while it is cheap to stop.
        if verdict == Verdict::Failed {
            self.report.output = check::last_lines(&ran);
            if let Some(line) = self.report.output.lines().last() {
                outcome += &paint(DIM, format!("  {:.100}", escape(line.trim())));
            }
        }
        output::note(&format!("{heading}: {outcome}"));
        Ok(verdict)
    }

    /// The daemon writes in the lock when a session needs the worktree.
    fn must_stop(&self) -> bool {
        self.stop.is_set() || self.lock.metadata().is_ok_and(|lock| lock.len() > 0)
    }

    fn cancelled(&self) -> Error {
        let cause = match self.stop.is_set() {
            true => "The bisect was cancelled.",
            false => "The bisect stopped, as a session needs the files.",
        };
        Code::Cancelled.failed(
            format!("{cause} The worktree is where it began."),
            "Run the command again when you are ready.",
        )
    }

    /// For the session under way, and for an earlier one that has the turn: either may be restarted next.
    fn note_culprit(&mut self, culprit: &Stage, session: &str) -> Result<(), Error> {
        let mut sessions = vec![session, &culprit.session];
        sessions.dedup();
        let kind = self.report.within_turn.as_ref().unwrap_or(culprit).kind;
        let is_the_agents = matches!(kind, StageKind::Turn | StageKind::Step);
        for session in sessions {
            self.daemon.call(&NoteCulprit {
                cwd: self.cwd.clone(),
                session: session.into(),
                command: self.check.text.clone(),
                turn: culprit.number.filter(|_| is_the_agents),
                words: culprit.words.clone(),
                files: self.report.files.clone(),
            })?;
        }
        Ok(())
    }

    fn hear(&mut self, warnings: Vec<String>) {
        for warning in warnings {
            if !self.report.warnings.contains(&warning) {
                self.report.warnings.push(warning);
            }
        }
    }
}

/// Python, for one, takes a file to be unchanged if its size and the second of its last change are.
fn wait_out_the_second(written: Timestamp) {
    let into_the_second = Duration::from_nanos(written.subsec_nanosecond().unsigned_abs().into());
    let elapsed = Timestamp::now().duration_since(written).unsigned_abs();
    let rest = Duration::from_secs(1) - into_the_second + CLOCK_TICK;
    thread::sleep(rest.saturating_sub(elapsed));
}

fn still_away(error: Error) -> Error {
    if error.is(Code::NoVisit) {
        return error;
    }
    Error {
        kind: pi_refactor_protocol::ErrorKind::Failed,
        message: format!("The bisect could not put the worktree back. {error}"),
        hint: format!(
            "{} Then `pi-refactor undo` goes back to where it began.",
            error.hint
        ),
        ..error
    }
}

fn hold_lock(stages: &Stages) -> Result<File, Error> {
    let path = stages.lock.to_path();
    let failed = |error| {
        let message = format!("Cannot lock {}: {error}.", path.display());
        Code::Io.failed(message, "Check that folder's permissions and its disk.")
    };
    let file = File::create(&path).map_err(failed)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(error)) => Err(failed(error)),
        Err(TryLockError::WouldBlock) => {
            Err(Code::BisectInProgress.refused("A bisect is running here already.", "Let it end."))
        }
    }
}
