//! Pure functions from a trace to typed findings. Nothing here writes prose, does I/O or knows a host,
//! and nothing reads a message for its meaning.
//!
//! | From | Finds |
//! |---|---|
//! | one call | its `command`, with the `verdict` of its checks by the table in `runners`, and the `changes` that it made |
//! | all [`Attempt`]s | [`Findings`]: the `requests`, the `turns`, the `deeds`, `installs`, `sources` and `files`, and the `runs`, of which `repeats` are checks too |
//! | the runs | `failures`, and from them `lessons` and the state of the `checks` |
//! | one message | the agent's words that are its `context` |
//! | one turn after another | `drift` |

mod abridge;
mod acts;
mod changes;
pub(crate) mod checks;
mod command;
mod context;
pub(crate) mod deeds;
pub(crate) mod drift;
mod excerpt;
pub(crate) mod facts;
pub(crate) mod failures;
pub(crate) mod files;
pub(crate) mod installs;
pub(crate) mod lessons;
mod misfires;
mod reach;
mod repeats;
pub(crate) mod requests;
mod runners;
pub(crate) mod runs;
mod scope;
mod source_text;
pub(crate) mod sources;
#[cfg(test)]
mod tests;
pub(crate) mod turns;
mod verdict;

use std::collections::HashSet;

pub(crate) use abridge::abridge;
pub(crate) use acts::Attempt;
pub(crate) use command::Command;
pub(crate) use excerpt::{excerpt, last_lines};
pub(crate) use reach::{Effects, Reach};
pub(crate) use verdict::{check_from_root, check_result, outcome};

use crate::trace::{Offer, Origin};
use turns::Cause;

/// What a task's attempts show.
pub(crate) struct Findings<'a> {
    pub(crate) requests: requests::Requests<'a>,
    /// The place of the message with which the work began.
    pub(crate) began: usize,
    /// By message.
    pub(crate) agents_words: Vec<Option<Offer>>,
    pub(crate) turns: Vec<turns::Turn<'a>>,
    pub(crate) deeds: Vec<deeds::Deed<'a>>,
    pub(crate) installs: Vec<(String, u32)>,
    pub(crate) sources: sources::Sources<'a>,
    pub(crate) files: files::Files,
    pub(crate) runs: runs::Runs<'a>,
}

impl<'a> Findings<'a> {
    pub(crate) fn of(attempts: &[Attempt<'a>]) -> Self {
        let mut work: Vec<acts::Work> = attempts.iter().map(acts::Work::of).collect();
        work.iter_mut()
            .for_each(|it| repeats::mark_as_checks(&mut it.acts));
        let requests = requests::Requests::of(attempts);
        let (deeds, turns) = (deeds::find(&work), turns::find(&work));
        let recalled = attempts.iter().find_map(|it| it.began);
        let recalled = requests
            .messages
            .iter()
            .position(|it| Some(it.number) == recalled);
        let began = recalled
            .filter(|&at| at >= requests.first)
            .or_else(|| turns::beginning(&turns, &requests));
        Self {
            began: began.unwrap_or_else(|| requests.first_with_calls(attempts)),
            agents_words: agents_words(attempts, &turns),
            installs: installs::find(attempts, requests.last_call_before),
            sources: sources::find(&work, &requests, &deeds),
            files: files::find(&work, requests.last_call_before),
            runs: runs::Runs::of(&work, &requests),
            requests,
            turns,
            deeds,
        }
    }
}

fn agents_words(attempts: &[Attempt], turns: &[turns::Turn]) -> Vec<Option<Offer>> {
    let changing: HashSet<_> = turns
        .iter()
        .filter(|it| it.has_changes())
        .map(|it| (it.attempt, it.cause))
        .collect();
    let mut words = Vec::new();
    for attempt in attempts {
        let mut has_changes = changing.contains(&(attempt.number, Cause::Opening));
        for message in attempt.users {
            words.push(context::agents_words(message, has_changes));
            has_changes &= message.origin != Origin::Prompt;
            has_changes |= changing.contains(&(attempt.number, Cause::Message(message.number)));
        }
    }
    words
}
