//! Adopts the winner, checks it where it counts, and says how the race ended.

use std::process::ExitCode;

use pi_refactor_protocol::{
    Action, AdoptRacer, Choice, Error, Move, Moved, Question, QuestionKind,
};
use serde::Serialize;

use super::running::RunningRace;
use super::standing::{Outcome, Standing};
use super::{DECIDES_NOTHING, Report};
use crate::connection::Spinner;
use crate::context::Context;
use crate::hosts::program;
use crate::output::{BOLD, RED, escape, paint};
use crate::script::shell;
use crate::supervised::cannot_run;
use crate::{consent, output, render};

const INTERRUPTED_STATUS: u8 = 130;

#[derive(Serialize)]
pub(super) struct Adoption {
    name: String,
    moved: Moved,
    /// How the check failed in the real worktree, if it did.
    check_failure: Option<String>,
    /// The command that carries the winner's conversation on.
    resume: Option<String>,
}

/// Asks which racer to adopt, if any has work to show.
pub(super) fn pick(standings: &[Standing]) -> Option<usize> {
    let racers = standings.iter().enumerate();
    let offered: Vec<_> = racers.filter(|(_, it)| it.backup.is_some()).collect();
    if offered.is_empty() {
        return None;
    }
    let choice = |label: String, is_default| Choice {
        label,
        arguments: Vec::new(),
        is_default,
    };
    let mut choices: Vec<_> = offered
        .iter()
        .map(|(_, it)| choice(it.name.clone(), false))
        .collect();
    choices.push(choice("None of them".into(), true));
    let question = Question {
        kind: QuestionKind::Other,
        text: "Adopt one? `pi-refactor recover diff BACKUP` shows its work.".into(),
        paths: Vec::new(),
        choices,
        warning: String::new(),
    };
    output::note("\n");
    let chosen = consent::choose(&question).ok()?;
    let place = question
        .choices
        .iter()
        .position(|it| std::ptr::eq(it, chosen))?;
    offered.get(place).map(|(racer, _)| *racer)
}

/// If the move fails, the race still has its standings, so that is a warning.
pub(super) fn adopt(race: &RunningRace, racer: usize, report: &mut Report) {
    let winner = &report.racers[racer];
    let request = AdoptRacer {
        cwd: race.begun.worktree.clone(),
        race: race.begun.race.clone(),
        racer,
        session: winner.session.clone(),
        host: winner.host,
    };
    let moved = match race
        .context
        .connect()
        .and_then(|mut daemon| daemon.change(&request))
    {
        Ok(moved) => moved,
        Err(Error { message, hint, .. }) => {
            report.warnings.push(format!(
                "{} could not be adopted. {message} {hint}",
                winner.name
            ));
            return;
        }
    };
    let resume = winner
        .host
        .zip(winner.session.as_deref())
        .and_then(|(host, session)| {
            Some(program(host).resume_elsewhere(&shlex::try_quote(session).ok()?))
        });
    report.winner = winner.backup.clone();
    report.adoption = Some(Adoption {
        name: winner.name.clone(),
        moved,
        check_failure: check_again(race, &report.check),
        resume,
    });
}

/// A pass in a copy is not yet a pass: a copied environment may have run the first worktree's code.
fn check_again(race: &RunningRace, check: &str) -> Option<String> {
    let _interrupt = race.stop.listen();
    let _spinner = Spinner::start("Running the check in your worktree");
    match race.run(shell(check, &race.begun.worktree.to_path()), "", None) {
        Ok(ran) if ran.has_passed() => None,
        Ok(ran) => Some(format!("It {}", ran.how_it_ended())),
        Err(error) => Some(cannot_run(error).message),
    }
}

pub(super) fn conclude(context: &Context, report: &Report) -> Result<ExitCode, Error> {
    context.print(report, || {
        let verdict = match &report.adoption {
            Some(adoption) => adopted(adoption),
            None => not_adopted(report),
        };
        format!("\n{}", render::with_warnings(verdict, &report.warnings))
    })?;
    let Some(adoption) = &report.adoption else {
        return Ok(if report.interrupted {
            INTERRUPTED_STATUS
        } else {
            1
        }
        .into());
    };
    if adoption.check_failure.is_none() {
        return Ok(ExitCode::SUCCESS);
    }
    if !context.json && consent::can_ask() && consent::require("Undo the adoption?").is_ok() {
        let (cwd, action) = (context.cwd()?, Action::Undo);
        let moved = context.connect()?.change(&Move {
            cwd,
            action,
            typed_in: None,
        })?;
        output::print_styled(&render::result(&moved, &Action::Undo, "pi-refactor undo"))?;
    }
    Ok(ExitCode::FAILURE)
}

fn adopted(adoption: &Adoption) -> String {
    let changes = &adoption.moved.changes;
    let mut lines = vec![format!(
        "{} {}. You are on {}.",
        paint(BOLD, "Adopted"),
        render::first_words(&adoption.name, 40),
        render::position(&changes.to)
    )];
    if let Some(reason) = &changes.new_branch {
        lines.push(format!("That is a new branch: {}.", escape(reason)));
    }
    if !changes.spared.files.is_empty() {
        let files = render::first_words(&changes.spared.files.join(", "), 200);
        lines.push(format!("What changed here meanwhile stays: {files}"));
    }
    lines.push(match &adoption.check_failure {
        None => "The check passes in your worktree too.".into(),
        Some(how) => format!(
            "{} {}",
            paint(RED, "The check has not passed in your worktree."),
            escape(how)
        ),
    });
    let backup = &adoption.moved.backup.id;
    lines.push(format!(
        "The earlier attempt is backup {backup}. To bring it back: pi-refactor undo"
    ));
    if let Some(resume) = &adoption.resume {
        lines.push(format!(
            "To carry on the winner's conversation:\n  {}",
            escape(resume)
        ));
    }
    render::with_warnings(lines.join("\n"), &changes.warnings)
}

fn not_adopted(report: &Report) -> String {
    let has_passed = |racer: &Standing| racer.outcome == Outcome::Passed;
    let cause = if report.interrupted {
        "The race was interrupted."
    } else if !report.check_decides {
        DECIDES_NOTHING
    } else if report.racers.iter().any(has_passed) {
        "No racer was adopted."
    } else {
        "No racer passed."
    };
    let mut text = format!("{cause} Your worktree is as it was.");
    if report.racers.iter().any(|racer| racer.backup.is_some()) {
        text += "\nTo see a racer's work: pi-refactor recover diff BACKUP";
        text += "\nTo take it:            pi-refactor recover restore BACKUP";
    }
    text
}
