//! One conversation in one worktree.

use std::collections::BTreeSet;

use jiff::Timestamp;
use pi_refactor_protocol::{Host, OsText, SessionInfo};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Handover;
use crate::error::{Code, Error, Result};
use crate::git::{Head, RepoPath};
use crate::store::{BlobId, Document, DocumentId, Held, Shelf};
use crate::worktree::{BackupId, Worktree, WorktreeId};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Session {
    pub(crate) id: String,
    pub(crate) worktree: Option<WorktreeId>,
    pub(crate) host: Option<Host>,
    pub(crate) transcript: Option<OsText>,
    pub(crate) started: Timestamp,
    pub(crate) active: Timestamp,
    pub(crate) lineage: Lineage,
    /// The restart whose packet it began with.
    pub(crate) opened_by: Option<BackupId>,
    /// The worktree as the session began. After a restart, that may be more than the base.
    pub(crate) first_snapshot: DocumentId,
    pub(crate) last_mark: Option<DocumentId>,
    /// What its own last restart handed over, once that backup is gone.
    pub(crate) pruned_restart: Option<Handover>,
}

/// What each attempt at a task hands to the next.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Lineage {
    pub(crate) base: DocumentId,
    /// The base's commit, on the task's branch: a retry branch, once a restart has made one.
    pub(crate) head: Head,
    /// When the base was taken. `None` for a commit that was named.
    pub(crate) taken: Option<Timestamp>,
    pub(crate) attempt: u32,
    /// The earlier attempts, as a `Task`.
    pub(crate) task: Option<BlobId>,
    pub(crate) kept: BTreeSet<RepoPath>,
    pub(crate) spared: BTreeSet<RepoPath>,
}

impl Lineage {
    pub(crate) fn new(base: DocumentId, head: Head, taken: Timestamp) -> Self {
        let (kept, spared) = Default::default();
        Self {
            base,
            head,
            taken: Some(taken),
            attempt: 1,
            task: None,
            kept,
            spared,
        }
    }
}

impl Document for Session {
    fn holds(&self) -> Held {
        let mut held = self
            .pruned_restart
            .as_ref()
            .map(Handover::holds)
            .unwrap_or_default();
        held.blobs.extend(self.lineage.task);
        held.documents.extend(
            self.last_mark
                .into_iter()
                .chain([self.lineage.base, self.first_snapshot]),
        );
        held
    }
}

impl Session {
    pub(crate) fn named(worktree: &Worktree, id: &str) -> Result<Option<Self>> {
        worktree
            .store
            .get(Shelf::Sessions, &key(worktree.id.as_ref(), id))
    }

    /// This worktree's, the most recently active first. One that cannot be read is passed over.
    pub(crate) fn all(worktree: &Worktree) -> Result<Vec<Self>> {
        let load = |name: String| {
            worktree
                .store
                .get::<Self>(Shelf::Sessions, &name)
                .ok()
                .flatten()
        };
        let sessions = worktree
            .store
            .names(Shelf::Sessions)?
            .into_iter()
            .filter_map(load);
        let mut sessions: Vec<_> = sessions
            .filter(|session| session.worktree == worktree.id)
            .collect();
        sessions.sort_by_key(|session| std::cmp::Reverse(session.active));
        Ok(sessions)
    }

    /// With no id, the most recent.
    pub(crate) fn chosen(worktree: &Worktree, id: Option<&str>) -> Result<Option<Self>> {
        match id {
            Some(id) => Self::named(worktree, id),
            None => Ok(Self::all(worktree)?.into_iter().next()),
        }
    }

    pub(crate) fn missing(id: Option<&str>) -> Error {
        let message = match id {
            Some(id) => format!("No session {id:?} is recorded in this worktree."),
            None => "No session is recorded in this worktree.".into(),
        };
        Code::NoSession.refused(
            message,
            "Record one with `pi-refactor start`, or run `pi-refactor install`.",
        )
    }

    pub(crate) fn key(&self) -> String {
        key(self.worktree.as_ref(), &self.id)
    }

    pub(crate) fn save(&self, worktree: &Worktree) -> Result<()> {
        worktree.store.put(Shelf::Sessions, &self.key(), self)
    }

    /// False for one that `pi-refactor start` made by hand, which any transcript may belong to.
    pub(crate) fn is_tied(&self) -> bool {
        self.host.is_some() || self.transcript.is_some()
    }

    pub(crate) fn info(&self) -> SessionInfo {
        SessionInfo {
            id: self.id.clone(),
            host: self.host,
            transcript: self
                .transcript
                .as_ref()
                .map(|path| path.to_path().display().to_string()),
            attempt: self.lineage.attempt,
            started: self.started,
            base: (&self.lineage.head).into(),
        }
    }
}

/// An id is any text, so it never becomes a file's name.
fn key(worktree: Option<&WorktreeId>, id: &str) -> String {
    hex::encode(&Sha256::digest(format!("{}/{id}", worktree.map_or("", |it| &it.tag)))[..16])
}
