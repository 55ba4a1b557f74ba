//! Records a session's base and its checkpoints, and hands a waiting packet to a new session.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use pi_refactor_protocol::{Brief, Checkpoint, Code, Error, Host, Method, Moment, Start};

use super::answer::Answer;
use super::command;
use super::input::Input;
use crate::context::Context;
use crate::hosts::program;
use crate::typed::Landing;
use crate::typed::notices::{self, News};

/// How long the user's prompt waits for us.
const PATIENCE: Duration = Duration::from_secs(30);

pub(super) fn start(host: Host, input: &Input) -> Result<Answer, Error> {
    let source = input.source.as_deref().unwrap_or_default();
    let is_spoken_for = input.restart.is_some() || input.parent.is_some();
    let started = call(Start {
        cwd: input.cwd.as_path().into(),
        session: Some(input.session_id.clone()),
        host: Some(host),
        transcript: input.transcript(),
        parent: input.parent.clone().or_else(|| parent_of_fork(host, input)),
        restart: input.restart.clone(),
        // Any other new session may be about something else.
        claim_packet: !is_spoken_for && source == "clear",
        claim_if_launched: !is_spoken_for && source == "startup",
    })?;
    let news = News {
        waiting_packet: started.waiting_packet,
        ..News::default()
    };
    let mut answer = Answer::new(host, &news, &started.warnings);
    if let Some((packet, file)) = started.packet.zip(started.packet_file) {
        let notice = "pi-refactor gave this session the packet of the restarted task.";
        answer.for_user.push(notice.into());
        answer.for_model = Some(program(host).fit_context(packet, &file));
    }
    if source == "resume" {
        answer.for_user.extend(own_rewind(host, input).for_user);
    }
    Ok(answer)
}

fn parent_of_fork(host: Host, input: &Input) -> Option<String> {
    let is_fork = input.source.as_deref() == Some("fork");
    let transcript = input.transcript_path.as_deref().filter(|_| is_fork)?;
    program(host).parent_of_fork(transcript, input.seconds_since_last_response)
}

pub(super) fn prompt(host: Host, input: &Input) -> Result<Answer, Error> {
    let words = if input.is_from_user(host) {
        input.prompt.clone()
    } else {
        Some("(not typed by you)".into())
    };
    let briefing = call(Brief {
        cwd: input.cwd.as_path().into(),
        session: input.session_id.clone(),
    });
    let briefing = match briefing {
        Err(error) if error.is(Code::Timeout) => return Err(error),
        // The checkpoint matters more, and reports what is wrong.
        briefing => briefing.unwrap_or_default(),
    };
    let taken = call(Checkpoint {
        moment: Moment::Prompt,
        words,
        marker: input.marker(),
        ..checkpoint(host, input)
    })?;
    let news = News {
        missed_move: briefing.missed_move,
        waiting_packet: briefing.waiting_packet,
        ..News::default()
    };
    let mut answer = Answer::new(host, &news, &taken.warnings);
    if let Some(title) = briefing.title {
        program(host).name_session(&input.session_id, &title, &mut answer.for_host);
    }
    Ok(answer)
}

pub(super) fn turn_end(host: Host, input: &Input) -> Result<Answer, Error> {
    let taken = call(Checkpoint {
        moment: Moment::TurnEnd,
        ..checkpoint(host, input)
    })?;
    let news = News {
        drift: taken.drift,
        ..News::default()
    };
    Ok(Answer::new(host, &news, &taken.warnings))
}

/// The user may have rewound the conversation with the host's own command.
pub(super) fn own_rewind(host: Host, input: &Input) -> Answer {
    let dropped = input
        .transcript_path
        .as_deref()
        .map(|transcript| program(host).dropped_prompts(transcript, input.dropped_row.as_deref()));
    let caller = command::caller(host, input, Landing::ByUser);
    Answer {
        for_user: Vec::from_iter(notices::own_rewind(&caller, &dropped.unwrap_or_default())),
        ..Answer::default()
    }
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
    thread::spawn(move || {
        let outcome = Context::new(true, None).and_then(|context| context.call(&request));
        drop(sender.send(outcome));
    });
    reply.recv_timeout(PATIENCE).unwrap_or_else(|_| {
        Err(Code::Timeout.failed(
            "The daemon did not answer in time.",
            "Run `pi-refactor doctor`.",
        ))
    })
}
