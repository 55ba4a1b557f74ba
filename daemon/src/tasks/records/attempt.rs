//! One session's try at a task, in one worktree.

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::Timestamp;
use pi_refactor_protocol::{Host, Moment, OsText, SessionInfo};
use serde::{Deserialize, Serialize};

use super::attempt_id::AttemptId;
use super::drift::DriftWatch;
use super::host_name::HostName;
use super::move_record::Handover;
use super::task::Task;
use super::turn::CheckpointRecord;
use crate::error::{Code, Error, Result};
use crate::packet::Finding;
use crate::store::{Document, DocumentId, Held, Shelf, Store};
use crate::worktree::{BackupId, Worktree, WorktreeId};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Attempt {
    /// The session's id.
    pub(crate) id: String,
    pub(crate) worktree: Option<WorktreeId>,
    pub(crate) host: Option<HostName>,
    pub(crate) transcript: Option<OsText>,
    pub(crate) started: Timestamp,
    pub(crate) active: Timestamp,
    #[serde(rename = "lineage")]
    pub(crate) task: Task,
    /// The attempt that was restarted or forked to make this one, or its session's in the worktree that it came from.
    #[serde(default)]
    pub(crate) parent: Option<AttemptId>,
    /// The restart whose packet it began with.
    pub(crate) opened_by: Option<BackupId>,
    /// The worktree as the session began. After a restart, that may be more than the base.
    pub(crate) first_snapshot: DocumentId,
    pub(crate) last_mark: Option<DocumentId>,
    /// When a turn began or ended and no checkpoint could be taken, as behind a slow git.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) missed: Vec<Timestamp>,
    /// When its host first reported a tool call. Each turn before that is one step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) reports_calls_since: Option<Timestamp>,
    /// The highest number that its session had given when it came to this worktree.
    #[serde(default)]
    pub(crate) turns_elsewhere: u32,
    /// What its own last restart handed over, once that backup is gone.
    pub(crate) pruned_restart: Option<Handover>,
    #[serde(default)]
    pub(crate) lookout: DriftWatch,
    /// What runs of the user's check have shown, for the next packet.
    #[serde(default)]
    pub(crate) findings: Vec<Finding>,
    /// The words given to its races, which no transcript of its own has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) race_words: Vec<crate::trace::Message>,
}

impl Document for Attempt {
    fn holds(&self) -> Held {
        let mut held = self.task.holds();
        held.documents.push(self.first_snapshot);
        held.documents.extend(self.last_mark);
        if let Some(handover) = &self.pruned_restart {
            let Held { blobs, documents } = handover.holds();
            held.blobs.extend(blobs);
            held.documents.extend(documents);
        }
        held
    }
}

fn id_in(worktree: &Worktree, session: &str) -> AttemptId {
    AttemptId {
        session: session.into(),
        worktree: worktree.id.clone(),
    }
}

impl Attempt {
    pub(crate) fn with_id(store: &Store, id: &AttemptId) -> Result<Option<Self>> {
        store.get(Shelf::Sessions, &id.key())
    }

    /// That session's, in this worktree.
    pub(crate) fn named(worktree: &Worktree, session: &str) -> Result<Option<Self>> {
        Self::with_id(&worktree.store, &id_in(worktree, session))
    }

    /// The repository's, the most recently active first. One that cannot be read is passed over.
    pub(crate) fn everywhere(store: &Store) -> Result<Vec<Self>> {
        let mut attempts: Vec<Self> = Vec::new();
        for name in store.names(Shelf::Sessions)? {
            attempts.extend(store.get(Shelf::Sessions, &name).ok().flatten());
        }
        attempts.sort_by_key(|attempt| Reverse(attempt.active));
        Ok(attempts)
    }

    /// For a request that names no session: the most recent may be one that was passed over.
    pub(crate) fn warn_of_damage(worktree: &mut Worktree) -> Result<()> {
        let store = &worktree.store;
        let names = store.names(Shelf::Sessions)?;
        let failure_of = |name: &String| store.get::<Self>(Shelf::Sessions, name).err();
        if let Some(error) = names.iter().find_map(failure_of) {
            worktree.warnings.push(format!(
                "A session cannot be read and is passed over, so this may not be the one that you mean. {error} {}",
                error.hint
            ));
        }
        Ok(())
    }

    /// This worktree's, the most recently active first.
    pub(crate) fn all(worktree: &Worktree) -> Result<Vec<Self>> {
        let mut attempts = Self::everywhere(&worktree.store)?;
        attempts.retain(|attempt| attempt.worktree == worktree.id);
        Ok(attempts)
    }

    /// That session's in other worktrees, the most recently active first. Only a host's ids are unique enough for that.
    pub(crate) fn elsewhere(worktree: &Worktree, session: &str) -> Result<Vec<Self>> {
        if !worktree.git.has_linked_worktrees() {
            return Ok(Vec::new());
        }
        let mut attempts = Self::everywhere(&worktree.store)?;
        attempts.retain(|it| it.id == session && it.host.is_some() && it.worktree != worktree.id);
        Ok(attempts)
    }

    /// With no session, the most recent.
    pub(crate) fn chosen(worktree: &Worktree, session: Option<&str>) -> Result<Option<Self>> {
        match session {
            Some(session) => Self::named(worktree, session),
            None => Ok(Self::all(worktree)?.into_iter().next()),
        }
    }

    /// The same from memory where it can be, for a checkpoint that will replace it.
    pub(crate) fn recalled(worktree: &Worktree, session: Option<&str>) -> Result<Option<Self>> {
        let Some(session) = session else {
            return Self::chosen(worktree, None);
        };
        let (store, key) = (&worktree.store, id_in(worktree, session).key());
        let record = store.id_named(Shelf::Sessions, &key)?;
        let attempt = record.map(|record| store.recall(record)).transpose()?;
        Ok(attempt.map(Arc::unwrap_or_clone))
    }

    /// As `chosen`, for a name that a person typed: it may be a unique prefix.
    pub(crate) fn meant(worktree: &Worktree, session: Option<&str>) -> Result<Option<Self>> {
        let exact = Self::chosen(worktree, session)?;
        let Some(prefix) = session.filter(|_| exact.is_none()) else {
            return Ok(exact);
        };
        let mut matching = Self::all(worktree)?;
        matching.retain(|attempt| !prefix.is_empty() && attempt.id.starts_with(prefix));
        if matching.len() > 1 {
            let message = format!("{} sessions' ids start with {prefix:?}.", matching.len());
            return Err(Code::AmbiguousSession.refused(message, "Give more of the id."));
        }
        Ok(matching.pop())
    }

    pub(crate) fn missing(session: Option<&str>) -> Error {
        let message = match session {
            Some(id) => format!("No session {id:?} is recorded in this worktree."),
            None => "No session is recorded in this worktree.".into(),
        };
        Code::NoSession.refused(
            message,
            "Record one with `pi-refactor start`, or run `pi-refactor install`.",
        )
    }

    pub(crate) fn identity(&self) -> AttemptId {
        AttemptId {
            session: self.id.clone(),
            worktree: self.worktree.clone(),
        }
    }

    pub(crate) fn key(&self) -> String {
        self.identity().key()
    }

    pub(crate) fn save(&self, worktree: &Worktree) -> Result<()> {
        worktree
            .store
            .put_unsynced(Shelf::Sessions, &self.key(), self)
    }

    pub(crate) fn known_host(&self) -> Option<Host> {
        self.host.as_ref()?.known()
    }

    /// False for one that `pi-refactor start` made by hand, which any transcript may belong to.
    pub(crate) fn is_tied(&self) -> bool {
        self.host.is_some() || self.transcript.is_some()
    }

    /// Newest first.
    pub(crate) fn marks<'a>(
        &self,
        store: &'a Store,
    ) -> impl Iterator<Item = Result<CheckpointRecord>> + use<'a> {
        CheckpointRecord::chain(store, self.last_mark)
    }

    pub(crate) fn marks_in_order(&self, store: &Store) -> Result<Vec<CheckpointRecord>> {
        let mut marks = self.marks(store).collect::<Result<Vec<_>>>()?;
        marks.reverse();
        Ok(marks)
    }

    /// Whether some have expired, given the oldest that is left.
    pub(crate) fn has_lost_marks_before(&self, oldest: &CheckpointRecord) -> bool {
        let opens_its_number = matches!(oldest.moment, Moment::Prompt | Moment::Manual);
        oldest.number > self.turns_elsewhere + u32::from(opens_its_number)
    }

    /// The last prompt or turn's end.
    pub(crate) fn last_turn_mark(&self, store: &Store) -> Result<Option<CheckpointRecord>> {
        for mark in self.marks(store) {
            let mark = mark?;
            if mark.is_of_a_turn() {
                return Ok(Some(mark));
            }
        }
        Ok(None)
    }

    pub(crate) fn info(&self) -> SessionInfo {
        let transcript = self.transcript.as_ref().map(OsText::to_path);
        SessionInfo {
            id: self.id.clone(),
            host: self.known_host(),
            transcript: transcript.map(|path| path.display().to_string()),
            attempt: self.task.attempt,
            started: self.started,
            base: (&self.task.head).into(),
        }
    }
}
