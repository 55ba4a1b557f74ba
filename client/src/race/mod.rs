//! `race`: retries a task in several agents at once, and keeps the one that passes the check.
//!
//! The daemon makes the worktrees, the backups and the one move. Every command runs from here.

mod board;
mod copies;
mod entrant;
mod finish;
mod redirect;
mod runner;
mod running;
mod standing;
mod table;
mod terms;

use std::process::ExitCode;

use pi_refactor_protocol::Error;
use serde::Serialize;

use self::board::Board;
use self::copies::Copies;
use self::finish::Adoption;
use self::runner::RacerRunner;
use self::running::RunningRace;
use self::standing::Standing;
use self::terms::Terms;
use crate::args::RaceArgs;
use crate::context::Context;
use crate::supervised::Ran;
use crate::{consent, output};

/// The worktree in which the check is tried before any racer starts.
const UNTOUCHED: &str = "(before any change)";

const DECIDES_NOTHING: &str =
    "The check passes before anyone has done anything, so it decides nothing.";

#[derive(Default, Serialize)]
struct Report {
    racers: Vec<Standing>,
    /// The adopted racer's backup.
    winner: Option<String>,
    check: String,
    /// False if it passed before any change.
    check_decides: bool,
    adoption: Option<Adoption>,
    interrupted: bool,
    warnings: Vec<String>,
}

pub(crate) fn race(context: &Context, args: RaceArgs) -> Result<ExitCode, Error> {
    // While this is open the daemon stays, so no racer's hook starts one that would end with that racer.
    let mut daemon = context.connect()?;
    let terms = Terms::settle(context, &mut daemon, args)?;
    let names = terms.entrants.iter().map(|entrant| entrant.name.clone());
    let seats = names.chain([UNTOUCHED.into()]).collect();
    let race = RunningRace::open(context, terms.restart.clone(), seats, terms.timeout)?;

    let outcome = run(&race, &terms);
    let mut failures = Vec::new();
    if let Ok(report) = &outcome
        && report.winner.is_none()
        && !report.interrupted
    {
        failures.extend(
            report
                .racers
                .iter()
                .filter_map(|it| it.failure(&report.check)),
        );
    }
    let warnings = race.close(failures);
    let mut report = outcome.inspect_err(|_| context.warn(&warnings))?;
    report.warnings.extend(warnings);
    finish::conclude(context, &report)
}

fn run(race: &RunningRace, terms: &Terms) -> Result<Report, Error> {
    let context = race.context;
    let copies = Copies::choose(&race.begun, terms.copy_limit);
    terms.agree(context, &race.begun, &copies)?;

    let runner = RacerRunner {
        race,
        copies: &copies,
        setup: terms.setup.as_deref(),
        check: &terms.check,
    };
    let interrupt = race.stop.listen();
    let board = Board::new(context.json);
    let untouched = runner.check_untouched(terms.entrants.len(), &board.line(UNTOUCHED))?;
    drop(board);
    if !context.json {
        tell_of(&untouched);
    }
    let mut racers = runner.run_all(&terms.entrants, terms.jobs, &Board::new(context.json));
    drop(interrupt);

    let mut report = Report {
        check: terms.check.clone(),
        check_decides: !untouched.has_passed(),
        interrupted: race.stop.is_set(),
        ..Report::default()
    };
    if context.json {
        report.warnings = terms.warnings(&race.begun);
    } else {
        output::print_styled(&table::standings(&racers))?;
    }
    for racer in &mut racers {
        report.warnings.append(&mut racer.warnings);
    }
    report.racers = racers;
    let chosen = match (report.interrupted, report.check_decides) {
        (true, _) => None,
        (false, true) => standing::winner(&report.racers),
        (false, false) if consent::can_ask() && !context.json => finish::pick(&report.racers),
        (false, false) => None,
    };
    if let Some(racer) = chosen {
        finish::adopt(race, racer, &mut report);
    }
    Ok(report)
}

/// A check that was mistyped shows here, while it is still cheap to stop.
fn tell_of(untouched: &Ran) {
    if untouched.has_passed() {
        output::warn(&format!("{DECIDES_NOTHING} The pick will be yours."));
    } else {
        let ending = output::escape(&untouched.how_it_ended());
        output::note(&format!("Before any change, the check {ending}"));
    }
}
