//! The one driver of a session: events in, effects out.
//!
//! A front end (the command line, a host's hooks, an adapter, the editors' proxy) says what happened as an [`Event`], and carries out each
//! [`Effect`] that follows. It plans no move and does not decide what is recorded. Nothing here prints, reads a terminal,
//! or knows one host from another: [`Abilities`] says the little that differs.
//!
//! | File | Its job |
//! |---|---|
//! | `record.rs`, `turn_files.rs` | Events to checkpoints |
//! | `moves.rs` | Plan, ask, compact, apply |
//! | `hunks.rs` | Picks hunks of a plan, and plans again |
//! | `command.rs` | What follows `/refactor`, as `grammar/` reads it |
//! | `diff.rs` | A turn's diff, for a screen that does not page |
//! | `landing.rs` | Takes the conversation along with a move |
//! | `pickers.rs` | Moves that begin with a list, or with the host's own rewind |
//! | `notices.rs`, `questions.rs` | Wording |
//! | `draft.rs` | The packet that the user edits in a file |

mod command;
mod diff;
pub(crate) mod draft;
mod effect;
mod event;
pub(crate) mod grammar;
mod hunks;
mod landing;
mod moves;
mod notices;
mod pickers;
pub(crate) mod questions;
mod record;
mod turn_files;

use pi_refactor_protocol::{Code, Error, LookUp, OsText, SessionInfo, Source};

pub(crate) use self::diff::no_change;
pub(crate) use self::effect::{Abilities, Answer, Effect, Front, Landing, Styled, Tone};
pub(crate) use self::event::{Event, Opening, Request};
pub(crate) use self::hunks::Versions;
pub(crate) use self::landing::first_message;
pub(crate) use self::moves::Mover;
pub(crate) use self::turn_files::{ProxiedSessions, file_name_for};
use crate::context::Context;
use crate::output::escape_lines;

/// The conversation in which something happened.
#[derive(Clone)]
pub(crate) struct HostSession {
    /// What our command is called there.
    pub(crate) command_name: &'static str,
    pub(crate) cwd: OsText,
    pub(crate) source: Source,
    pub(crate) abilities: Abilities,
    /// Says how to open a session of another host.
    pub(crate) how_to_resume: fn(&SessionInfo) -> Option<String>,
}

impl HostSession {
    /// Records what happened. It gives up after a few seconds, and an error has been shown if the user should know.
    pub(crate) fn record(&self, events: Vec<Event>, front: &mut dyn Front) -> Result<(), Error> {
        record::record(self, events, front)
    }

    /// Does what the user or the model asked for. An error has been shown.
    pub(crate) fn answer(self, request: Request, front: &mut dyn Front) -> Result<(), Error> {
        let outcome = Context::new(true, None).and_then(|context| {
            let mut driver = Driver {
                context: &context,
                session: self,
                front,
            };
            driver.answer(request)
        });
        match &outcome {
            Ok(()) => {}
            Err(error) if error.is(Code::Declined) || error.is(Code::Cancelled) => {
                front.show("Cancelled. Nothing was changed.".into(), Tone::Info);
            }
            Err(error) => front.show(explain(error), Tone::Error),
        }
        outcome
    }
}

struct Driver<'a> {
    context: &'a Context,
    session: HostSession,
    front: &'a mut dyn Front,
}

impl Driver<'_> {
    fn answer(&mut self, request: Request) -> Result<(), Error> {
        match request {
            Request::Command { text } => self.command(&text),
            Request::Rewind(choice) => self.pick_rewind(choice),
            Request::Rewound { dropped } => self.name_the_rewind(&dropped),
            Request::Navigated { path, is_before } => self.offer_files(&path, is_before),
            Request::Evidence { id } => {
                let HostSession { cwd, source, .. } = self.session.clone();
                let evidence = self.context.call(&LookUp { cwd, id, source })?;
                self.front.perform(Effect::Evidence { evidence });
                Ok(())
            }
        }
    }
}

/// An error as a host shows it.
pub(crate) fn explain(error: &Error) -> String {
    escape_lines(format!("{}\n{}", error.message, error.hint).trim())
}
