//! `refactor`, `undo` and `rewind`, and the steps that every move shares: plan, ask, apply.

use std::path::PathBuf;

use pi_refactor_protocol::{
    Action, Apply, Code, Error, Move, Moved, OsText, Plan, PlanMove, Restart, Rewind, Subject,
};

use crate::args::{ConsentArgs, RefactorArgs, RewindArgs};
use crate::compactor::Compactor;
use crate::connection::Connection;
use crate::context::Context;
use crate::hosts::Launch;
use crate::{consent, output, render};

pub(crate) fn refactor(context: &Context, args: RefactorArgs) -> Result<(), Error> {
    let (base, words) = split_base(&args.words)?;
    if base.is_some() && args.from.is_some() {
        return Err(Code::Usage.usage(
            "BASE= and --from each say where to go.",
            "Give only one of them.",
        ));
    }
    let compactor = Compactor::choose(context, args.packet.compactor)?;
    let launch = args
        .launch
        .map(|host| Launch::prepare(context, host))
        .transpose()?;
    let restart = Restart {
        source: args.source.or_calling_host(),
        words,
        base,
        clean: args.clean,
        from: args.from,
        all: args.all,
        keep_files: args.keep_files,
        keep: os_texts(args.keep.keep),
        keep_between_turns: args.keep.keep_between_turns,
        budget: args.packet.budget,
        leave_packet_for: launch.as_ref().and_then(Launch::leaves_packet_for),
        ..Restart::default()
    };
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
    let rewind = Rewind {
        number: args.number,
        session: args.session.or_calling_host().session,
        after: args.after,
        keep: os_texts(args.keep.keep),
        keep_between_turns: args.keep.keep_between_turns,
    };
    run(context, Action::Rewind(rewind), &args.consent)
}

/// Carries out a move that has no packet, and prints what it did.
pub(super) fn run(context: &Context, action: Action, consent: &ConsentArgs) -> Result<(), Error> {
    match carry_out(context, action, consent, None)? {
        Some(moved) => context.print(&moved, || render::moved(&moved)),
        None => Ok(()),
    }
}

pub(super) fn os_texts(paths: Vec<PathBuf>) -> Vec<OsText> {
    paths.into_iter().map(OsText::from).collect()
}

/// Only a first word names the base; further on, `BASE=` is part of what the user has to say.
fn split_base(words: &[String]) -> Result<(Option<String>, String), Error> {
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
    let cwd = context.cwd()?;
    let mut daemon = context.connect()?;
    if consent.yes && !consent.dry_run && compactor.is_none() {
        return daemon.change(&Move { cwd, action }).map(Some);
    }

    let request = PlanMove { cwd, action };
    let mut plan = daemon.call(&request)?;
    if consent.dry_run {
        return context.print(&plan, || render::plan(&plan)).map(|()| None);
    }
    if !consent.yes {
        plan = agree(context, &mut daemon, request, plan)?;
    }

    let mut warnings = Vec::new();
    let compaction = match compactor {
        Some(compactor) => {
            compactor.reply(&mut daemon, Subject::Plan(plan.id.clone()), &mut warnings)?
        }
        None => None,
    };
    let mut moved = daemon.change(&Apply {
        plan: plan.id,
        compaction,
        ..Apply::default()
    })?;
    moved.changes.warnings.append(&mut warnings);
    Ok(Some(moved))
}

/// Shows the plan and asks. Returns the plan that the user agreed to.
fn agree(
    context: &Context,
    daemon: &mut Connection,
    mut request: PlanMove,
    mut plan: Plan,
) -> Result<Plan, Error> {
    if consent::can_ask() || !context.json {
        output::note(&format!("{}\n\n", render::plan(&plan)));
    }
    if let Action::Restart(Restart {
        keep_between_turns, ..
    })
    | Action::Rewind(Rewind {
        keep_between_turns, ..
    }) = &mut request.action
        && plan.changes.files.iter().any(|file| file.between_turns)
        && consent::can_ask()
        && consent::ask("Keep the files that changed between turns?", true)?
    {
        *keep_between_turns = true;
        plan = daemon.call(&request)?;
        output::note(&format!("\n{}\n\n", render::plan(&plan)));
    }
    consent::require(match request.action {
        Action::Restart(_) => "Back up and restart?",
        Action::Undo => "Back up and undo?",
        Action::Restore(_) => "Back up and restore?",
        Action::Rewind(_) => "Back up and rewind?",
    })?;
    Ok(plan)
}
