//! All attempts at one task. Backups store this as JSON, so a field may be added, with a default, but never renamed.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use pi_refactor_protocol::{
    CheckResult, Code, Error, Evidence, Outcome, ToolEvidence, ToolSummary, UserEvidence,
    UserMessage,
};
use serde::{Deserialize, Serialize};

use super::attempt::{Attempt, Recalled};
use super::{diffs, quote, recall};
use crate::analysis::requests::Requests;
use crate::analysis::{self, Findings, facts::Facts};
use crate::annex::Annexed;
use crate::trace::{Call, Message, Opening, Origin, Trace, Whole};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct History {
    /// Oldest first. Shared, so that a clone costs nothing.
    pub(super) attempts: Vec<Arc<Attempt>>,
    /// The user's settings, which are not stored.
    #[serde(skip)]
    pub(super) hides_accepted: bool,
    #[serde(skip)]
    pub(super) hides_tried: bool,
}

impl History {
    /// The attempts that a session inherited, plus that session's own and the words given to `/refactor`.
    /// With no `prior`, earlier attempts are recovered from the trace's opening packet.
    pub(crate) fn build(
        prior: Option<Self>,
        trace: Option<Trace>,
        words: &str,
        facts: Facts,
    ) -> Self {
        let mut history = prior.unwrap_or_default();
        let mut attempt = Attempt {
            facts,
            ..Attempt::default()
        };
        if let Some(trace) = trace {
            attempt.users.extend(
                trace
                    .opening
                    .and_then(|opening| history.take_opening(&opening)),
            );
            attempt.users.extend(trace.users);
            (attempt.calls, attempt.folder) = (trace.tools, trace.folder);
            attempt.has_closed = trace.has_closed;
        }
        if !words.trim().is_empty() {
            attempt.users.push(Message {
                text: words.into(),
                origin: Origin::Restart,
                after_call: attempt.calls.len() as u32,
                ..Message::default()
            });
        }
        if !attempt.users.is_empty()
            || !attempt.calls.is_empty()
            || attempt.facts != Facts::default()
        {
            history.push(attempt);
        }
        history
    }

    /// Whether packets show any of the agent's words. They do by default.
    pub(crate) fn showing_accepted(self, shows: bool) -> Self {
        Self {
            hides_accepted: !shows,
            ..self
        }
    }

    /// Whether packets show the lines that each turn changed. They do by default.
    pub(crate) fn showing_tried(self, shows: bool) -> Self {
        Self {
            hides_tried: !shows,
            ..self
        }
    }

    pub(super) fn recalled(&self) -> Option<&Recalled> {
        self.attempts.iter().find_map(|it| it.recalled.as_ref())
    }

    /// Whether the last turn ran to its end, and the user has said nothing since.
    pub(super) fn is_unjudged(&self) -> bool {
        let is_the_last_word =
            |message: &Message| !matches!(message.origin, Origin::Restart | Origin::PacketEdit);
        self.attempts
            .last()
            .is_some_and(|it| it.has_closed && it.users.last().is_none_or(is_the_last_word))
    }

    pub(crate) fn last_facts(&self) -> Option<&Facts> {
        Some(&self.attempts.last()?.facts)
    }

    /// Returns the lines that the user added to the packet, as a message.
    fn take_opening(&mut self, opening: &Opening) -> Option<Message> {
        if self.attempts.is_empty() {
            self.attempts.push(Arc::new(recall::attempt(opening)));
        }
        let is_known = |line: &str| {
            self.messages()
                .any(|known| known.text.lines().any(|it| it == line))
        };
        let mut added = recall::added_lines(opening);
        added.retain(|line| !is_known(line));
        (!added.is_empty()).then(|| Message {
            text: added.join("\n"),
            origin: Origin::PacketEdit,
            ..Message::default()
        })
    }

    /// Its ids go on from those given out so far.
    fn push(&mut self, mut attempt: Attempt) {
        let last_call = self.last_call();
        for (message, number) in attempt.users.iter_mut().zip(self.last_user() + 1..) {
            message.number = number;
            message.after_call += last_call;
        }
        for (call, number) in attempt.calls.iter_mut().zip(last_call + 1..) {
            call.number = number;
            call.outcome = analysis::outcome(call);
        }
        attempt.number = self.attempts.last().map_or(1, |last| last.number + 1);
        attempt.start_paths_at_root();
        self.attempts.push(Arc::new(attempt));
    }

    fn views(&self) -> Vec<analysis::Attempt<'_>> {
        self.attempts.iter().map(|attempt| attempt.view()).collect()
    }

    pub(super) fn findings(&self) -> Findings<'_> {
        let mut findings = Findings::of(&self.views());
        for turns in findings
            .turns
            .chunk_by_mut(|one, other| one.attempt == other.attempt)
        {
            if let Some(attempt) = self
                .attempts
                .iter()
                .rfind(|it| it.number == turns[0].attempt)
            {
                diffs::add_from_edit_calls(turns, &attempt.facts);
            }
        }
        findings
    }

    pub(crate) fn calls_by_time(&self) -> CallsByTime<'_> {
        let mut calls: Vec<_> = self.calls().collect();
        calls.sort_by_key(|call| call.time);
        CallsByTime(calls)
    }

    /// The last check that failed, of those that are known whole, as it is run from the worktree's root.
    pub(crate) fn last_failed_check(&self) -> Option<CheckResult> {
        let mut checks = self.calls().rev().filter_map(analysis::check_from_root);
        checks.find(|check| check.outcome == Outcome::Failed && !check.command.contains('…'))
    }

    /// Keeps the lines that the user added to a packet, as a user message.
    pub(crate) fn note_edits(&mut self, shown: &str, edited: &str) {
        let mut unmatched: HashMap<&str, usize> = HashMap::new();
        shown
            .lines()
            .for_each(|line| *unmatched.entry(line.trim()).or_default() += 1);
        let is_new = |line: &&str| match unmatched.get_mut(line.trim()).filter(|count| **count > 0)
        {
            Some(count) => {
                *count -= 1;
                false
            }
            None => !line.trim().is_empty(),
        };
        // A tool's line stays a tool's line, even if the user trimmed it.
        let added = edited
            .lines()
            .filter(is_new)
            .filter(|line| !line.starts_with(quote::TOOL));
        let text = added
            .map(|line| {
                line.strip_prefix(quote::USER)
                    .or(line.strip_prefix(quote::ACCEPTED))
                    .unwrap_or(line)
            })
            .collect::<Vec<_>>()
            .join("\n");
        if text.trim().is_empty() {
            return;
        }
        let (number, after_call) = (self.last_user() + 1, self.last_call());
        let mut last = self.attempts.pop().unwrap_or_else(|| {
            Arc::new(Attempt {
                number: 1,
                ..Attempt::default()
            })
        });
        let message = Message {
            number,
            after_call,
            text,
            origin: Origin::PacketEdit,
            ..Message::default()
        };
        Arc::make_mut(&mut last).users.push(message);
        self.attempts.push(last);
    }

    pub(crate) fn users(&self) -> Vec<UserMessage> {
        self.messages()
            .map(|it| UserMessage {
                id: format!("U{}", it.number),
                text: it.text.clone(),
            })
            .collect()
    }

    /// Long inputs are cut; `evidence` has them whole.
    pub(crate) fn tools(&self) -> Vec<ToolSummary> {
        self.calls()
            .map(|call| summary(call, quote::clip(&call.input, 2000)))
            .collect()
    }

    /// The start of the task's first message that set the agent to work, on one line.
    pub(crate) fn first_words(&self) -> Option<String> {
        let attempts = self.views();
        let messages = self
            .messages()
            .skip(Requests::of(&attempts).first_with_calls(&attempts));
        let mut words = messages.map(|message| quote::one_line(&message.text));
        Some(quote::clip(&words.find(|words| !words.is_empty())?, 80))
    }

    /// The task's commands whose packages stay installed, or removed.
    pub(crate) fn installs(&self) -> Vec<String> {
        let attempts = self.views();
        let installs =
            analysis::installs::find(&attempts, Requests::of(&attempts).last_call_before);
        installs.into_iter().map(|(command, _)| command).collect()
    }

    pub(crate) fn annexed(&self) -> impl Iterator<Item = &Annexed> {
        let of_messages = self.messages().flat_map(|message| &message.whole);
        of_messages.chain(self.calls().flat_map(|call| &call.whole))
    }

    /// `read` fetches what lies in an annex.
    pub(crate) fn evidence(
        &self,
        id: &str,
        read: impl Fn(&Annexed) -> Result<Whole, Error>,
    ) -> Result<Evidence, Error> {
        let plain = id.trim().trim_matches(['[', ']']).to_ascii_uppercase();
        let number = |letter| plain.strip_prefix(letter)?.parse::<u32>().ok();
        if let Some(call) = number('T').and_then(|number| self.call(number)) {
            let (output, images) = match &call.whole {
                Some(whole) => read(whole)?,
                None => (call.output.clone(), call.images.clone()),
            };
            return Ok(Evidence::Tool(ToolEvidence {
                call: summary(call, call.input.clone()),
                output,
                images,
            }));
        }
        if let Some(message) = number('U').and_then(|number| self.message(number)).cloned() {
            let Message {
                number,
                text,
                answers,
                offer,
                images,
                whole,
                ..
            } = message;
            let images = whole.map_or(Ok(images), |it| read(&it).map(|(_, images)| images))?;
            return Ok(Evidence::User(UserEvidence {
                id: format!("U{number}"),
                text,
                answers_unverified: offer.map(|offer| offer.text).or(answers),
                images,
            }));
        }
        let range = |letter, last| match last {
            0 => "none".to_owned(),
            last => format!("{letter}1 to {letter}{last}"),
        };
        let hint = format!(
            "Its user messages: {}. Its tool calls: {}. Choose another session with --session or --transcript.",
            range('U', self.last_user()),
            range('T', self.last_call())
        );
        Err(Code::UnknownId.failed(format!("This task has no record of {id:?}."), hint))
    }

    pub(super) fn messages(&self) -> impl DoubleEndedIterator<Item = &Message> {
        self.attempts.iter().flat_map(|attempt| &attempt.users)
    }

    pub(super) fn calls(&self) -> impl DoubleEndedIterator<Item = &Call> {
        self.attempts.iter().flat_map(|attempt| &attempt.calls)
    }

    pub(super) fn message(&self, number: u32) -> Option<&Message> {
        self.messages().find(|message| message.number == number)
    }

    pub(super) fn call(&self, number: u32) -> Option<&Call> {
        self.calls().find(|call| call.number == number)
    }

    fn last_user(&self) -> u32 {
        self.messages()
            .next_back()
            .map_or(0, |message| message.number)
    }

    fn last_call(&self) -> u32 {
        self.calls().next_back().map_or(0, |call| call.number)
    }
}

pub(crate) struct CallsByTime<'a>(Vec<&'a Call>);

impl CallsByTime<'_> {
    /// The last check that began in that span; with no `to`, since `from`.
    pub(crate) fn last_check_between(
        &self,
        from: Timestamp,
        to: Option<Timestamp>,
    ) -> Option<CheckResult> {
        let since = &self.0[self.0.partition_point(|call| call.time < Some(from))..];
        let within = &since[..since.partition_point(|call| to.is_none() || call.time <= to)];
        within
            .iter()
            .copied()
            .rev()
            .find_map(analysis::check_result)
    }
}

fn summary(call: &Call, input: String) -> ToolSummary {
    let (name, outcome, exit_code) = (call.name.clone(), call.outcome, call.exit_code);
    ToolSummary {
        id: format!("T{}", call.number),
        name,
        input,
        outcome,
        exit_code,
    }
}
