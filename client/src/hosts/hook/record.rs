//! Records a session's base and its checkpoints, and hands a waiting packet to a new session.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use pi_refactor_protocol::{Checkpoint, Code, Error, Host, Method, Moment, Start};
use serde_json::{Value, json};

use super::{Input, context};
use crate::hosts::program;

/// How long the user's prompt waits for us.
const PATIENCE: Duration = Duration::from_secs(30);

pub(super) fn start(host: Host, input: &Input) -> Result<Option<Value>, Error> {
    let source = input.source.as_deref().unwrap_or_default();
    let started = call(Start {
        cwd: input.cwd.as_path().into(),
        session: Some(input.session_id.clone()),
        host: Some(host),
        transcript: input.transcript(),
        parent: input
            .transcript_path
            .as_deref()
            .filter(|_| source == "fork")
            .and_then(|transcript| {
                program(host).parent_of_fork(transcript, input.seconds_since_last_response)
            }),
        restart: input.restart.clone(),
        // The other sources carry an old conversation on.
        claim_packet: input.restart.is_none() && matches!(source, "startup" | "clear"),
    })?;
    let Some((packet, file)) = started.packet.zip(started.packet_file) else {
        return Ok(None);
    };
    let context = program(host).fit_context(packet, &file);
    Ok(Some(json!({
        "systemMessage": "pi-refactor gave this session the packet of the restarted task.",
        "hookSpecificOutput": { "hookEventName": "SessionStart", "additionalContext": context },
    })))
}

pub(super) fn prompt(host: Host, input: &Input) -> Result<(), Error> {
    let words = if input.is_from_user() {
        input.prompt.clone()
    } else {
        Some("(not typed by you)".into())
    };
    call(Checkpoint {
        moment: Moment::Prompt,
        words,
        ..checkpoint(host, input)
    })
    .map(drop)
}

pub(super) fn turn_end(host: Host, input: &Input) -> Result<(), Error> {
    call(Checkpoint {
        moment: Moment::TurnEnd,
        ..checkpoint(host, input)
    })
    .map(drop)
}

fn checkpoint(host: Host, input: &Input) -> Checkpoint {
    Checkpoint {
        cwd: input.cwd.as_path().into(),
        session: Some(input.session_id.clone()),
        host: Some(host),
        transcript: input.transcript(),
        ..Checkpoint::default()
    }
}

fn call<M: Method<Reply: Send> + Send + 'static>(request: M) -> Result<M::Reply, Error> {
    let (sender, reply) = mpsc::channel();
    thread::spawn(move || drop(sender.send(context().and_then(|context| context.call(&request)))));
    reply.recv_timeout(PATIENCE).unwrap_or_else(|_| {
        Err(Code::Timeout.failed(
            "The daemon did not answer in time.",
            "Run `pi-refactor doctor`.",
        ))
    })
}
