//! Why a move was made. It is stored with the backup, so the two exist together or not at all.

use pi_refactor_protocol::{BackupCause, CheckResult, OsText, SessionInfo};
use serde::{Deserialize, Serialize};

use super::attempt_id::AttemptId;
use super::host_name::HostName;
use super::task::{Task, TaskId};
use crate::store::{BlobId, Document, DocumentId, Held};
use crate::worktree::BackupId;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Note {
    pub(crate) cause: BackupCause,
    /// The session whose work the backup holds.
    pub(crate) session: Option<SessionInfo>,
    /// The task that made the move. For an undo or a restore, that of the backup that it went to.
    #[serde(default)]
    pub(crate) task: Option<TaskId>,
    /// That session's attempts in other worktrees. Its host may still stand in one of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) also_in: Vec<AttemptId>,
    pub(crate) first_words: Option<String>,
    #[serde(default)]
    pub(crate) last_check: Option<CheckResult>,
    /// The last restart before this move that had not been undone.
    pub(crate) restart_before: Option<BackupId>,
    /// The same after this move, unless it is a restart itself.
    pub(crate) restart_after: Option<BackupId>,
    pub(crate) handover: Option<Handover>,
    /// The base of the work that the backup holds, unless `handover` has it.
    pub(crate) base: Option<DocumentId>,
    /// The move only took back some paths from another backup.
    pub(crate) is_partial: bool,
    /// The backup that an undo or a restore went to.
    #[serde(default)]
    pub(crate) restores: Option<BackupId>,
    /// The racer whose work the backup holds.
    #[serde(default)]
    pub(crate) racer: Option<String>,
    #[serde(default)]
    pub(crate) errand: Option<Errand>,
}

/// A move that a bisect made.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Errand {
    /// To that snapshot, which the note does not hold, or to the present one. Until it is over, it is like any move.
    Visit { stage: Option<DocumentId> },
    /// The worktree is back, so this is no part of its history.
    Over,
    /// The user's own way back after a kill. It is no part of the history either, but can be undone in turn.
    Undone,
}

/// What a restart leaves for the next attempt.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Handover {
    #[serde(rename = "lineage")]
    pub(crate) task: Task,
    /// `BASE=` or `--clean` gave the task that base, which holds for the next session alone.
    #[serde(default)]
    pub(crate) names_base: bool,
    /// Without its Recovery section.
    pub(crate) packet: BlobId,
    /// The host whose next session may claim the packet.
    pub(crate) for_host: Option<HostName>,
    /// The client went on to start that host.
    #[serde(default)]
    pub(crate) is_launched: bool,
    /// The transcript that was read: its file, and the session that it names.
    pub(crate) transcript: Option<OsText>,
    pub(crate) traced_session: Option<String>,
    /// The history before that transcript, and the words given after it. A second restart of it starts from these.
    pub(crate) inherited: Option<BlobId>,
    pub(crate) words: String,
}

impl Handover {
    pub(crate) fn holds(&self) -> Held {
        let mut held = self.task.holds();
        held.blobs.push(self.packet);
        held.blobs.extend(self.inherited);
        held
    }
}

impl Document for Note {
    fn holds(&self) -> Held {
        let mut held = self
            .handover
            .as_ref()
            .map(Handover::holds)
            .unwrap_or_default();
        held.documents.extend(self.base);
        held
    }
}

impl Note {
    pub(crate) fn is_history(&self) -> bool {
        !matches!(self.errand, Some(Errand::Over | Errand::Undone))
    }

    /// Its backup can be restored, but nothing else takes note of it.
    pub(crate) fn is_aside(&self) -> bool {
        matches!(self.errand, Some(Errand::Over))
    }

    pub(crate) fn base(&self) -> Option<DocumentId> {
        let handed_over = self.handover.as_ref().map(|handover| handover.task.base);
        handed_over.or(self.base)
    }
}
