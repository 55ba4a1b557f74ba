//! All attempts at one task. Backups store this as JSON, so a field may be added, with a default, but never renamed.

use std::collections::HashMap;
use std::sync::Arc;

use pi_refactor_protocol::{
    Code, Error, Evidence, ToolEvidence, ToolSummary, UserEvidence, UserMessage,
};
use serde::{Deserialize, Serialize};

use super::{Facts, checks, quote, recall};
use crate::trace::{Call, Message, Origin, Trace};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct History {
    /// Oldest first. Shared, so that a clone costs nothing.
    pub(super) attempts: Vec<Arc<Attempt>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Attempt {
    /// Counts from 1.
    pub(super) number: u32,
    pub(super) users: Vec<Message>,
    pub(super) calls: Vec<Call>,
    pub(super) facts: Facts,
    /// Set if this stands for attempts that are known only from their packet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) recalled: Option<recall::Recalled>,
}

impl History {
    /// The task that a session inherited, plus that session's attempt and the words given to `/refactor`.
    /// With no `prior`, earlier attempts are recovered from the trace's opening packet.
    pub(crate) fn build(
        prior: Option<Self>,
        trace: Option<Trace>,
        words: &str,
        facts: Facts,
    ) -> Self {
        let (opening, mut users, mut calls) =
            trace.map_or_else(Default::default, |it| (it.opening, it.users, it.tools));
        let mut task = prior.unwrap_or_default();
        if let Some(opening) = opening {
            if task.attempts.is_empty() {
                task.attempts.push(Arc::new(recall::attempt(&opening)));
            }
            let is_known = |line: &&str| {
                task.messages()
                    .any(|known| known.text.lines().any(|it| it == *line))
            };
            let added: Vec<&str> = recall::added_lines(&opening)
                .into_iter()
                .filter(|line| !is_known(line))
                .collect();
            if !added.is_empty() {
                users.insert(
                    0,
                    Message {
                        text: added.join("\n"),
                        origin: Origin::PacketEdit,
                        ..Message::default()
                    },
                );
            }
        }
        if !words.trim().is_empty() {
            let after_call = calls.len() as u32;
            users.push(Message {
                text: words.into(),
                origin: Origin::Restart,
                after_call,
                ..Message::default()
            });
        }
        let (last_user, last_call) = (task.last_user(), task.last_call());
        for (message, number) in users.iter_mut().zip(last_user + 1..) {
            (message.number, message.after_call) = (number, message.after_call + last_call);
        }
        for (call, number) in calls.iter_mut().zip(last_call + 1..) {
            call.number = number;
            call.outcome = checks::outcome(call);
        }
        if !users.is_empty() || !calls.is_empty() || facts != Facts::default() {
            let number = task.attempts.last().map_or(1, |last| last.number + 1);
            task.attempts.push(Arc::new(Attempt {
                number,
                users,
                calls,
                facts,
                recalled: None,
            }));
        }
        task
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
            .map(|line| line.strip_prefix(quote::USER).unwrap_or(line))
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

    /// The start of the first request, on one line.
    pub(crate) fn first_words(&self) -> Option<String> {
        let words = self
            .messages()
            .map(|message| quote::one_line(&message.text))
            .find(|words| !words.is_empty())?;
        Some(quote::clip(&words, 80))
    }

    pub(crate) fn evidence(&self, id: &str) -> Result<Evidence, Error> {
        let plain = id.trim().trim_matches(['[', ']']).to_ascii_uppercase();
        let number = |letter| plain.strip_prefix(letter)?.parse::<u32>().ok();
        if let Some(call) = number('T').and_then(|number| self.call(number)) {
            let (output, images) = (call.output.clone(), call.images.clone());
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
                images,
                ..
            } = message;
            return Ok(Evidence::User(UserEvidence {
                id: format!("U{number}"),
                text,
                answers_unverified: answers,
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
