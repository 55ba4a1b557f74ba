//! Routes each line. One thread of ours reads each side, and never writes while it holds the state, so a side that is
//! slow to read slows the other down and nothing piles up.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::process::ChildStdin;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, mpsc};

use pi_refactor_protocol::Folders;
use serde_json::{Value, json};

use super::command;
use super::lines::{self, LIMIT_MIB, Line, Outline};
use super::message::{self, Message};
use super::settings::Settings;
use super::thread::Threads;
use crate::output;
use crate::session::ProxiedSessions;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Side {
    Editor,
    Agent,
}

pub(super) struct Relay {
    to_agent: Mutex<Option<ChildStdin>>,
    state: Mutex<State>,
    pub(super) proxied: ProxiedSessions,
    pub(super) turn_ended: Condvar,
    /// The last recording failed, and the user has been told.
    pub(super) is_failing: AtomicBool,
}

pub(super) struct State {
    pub(super) threads: Threads,
    /// The agent's, from its reply to `initialize`.
    pub(super) capabilities: Value,
    /// By the side that is to answer, and the request's id.
    awaited: HashMap<(Side, String), Awaited>,
    requests_sent: u64,
    /// How many sessions the agent is opening. Updates for unknown ones wait in `held` meanwhile.
    pub(super) opening: usize,
    held: Vec<Vec<u8>>,
    /// Sessions that we are loading, whose past the editor has seen already.
    pub(super) muted: Vec<String>,
}

/// A request whose reply concerns us.
enum Awaited {
    Initialize,
    /// With its parameters. Those of a fork name the thread that it is of.
    NewThread(Value),
    Loaded(String),
    Setting(String, Value),
    Prompt(String),
    Ours(mpsc::Sender<Value>),
}

impl Relay {
    pub(super) fn new(
        folders: &Folders,
        proxied: ProxiedSessions,
        to_agent: Option<ChildStdin>,
    ) -> Self {
        let state = State {
            threads: Threads::new(folders),
            capabilities: Value::Null,
            awaited: HashMap::new(),
            requests_sent: 0,
            opening: 0,
            held: Vec::new(),
            muted: Vec::new(),
        };
        Self {
            to_agent: Mutex::new(to_agent),
            state: Mutex::new(state),
            proxied,
            turn_ended: Condvar::new(),
            is_failing: AtomicBool::new(false),
        }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A side that has gone shows by the end of its output, so an error here needs no answer.
    pub(super) fn send(&self, to: Side, line: &[u8]) {
        let write = |pipe: &mut dyn Write| drop(pipe.write_all(line).and_then(|()| pipe.flush()));
        match to {
            Side::Editor => write(&mut io::stdout().lock()),
            Side::Agent => self.agent_input().iter_mut().for_each(|pipe| write(pipe)),
        }
    }

    pub(super) fn hang_up(&self) {
        self.agent_input().take();
    }

    fn agent_input(&self) -> MutexGuard<'_, Option<ChildStdin>> {
        self.to_agent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A request of our own. It blocks, so neither side's reader may make one.
    pub(super) fn ask(&self, side: Side, method: &str, params: Value) -> Result<Value, String> {
        let (sender, reply) = mpsc::channel();
        let mut state = self.state();
        state.requests_sent += 1;
        let id = json!(format!("pi-refactor-{}", state.requests_sent));
        state
            .awaited
            .insert((side, id.to_string()), Awaited::Ours(sender));
        drop(state);
        self.send(
            side,
            &message::line(json!({ "id": id, "method": method, "params": params })),
        );
        let mut reply = reply.recv().map_err(|error| error.to_string())?;
        match reply["error"]["message"].as_str() {
            Some(cause) => Err(format!("{method} failed: {}", cause.trim_end_matches('.'))),
            None => Ok(reply["result"].take()),
        }
    }

    /// Returns at the end of that side's output.
    pub(super) fn listen(self: &Arc<Self>, from: Side, mut input: impl BufRead) {
        while let Some(line) = lines::read(&mut input) {
            match line {
                Line::Whole(line) => self.route(from, &line),
                Line::TooLong(outline) => self.refuse(from, outline),
            }
        }
    }

    fn route(self: &Arc<Self>, from: Side, line: &[u8]) {
        let to = if from == Side::Editor {
            Side::Agent
        } else {
            Side::Editor
        };
        match Message::parse(line) {
            None => self.send(to, line),
            Some(reply) if reply.method.is_none() => self.pass_reply(from, &reply, line, to),
            Some(message) if from == Side::Editor => self.pass_to_agent(&message, line),
            Some(message) => self.pass_to_editor(&message, line),
        }
    }

    /// Whoever waits for a reply gets an error in its place.
    fn refuse(self: &Arc<Self>, from: Side, outline: Outline) {
        let cause = format!(
            "pi-refactor passes on no message over {LIMIT_MIB} MiB. Send fewer or smaller attachments."
        );
        let error = json!({ "code": -32600, "message": cause });
        let reply = message::line(json!({ "id": outline.id, "error": error }));
        match outline {
            Outline { id: None, .. } => output::warn(&cause),
            Outline { method: None, .. } => self.route(from, &reply),
            _ => self.send(from, &reply),
        }
    }

    fn pass_to_agent(self: &Arc<Self>, message: &Message, line: &[u8]) {
        let method = message.method.as_deref().unwrap_or_default();
        let params = || message.whole()["params"].take();
        let named = message.session();
        let mut state = self.state();
        let awaited = match (method, named.clone()) {
            ("initialize", _) => Some(Awaited::Initialize),
            ("session/new" | "session/fork", _) => {
                state.opening += usize::from(message.id.is_some());
                Some(Awaited::NewThread(params()))
            }
            ("session/load" | "session/resume", Some(id)) => {
                let thread = state.threads.open(&id);
                (thread.opening, thread.is_underway) = (params(), true);
                Some(Awaited::Loaded(id))
            }
            (_, Some(id)) if Settings::is_set_by(method) => Some(Awaited::Setting(id, params())),
            _ => None,
        };
        if let Some((id, awaited)) = message.id.as_ref().zip(awaited) {
            state.awaited.insert((Side::Agent, id.to_string()), awaited);
        }
        let Some(thread) = named.as_ref().and_then(|id| state.threads.get(id)) else {
            drop(state);
            return self.send(Side::Agent, line);
        };
        if let ("session/cancel", Some(is_cancelled)) = (method, &mut thread.command) {
            *is_cancelled = true;
        }
        let line = message.in_session(thread.session());
        drop(state);
        match named.filter(|_| method == "session/prompt" && message.id.is_some()) {
            Some(thread) => self.pass_prompt(thread, message.whole(), &line),
            None => self.send(Side::Agent, &line),
        }
    }

    fn pass_prompt(self: &Arc<Self>, thread: String, request: Value, line: &[u8]) {
        let blocks = request["params"]["prompt"].as_array().into_iter().flatten();
        let texts: Vec<_> = blocks.filter_map(|block| block["text"].as_str()).collect();
        let words = texts.join("\n");
        if !command::answer_if_ours(self, &thread, &request, &words) {
            self.begin_turn(thread, request, words, Some(line));
        }
    }

    /// Sends a prompt to the agent. `line` is the request as the editor wrote it.
    pub(super) fn begin_turn(
        &self,
        thread: String,
        mut request: Value,
        words: String,
        line: Option<&[u8]>,
    ) {
        // A prompt that steers a running turn is part of it.
        let mut state = self.state();
        let for_model = if let Some(turn) = &mut state.threads.open(&thread).turn {
            turn.note(&format!(r#""prompt":{}"#, request["params"]["prompt"]));
            drop(state);
            Vec::new()
        } else {
            drop(state);
            self.open_turn(&thread, &request["params"]["prompt"], words)
        };
        let mut state = self.state();
        request["params"]["sessionId"] = state.threads.open(&thread).session().into();
        let key = (Side::Agent, request["id"].to_string());
        state.awaited.insert(key, Awaited::Prompt(thread));
        drop(state);
        match (request["params"]["prompt"].as_array_mut(), line) {
            (Some(blocks), _) if !for_model.is_empty() => blocks.extend(for_model),
            (_, Some(line)) => return self.send(Side::Agent, line),
            _ => {}
        }
        self.send(Side::Agent, &message::line(request));
    }

    fn pass_to_editor(&self, message: &Message, line: &[u8]) {
        let (session, update) = (message.session().unwrap_or_default(), message.update());
        let mut state = self.state();
        let is_muted = state.muted.contains(&session);
        let Some((id, thread)) = state.threads.in_front_of(&session) else {
            if state.opening > 0 && update.is_some() {
                return state.held.push(line.into());
            }
            drop(state);
            return self.send(Side::Editor, line);
        };
        let mut line = message.in_session(id);
        let is_present = thread.session() == session;
        match update.as_ref().map(|(kind, text)| (kind.as_str(), *text)) {
            Some(_) if is_muted => return,
            Some(("available_commands_update", _)) => {
                let mut whole = message.whole();
                let listed = &mut whole["params"]["update"]["availableCommands"];
                (thread.has_commands, thread.has_rival) = (true, !command::offer_among(listed));
                whole["params"]["sessionId"] = id.as_str().into();
                line = message::line(whole).into();
            }
            Some(("config_option_update" | "current_mode_update", _)) if is_present => {
                thread.settings.learn(&message.whole()["params"]["update"]);
            }
            Some(("tool_call" | "tool_call_update" | "agent_message_chunk", text))
                if is_present =>
            {
                thread
                    .turn
                    .iter_mut()
                    .for_each(|turn| turn.note(&format!(r#""update":{text}"#)));
            }
            _ => {}
        }
        drop(state);
        self.send(Side::Editor, &line);
    }

    fn pass_reply(&self, from: Side, reply: &Message, line: &[u8], to: Side) {
        let key = (from, json!(reply.id).to_string());
        let Some(awaited) = self.state().awaited.remove(&key) else {
            return self.send(to, line);
        };
        let whole = reply.whole();
        let result = &whole["result"];
        let mut opened = None;
        let is_new = matches!(awaited, Awaited::NewThread(_));
        match awaited {
            Awaited::Ours(asker) => return drop(asker.send(whole)),
            Awaited::Prompt(thread) => {
                let state = self.state();
                let is_its =
                    |it: &Awaited| matches!(it, Awaited::Prompt(other) if *other == thread);
                let goes_on = state.awaited.values().any(is_its);
                drop(state);
                if !goes_on {
                    self.close_turn(&thread, &result["stopReason"]);
                }
            }
            _ if whole.get("error").is_some() => {}
            Awaited::Initialize => self.state().capabilities = result["agentCapabilities"].clone(),
            Awaited::NewThread(params) => opened = self.open_thread(params, result),
            Awaited::Loaded(thread) => opened = Some(thread),
            Awaited::Setting(thread, params) => {
                if let Some(thread) = self.state().threads.get(&thread) {
                    thread.settings.learn(&params);
                    thread.settings.learn(result);
                }
            }
        }
        if let Some(thread) = &opened {
            self.state().threads.open(thread).settings.learn(result);
        }
        self.send(to, line);
        if is_new {
            self.end_opening();
        }
        if let Some(thread) = opened.filter(|id| !self.state().threads.open(id).has_commands) {
            let mut update =
                json!({ "sessionUpdate": "available_commands_update", "availableCommands": [] });
            command::offer_among(&mut update["availableCommands"]);
            self.send(Side::Editor, &message::update(&thread, update));
        }
    }

    fn open_thread(&self, params: Value, result: &Value) -> Option<String> {
        let id = result["sessionId"].as_str()?;
        let forked = params["sessionId"].as_str().map(String::from);
        self.state().threads.open(id).opening = params;
        if let Some(forked) = forked.filter(|it| self.state().threads.get(it).is_some()) {
            self.start_fork(id, &forked);
        }
        Some(id.into())
    }

    /// Passes on the updates that waited to be told whose they are.
    pub(super) fn end_opening(&self) {
        let mut state = self.state();
        state.opening -= 1;
        let held = std::mem::take(&mut state.held);
        drop(state);
        for line in held {
            if let Some(message) = Message::parse(&line) {
                self.pass_to_editor(&message, &line);
            }
        }
    }
}
