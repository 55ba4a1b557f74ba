//! Records a thread's turns. Nothing waits for a notification, so only the agent's own adapter can record its calls.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

use jiff::Timestamp;
use pi_refactor_protocol::{Error, Host, PromptOrigin, Source};
use serde_json::{Value, json};

use super::message::{self, text_block};
use super::relay::{Relay, Side};
use crate::hosts::how_to_resume;
use crate::output::plain;
use crate::render;
use crate::session::{Abilities, Answer, Effect, Event, Front, HostSession, Opening};

#[derive(Default)]
pub(super) struct Turn {
    is_recorded: bool,
    transcript: Option<File>,
}

impl Turn {
    /// `fields` are the text of a JSON object's members. A line that cannot be written is a gap in the next packet.
    pub(super) fn note(&mut self, fields: &str) {
        if let Some(file) = &mut self.transcript {
            let line = format!("{{\"acp\":1,\"time\":\"{}\",{fields}}}\n", Timestamp::now());
            let _ = file.write_all(line.as_bytes());
        }
    }
}

/// What the driver said on recording something.
#[derive(Default)]
pub(super) struct Heard {
    for_user: Vec<String>,
    for_model: Vec<Value>,
    pub(super) host: Option<Host>,
    transcript: Option<PathBuf>,
}

impl Front for Heard {
    fn perform(&mut self, effect: Effect) -> Answer {
        match effect {
            Effect::Show { text, .. } => self.for_user.push(plain(&text.0)),
            Effect::TellModel { text } => self.for_model.push(text_block(&text)),
            Effect::Recorded { host, transcript } => {
                (self.host, self.transcript) = (host, transcript.map(|it| it.to_path()));
            }
            _ => {}
        }
        Answer::Done
    }
}

impl Relay {
    pub(super) fn host_session(&self, thread: &str) -> HostSession {
        let mut state = self.state();
        let thread = state.threads.open(thread);
        HostSession {
            command_name: "/refactor",
            cwd: thread.cwd().into(),
            source: Source {
                session: Some(thread.session().into()),
                ..Source::default()
            },
            abilities: Abilities::default(),
            how_to_resume,
        }
    }

    /// A failure is told once, until something is recorded again.
    fn record(&self, thread: &str, events: Vec<Event>) -> Result<Heard, Error> {
        let is_start = matches!(events[..], [Event::Start(_)]);
        let mut heard = Heard::default();
        let outcome = self.host_session(thread).record(events, &mut heard);
        let is_repeated = outcome.is_err() && self.is_failing.swap(true, Ordering::SeqCst);
        // A known session's start succeeds even where checkpoints fail.
        if outcome.is_ok() && !is_start {
            self.is_failing.store(false, Ordering::SeqCst);
        }
        if !is_repeated && !heard.for_user.is_empty() {
            self.say(thread, &heard.for_user.join("\n"));
        }
        outcome.map(|()| heard)
    }

    pub(super) fn start(&self, thread: &str, opening: Opening) -> Result<Heard, Error> {
        let opening = Opening {
            keeps_transcript: true,
            is_underway: self.state().threads.open(thread).is_underway,
            ..opening
        };
        self.record(thread, vec![Event::Start(opening)])
    }

    pub(super) fn start_fork(&self, fork: &str, of: &str) {
        let earlier = self.start(of, Opening::default()).ok();
        let opening = Opening {
            parent: self.host_session(of).source.session,
            ..Opening::default()
        };
        let own = self.start(fork, opening).ok();
        if let [Some(earlier), Some(own)] = [earlier, own].map(|it| it?.transcript) {
            let _ = fs::copy(earlier, own);
        }
    }

    /// Gives the blocks that the model should get along with the prompt. `words` are for the timeline.
    pub(super) fn open_turn(&self, thread: &str, prompt: &Value, words: String) -> Vec<Value> {
        let (mut turn, mut for_model) = (Turn::default(), Vec::new());
        let session = self.host_session(thread);
        self.proxied.add(&session);
        if let Ok(started) = self.start(thread, Opening::default()) {
            let submit = Event::Submit {
                followed: Vec::new(),
            };
            let opened = Event::Prompt {
                words: Some(words),
                origin: PromptOrigin::User,
                marker: None,
            };
            if let Ok(heard) = self.record(thread, vec![submit, opened]) {
                (turn.is_recorded, for_model) = (true, heard.for_model);
            }
            turn.transcript = started.transcript.and_then(append_privately);
            let (id, cwd) = (json!(session.source.session), json!(session.cwd));
            turn.note(&format!(r#""session":{id},"cwd":{cwd},"prompt":{prompt}"#));
        }
        self.state().threads.open(thread).turn = Some(turn);
        for_model
    }

    pub(super) fn close_turn(&self, thread: &str, stop_reason: &Value) {
        let turn = self
            .state()
            .threads
            .open(thread)
            .turn
            .as_mut()
            .map(std::mem::take);
        let mut turn = turn.unwrap_or_default();
        turn.note(&format!(r#""stop":{stop_reason}"#));
        if turn.transcript.is_some() {
            // An adapter may have shown up meanwhile, and this copy then goes.
            let _ = self.start(thread, Opening::default());
        }
        if turn.is_recorded {
            let _ = self.record(thread, vec![Event::TurnEnd { marker: None }]);
        }
        self.state().threads.open(thread).turn = None;
        self.turn_ended.notify_all();
    }

    /// Shows text in the thread. The agent never sees it.
    pub(super) fn say(&self, thread: &str, text: &str) {
        let content = text_block(&format!("\n\n{}\n\n", render::fenced(text)));
        let chunk = json!({ "sessionUpdate": "agent_message_chunk", "content": content });
        self.send(Side::Editor, &message::update(thread, chunk));
    }
}

fn append_privately(file: PathBuf) -> Option<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true).create(true).open(file).ok()
}
