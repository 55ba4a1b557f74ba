//! Words what `analysis` found as the Markdown that opens the next attempt, and fits it to a budget. All of it is pure.
//!
//! A [`History`] holds all attempts so far. [`History::build`] adds one, and the rest reads it:
//!
//! | Method | Gives |
//! |---|---|
//! | `render` | the packet, without its Recovery section; append [`recovery_section`] to it |
//! | `users`, `tools`, `evidence`, `first_words`, `calls_by_time` | what the ids stand for |
//! | `compaction_prompt`, `check` | the two steps around a compactor's call |
//! | `note_edits` | keeps what the user added to a packet for later attempts |
//!
//! [`lessons_of`] tells the same story of the turns that a rewind or a revert takes back.

mod attempt;
mod compactor;
mod diffs;
mod evidence;
mod history;
mod labels;
mod layout;
mod lessons;
mod messages;
mod notice;
mod plan;
mod quote;
mod recall;
mod recovery;
mod render;
mod repeated;
mod rewound;
#[cfg(test)]
pub(crate) mod tests;
mod tries;
mod verification;
mod wording;

use pi_refactor_protocol::Error;

use crate::trace::{self, Selector};

pub(crate) use crate::analysis::facts::{
    ChangedFile, Facts, FileDiff, FileState, Finding, Kept, Remaining, TurnChanges,
};
pub(crate) use diffs::MOST_TURNS_DIFFED;
pub(crate) use history::History;
pub(crate) use notice::drift_notice;
pub(crate) use recovery::{Recovery, recovery_section};
pub(crate) use rewound::{lessons_of, newest_lessons};

/// Characters beside the user's own text.
pub(crate) const DEFAULT_BUDGET: usize = 24_000;

/// The packet for a transcript alone, with no daemon and no repository. Benchmarks and fuzzers enter here.
pub fn packet_of(transcript: impl std::io::Read) -> Result<String, Error> {
    let trace = trace::read(transcript, "The input", Selector::default())?;
    Ok(History::build(None, Some(trace), "", Facts::default()).render(DEFAULT_BUDGET))
}
