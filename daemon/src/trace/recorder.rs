//! Collects what a reader finds, in order, and turns it into a trace. The rules that all hosts share are here.

use std::collections::HashMap;

use jiff::Timestamp;
use pi_refactor_protocol::Host;
use serde_json::Value;

use super::json::Content;
use super::shell::{self, Step};
use super::tools::{self, Purpose};
use super::{Call, Kind, Message, Opening, Origin, TITLE, Trace, secrets};

/// What became of the turn that a record belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Live,
    /// Its calls are evidence, but its words are not the user's wish: a branch left behind, or a sub-agent's run.
    CallsOnly,
    Rewound,
}

enum Event {
    Said(Message),
    /// A packet that a hook or a plugin put in.
    Injected(String),
    Prose(String),
    Question(String),
    Call(Box<Call>),
    UnseenWork,
    Nothing,
}

#[derive(Default)]
pub(super) struct Recorder {
    pub(super) session: Option<String>,
    pub(super) base_commit: Option<String>,
    /// The folder that the session began in.
    pub(super) folder: Option<String>,
    /// The reader's own number for the record at hand. `finish` asks for its standing.
    pub(super) node: usize,
    pub(super) time: Option<Timestamp>,
    pub(super) warnings: Vec<String>,
    events: Vec<(usize, Event)>,
    by_call_id: HashMap<String, usize>,
    unknown: Vec<String>,
}

impl Recorder {
    pub(super) fn user(&mut self, content: Content, origin: Origin) {
        self.said(Message {
            text: content.text,
            images: content.images,
            origin,
            ..Message::default()
        });
    }

    fn said(&mut self, message: Message) {
        if !message.text.trim().is_empty() || !message.images.is_empty() {
            self.push(Event::Said(message));
        }
    }

    /// Text that reached the model but was not typed. Only a packet matters.
    pub(super) fn injected(&mut self, text: &str) {
        if text.contains(TITLE) {
            self.push(Event::Injected(text.into()));
        }
    }

    pub(super) fn prose(&mut self, text: String) {
        if !text.trim().is_empty() {
            self.push(Event::Prose(text));
        }
    }

    pub(super) fn unseen_work(&mut self) {
        self.push(Event::UnseenWork);
    }

    /// Returns the call, if its tool gives evidence.
    pub(super) fn call(&mut self, id: &str, name: &str, arguments: &Value) -> Option<&mut Call> {
        self.by_call_id.insert(id.into(), self.events.len());
        self.push(match tools::purpose(name) {
            Purpose::Evidence(kind) => Event::Call(Box::new(Call {
                time: self.time,
                ..tools::call(name, kind, arguments)
            })),
            Purpose::Question => Event::Question(tools::question_text(arguments)),
            Purpose::Delegation => Event::UnseenWork,
            Purpose::Prose => Event::Nothing,
        });
        self.find(id)
    }

    pub(super) fn knows(&self, id: &str) -> bool {
        self.by_call_id.contains_key(id)
    }

    pub(super) fn find(&mut self, id: &str) -> Option<&mut Call> {
        match &mut self.events[*self.by_call_id.get(id)?].1 {
            Event::Call(call) => Some(call),
            _ => None,
        }
    }

    /// Takes back a call that never ran, or that other records describe better.
    pub(super) fn withdraw(&mut self, id: &str) {
        if let Some(&at) = self.by_call_id.get(id) {
            self.events[at].1 = Event::Nothing;
        }
    }

    /// Records the user's answer, if `id` is a question.
    pub(super) fn answer(&mut self, id: &str, answers: &Value) {
        if let Some((_, Event::Question(question))) =
            self.by_call_id.get(id).map(|&at| &self.events[at])
        {
            let (text, answers) = (tools::answer_text(answers), Some(question.clone()));
            self.said(Message {
                text,
                answers,
                origin: Origin::Answer,
                ..Message::default()
            });
        }
    }

    /// Takes back a call that the user rejected, and keeps the reason given.
    pub(super) fn reject(&mut self, id: &str, reason: &str) {
        let answers = self
            .find(id)
            .map(|call| format!("{}: {}", call.name, call.input));
        self.withdraw(id);
        self.said(Message {
            text: reason.trim().into(),
            answers,
            origin: Origin::Rejection,
            ..Message::default()
        });
    }

    pub(super) fn unknown_record(&mut self, kind: &str) {
        let kind = format!("{:?}", kind.chars().take(40).collect::<String>());
        if self.unknown.len() < 8 && !self.unknown.contains(&kind) {
            self.unknown.push(kind);
        }
    }

    fn push(&mut self, event: Event) {
        self.events.push((self.node, event));
    }

    pub(super) fn finish(mut self, host: Host, standing: impl Fn(usize) -> Standing) -> Trace {
        if !self.unknown.is_empty() {
            self.warnings.push(format!(
                "Skipped transcript records of an unknown kind: {}.",
                self.unknown.join(", ")
            ));
        }
        let is_commit =
            |id: &String| id.len() >= 7 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let mut trace = Trace {
            host,
            session: self.session.filter(|id| !id.is_empty()),
            base_commit: self.base_commit.filter(is_commit),
            folder: self.folder.clone(),
            opening: None,
            users: Vec::new(),
            tools: Vec::new(),
            warnings: self.warnings,
        };
        let (mut last_prose, mut unseen_work) = (None, false);
        for (node, event) in self.events {
            match (event, standing(node)) {
                (Event::Said(mut message), Standing::Live) => {
                    let prose = last_prose.take();
                    message.answers = message.answers.or(prose).map(secrets::scrub);
                    add_message(&mut trace, message);
                }
                (Event::Injected(text), Standing::Live) => drop(take_opening(&mut trace, &text)),
                (Event::Prose(text), Standing::Live) => last_prose = Some(text),
                (Event::Call(call), Standing::Rewound) => unseen_work |= call.changes_files(),
                (Event::Call(mut call), _) => {
                    call.after_unseen_work = std::mem::take(&mut unseen_work);
                    call.number = trace.tools.len() as u32 + 1;
                    trace.tools.push(tidy(*call, self.folder.as_deref()));
                }
                (Event::UnseenWork, _) => unseen_work = true,
                _ => {}
            }
        }
        drop_invocations(&mut trace);
        trace
    }
}

fn add_message(trace: &mut Trace, mut message: Message) {
    if let Some(before) = take_opening(trace, &message.text) {
        message.text = before;
    }
    if !message.text.is_empty() || !message.images.is_empty() {
        trace.users.push(Message {
            after_call: trace.tools.len() as u32,
            ..message
        });
    }
}

/// A packet pasted after work began is the user's own text. Returns the words before an opening packet.
fn take_opening(trace: &mut Trace, text: &str) -> Option<String> {
    if trace.opening.is_some() || trace.tools.iter().any(|call| call.name != USER_SHELL) {
        return None;
    }
    let (before, opening) = Opening::find(text)?;
    trace.opening = Some(opening);
    Some(before)
}

/// The name under which a command that the user ran with `!` is recorded.
pub(super) const USER_SHELL: &str = "user_shell";

/// Drops calls for a restart, and numbers the rest. A `/refactor` that set the agent to work is someone else's command.
fn drop_invocations(trace: &mut Trace) {
    let ends: Vec<usize> = trace
        .users
        .iter()
        .skip(1)
        .map(|next| next.after_call as usize)
        .collect();
    let mut ends = ends.into_iter();
    trace.users.retain(|message| {
        let turn =
            &trace.tools[message.after_call as usize..ends.next().unwrap_or(trace.tools.len())];
        let is_invocation = matches!(
            message.text.split_whitespace().next(),
            Some("/refactor" | "$refactor" | "/skill:refactor" | "/pi-refactor:refactor")
        );
        let calls_us =
            |call: &Call| call.kind == Kind::Command && call.input.contains("pi-refactor");
        !(is_invocation
            && (turn.iter().all(|call| call.name == USER_SHELL) || turn.iter().any(calls_us)))
    });
    for (message, number) in trace.users.iter_mut().zip(1..) {
        message.number = number;
    }
}

fn tidy(mut call: Call, folder: Option<&str>) -> Call {
    call.input = secrets::mask(call.input);
    call.output = secrets::scrub(call.output);
    if call.kind == Kind::Command {
        follow_shell(&mut call);
    }
    let relative = |path: String| secrets::mask(relative_to(folder.unwrap_or_default(), &path));
    call.paths = call
        .paths
        .into_iter()
        .map(relative)
        .filter(|path| !path.is_empty())
        .collect();
    call.folder = call
        .folder
        .map(relative)
        .filter(|folder| !matches!(folder.as_str(), "" | "."));
    call
}

/// Notes where a command went with `cd` before it did anything, and which files it printed.
fn follow_shell(call: &mut Call) {
    let within = |folder: &Option<String>, path: &str| match folder {
        Some(folder) if !path.starts_with(['/', '~', '$']) => {
            format!("{}/{path}", folder.trim_end_matches('/'))
        }
        _ => path.to_owned(),
    };
    let steps = shell::steps(&call.input);
    for step in steps
        .iter()
        .take_while(|step| step.program() == "cd")
        .take(8)
    {
        call.folder = Some(within(&call.folder, shell::unquote(step.subcommand())));
    }
    call.paths = steps
        .iter()
        .flat_map(Step::files_shown)
        .take(64)
        .map(|path| within(&call.folder, path))
        .collect();
}

/// Also shortens a path beside the folder, where agents put further worktrees.
fn relative_to(folder: &str, path: &str) -> String {
    let under = |folder: &str| {
        let rest = path.strip_prefix(folder).filter(|_| !folder.is_empty())?;
        (rest.is_empty() || rest.starts_with(['/', '\\']))
            .then(|| rest.trim_start_matches(['/', '\\']))
    };
    let is_nearby = |rest: &&str| !rest.starts_with('.') && !shell::is_scratch(path);
    match (
        under(folder),
        folder
            .rsplit_once('/')
            .and_then(|(parent, _)| under(parent))
            .filter(is_nearby),
    ) {
        (Some(rest), _) => rest.into(),
        (None, Some(rest)) => format!("../{rest}"),
        (None, None) => path.strip_prefix("./").unwrap_or(path).into(),
    }
}
