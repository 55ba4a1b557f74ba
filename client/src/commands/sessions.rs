//! `start`, `checkpoint`, `sessions`, `timeline` and `status`.

use jiff::Timestamp;
use pi_refactor_protocol::{
    Checkpoint, Code, Error, ListSessions, OsText, ShowTimeline, Source, Start, Status,
};

use crate::args::{SessionArg, SessionsArgs, StartArgs, TimelineArgs};
use crate::context::Context;
use crate::{calling_host, render};

pub(crate) fn start(context: &Context, args: StartArgs) -> Result<(), Error> {
    let calling = if args.session.is_none() && args.transcript.is_none() {
        calling_host::source()
    } else {
        Source::default()
    };
    let started = context.call(&Start {
        cwd: context.cwd()?,
        session: args.session.or(calling.session),
        host: args.host.or(calling.host),
        transcript: args.transcript.map(OsText::from).or(calling.transcript),
        ..Start::default()
    })?;
    context.warn(&started.warnings);
    context.print(&started, || render::started(&started))
}

pub(crate) fn checkpoint(context: &Context, args: SessionArg) -> Result<(), Error> {
    let Source {
        session,
        host,
        transcript,
        ..
    } = args.or_calling_host();
    let taken = context.call(&Checkpoint {
        cwd: context.cwd()?,
        session,
        host,
        transcript,
        ..Checkpoint::default()
    })?;
    context.warn(&taken.warnings);
    context.print(&taken, || {
        format!(
            "Checkpoint {0}. `pi-refactor rewind {0}` comes back to it.",
            taken.number
        )
    })
}

pub(crate) fn list(context: &Context, args: SessionsArgs) -> Result<(), Error> {
    let is_search = !args.words.is_empty() || !args.paths.is_empty();
    let found = context.call(&ListSessions {
        cwd: context.cwd()?,
        words: args.words,
        paths: super::moves::os_texts(args.paths),
    })?;
    context.warn(&found.warnings);
    context.print(&found, || match &found.sessions[..] {
        [] if is_search => "No session matches.".into(),
        [] => "No session is recorded in this repository.".into(),
        sessions => render::session_list(sessions, Timestamp::now()),
    })
}

pub(crate) fn timeline(context: &Context, args: TimelineArgs) -> Result<(), Error> {
    let timeline = context.call(&ShowTimeline {
        cwd: context.cwd()?,
        source: args.source.or_calling_host(),
        steps: args.steps,
    })?;
    context.warn(&timeline.warnings);
    context.print(&timeline, || render::timeline(&timeline, Timestamp::now()))
}

pub(crate) fn status(context: &Context, args: SessionArg) -> Result<(), Error> {
    let named = args.session.clone();
    let status = context.call(&Status {
        cwd: context.cwd()?,
        session: args.or_calling_host().session,
    })?;
    if let (Some(id), None) = (named, &status.session) {
        let message = format!("No session {id:?} is recorded in this worktree.");
        return Err(
            Code::NoSession.refused(message, "Leave out --session to see the most recent one.")
        );
    }
    context.warn(&status.warnings);
    context.print(&status, || render::status(&status, Timestamp::now()))
}
