//! Turns what a reader recorded into a trace. The rules that all hosts share are here.

use jiff::Timestamp;
use pi_refactor_protocol::Host;

use super::opening::{self, Opening};
use super::recorder::{Event, Recorder, Standing};
use super::records::{Call, Kind, Message, Trace};
use super::shell::{self, Step};
use super::{paths, secrets};

pub(super) fn assemble(
    recorded: Recorder,
    host: impl Into<Option<Host>>,
    standing: impl Fn(usize) -> Standing,
) -> Trace {
    let mut warnings = recorded.warnings;
    if !recorded.unknown.is_empty() {
        let kinds = recorded.unknown.join(", ");
        warnings.push(format!(
            "Skipped transcript records of an unknown kind: {kinds}."
        ));
    }
    let is_commit = |id: &String| id.len() >= 7 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let mut assembly = Assembly {
        trace: Trace {
            host: host.into(),
            session: recorded.session.filter(|id| !id.is_empty()),
            base_commit: recorded.base_commit.filter(is_commit),
            folder: recorded.folder,
            opening: None,
            users: Vec::new(),
            tools: Vec::new(),
            denials: recorded.denials,
            delegations: Vec::new(),
            has_closed: false,
            warnings,
        },
        last_prose: None,
        unseen_work: false,
        delegated: Vec::new(),
    };
    for (node, event) in recorded.events {
        assembly.take(event, standing(node));
    }
    assembly.catch_up(None);
    drop_invocations(&mut assembly.trace);
    assembly.trace
}

struct Assembly {
    trace: Trace,
    last_prose: Option<String>,
    unseen_work: bool,
    /// Sub-agents' calls whose time has not come, the latest first.
    delegated: Vec<Call>,
}

impl Assembly {
    fn take(&mut self, event: Event, standing: Standing) {
        match (event, standing) {
            (Event::Said(message), Standing::Live) => {
                self.catch_up(message.time);
                self.add_message(*message);
            }
            (Event::Injected(text), Standing::Live) => drop(self.take_opening(&text)),
            (Event::Prose(text), Standing::Live) => {
                (self.last_prose, self.trace.has_closed) = (Some(text), true)
            }
            (Event::Unfinished, Standing::Live) => self.trace.has_closed = false,
            (Event::Call(call), Standing::Rewound) => self.unseen_work |= call.changes_files(),
            (Event::Call(call), _) => {
                self.trace.has_closed &= standing != Standing::Live || call.is_the_users();
                self.catch_up(call.time);
                self.add_call(*call);
            }
            (Event::Delegated(calls), Standing::Rewound) => {
                self.unseen_work |= calls.iter().any(Call::changes_files);
            }
            (Event::Delegated(calls), _) => {
                self.delegated.reverse();
                self.delegated.extend(calls);
                self.delegated.sort_by_key(|call| call.time);
                self.delegated.reverse();
            }
            (Event::UnseenWork(time), _) => {
                self.unseen_work = true;
                self.trace.delegations.extend(time);
            }
            _ => {}
        }
    }

    /// Adds the sub-agents' calls up to that time, or all of them.
    fn catch_up(&mut self, now: Option<Timestamp>) {
        while let Some(call) = self
            .delegated
            .pop_if(|call| now.is_none() || call.time <= now)
        {
            self.add_call(call);
        }
    }

    fn add_call(&mut self, mut call: Call) {
        call.after_unseen_work = std::mem::take(&mut self.unseen_work);
        call.number = self.trace.tools.len() as u32 + 1;
        tidy(&mut call, self.trace.folder.as_deref().unwrap_or_default());
        self.trace.tools.push(call);
    }

    fn add_message(&mut self, mut message: Message) {
        let prose = self.last_prose.take();
        message.interrupts = prose.is_some() && !self.trace.has_closed;
        message.answers = message.answers.or(prose).map(secrets::scrub);
        if let Some(offer) = &mut message.offer {
            offer.text = secrets::scrub(std::mem::take(&mut offer.text));
        }
        if let Some(before) = self.take_opening(&message.text) {
            message.text = before;
        }
        if !message.is_empty() && !opening::is_our_prompt(&message.text) {
            message.after_call = self.trace.tools.len() as u32;
            self.trace.has_closed &= is_our_command(&message);
            self.trace.users.push(message);
        }
    }

    /// A packet pasted after work began is the user's own text. Returns the words before an opening packet.
    fn take_opening(&mut self, text: &str) -> Option<String> {
        if self.trace.opening.is_some() || !self.trace.tools.iter().all(Call::is_the_users) {
            return None;
        }
        let (before, opening) = Opening::find(text)?;
        self.trace.opening = Some(opening);
        Some(before)
    }
}

fn is_our_command(message: &Message) -> bool {
    const OURS: [&str; 5] = [
        "/refactor",
        "$refactor",
        "/skill:refactor",
        "/pi-refactor:refactor",
        "$pi-refactor:refactor",
    ];
    OURS.contains(&message.text.split_whitespace().next().unwrap_or_default())
}

/// Drops calls for a restart, and numbers the rest. A `/refactor` that set the agent to work is someone else's command.
fn drop_invocations(trace: &mut Trace) {
    let calls_us = |call: &Call| call.kind == Kind::Command && call.input.contains("pi-refactor");
    let mut messages = std::mem::take(&mut trace.users).into_iter().peekable();
    while let Some(mut message) = messages.next() {
        let end = messages
            .peek()
            .map_or(trace.tools.len(), |next| next.after_call as usize);
        let turn = &trace.tools[message.after_call as usize..end];
        let is_ours = is_our_command(&message)
            && (turn.iter().all(Call::is_the_users) || turn.iter().any(calls_us));
        if !is_ours {
            message.number = trace.users.len() as u32 + 1;
            trace.users.push(message);
        }
    }
}

pub(super) fn tidy(call: &mut Call, folder: &str) {
    call.input = secrets::mask(std::mem::take(&mut call.input));
    call.output = secrets::scrub(std::mem::take(&mut call.output));
    if call.kind == Kind::Command {
        follow_shell(call);
    }
    call.map_paths(|path| secrets::mask(paths::relative_to(folder, path)));
}

/// Notes where a command went with `cd` before it did anything, and which files it printed.
fn follow_shell(call: &mut Call) {
    let began_in = call.folder.as_deref().unwrap_or_default();
    let folder = paths::join(began_in, &shell::starting_folder(&call.input));
    let steps = shell::steps(&call.input);
    let shown = steps.iter().flat_map(Step::files_shown).take(64);
    call.paths = shown.map(|path| paths::join(&folder, &path)).collect();
    call.folder = Some(folder);
}
