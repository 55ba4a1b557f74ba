//! A run of turns with one aim. It belongs to the repository, so its attempts may lie in different hosts and worktrees.
//!
//! The record never changes in place. Each attempt holds the task as it found it, and each restart stores the task
//! as it leaves it inside its own backup. So undoing a restart undoes what it decided.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::git::{Head, RepoPath};
use crate::store::{BlobId, DocumentId, Held, Store};
use crate::worktree::Snapshot;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct TaskId(Timestamp);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Task {
    /// `None` in a record that does not name its task.
    #[serde(default)]
    pub(crate) id: Option<TaskId>,
    pub(crate) base: DocumentId,
    /// The base's commit, on the task's branch: a retry branch, once a restart has made one.
    pub(crate) head: Head,
    /// When the base was taken. `None` for a commit that was named.
    pub(crate) taken: Option<Timestamp>,
    /// The number of the attempt under way, from 1.
    pub(crate) attempt: u32,
    /// The words and tool calls of the earlier attempts, as a `History`.
    #[serde(rename = "task")]
    pub(crate) history: Option<BlobId>,
    pub(crate) kept: BTreeSet<RepoPath>,
    pub(crate) spared: BTreeSet<RepoPath>,
}

impl Task {
    pub(crate) fn new(base: DocumentId, head: Head, taken: Timestamp) -> Self {
        Self {
            id: Some(TaskId(taken)),
            base,
            head,
            taken: Some(taken),
            attempt: 1,
            history: None,
            kept: BTreeSet::new(),
            spared: BTreeSet::new(),
        }
    }

    pub(crate) fn base_snapshot(&self, store: &Store) -> Result<Snapshot> {
        Ok(Snapshot {
            head: self.head.clone(),
            ..Snapshot::load(store, self.base)?
        })
    }

    pub(crate) fn snapshots(&self) -> Vec<DocumentId> {
        vec![self.base]
    }

    pub(crate) fn holds(&self) -> Held {
        Held {
            blobs: self.history.into_iter().collect(),
            documents: self.snapshots(),
        }
    }
}
