//! `refactor`, `undo`, `rewind` and `revert`.

use std::path::PathBuf;

use pi_refactor_protocol::{Action, Code, Error, Moved, OsText, PlanMove, Restart, Revert, Rewind};

use crate::args::{ConsentArgs, RefactorArgs, RevertArgs, RewindArgs};
use crate::compactor::Compactor;
use crate::context::Context;
use crate::hosts::{self, Launch};
use crate::session::grammar::{self, Manner, Medium};
use crate::session::questions;
use crate::terminal::Terminal;
use crate::{output, render};

pub(crate) fn refactor(context: &Context, args: RefactorArgs) -> Result<(), Error> {
    let unmarked: Vec<_> = args.words.iter().map(String::as_str).collect();
    if args.verbatim.is_empty() {
        grammar::refuse_mistyped_command(&unmarked, Medium::Shell)?;
    }
    let (base, words) = split_base(&[args.words, args.verbatim].concat())?;
    let mut restart = Restart {
        source: args.source.or_calling_host(),
        words,
        base,
        budget: args.packet.budget,
        ..Restart::default()
    };
    args.scope.add_to(&mut restart)?;
    let compactor = Compactor::choose(context, args.packet.compactor)?;
    let launch = args
        .launch
        .map(|host| Launch::prepare(context, host))
        .transpose()?;
    restart.leave_packet_for = launch.as_ref().and_then(Launch::leaves_packet_for);
    restart.launches = launch.is_some();
    let Some(moved) = carry_out(context, Action::Restart(restart), &args.consent, compactor)?
    else {
        return Ok(());
    };
    if let Some(launch) = launch {
        return launch.open(context, &moved);
    }
    if context.json {
        return output::print_json(&moved);
    }
    // The packet alone is the result, so that it can be piped into a new session.
    let printed = output::print_verbatim(moved.packet.as_deref().unwrap_or_default());
    output::note(&format!("\n{}", render::moved(&moved)));
    printed
}

pub(crate) fn undo(context: &Context, consent: ConsentArgs) -> Result<(), Error> {
    run(context, Action::Undo, &consent)
}

pub(crate) fn rewind(context: &Context, args: RewindArgs) -> Result<(), Error> {
    let mut rewind = Rewind {
        number: args.place.number,
        step: args.place.step,
        session: args.session.or_calling_host().session,
        after: args.after,
        ..Rewind::default()
    };
    args.keep.add_to(&mut rewind);
    args.scope.add_to(&mut rewind);
    run(context, Action::Rewind(rewind), &args.consent)
}

pub(crate) fn revert(context: &Context, args: RevertArgs) -> Result<(), Error> {
    let revert = Revert {
        steps: args.steps,
        session: args.session.or_calling_host().session,
        paths: os_texts(args.paths),
        keep_between_turns: args.options.keep_between_turns,
        ..Revert::default()
    };
    run(context, Action::Revert(revert), &args.options.consent)
}

/// Carries out a move that has no packet, and prints what it did.
pub(super) fn run(context: &Context, action: Action, consent: &ConsentArgs) -> Result<(), Error> {
    let Some(moved) = carry_out(context, action.clone(), consent, None)? else {
        return Ok(());
    };
    let session = moved.changes.session.as_ref();
    let came_back = session.filter(|_| render::brings_back_a_session(&action));
    context.print(&moved, || {
        let mut lines = vec![render::result(&moved, &action, "pi-refactor undo")];
        if matches!(&action, Action::Rewind(rewind) if rewind.keep_files) {
            lines.push("No conversation can be cut from a terminal. For that, type the same command in the agent.".into());
        }
        lines.extend(came_back.and_then(hosts::how_to_resume));
        lines.join("\n")
    })
}

pub(super) fn os_texts(paths: Vec<PathBuf>) -> Vec<OsText> {
    paths.into_iter().map(OsText::from).collect()
}

/// Only a first word names the base; further on, `BASE=` is part of what the user has to say.
pub(crate) fn split_base(words: &[String]) -> Result<(Option<String>, String), Error> {
    match words.first().and_then(|word| word.strip_prefix("BASE=")) {
        Some("") => Err(Code::Usage.usage(
            "BASE= names no commit.",
            "Put one after it, as in BASE=main.",
        )),
        Some(revision) => Ok((Some(revision.into()), words[1..].join(" "))),
        None => Ok((None, words.join(" "))),
    }
}

/// `None` after a dry run, whose plan has then been printed.
fn carry_out(
    context: &Context,
    action: Action,
    consent: &ConsentArgs,
    compactor: Option<Compactor>,
) -> Result<Option<Moved>, Error> {
    let mut daemon = context.connect()?;
    let mut request = PlanMove {
        cwd: context.cwd()?,
        action,
        typed_in: None,
    };
    if consent.dry_run {
        let plan = daemon.call(&request)?;
        let text = questions::plan_with_commands(&plan, &request.action, Medium::Shell)?;
        return context.print(&plan, || text).map(|()| None);
    }
    let manner = Manner {
        yes: consent.yes,
        ..Manner::default()
    };
    let mut terminal = Terminal::new(context, compactor);
    let moved = terminal.mover(&mut daemon).carry_out(&mut request, &manner);
    moved.map(Some)
}
