//! Why a move was made. It is stored with the backup, so the two exist together or not at all.

use std::collections::BTreeSet;
use std::ops::Range;

use jiff::Timestamp;
use pi_refactor_protocol::{BackupCause, CheckResult, OsText, SessionInfo, TurnOrStep};
use serde::{Deserialize, Serialize};

use super::attempt_id::AttemptId;
use super::host_name::HostName;
use super::stored_move::StoredMove;
use super::task::{Task, TaskId};
use crate::git::RepoPath;
use crate::store::{BlobId, Document, DocumentId, Held};
use crate::worktree::BackupId;

#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "StoredMove", into = "StoredMove")]
pub(crate) struct MoveRecord {
    pub(crate) kind: MoveKind,
    /// The session whose work the backup holds.
    pub(crate) session: Option<SessionInfo>,
    /// The task that made the move. For an undo or a restore, that of the backup that it went to.
    pub(crate) task: Option<TaskId>,
    /// That session's attempts in other worktrees. Its host may still stand in one of them.
    pub(crate) also_in: Vec<AttemptId>,
    pub(crate) first_words: Option<String>,
    pub(crate) last_check: Option<CheckResult>,
    /// For a rewind or a revert: the times of the work that it took back.
    pub(crate) took_back: Vec<Range<Timestamp>>,
    /// The files and folders in which some of that work stays.
    pub(crate) left_work_in: BTreeSet<RepoPath>,
    /// It is a rewind that left none of the work in place.
    pub(crate) is_exact: bool,
    /// What the model is to be told of that work, and of what earlier ones took back. Oldest first.
    pub(crate) lessons: Vec<String>,
    /// The last restart before this move that had not been undone.
    pub(crate) restart_before: Option<BackupId>,
    /// The same after this move, unless it is a restart itself.
    pub(crate) restart_after: Option<BackupId>,
    /// The base of the work that the backup holds, unless a handover has it.
    pub(crate) base: Option<DocumentId>,
}

#[derive(Clone)]
pub(crate) enum MoveKind {
    /// It has no handover until its packet is settled.
    Restart(Option<Box<Handover>>),
    Rewind,
    Revert(Vec<TurnOrStep>),
    Undo(Return),
    /// A race's adoption is one too, to no backup.
    Restore(Return),
    /// Sets aside the work of the racer with that name.
    Racer(String),
    Bisect(BisectState),
    /// No move of ours: git removed the worktree.
    WorktreeRemoval,
}

/// A move to a backup.
#[derive(Clone, Default)]
pub(crate) struct Return {
    pub(crate) to: Option<BackupId>,
    /// It only took back some paths.
    pub(crate) is_partial: bool,
    /// The user's own way back from a bisect that was killed. It is no part of the history, but can be undone in turn.
    pub(crate) ends_bisect: bool,
}

#[derive(Clone)]
pub(crate) enum BisectState {
    /// To that snapshot, which the record does not hold, or to the present one. Until it is over, it is like any move.
    Visit { stage: Option<DocumentId> },
    /// The worktree is back, so this is no part of its history. The move that brought it back names the visit's backup.
    Over { visit: Option<BackupId> },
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

impl Document for MoveRecord {
    fn holds(&self) -> Held {
        let mut held = self.handover().map(Handover::holds).unwrap_or_default();
        held.documents.extend(self.base);
        held
    }
}

impl MoveRecord {
    pub(crate) fn cause(&self) -> BackupCause {
        match self.kind {
            MoveKind::Restart(_) | MoveKind::Racer(_) => BackupCause::Restart,
            MoveKind::Rewind | MoveKind::Bisect(_) => BackupCause::Rewind,
            MoveKind::WorktreeRemoval => BackupCause::WorktreeRemoval,
            MoveKind::Revert(_) => BackupCause::Revert,
            MoveKind::Undo(_) => BackupCause::Undo,
            MoveKind::Restore(_) => BackupCause::Restore,
        }
    }

    pub(crate) fn handover(&self) -> Option<&Handover> {
        match &self.kind {
            MoveKind::Restart(handover) => handover.as_deref(),
            _ => None,
        }
    }

    fn as_return(&self) -> Option<&Return> {
        match &self.kind {
            MoveKind::Undo(back) | MoveKind::Restore(back) => Some(back),
            _ => None,
        }
    }

    /// The backup that it went to.
    pub(crate) fn restores(&self) -> Option<&BackupId> {
        match &self.kind {
            MoveKind::Bisect(BisectState::Over { visit }) => visit.as_ref(),
            _ => self.as_return()?.to.as_ref(),
        }
    }

    /// The time of the checkpoint that it brought back whole.
    pub(crate) fn rewinds_to(&self) -> Option<Timestamp> {
        let times = self.took_back.first().filter(|_| self.is_exact);
        times.map(|it| it.start)
    }

    pub(crate) fn is_partial(&self) -> bool {
        self.as_return().is_some_and(|back| back.is_partial)
    }

    pub(crate) fn is_a_racers(&self) -> bool {
        matches!(self.kind, MoveKind::Racer(_))
    }

    pub(crate) fn is_a_visit(&self) -> bool {
        matches!(self.kind, MoveKind::Bisect(BisectState::Visit { .. }))
    }

    /// Its backup can be restored, but nothing else takes note of it.
    pub(crate) fn is_aside(&self) -> bool {
        matches!(self.kind, MoveKind::Bisect(BisectState::Over { .. }))
    }

    pub(crate) fn is_history(&self) -> bool {
        !self.is_aside() && !self.as_return().is_some_and(|back| back.ends_bisect)
    }

    pub(crate) fn is_of_a_bisect(&self) -> bool {
        self.is_a_visit() || !self.is_history()
    }

    pub(crate) fn base(&self) -> Option<DocumentId> {
        let handed_over = self.handover().map(|handover| handover.task.base);
        handed_over.or(self.base)
    }
}
