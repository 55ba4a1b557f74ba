//! What a race will spend and do, which the user sees before it does either.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytesize::ByteSize;
use pi_refactor_protocol::{Action, Code, Error, ListStages, Plan, PlanMove, RaceBegun, Restart};

use super::copies::Copies;
use super::entrant::{Entrant, admit};
use super::table::duration;
use crate::args::RaceArgs;
use crate::commands::moves::split_base;
use crate::connection::Connection;
use crate::context::Context;
use crate::hosts::Confinement;
use crate::output::{BOLD, escape, paint};
use crate::script::from_root;
use crate::terminal::Terminal;
use crate::{consent, output, render};

const LEFT_OUT_NAMED: usize = 5;

pub(super) struct Terms {
    pub(super) entrants: Vec<Entrant>,
    pub(super) restart: Restart,
    /// To be run at a worktree's root.
    pub(super) check: String,
    pub(super) setup: Option<String>,
    pub(super) timeout: Duration,
    pub(super) jobs: usize,
    pub(super) copy_limit: u64,
    plan: Plan,
    has_consent: bool,
}

impl Terms {
    pub(super) fn settle(
        context: &Context,
        daemon: &mut Connection,
        args: RaceArgs,
    ) -> Result<Self, Error> {
        let entrants = admit(args.racers)?;
        let config = context.config()?.race;
        let (base, words) = split_base(&args.words)?;
        let mut restart = Restart {
            source: args.source.or_calling_host(),
            words,
            base,
            ..Restart::default()
        };
        args.scope.add_to(&mut restart)?;

        let cwd = context.cwd()?;
        let mut request = PlanMove {
            cwd: cwd.clone(),
            action: Action::Restart(restart),
            typed_in: None,
        };
        let mut plan = daemon.call(&request)?;
        if !args.yes && consent::can_ask() {
            let mut terminal = Terminal::new(context, None);
            plan = terminal
                .mover(daemon)
                .answer_questions(&mut request, plan)?;
        }
        let Action::Restart(restart) = request.action else {
            unreachable!("an answer only adds options");
        };
        let check = match args.check.filter(|check| !check.trim().is_empty()) {
            Some(check) => from_root(check, &cwd.to_path(), Path::new(&plan.changes.worktree)),
            None => check_that_failed_last(daemon, &plan, !args.yes && consent::can_ask())?,
        };
        Ok(Self {
            check,
            copy_limit: config.max_copy_bytes(),
            setup: config.setup.filter(|setup| !setup.trim().is_empty()),
            timeout: args.timeout,
            jobs: args
                .jobs
                .map_or(usize::MAX, NonZero::get)
                .min(entrants.len()),
            entrants,
            restart,
            plan,
            has_consent: args.yes,
        })
    }

    pub(super) fn agree(
        &self,
        context: &Context,
        race: &RaceBegun,
        copies: &Copies,
    ) -> Result<(), Error> {
        if !context.json || (!self.has_consent && consent::can_ask()) {
            let shown = render::joined([render::plan(&self.plan), self.describe(copies)]);
            let shown = render::with_warnings(shown, &self.beyond_the_plans(&race.warnings));
            output::note(&format!("{shown}\n\n"));
        }
        if self.has_consent {
            return Ok(());
        }
        if !consent::can_ask() {
            let message =
                "A race needs your consent, and there is no terminal to ask on. Nothing was run.";
            return Err(Code::ConsentNeeded.refused(message, "Add --yes to go ahead."));
        }
        consent::require("Start the race?")
    }

    /// All those that [`Self::agree`] shows.
    pub(super) fn warnings(&self, race: &RaceBegun) -> Vec<String> {
        let mut warnings = self.plan.changes.warnings.clone();
        warnings.extend(self.beyond_the_plans(&race.warnings));
        warnings
    }

    fn beyond_the_plans(&self, warnings: &[String]) -> Vec<String> {
        let is_new = |warning: &&String| !self.plan.changes.warnings.contains(warning);
        warnings.iter().filter(is_new).cloned().collect()
    }

    fn describe(&self, copies: &Copies) -> String {
        let heading = "Each racer starts from there, in a worktree of its own. Yours changes only for a winner.";
        let mut lines = vec![heading.to_owned()];
        for (index, entrant) in self.entrants.iter().enumerate() {
            let confinement = match entrant.confinement() {
                Confinement::Sandbox => "in its sandbox",
                Confinement::Rules => "no sandbox; its rules allow edits and the check",
                Confinement::Nothing => "no sandbox: it can do all that you can",
            };
            lines.push(format!(
                "  {}. {} ({confinement})",
                index + 1,
                escape(&entrant.name)
            ));
        }
        let mut add = |label: &str, value: String| {
            lines.push(format!("{} {value}", paint(BOLD, format!("{label:7}"))))
        };
        add("Check", escape(&self.check));
        if let Some(setup) = &self.setup {
            add("Setup", escape(setup));
        }
        let time = duration(self.timeout.as_secs_f64());
        add(
            "Limits",
            format!(
                "{time} for each racer and each check, {} at once; none on tokens",
                self.jobs
            ),
        );
        let (bytes, limit) = (ByteSize(copies.bytes), ByteSize(self.copy_limit));
        add("Copies", format!("{bytes} of ignored files for each racer"));
        if !copies.left_out.is_empty() {
            let named = copies.left_out.iter().rev().take(LEFT_OUT_NAMED);
            let named: Vec<_> = named.map(|path| escape(&path.to_string_lossy())).collect();
            let count = render::count(copies.left_out.len(), "path");
            add(
                "",
                format!(
                    "{count} left out, past the limit of {limit}: {}",
                    named.join(", ")
                ),
            );
            add(
                "",
                "Name those that the check needs in .worktreeinclude.".into(),
            );
        }
        lines.join("\n")
    }
}

/// A model wrote it, so it serves only if the user will see it before they agree.
fn check_that_failed_last(
    daemon: &mut Connection,
    plan: &Plan,
    will_be_seen: bool,
) -> Result<String, Error> {
    let hint = "Add --check COMMAND. With `--check true`, you pick the winner yourself.";
    let stages = daemon.call(&ListStages {
        cwd: PathBuf::from(&plan.changes.worktree).into(),
        session: plan.changes.session.as_ref().map(|it| it.id.clone()),
        turn: None,
    });
    let mut message = String::from("A race needs a check to decide it.");
    match stages.ok().and_then(|stages| stages.last_failed) {
        Some(failed) if will_be_seen => return Ok(failed.command),
        Some(failed) => message += &format!(" The one that failed last is: {}", failed.command),
        None => {}
    }
    Err(Code::Usage.usage(message, hint))
}
