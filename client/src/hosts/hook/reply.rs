//! Gathers the driver's effects into a hook's one answer.

use pi_refactor_protocol::{Error, Host};
use serde_json::{Map, Value, json};

use super::input::Input;
use crate::hosts::{Program, program};
use crate::output::plain;
use crate::session::{Answer, Effect, Front, Landing};

pub(super) struct Reply<'a> {
    program: &'static dyn Program,
    input: &'a Input,
    landing: Landing,
    /// Lines that the model never sees.
    for_user: Vec<String>,
    /// The answer's `hookSpecificOutput`.
    for_host: Map<String, Value>,
    /// Our mod changes the conversation once the command has returned.
    deferred: Option<Effect>,
}

impl Front for Reply<'_> {
    fn perform(&mut self, mut effect: Effect) -> Answer {
        let (program, session) = (self.program, &self.input.session_id);
        match effect {
            Effect::Show { text, .. } => self.for_user.push(plain(&text.0)),
            Effect::TellModel { text } => self.tell_model(text),
            Effect::HandOver {
                packet,
                packet_file,
            } => self.tell_model(program.fit_context(packet, &packet_file)),
            Effect::Title { title } => program.name_session(session, &title, &mut self.for_host),
            Effect::FollowUp { .. } => program.follow_up(session, &json!(effect)),
            Effect::Cut { marker, .. } if self.landing == Landing::ByUser => {
                let fork = program.fork_before(session, &marker);
                return fork.map_or(Answer::Declined, |text| Answer::Text { text });
            }
            // The mod knows a prompt by another name than the hooks do.
            Effect::Cut { ref mut marker, .. } => {
                let transcript = self.input.transcript_path.as_deref();
                let Some(row) = transcript.and_then(|it| program.row_of_prompt(it, marker)) else {
                    return Answer::Declined;
                };
                *marker = row;
                self.deferred = Some(effect);
            }
            Effect::Open { .. } | Effect::Resume { .. } => self.deferred = Some(effect),
            _ => {}
        }
        Answer::Done
    }
}

impl<'a> Reply<'a> {
    pub(super) fn new(host: Host, input: &'a Input, landing: Landing) -> Self {
        Self {
            program: program(host),
            input,
            landing,
            for_user: Vec::new(),
            for_host: Map::new(),
            deferred: None,
        }
    }

    fn tell_model(&mut self, text: String) {
        self.for_host
            .insert("additionalContext".into(), text.into());
    }

    /// Keeps a typed command from the model.
    pub(super) fn blocking(self) -> Value {
        json!({ "decision": "block", "reason": self.for_user.join("\n") })
    }

    pub(super) fn for_mod(self, outcome: Result<(), Error>) -> Value {
        let exit_code = outcome.map_or_else(|error| error.kind.exit_status(), |()| 0);
        json!({ "text": self.for_user.join("\n"), "exit_code": exit_code, "landing": self.deferred })
    }

    /// Lets the host go on. `None` if there is nothing to say.
    pub(super) fn passing(mut self) -> Option<Value> {
        let mut fields = Map::new();
        if !self.for_user.is_empty() {
            fields.insert("systemMessage".into(), self.for_user.join("\n").into());
        }
        if !self.for_host.is_empty() {
            let event = self.input.hook_event_name.as_str();
            self.for_host.insert("hookEventName".into(), event.into());
            fields.insert("hookSpecificOutput".into(), self.for_host.into());
        }
        (!fields.is_empty()).then(|| fields.into())
    }
}
