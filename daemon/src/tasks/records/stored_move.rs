//! A [`MoveRecord`] as the store has it: flat, with a field for each detail of any kind of move.

use std::collections::BTreeSet;
use std::ops::Range;

use jiff::Timestamp;
use pi_refactor_protocol::{BackupCause, CheckResult, SessionInfo, TurnOrStep};
use serde::{Deserialize, Serialize};

use super::attempt_id::AttemptId;
use super::move_record::{BisectState, Handover, MoveKind, MoveRecord, Return};
use super::task::TaskId;
use crate::git::RepoPath;
use crate::store::DocumentId;
use crate::worktree::BackupId;

#[derive(Serialize, Deserialize)]
pub(super) struct StoredMove {
    cause: BackupCause,
    session: Option<SessionInfo>,
    task: Option<TaskId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    also_in: Vec<AttemptId>,
    first_words: Option<String>,
    last_check: Option<CheckResult>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    took_back: Vec<Range<Timestamp>>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    left_work_in: BTreeSet<RepoPath>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_exact: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    lessons: Vec<String>,
    restart_before: Option<BackupId>,
    restart_after: Option<BackupId>,
    handover: Option<Box<Handover>>,
    base: Option<DocumentId>,
    is_partial: bool,
    restores: Option<BackupId>,
    racer: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    reverted: Vec<TurnOrStep>,
    #[serde(rename = "errand")]
    bisect: Option<StoredBisect>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredBisect {
    Visit { stage: Option<DocumentId> },
    Over,
    Undone,
}

impl From<StoredMove> for MoveRecord {
    fn from(stored: StoredMove) -> Self {
        let back = Return {
            to: stored.restores,
            is_partial: stored.is_partial,
            ends_bisect: matches!(stored.bisect, Some(StoredBisect::Undone)),
        };
        let kind = match (stored.bisect, stored.racer, stored.cause) {
            (Some(StoredBisect::Visit { stage }), ..) => {
                MoveKind::Bisect(BisectState::Visit { stage })
            }
            (Some(StoredBisect::Over), ..) => {
                MoveKind::Bisect(BisectState::Over { visit: back.to })
            }
            (_, Some(name), _) => MoveKind::Racer(name),
            (.., BackupCause::Restart | BackupCause::NpmPackage) => {
                MoveKind::Restart(stored.handover)
            }
            (.., BackupCause::WorktreeRemoval) => MoveKind::WorktreeRemoval,
            (.., BackupCause::Rewind) => MoveKind::Rewind,
            (.., BackupCause::Revert) => MoveKind::Revert(stored.reverted),
            (.., BackupCause::Undo) => MoveKind::Undo(back),
            (.., BackupCause::Restore) => MoveKind::Restore(back),
        };
        Self {
            kind,
            session: stored.session,
            task: stored.task,
            also_in: stored.also_in,
            first_words: stored.first_words,
            last_check: stored.last_check,
            took_back: stored.took_back,
            left_work_in: stored.left_work_in,
            is_exact: stored.is_exact,
            lessons: stored.lessons,
            restart_before: stored.restart_before,
            restart_after: stored.restart_after,
            base: stored.base,
        }
    }
}

impl From<MoveRecord> for StoredMove {
    fn from(record: MoveRecord) -> Self {
        let mut stored = Self {
            cause: record.cause(),
            is_partial: record.is_partial(),
            restores: record.restores().cloned(),
            session: record.session,
            task: record.task,
            also_in: record.also_in,
            first_words: record.first_words,
            last_check: record.last_check,
            took_back: record.took_back,
            left_work_in: record.left_work_in,
            is_exact: record.is_exact,
            lessons: record.lessons,
            restart_before: record.restart_before,
            restart_after: record.restart_after,
            base: record.base,
            handover: None,
            racer: None,
            reverted: Vec::new(),
            bisect: None,
        };
        match record.kind {
            MoveKind::Restart(handover) => stored.handover = handover,
            MoveKind::Revert(steps) => stored.reverted = steps,
            MoveKind::Racer(name) => stored.racer = Some(name),
            MoveKind::Bisect(BisectState::Visit { stage }) => {
                stored.bisect = Some(StoredBisect::Visit { stage })
            }
            MoveKind::Bisect(BisectState::Over { .. }) => stored.bisect = Some(StoredBisect::Over),
            MoveKind::Undo(back) | MoveKind::Restore(back) => {
                stored.bisect = back.ends_bisect.then_some(StoredBisect::Undone)
            }
            MoveKind::Rewind | MoveKind::WorktreeRemoval => {}
        }
        stored
    }
}
