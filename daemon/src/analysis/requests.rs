//! The user's messages, and where among them the task begins. Only a restart says that: no message is read for its meaning.

use jiff::{SignedDuration, Timestamp};

use super::acts::Attempt;
use crate::trace::{Message, Origin};

/// How far a message's own time may be from its prompt hook's.
const HOOK_SLACK: SignedDuration = SignedDuration::from_secs(2);

pub(crate) struct Requests<'a> {
    pub(crate) messages: Vec<&'a Message>,
    /// The place of the task's first message. The work before it stays.
    pub(crate) first: usize,
    /// The number of the last call before the task, or 0.
    pub(crate) last_call_before: u32,
}

impl<'a> Requests<'a> {
    pub(crate) fn of(attempts: &[Attempt<'a>]) -> Self {
        let messages: Vec<&Message> = attempts.iter().flat_map(|it| it.users).collect();
        let (first, last_call_before) =
            attempts.iter().rev().find_map(start_of).unwrap_or_default();
        Self {
            first: messages
                .iter()
                .position(|it| it.number == first)
                .unwrap_or(0),
            messages,
            last_call_before,
        }
    }

    /// The place of the message that a call came after.
    pub(crate) fn turn_of(&self, call: u32) -> usize {
        self.messages
            .partition_point(|message| message.after_call < call)
            .saturating_sub(1)
    }

    /// The place of the prompt in whose turn that message was given, as an answer or an approval is.
    pub(crate) fn prompt_before(&self, at: usize) -> usize {
        let is_a_prompt = |at: &usize| {
            let origin = self.messages[*at].origin;
            !matches!(
                origin,
                Origin::Answer | Origin::Approval | Origin::Rejection
            )
        };
        (self.first..=at).rfind(is_a_prompt).unwrap_or(at)
    }

    /// The place of the task's first message whose turn used a tool, or else of its first.
    pub(crate) fn first_with_calls(&self, attempts: &[Attempt]) -> usize {
        let mut calls = attempts.iter().flat_map(|it| it.calls);
        match calls.find(|call| call.number > self.last_call_before && !call.is_the_users()) {
            Some(call) if !self.messages.is_empty() => {
                self.prompt_before(self.turn_of(call.number).max(self.first))
            }
            _ => self.first,
        }
    }
}

/// The numbers of the message with which a restart or a packet began the task, and of the last call that stays.
pub(super) fn start_of(attempt: &Attempt) -> Option<(u32, u32)> {
    let Some(kept) = &attempt.facts.kept else {
        return Some((attempt.first_message?, 0));
    };
    let is_late_enough = |it: &&Message| {
        it.time
            .is_some_and(|time| kept.time.duration_since(time) <= HOOK_SLACK)
    };
    let prompt = prompt_with(attempt.users, kept.words.as_deref(), kept.time)
        .or_else(|| nearest(attempt.users.iter().filter(is_late_enough), kept.time));
    if let Some(message) = prompt {
        return Some((message.number, message.after_call));
    }
    let stays = attempt
        .calls
        .iter()
        .rfind(|call| call.time.is_some_and(|time| time <= kept.time));
    Some((0, stays.map_or(0, |call| call.number)))
}

/// The prompt that a checkpoint was taken for, by the start of it that the checkpoint keeps.
pub(super) fn prompt_with<'a>(
    users: &'a [Message],
    words: Option<&str>,
    time: Timestamp,
) -> Option<&'a Message> {
    let words = words.map(str::trim).filter(|it| !it.is_empty())?;
    nearest(
        users.iter().filter(|it| it.text.trim().starts_with(words)),
        time,
    )
}

fn nearest<'a>(
    messages: impl Iterator<Item = &'a Message>,
    time: Timestamp,
) -> Option<&'a Message> {
    messages
        .filter(|it| matches!(it.origin, Origin::Prompt | Origin::Approval))
        .min_by_key(|it| it.time.map(|own| own.duration_since(time).abs()))
}
