//! What a new attempt begins with: a fresh task, or that of a fork's parent, of a restart, or of the same session in
//! the worktree that it has come from.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use pi_refactor_protocol::Moment;

use crate::error::Result;
use crate::git::Head;
use crate::store::DocumentId;
use crate::tasks::paths::CLOCK_TICK;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::attempt_id::AttemptId;
use crate::tasks::records::recorded::RecordedMove;
use crate::tasks::records::task::Task;
use crate::tasks::records::turn::{CheckpointRecord, Turn};
use crate::worktree::{Look, Snapshot, Worktree};

pub(super) struct Inheritance {
    pub(super) task: Task,
    pub(super) parent: Option<AttemptId>,
    pub(super) first_snapshot: DocumentId,
    pub(super) last_mark: Option<DocumentId>,
    pub(super) turns_elsewhere: u32,
    pub(super) reports_calls_since: Option<Timestamp>,
}

impl Inheritance {
    pub(super) fn none(worktree: &mut Worktree, now: Timestamp) -> Result<Self> {
        let (base, head) = snapshot_afresh(worktree)?;
        Ok(Self::beginning_at(Task::new(base, head, now), base))
    }

    fn beginning_at(task: Task, first_snapshot: DocumentId) -> Self {
        Self {
            task,
            parent: None,
            first_snapshot,
            last_mark: None,
            turns_elsewhere: 0,
            reports_calls_since: None,
        }
    }

    pub(super) fn of_fork(parent: Attempt) -> Self {
        Self {
            parent: Some(parent.identity()),
            task: parent.task,
            first_snapshot: parent.first_snapshot,
            last_mark: parent.last_mark,
            turns_elsewhere: parent.turns_elsewhere,
            reports_calls_since: parent.reports_calls_since,
        }
    }

    /// `task` is the one that `restart` handed over.
    pub(super) fn of_restart(
        worktree: &mut Worktree,
        restart: &RecordedMove,
        task: &Task,
        now: Timestamp,
    ) -> Result<Self> {
        let mut inheritance = if restart.backup.worktree == worktree.id {
            // The task has its base, so a worktree that cannot be captured just now is no hindrance.
            let first_snapshot =
                snapshot_afresh(worktree).map_or(task.base, |(snapshot, _)| snapshot);
            Self::beginning_at(task.clone(), first_snapshot)
        } else {
            Self::none(worktree, now)?.carrying_on(task)
        };
        inheritance.parent = restart.note.session.as_ref().map(|session| AttemptId {
            session: session.id.clone(),
            worktree: restart.backup.worktree.clone(),
        });
        Ok(inheritance)
    }

    /// `earlier` is the session's attempt in the worktree that it has come from.
    pub(super) fn of_arrival(
        worktree: &mut Worktree,
        earlier: &Attempt,
        now: Timestamp,
    ) -> Result<Self> {
        let marks = earlier.marks_in_order(&worktree.store)?;
        let highest = marks
            .last()
            .map_or(earlier.turns_elsewhere, |mark| mark.highest);
        let turns = Turn::all(&marks);
        let made = worktree.git.worktree_made();
        let maker = turns
            .iter()
            .find(|turn| made.is_some_and(|made| includes(turn, made)));

        let mut inheritance = if let Some(task) = task_restarted_here(worktree, earlier)? {
            let first_snapshot = task.left_as.unwrap_or(task.base);
            let first_prompt = turns.iter().find(|turn| turn.start.is_of_a_turn());
            Self::beginning_at(task, first_snapshot).with_turn(worktree, first_prompt, highest)?
        } else if let Some(turn) = maker {
            Self::at_first_commit(worktree, turn.start.time)?
                .carrying_on(&earlier.task)
                .with_turn(worktree, maker, highest)?
        } else {
            Self::none(worktree, now)?
                .carrying_on(&earlier.task)
                .with_turn(worktree, None, highest)?
        };
        inheritance.parent = Some(earlier.identity());
        Ok(inheritance)
    }

    /// A worktree that was made during a turn began as its commit.
    fn at_first_commit(worktree: &Worktree, time: Timestamp) -> Result<Self> {
        let git = &worktree.git;
        let present = git.head()?;
        let head = Head {
            commit: git.first_head()?.unwrap_or(present.commit),
            branch: present.branch,
        };
        worktree.pin(&head.commit)?;
        let base = Snapshot::of_commit(head.clone()).save(&worktree.store)?;
        Ok(Self::beginning_at(Task::new(base, head, time), base))
    }

    /// The same task, on this worktree's own base.
    fn carrying_on(mut self, task: &Task) -> Self {
        self.task.id = task.id.clone();
        self.task.attempt = task.attempt;
        self.task.history = task.history;
        self
    }

    /// Notes the turn, begun elsewhere, since which the agent may have worked here. If that turn is over, no checkpoint
    /// says what it did here, so it ends at once and the transcript has to tell.
    fn with_turn(mut self, worktree: &Worktree, turn: Option<&Turn>, highest: u32) -> Result<Self> {
        let Some(Turn { start, end }) = turn else {
            self.turns_elsewhere = highest;
            return Ok(self);
        };
        self.turns_elsewhere = start.number - 1;
        let mut mark = CheckpointRecord {
            previous: None,
            highest,
            snapshot: self.first_snapshot,
            commit: None,
            changed: BTreeSet::new(),
            ..CheckpointRecord::clone(start)
        };
        if end.is_some() {
            mark.previous = Some(worktree.store.save(&mark)?);
            mark.moment = Moment::TurnEnd;
            mark.time += SignedDuration::from_nanos(1);
        }
        self.last_mark = Some(worktree.store.save(&mark)?);
        Ok(self)
    }
}

fn includes(turn: &Turn, time: Timestamp) -> bool {
    let has_begun = turn.start.is_of_a_turn() && turn.start.time <= time + CLOCK_TICK;
    has_begun && turn.end.is_none_or(|end| time <= end.time)
}

/// A session can open in one worktree on the packet of a restart that was made in another.
fn task_restarted_here(worktree: &Worktree, attempt: &Attempt) -> Result<Option<Task>> {
    let Some(id) = &attempt.opened_by else {
        return Ok(None);
    };
    let restart = RecordedMove::with_id(worktree, &id.to_string())?;
    let restart = restart.filter(|restart| restart.backup.worktree == worktree.id);
    Ok(restart.and_then(|restart| Some(restart.handover()?.task.clone())))
}

/// A base is what every restart goes back to, so it takes no watcher's word.
fn snapshot_afresh(worktree: &mut Worktree) -> Result<(DocumentId, Head)> {
    let mut snapshot = worktree.survey(Look::Base)?.snapshot;
    let id = worktree.capture(&mut snapshot)?;
    worktree.pin(&snapshot.head.commit)?;
    Ok((id, snapshot.head))
}
