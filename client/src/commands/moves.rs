//! `refactor`, `undo` and `rewind`, and the steps that every move shares: plan, ask, apply.

use std::path::PathBuf;

use pi_refactor_protocol::{
    Action, Apply, Code, Error, Move, Moved, OsText, Plan, PlanMove, Question, Restart, Rewind,
    Subject,
};

use crate::args::{ConsentArgs, RefactorArgs, RewindArgs};
use crate::compactor::Compactor;
use crate::connection::Connection;
use crate::context::Context;
use crate::hosts::{self, Launch};
use crate::typed::{self, Medium, draft, questions};
use crate::{consent, output, render};

pub(crate) fn refactor(context: &Context, args: RefactorArgs) -> Result<(), Error> {
    let unmarked: Vec<_> = args.words.iter().map(String::as_str).collect();
    if args.verbatim.is_empty() {
        typed::refuse_mistyped_command(&unmarked, Medium::Shell)?;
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
        number: args.number,
        session: args.session.or_calling_host().session,
        after: args.after,
        ..Rewind::default()
    };
    args.keep.add_to(&mut rewind);
    run(context, Action::Rewind(rewind), &args.consent)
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
    let cwd = context.cwd()?;
    let mut daemon = context.connect()?;
    let may_have_draft = matches!(action, Action::Restart(_)) && draft::any_is_edited(context);
    if consent.yes && !consent.dry_run && compactor.is_none() && !may_have_draft {
        return daemon
            .change(&Move {
                cwd,
                action,
                typed_in: None,
            })
            .map(Some);
    }

    let request = PlanMove {
        cwd,
        action,
        typed_in: None,
    };
    let mut plan = daemon.call(&request)?;
    if consent.dry_run {
        let text = questions::plan_with_commands(&plan, &request.action, Medium::Shell)?;
        return context.print(&plan, || text).map(|()| None);
    }
    if !consent.yes {
        plan = agree(context, &mut daemon, request, plan)?;
    }

    let edited = draft::edited(context, &plan)?;
    let mut warnings = Vec::from_iter(edited.remark);
    let compaction = match compactor.filter(|_| edited.packet.is_none()) {
        Some(compactor) => {
            compactor.reply(&mut daemon, Subject::Plan(plan.id.clone()), &mut warnings)?
        }
        None => None,
    };
    let mut moved = daemon.change(&Apply {
        plan: plan.id,
        compaction,
        packet: edited.packet,
        ..Apply::default()
    })?;
    if !consent.yes {
        questions::leave_out_warnings(&mut moved.changes);
    }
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
    if consent::can_ask() {
        plan = answer_questions(daemon, &mut request, plan)?;
        questions::leave_out_warnings(&mut plan.changes);
        output::note(&format!("{}\n\n", render::plan(&plan)));
    } else if !context.json {
        let text = questions::plan_with_commands(&plan, &request.action, Medium::Shell)?;
        output::note(&format!("{text}\n\n"));
    }
    consent::require(match request.action {
        Action::Restart(_) => "Back up and restart?",
        Action::Undo => "Back up and undo?",
        Action::Restore(_) => "Back up and restore?",
        Action::Rewind(_) => "Back up and rewind?",
    })?;
    Ok(plan)
}

/// An answer may raise new questions, so each one that changes the command plans again.
pub(crate) fn answer_questions(
    daemon: &mut Connection,
    request: &mut PlanMove,
    mut plan: Plan,
) -> Result<Plan, Error> {
    let mut asked: Vec<Question> = Vec::new();
    loop {
        let mut open = plan.changes.questions.iter();
        let Some(question) = open.find(|it| !asked.contains(it)).cloned() else {
            return Ok(plan);
        };
        let choice = consent::choose(&question)?;
        output::note("\n");
        request.action =
            questions::chosen(&request.action, choice)?.ok_or_else(consent::declined)?;
        if !choice.arguments.is_empty() {
            plan = daemon.call(request)?;
        }
        asked.push(question);
    }
}
