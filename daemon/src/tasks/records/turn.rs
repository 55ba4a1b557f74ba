//! A turn runs from a prompt to the end of the agent's answer. It is stored as a mark at either end, and at both
//! ends of each call that can write.
//!
//! Each mark names the one before it, so a new one costs the same however long the attempt is.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use pi_refactor_protocol::{Moment, PromptOrigin, TurnLabel};
use serde::{Deserialize, Serialize};

use super::call::CallRecord;
use crate::error::{Code, Result};
use crate::git::{ObjectId, RepoPath};
use crate::store::{Document, DocumentId, Held, Store};

const WORDS_SHOWN: usize = 60;

/// The words of a prompt that the host wrote itself, in a record that has no origin.
const HOSTS_OWN_PROMPT: &str = "(not typed by you)";

/// A checkpoint's record.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct CheckpointRecord {
    pub(crate) previous: Option<DocumentId>,
    /// A call and a turn's end have the number of their prompt.
    pub(crate) number: u32,
    /// The highest number so far.
    pub(crate) highest: u32,
    pub(crate) moment: Moment,
    /// A turn's end that was never reported, and is put at the next prompt.
    #[serde(default)]
    pub(crate) is_assumed: bool,
    pub(crate) time: Timestamp,
    pub(crate) snapshot: DocumentId,
    /// The snapshot's commit, to spare reading it.
    #[serde(default)]
    pub(crate) commit: Option<ObjectId>,
    pub(crate) words: Option<String>,
    #[serde(default)]
    pub(crate) origin: PromptOrigin,
    pub(crate) marker: Option<String>,
    /// For a prompt, since the last turn ended. For a turn's end, since its prompt. Else since the mark before.
    /// Empty for a call.
    pub(crate) changed: BTreeSet<RepoPath>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) call: Option<CallRecord>,
}

impl Document for CheckpointRecord {
    fn holds(&self) -> Held {
        Held {
            documents: self.previous.into_iter().chain([self.snapshot]).collect(),
            ..Held::default()
        }
    }
}

impl CheckpointRecord {
    /// Newest first.
    pub(crate) fn chain(
        store: &Store,
        last: Option<DocumentId>,
    ) -> impl Iterator<Item = Result<Self>> {
        let recall = |id| store.recall::<Self>(id).map(Arc::unwrap_or_clone);
        std::iter::successors(last.map(recall), move |mark| {
            let previous = mark.as_ref().ok()?.previous?;
            Some(recall(previous))
        })
    }

    pub(crate) fn is_the_users_prompt(&self) -> bool {
        self.moment == Moment::Prompt
            && self.origin == PromptOrigin::User
            && self.words.as_deref() != Some(HOSTS_OWN_PROMPT)
    }

    pub(crate) fn label(&self) -> TurnLabel {
        TurnLabel {
            number: self.number,
            words: self.first_words(),
        }
    }

    /// The start of its prompt, on one line.
    pub(crate) fn first_words(&self) -> String {
        let words: Vec<_> = self
            .words
            .as_deref()
            .unwrap_or_default()
            .split_whitespace()
            .collect();
        let line = words.join(" ");
        match line.char_indices().nth(WORDS_SHOWN) {
            Some((end, _)) => format!("{}…", &line[..end]),
            None => line,
        }
    }

    /// Whether it is a turn's start or its end.
    pub(crate) fn is_of_a_turn(&self) -> bool {
        matches!(self.moment, Moment::Prompt | Moment::TurnEnd)
    }
}

/// A numbered row of the timeline: a turn, or a checkpoint taken by hand, which begins and ends at once.
#[derive(Clone, Copy)]
pub(crate) struct Turn<'a> {
    pub(crate) start: &'a CheckpointRecord,
    /// `None` while it is running.
    pub(crate) end: Option<&'a CheckpointRecord>,
}

impl<'a> Turn<'a> {
    /// Both oldest first.
    pub(crate) fn all(marks: &'a [CheckpointRecord]) -> Vec<Self> {
        let mut turns: Vec<Self> = Vec::new();
        for mark in marks {
            match mark.moment {
                Moment::Manual => turns.push(Self {
                    start: mark,
                    end: Some(mark),
                }),
                Moment::Prompt => turns.push(Self {
                    start: mark,
                    end: None,
                }),
                Moment::TurnEnd => {
                    if let Some(turn) = turns
                        .iter_mut()
                        .rfind(|turn| turn.start.number == mark.number)
                    {
                        turn.end = Some(mark);
                    }
                }
                Moment::CallStart | Moment::CallEnd | Moment::Done => {}
            }
        }
        turns
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Edge {
    Start,
    End,
}

/// Where among `marks` that turn starts or ends.
pub(crate) fn position(marks: &[CheckpointRecord], number: u32, edge: Edge) -> Result<usize> {
    let (wanted, place) = match edge {
        Edge::Start => (Moment::Prompt, ""),
        Edge::End => (Moment::TurnEnd, "at the end of turn "),
    };
    let is_wanted = |mark: &CheckpointRecord| {
        mark.number == number && [wanted, Moment::Manual].contains(&mark.moment)
    };
    marks.iter().rposition(is_wanted).ok_or_else(|| {
        Code::UnknownCheckpoint.refused(
            format!("This session has no checkpoint {place}{number}."),
            "`pi-refactor timeline` lists those that it has; old ones expire.",
        )
    })
}
