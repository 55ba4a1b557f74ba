//! A checkpoint. Each names the one before it, so a new one costs the same however long the session is.

use std::collections::BTreeSet;

use jiff::Timestamp;
use pi_refactor_protocol::Moment;
use serde::{Deserialize, Serialize};

use super::Session;
use crate::error::Result;
use crate::git::RepoPath;
use crate::store::{Document, DocumentId, Held, Store};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Mark {
    pub(crate) previous: Option<DocumentId>,
    /// A turn's end has the number of its prompt.
    pub(crate) number: u32,
    /// The highest number so far.
    pub(crate) highest: u32,
    pub(crate) moment: Moment,
    pub(crate) time: Timestamp,
    pub(crate) snapshot: DocumentId,
    pub(crate) words: Option<String>,
    pub(crate) marker: Option<String>,
    /// For a prompt, since the last turn ended. For a turn's end, since its prompt. Else since the mark before.
    pub(crate) changed: BTreeSet<RepoPath>,
}

impl Document for Mark {
    fn holds(&self) -> Held {
        Held {
            documents: self.previous.into_iter().chain([self.snapshot]).collect(),
            ..Held::default()
        }
    }
}

impl Session {
    /// Newest first.
    pub(crate) fn marks<'a>(
        &self,
        store: &'a Store,
    ) -> impl Iterator<Item = Result<Mark>> + use<'a> {
        let first = self.last_mark.map(|id| store.load::<Mark>(id));
        std::iter::successors(first, |mark| {
            mark.as_ref().ok()?.previous.map(|id| store.load(id))
        })
    }

    /// The last prompt or turn's end.
    pub(crate) fn last_turn_mark(&self, store: &Store) -> Result<Option<Mark>> {
        self.marks(store)
            .find(|mark| {
                !mark
                    .as_ref()
                    .is_ok_and(|mark| mark.moment == Moment::Manual)
            })
            .transpose()
    }
}
