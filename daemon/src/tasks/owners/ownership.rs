//! Whose each change is. Checkpoints and moves cut the time since a task began into spans:
//!
//! | Span | Whose |
//! |---|---|
//! | A turn or a move of this task's, in any of its attempts | The task's |
//! | Between turns, or another task's move | Outside, but for what the transcript shows the agent doing then |
//! | A turn that overlaps another session's, or lacks a checkpoint at one end | Split by the evidence. The rest is in doubt |

use std::collections::BTreeSet;

use jiff::Timestamp;
use pi_refactor_protocol::{BackupCause, Moment};

use super::footprint::{Activity, Footprint};
use super::rivals::Rivals;
use super::split::{Period, Shared};
use crate::error::Result;
use crate::git::RepoPath;
use crate::store::DocumentId;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::recorded::RecordedMove;
use crate::tasks::records::task::Task;
use crate::tasks::records::turn::CheckpointRecord;
use crate::worktree::{Snapshot, Span, Worktree, after_move};

/// A time, and the worktree as it was then.
#[derive(Clone, Copy)]
pub(crate) struct Point {
    pub(crate) time: Timestamp,
    pub(crate) snapshot: DocumentId,
}

impl From<&CheckpointRecord> for Point {
    fn from(mark: &CheckpointRecord) -> Self {
        Self {
            time: mark.time,
            snapshot: mark.snapshot,
        }
    }
}

pub(crate) enum Event<'a> {
    Outside(Box<Span>),
    Prompt(&'a CheckpointRecord),
}

#[derive(Default)]
pub(crate) struct Past<'a> {
    /// Oldest first.
    pub(crate) events: Vec<Event<'a>>,
    /// These count as outside changes, though they may be the task's.
    pub(crate) in_doubt: BTreeSet<RepoPath>,
}

/// An attempt, with all that tells its changes from others'.
#[derive(Clone, Copy)]
pub(crate) struct Witness<'a> {
    pub(crate) worktree: &'a Worktree<'a>,
    pub(crate) attempt: &'a Attempt,
    pub(crate) task: &'a Task,
    /// All of the attempt's, oldest first.
    pub(crate) marks: &'a [CheckpointRecord],
    pub(crate) footprint: &'a Footprint,
}

/// Where one span ends and the next begins. At a move, the point is that of its backup.
#[derive(Clone, Copy)]
struct Cut<'a> {
    point: Point,
    moved: Option<&'a RecordedMove>,
}

struct Reader<'a> {
    witness: Witness<'a>,
    rivals: Rivals<'a>,
    past: Past<'a>,
}

impl<'a> Witness<'a> {
    /// From `start` to `now`. `is_in_turn` says whether `start` lies in a turn.
    pub(crate) fn read(self, start: Point, mut is_in_turn: bool, now: Point) -> Result<Past<'a>> {
        let moves = self.moves_since(start.time)?;
        let rivals = Rivals::since(
            self.worktree,
            self.attempt,
            self.task,
            self.marks,
            start.time,
        )?;
        let mut reader = Reader {
            witness: self,
            rivals,
            past: Past::default(),
        };
        let mut from = start;
        for mark in self.marks.iter().filter(|mark| mark.time > start.time) {
            let period = match mark.moment {
                Moment::TurnEnd if mark.is_assumed => Period::OpenTurn,
                // An end with no prompt reaches back to the last checkpoint.
                Moment::TurnEnd => Period::Turn,
                _ if is_in_turn => Period::Turn,
                _ => Period::BetweenTurns,
            };
            reader.read_stretch(from, mark.into(), period, &moves)?;
            if mark.is_of_a_turn() {
                is_in_turn = mark.moment == Moment::Prompt;
            }
            if mark.moment == Moment::Prompt {
                reader.past.events.push(Event::Prompt(mark));
            }
            from = mark.into();
        }
        let last = if is_in_turn {
            Period::OpenTurn
        } else {
            Period::BetweenTurns
        };
        reader.read_stretch(from, now, last, &moves)?;
        Ok(reader.past)
    }

    /// Without the restart that left the worktree as it was at that time.
    fn moves_since(self, time: Timestamp) -> Result<Vec<RecordedMove>> {
        let later =
            RecordedMove::all(self.worktree)?.take_while(|moved| moved.backup.id.time() >= time);
        let is_the_start = |moved: &RecordedMove| {
            moved
                .handover()
                .is_some_and(|it| it.task.since == Some(time))
        };
        Ok(later.filter(|moved| !is_the_start(moved)).collect())
    }

    fn made(self, moved: &RecordedMove) -> bool {
        let note = &moved.note;
        if note.task.is_some() && note.task == self.task.id {
            return true;
        }
        // An undo or a restore is filed under the latest session, whichever task's backup it goes to.
        let names_its_maker = note.task.is_none()
            || matches!(note.cause(), BackupCause::Restart | BackupCause::Rewind);
        names_its_maker
            && note
                .session
                .as_ref()
                .is_some_and(|session| session.id == self.attempt.id)
    }
}

impl Reader<'_> {
    /// From one of the attempt's own checkpoints to the next.
    fn read_stretch(
        &mut self,
        from: Point,
        to: Point,
        mut period: Period,
        moves: &[RecordedMove],
    ) -> Result<()> {
        let times = from.time..to.time;
        let was_missed = self
            .witness
            .attempt
            .missed
            .iter()
            .any(|time| times.contains(time));
        // A turn that ended in another worktree is not running in this one.
        if was_missed
            || (period != Period::BetweenTurns && self.rivals.were_we_away(from.time, to.time))
        {
            period = Period::Unwatched;
        }

        let mut cuts = Vec::new();
        for moved in moves {
            let point = Point {
                time: moved.backup.id.time(),
                snapshot: moved.backup.snapshot,
            };
            cuts.push(Cut {
                point,
                moved: Some(moved),
            });
        }
        let at_mark = |mark: &CheckpointRecord| Cut {
            point: mark.into(),
            moved: None,
        };
        match period {
            Period::Turn | Period::OpenTurn => cuts.extend(self.rivals.marks().map(at_mark)),
            Period::Unwatched | Period::BetweenTurns => {
                cuts.extend(self.rivals.kins_marks().map(at_mark))
            }
        }
        cuts.retain(|cut| times.contains(&cut.point.time));
        cuts.sort_by_key(|cut| cut.point.time);
        cuts.push(Cut {
            point: to,
            moved: None,
        });

        let mut last = Cut {
            point: from,
            moved: None,
        };
        for cut in cuts {
            let ends_in_own_move = cut.moved.is_some_and(|moved| self.witness.made(moved));
            let is_kins_turn = self
                .rivals
                .is_kins_turn_after(last.point.time, ends_in_own_move);
            self.read_span(
                last,
                cut.point,
                if is_kins_turn { Period::Turn } else { period },
                from.time,
            )?;
            last = cut;
        }
        Ok(())
    }

    /// `stretch_began` is the time of the attempt's last checkpoint before it.
    fn read_span(
        &mut self,
        from: Cut,
        to: Point,
        period: Period,
        stretch_began: Timestamp,
    ) -> Result<()> {
        if from.moved.is_none() && from.point.snapshot == to.snapshot {
            return Ok(());
        }
        let Witness {
            worktree,
            footprint,
            ..
        } = self.witness;
        let times = from.point.time..to.time;
        let theirs = match period {
            Period::Turn | Period::OpenTurn => self.rivals.activity(times.start, times.end),
            Period::Unwatched | Period::BetweenTurns => Activity::UNKNOWN,
        };
        let is_ours_alone = period == Period::Turn && theirs.is_idle();
        let others_move = from.moved.filter(|moved| !self.witness.made(moved));
        if is_ours_alone && others_move.is_none() {
            return Ok(());
        }

        let mut start = Snapshot::load(&worktree.store, from.point.snapshot)?;
        let end = Snapshot::load(&worktree.store, to.snapshot)?;
        if let Some(moved) = from.moved {
            let before = start;
            start = after_move(before.clone(), &moved.backup, &end, &worktree.store)?;
            if others_move.is_some() {
                start.staged = end.staged.clone();
                self.add(Span::new(before, start.clone()));
            }
        }
        if is_ours_alone {
            return Ok(());
        }
        let ours = match period {
            Period::BetweenTurns => footprint.between(times.start, times.end),
            _ => footprint.during(stretch_began, times.start, times.end),
        };
        if ours.is_idle() && matches!(period, Period::BetweenTurns | Period::Unwatched) {
            self.add(Span::new(start, end));
            return Ok(());
        }
        let shared = Shared {
            worktree,
            footprint,
            period,
            times,
            ours,
            theirs,
        };
        if let Some((span, in_doubt)) = shared.split(start, end)? {
            self.past.in_doubt.extend(in_doubt);
            self.add(span);
        }
        Ok(())
    }

    fn add(&mut self, span: Span) {
        if !span.is_empty() {
            self.past.events.push(Event::Outside(Box::new(span)));
        }
    }
}
