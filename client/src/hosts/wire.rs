//! `pi-refactor drive HOST`: the driver, for an adapter that runs it as a child. All is JSON, a message a line.
//!
//! The adapter writes one [`Input`]. It then reads each effect, and writes an answer to it.

use std::io;
use std::process::ExitCode;

use pi_refactor_protocol::{Code, Error, Host, OsText, Source};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::host_session;
use crate::interrupt::OnInterrupt;
use crate::output;
use crate::session::{Abilities, Answer, Effect, Event, Front, Request};

#[derive(Deserialize)]
struct Input {
    cwd: OsText,
    source: Source,
    #[serde(default)]
    abilities: Abilities,
    #[serde(default)]
    events: Vec<Event>,
    request: Option<Request>,
}

pub(crate) fn drive(host: Host) -> Result<ExitCode, Error> {
    let input = read::<Input>().and_then(|input| match (&input.request, &input.events[..]) {
        (None, []) => Err(io::Error::other("it asks for nothing")),
        _ => Ok(input),
    });
    let input = input.map_err(|error| {
        Code::BadHookInput.usage(
            format!("The adapter's request cannot be read: {error}."),
            "Run `pi-refactor install` to bring the adapter up to date.",
        )
    })?;
    // An interrupt cancels a move that is under way. It must not come between a finished one and its landing.
    let _only_cancels = input.request.as_ref().map(|_| OnInterrupt::ignore());
    let session = host_session(host, input.cwd, input.source, input.abilities);
    let outcome = match input.request {
        Some(request) => session.answer(request, &mut Pipes),
        None => session.record(input.events, &mut Pipes),
    };
    Ok(outcome
        .map_or_else(|error| error.kind.exit_status(), |()| 0)
        .into())
}

fn read<T: DeserializeOwned>() -> io::Result<T> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}

struct Pipes;

impl Front for Pipes {
    fn perform(&mut self, effect: Effect) -> Answer {
        let _ = output::print_json(&effect);
        read().unwrap_or(Answer::Declined)
    }
}
