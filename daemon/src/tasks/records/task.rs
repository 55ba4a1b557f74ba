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
    /// When a restart last brought the base up to date with outside changes. `None` in the task's first attempt.
    #[serde(default)]
    pub(crate) since: Option<Timestamp>,
    /// The worktree as that restart left it, if it changed no file.
    #[serde(default)]
    pub(crate) left_as: Option<DocumentId>,
    /// The conflicts that such a restart had no need to ask about. The base has its own side of each.
    #[serde(default)]
    pub(crate) conflicts: BTreeSet<RepoPath>,
    /// The worktree as the task began, if the base has outside changes that came later.
    #[serde(default)]
    pub(crate) origin: Option<DocumentId>,
    /// The number of the attempt under way, from 1.
    pub(crate) attempt: u32,
    /// The words and tool calls of the earlier attempts, as a `History`.
    #[serde(rename = "task")]
    pub(crate) history: Option<BlobId>,
    /// Only in a record whose base lacks what `--keep` named.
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
            since: None,
            left_as: None,
            conflicts: BTreeSet::new(),
            origin: None,
            attempt: 1,
            history: None,
            kept: BTreeSet::new(),
            spared: BTreeSet::new(),
        }
    }

    /// With its own base, and all else as a restart left it.
    pub(crate) fn with_decisions_of(&self, restarted: &Self) -> Self {
        let mut task = self.clone();
        if task.head.commit == restarted.head.commit {
            task.head.branch = restarted.head.branch.clone();
        }
        task.id = restarted.id.clone();
        task.attempt = restarted.attempt;
        task.history = restarted.history;
        task.kept = restarted.kept.clone();
        task.spared = restarted.spared.clone();
        task
    }

    pub(crate) fn base_snapshot(&self, store: &Store) -> Result<Snapshot> {
        Ok(Snapshot {
            head: self.head.clone(),
            ..Snapshot::load(store, self.base)?
        })
    }

    pub(crate) fn snapshots(&self) -> Vec<DocumentId> {
        [Some(self.base), self.left_as, self.origin]
            .into_iter()
            .flatten()
            .collect()
    }

    pub(crate) fn holds(&self) -> Held {
        Held {
            blobs: self.history.into_iter().collect(),
            documents: self.snapshots(),
        }
    }
}
