//! Answers `/refactor`, and performs the driver's effects in the editor and the agent.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::message::{self, text_block};
use super::relay::{Relay, Side};
use super::settings::Settings;
use crate::output::plain;
use crate::session::grammar::after_name;
use crate::session::{Answer, Effect, Front, Opening, Request};

/// Codex lists its skills with a `$`.
const NAMES: [&str; 3] = ["/refactor", "$refactor", "/$refactor"];

/// In the description of each adapter's command.
const OUR_MARK: &str = "(pi-refactor)";

/// How long a cancelled turn may take to end.
const LONGEST_CANCEL: Duration = Duration::from_secs(30);

/// Puts our command in the place of an adapter's. False if the user has another of that name, which then stays.
pub(super) fn offer_among(commands: &mut Value) -> bool {
    let Some(commands) = commands.as_array_mut() else {
        return true;
    };
    commands.retain(|it| {
        !it["description"]
            .as_str()
            .is_some_and(|text| text.contains(OUR_MARK))
    });
    if commands.iter().any(|it| it["name"] == "refactor") {
        return false;
    }
    commands.push(json!({
        "name": "refactor",
        "description": format!("Restart this task from its base, in a new session {OUR_MARK}"),
        "input": { "hint": "[more requirements] | undo | timeline | rewind N | help" },
    }));
    true
}

/// False if the prompt is for the agent.
pub(super) fn answer_if_ours(
    relay: &Arc<Relay>,
    thread: &str,
    request: &Value,
    words: &str,
) -> bool {
    let typed = NAMES.iter().find_map(|name| after_name(name, words));
    let mut state = relay.state();
    let known = state.threads.open(thread);
    let (is_running, is_ours) = (known.command.is_some(), typed.is_some() && !known.has_rival);
    if is_ours && !is_running {
        known.command = Some(false);
    }
    drop(state);
    if is_running {
        // It would be missing from the packet, or work on files that are about to move.
        relay.say(
            thread,
            "/refactor is under way, so that was not sent. Send it again.",
        );
        end_prompt(relay, request, "end_turn");
    } else if let Some(text) = typed.filter(|_| is_ours) {
        let job = Job {
            relay: Arc::clone(relay),
            thread: thread.into(),
            packet: None,
        };
        let (text, request) = (text.to_owned(), request.clone());
        std::thread::spawn(move || job.run(text, request));
    }
    is_running || is_ours
}

fn end_prompt(relay: &Relay, request: &Value, reason: &str) {
    let reply = json!({ "id": request["id"], "result": { "stopReason": reason } });
    relay.send(Side::Editor, &message::line(reply));
}

struct Job {
    relay: Arc<Relay>,
    thread: String,
    /// Set once the next attempt's session is open.
    packet: Option<String>,
}

impl Front for Job {
    fn perform(&mut self, effect: Effect) -> Answer {
        let outcome = match effect {
            Effect::Show { text, .. } => Ok(text),
            Effect::Ask {
                text,
                choices,
                default,
            } => return self.ask(&plain(&text.0), &choices, default),
            Effect::Moving => return self.end_running_turn(),
            Effect::Open {
                backup,
                packet,
                report,
                ..
            } => self.open(backup, packet).map(|()| report),
            Effect::Resume {
                session, report, ..
            } => session
                .map_or(Ok(()), |it| self.resume(&it.id))
                .map(|()| report),
            // The protocol has no way to cut a conversation.
            Effect::Cut { .. } => return Answer::Declined,
            _ => return Answer::Done,
        };
        match outcome {
            Ok(text) => self.relay.say(&self.thread, &plain(&text.0)),
            Err(cause) => return Answer::Failed { cause },
        }
        Answer::Done
    }
}

impl Job {
    fn run(mut self, text: String, mut request: Value) {
        let (relay, thread) = (Arc::clone(&self.relay), self.thread.clone());
        let mut session = relay.host_session(&thread);
        session.source.host = relay
            .start(&thread, Opening::default())
            .ok()
            .and_then(|it| it.host);
        session.abilities.asks = true;
        session.abilities.interrupts = relay.state().threads.open(&thread).turn.is_some();
        // An error has been shown.
        let _ = session.answer(Request::Command { text }, &mut self);

        let is_cancelled = self.is_cancelled();
        let blocks = request["params"]["prompt"].as_array_mut();
        let Some((packet, blocks)) = self.packet.zip(blocks) else {
            relay.state().threads.open(&thread).command = None;
            return end_prompt(
                &relay,
                &request,
                if is_cancelled {
                    "cancelled"
                } else {
                    "end_turn"
                },
            );
        };
        // The retry is this very turn, and gets whatever was attached to the command.
        blocks.retain(|block| block["type"] != "text");
        blocks.insert(0, text_block(&packet));
        relay.begin_turn(
            thread.clone(),
            request,
            "(the refactor packet)".into(),
            None,
        );
        if relay.state().threads.open(&thread).command.take() == Some(true) {
            cancel_turn(&relay, &thread);
        }
    }

    fn is_cancelled(&self) -> bool {
        self.relay.state().threads.open(&self.thread).command == Some(true)
    }

    /// The default comes first, since a client that allows everything takes the first.
    fn ask(&self, question: &str, choices: &[String], default: Option<usize>) -> Answer {
        let mut order: Vec<_> = (0..choices.len()).collect();
        order.sort_by_key(|index| Some(*index) != default);
        let option = |index: usize| json!({ "optionId": index.to_string(), "name": choices[index], "kind": "allow_once" });
        let mut options: Vec<_> = order.into_iter().map(option).collect();
        options.push(json!({ "optionId": "cancel", "name": "Cancel", "kind": "reject_once" }));

        let id = format!("pi-refactor-{}", jiff::Timestamp::now().as_nanosecond());
        let content =
            json!([{ "type": "content", "content": text_block(&crate::render::fenced(question)) }]);
        let title = question.lines().next();
        let mut call =
            json!({ "toolCallId": id, "title": title, "kind": "other", "content": content });
        let params = json!({ "sessionId": self.thread, "toolCall": call, "options": options });
        call["sessionUpdate"] = "tool_call".into();
        self.relay
            .send(Side::Editor, &message::update(&self.thread, call));
        let reply = self
            .relay
            .ask(Side::Editor, "session/request_permission", params);
        let ended =
            json!({ "sessionUpdate": "tool_call_update", "toolCallId": id, "status": "completed" });
        self.relay
            .send(Side::Editor, &message::update(&self.thread, ended));

        let chosen = reply.map(|it| it["outcome"]["optionId"].as_str()?.parse().ok());
        match chosen {
            Ok(Some(index)) => Answer::Chosen { index },
            Ok(None) => Answer::Declined,
            Err(cause) => Answer::Failed { cause },
        }
    }

    fn end_running_turn(&self) -> Answer {
        if self.is_cancelled() {
            return Answer::Declined;
        }
        if self.relay.state().threads.open(&self.thread).turn.is_none() {
            return Answer::Done;
        }
        cancel_turn(&self.relay, &self.thread);
        let waited =
            self.relay
                .turn_ended
                .wait_timeout_while(self.relay.state(), LONGEST_CANCEL, |state| {
                    state.threads.open(&self.thread).turn.is_some()
                });
        if waited.is_ok_and(|(_, wait)| !wait.timed_out()) {
            return Answer::Done;
        }
        let cause = "The agent has not stopped, so nothing was changed.".into();
        Answer::Failed { cause }
    }

    fn open(&mut self, backup: String, packet: String) -> Result<(), String> {
        let mut params = self.opening();
        params.as_object_mut().map(|it| it.remove("sessionId"));
        self.relay.state().opening += 1;
        let opened = self
            .relay
            .ask(Side::Agent, "session/new", params)
            .and_then(|reply| {
                let session = reply["sessionId"]
                    .as_str()
                    .ok_or("The agent opened no session")?;
                self.switch_to(session, &reply)
            });
        self.relay.end_opening();
        opened?;
        let opening = Opening {
            restart: Some(backup),
            ..Opening::default()
        };
        // Even unrecorded, the session gets its packet, and that names the restart.
        let _ = self.relay.start(&self.thread, opening);
        self.packet = Some(packet);
        Ok(())
    }

    fn resume(&self, session: &str) -> Result<(), String> {
        if !self
            .relay
            .state()
            .threads
            .open(&self.thread)
            .has_had(session)
        {
            return Err(
                "Those files are another thread's work, so this conversation stays.".into(),
            );
        }
        let mut params = self.opening();
        params["sessionId"] = session.into();
        let reply = match self.way_to_reopen() {
            Some(method) => {
                self.relay.state().muted.push(session.into());
                let reply = self.relay.ask(Side::Agent, method, params);
                self.relay.state().muted.retain(|it| it != session);
                reply
            }
            // Such an agent's sessions are never closed.
            None => Ok(Value::Null),
        };
        let resumed = reply.and_then(|reply| self.switch_to(session, &reply));
        resumed.map_err(|cause| format!("The conversation stays as it is. {cause}."))
    }

    fn opening(&self) -> Value {
        let mut params = self
            .relay
            .state()
            .threads
            .open(&self.thread)
            .opening
            .clone();
        if params["mcpServers"].is_null() {
            params["mcpServers"] = json!([]);
        }
        params
    }

    fn can(&self, capability: &str) -> bool {
        self.relay.state().capabilities["sessionCapabilities"][capability].is_object()
    }

    fn way_to_reopen(&self) -> Option<&'static str> {
        let loads = self.relay.state().capabilities["loadSession"] == true;
        let resume = self.can("resume").then_some("session/resume");
        resume.or(loads.then_some("session/load"))
    }

    /// Puts a session behind the thread, with the thread's settings, and closes the one that was there.
    fn switch_to(&self, session: &str, reply: &Value) -> Result<(), String> {
        let mut state = self.relay.state();
        let thread = state.threads.open(&self.thread);
        let (old, wanted) = (thread.session().to_owned(), thread.settings.clone());
        let stored = state.threads.switch(&self.thread, session);
        drop(state);
        stored.map_err(|error| format!("The thread's new session cannot be noted: {error}"))?;

        let mut present = Settings::default();
        present.learn(reply);
        for setting in wanted.to_carry() {
            if present.has(setting) {
                continue;
            }
            let mut params = setting.params.clone();
            params["sessionId"] = session.into();
            match self.relay.ask(Side::Agent, setting.method, params) {
                Ok(reply) => present.learn(&reply),
                Err(cause) => {
                    let text = format!(
                        "A setting was not carried over: {}. {cause}.",
                        setting.params
                    );
                    self.relay.say(&self.thread, &text);
                }
            }
        }
        self.relay.state().threads.open(&self.thread).settings = wanted;
        if self.can("close") && self.way_to_reopen().is_some() {
            let _ = self
                .relay
                .ask(Side::Agent, "session/close", json!({ "sessionId": old }));
        }
        Ok(())
    }
}

fn cancel_turn(relay: &Relay, thread: &str) {
    let params = json!({ "sessionId": relay.state().threads.open(thread).session() });
    let cancel = json!({ "method": "session/cancel", "params": params });
    relay.send(Side::Agent, &message::line(cancel));
}
