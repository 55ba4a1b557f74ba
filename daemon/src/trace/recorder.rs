//! Collects what a reader finds, in order.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use jiff::Timestamp;
use serde_json::Value;

use super::QuickMap;
use super::json::Content;
use super::opening::TITLE;
use super::overflow::Overflow;
use super::questions::{self, Question};
use super::records::{Call, Message, Offer, OfferKind, Origin};
use super::tools::{self, Purpose};

/// What became of the turn that a record belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Live,
    /// Its calls are evidence, but its words are not the user's wish: a branch left behind, or a sub-agent's run.
    CallsOnly,
    Rewound,
}

#[derive(Clone)]
pub(super) enum Event {
    Said(Box<Message>),
    /// A packet that a hook or a plugin put in.
    Injected(String),
    Prose(String),
    /// The turn went on after its last prose, or was stopped there.
    Unfinished,
    Questions(Vec<Question>),
    /// A plan that waits for the user's approval.
    Plan(String),
    Call(Box<Call>),
    /// The calls of a sub-agent, which may go on beside later events.
    Delegated(Vec<Call>),
    /// With a time, it is a sub-agent that was set to work then.
    UnseenWork(Option<Timestamp>),
    Nothing,
}

#[derive(Clone, Default)]
pub(super) struct Recorder {
    pub(super) session: Option<String>,
    pub(super) base_commit: Option<String>,
    /// The folder that the session began in.
    pub(super) folder: Option<String>,
    /// The reader's own number for the record at hand. At the end, the reader is asked for its standing.
    pub(super) node: usize,
    pub(super) time: Option<Timestamp>,
    pub(super) warnings: Vec<String>,
    pub(super) events: Vec<(usize, Event)>,
    pub(super) denials: Vec<RangeInclusive<Timestamp>>,
    pub(super) unknown: Vec<String>,
    by_call_id: QuickMap<String, usize>,
    last_said: Option<usize>,
    /// How many calls have started a sub-agent.
    pub(super) delegated: usize,
    overflow: Option<Overflow>,
    /// The events that have changed since the overflow last looked at them.
    unsettled: BTreeSet<usize>,
}

impl Recorder {
    pub(super) fn with(overflow: Option<&Overflow>) -> Self {
        Self {
            overflow: overflow.cloned(),
            ..Self::default()
        }
    }

    /// Moves what is long to the overflow, but for the `spared` newest events: a host may record one thing twice.
    pub(super) fn settle(&mut self, spared: usize) {
        while self.unsettled.len() > spared
            && let Some((overflow, at)) = self.overflow.as_ref().zip(self.unsettled.pop_first())
        {
            match &mut self.events[at].1 {
                Event::Call(call) => overflow.move_result(call),
                Event::Said(message) => overflow.move_images(message),
                _ => {}
            }
        }
    }

    pub(super) fn user(&mut self, content: Content) {
        self.user_after(content, None);
    }

    /// A message, with what the agent or a command had set before the user.
    pub(super) fn user_after(&mut self, content: Content, offer: Option<Offer>) {
        self.said(Message {
            text: content.text,
            images: content.images,
            attached: content.attached,
            offer,
            ..Message::default()
        });
    }

    fn said(&mut self, message: Message) {
        if !message.is_empty() {
            self.last_said = Some(self.events.len());
            let time = self.time;
            self.push(Event::Said(Box::new(Message { time, ..message })));
        }
    }

    pub(super) fn last_message(&mut self) -> Option<&mut Message> {
        match &mut self.events[self.last_said?].1 {
            Event::Said(message) => Some(message),
            _ => None,
        }
    }

    /// Takes back a message that turned out to be for the host.
    pub(super) fn withdraw_message(&mut self) {
        if let Some(at) = self.last_said.take() {
            self.events[at].1 = Event::Nothing;
        }
    }

    /// The text that the last message's command stands for.
    pub(super) fn command_body(&mut self, body: &str) {
        if let Some(message) = self.last_message() {
            message.offer = message
                .offer
                .take()
                .or(Offer::new(OfferKind::Command, body));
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

    pub(super) fn unfinished(&mut self) {
        self.push(Event::Unfinished);
    }

    pub(super) fn unseen_work(&mut self) {
        self.push(Event::UnseenWork(None));
    }

    /// Returns the call, if its tool gives evidence.
    pub(super) fn call(&mut self, id: &str, name: &str, arguments: &Value) -> Option<&mut Call> {
        self.by_call_id.insert(id.into(), self.events.len());
        let purpose = tools::purpose(name);
        self.delegated += usize::from(matches!(purpose, Purpose::Delegation));
        self.push(match purpose {
            Purpose::Evidence(kind) => Event::Call(Box::new(Call {
                time: self.time,
                ..tools::call(name, kind, arguments)
            })),
            Purpose::Question => Event::Questions(questions::questions(arguments)),
            Purpose::Plan => Event::Plan(tools::plan_text(arguments)),
            Purpose::Delegation if tools::only_explores(arguments) => Event::Delegated(Vec::new()),
            Purpose::Delegation => Event::UnseenWork(self.time),
            Purpose::Prose => Event::Nothing,
        });
        self.find(id)
    }

    pub(super) fn knows(&self, id: &str) -> bool {
        self.by_call_id.contains_key(id)
    }

    fn event(&mut self, id: &str) -> Option<&mut Event> {
        let at = *self.by_call_id.get(id)?;
        let event = &mut self.events[at].1;
        if let (Some(overflow), Event::Call(call)) = (&self.overflow, &mut *event) {
            overflow.bring_back(call);
            self.unsettled.insert(at);
        }
        Some(event)
    }

    pub(super) fn find(&mut self, id: &str) -> Option<&mut Call> {
        match self.event(id)? {
            Event::Call(call) => Some(call),
            _ => None,
        }
    }

    /// The call to which the record at hand gives a result.
    pub(super) fn answered(&mut self, id: &str) -> Option<&mut Call> {
        let time = self.time;
        let call = self.find(id)?;
        call.ended = time;
        Some(call)
    }

    pub(super) fn is_delegation(&mut self, id: &str) -> bool {
        matches!(
            self.event(id),
            Some(Event::UnseenWork(_) | Event::Delegated(_))
        )
    }

    /// The work that call `id` handed to a sub-agent is in sight after all: in `child`, or in later records.
    pub(super) fn adopt(&mut self, id: &str, mut child: Self) {
        if !self.is_delegation(id) {
            return;
        }
        // A sub-agent's transcript can begin with a copy of its parent's.
        for (call_id, &at) in &child.by_call_id {
            if !call_id.is_empty() && self.knows(call_id) {
                child.events[at].1 = Event::Nothing;
            }
        }
        let mut calls = Vec::new();
        for (_, event) in child.events {
            match event {
                Event::Call(call) if !call.is_the_users() => calls.push(*call),
                Event::Delegated(inner) => calls.extend(inner),
                _ => {}
            }
        }
        if let Some(folder) = child
            .folder
            .filter(|folder| self.folder.as_ref() != Some(folder))
        {
            calls.iter_mut().for_each(|call| call.anchor(&folder));
        }
        if let Some(event) = self.event(id) {
            *event = Event::Delegated(calls);
        }
    }

    /// Takes back a call that never ran, or that other records describe better.
    pub(super) fn withdraw(&mut self, id: &str) {
        if let Some(event) = self.event(id) {
            *event = Event::Nothing;
        }
    }

    /// Records the user's answers, if `id` is a question.
    pub(super) fn answer(&mut self, id: &str, answers: &Value) {
        let Some(Event::Questions(asked)) = self.event(id) else {
            return;
        };
        for (question, text) in questions::pair(asked, answers) {
            self.said(Message {
                text,
                answers: Some(question),
                origin: Origin::Answer,
                ..Message::default()
            });
        }
    }

    /// Records the user's approval, if `id` is a plan. `text` is the plan as approved, where the host gives that.
    pub(super) fn approve(&mut self, id: &str, text: Option<&str>) {
        if let Some(Event::Plan(proposed)) = self.event(id) {
            let offer = Offer::new(OfferKind::Plan, text.unwrap_or(proposed));
            self.said(Message {
                offer,
                origin: Origin::Approval,
                ..Message::default()
            });
        }
    }

    /// A prompt that the host wrote around an approved plan.
    pub(super) fn approval(&mut self, words: String, plan: &str) {
        self.said(Message {
            text: words,
            offer: Offer::new(OfferKind::Plan, plan),
            origin: Origin::Approval,
            ..Message::default()
        });
    }

    /// Takes back a call that the user rejected, and keeps the reason given.
    pub(super) fn reject(&mut self, id: &str, reason: &str) {
        let answers = self
            .find(id)
            .map(|call| format!("{}: {}", call.name, call.input));
        let asked = self.find(id).and_then(|call| call.time);
        self.denials
            .extend(asked.zip(self.time).map(|(asked, now)| asked..=now));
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
        if self.overflow.is_some() && matches!(event, Event::Said(_)) {
            self.unsettled.insert(self.events.len());
        }
        self.events.push((self.node, event));
    }
}
