//! The other sessions that were at work in the same worktree.

use std::cell::OnceCell;
use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};
use pi_refactor_protocol::Moment;

use super::footprint::{Activity, Footprint};
use crate::error::Result;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::task::Task;
use crate::tasks::records::turn::CheckpointRecord;
use crate::tasks::sessions::conversation::Conversation;
use crate::worktree::Worktree;

/// With no transcript to tell, a turn whose end was never reported is taken to be over after this long.
const LONGEST_SILENT_TURN: SignedDuration = SignedDuration::from_hours(1);
/// A session whose last checkpoint is this much older than the task is not looked at.
const LONGEST_TURN: SignedDuration = SignedDuration::from_hours(24);

pub(super) struct Rivals<'a> {
    worktree: &'a Worktree<'a>,
    sessions: Vec<Rival>,
    /// When our own session was seen in other worktrees.
    absences: Vec<Timestamp>,
}

struct Rival {
    session: String,
    /// It is an earlier or a later attempt at our own task. A fork is not: it may be about something else.
    is_kin: bool,
    /// Its prompts and their ends, oldest first.
    marks: Vec<CheckpointRecord>,
    /// Read only if one of its turns overlaps one of ours.
    footprint: OnceCell<Footprint>,
}

impl<'a> Rivals<'a> {
    pub(super) fn since(
        worktree: &'a Worktree<'a>,
        ours: &Attempt,
        task: &Task,
        our_marks: &[CheckpointRecord],
        time: Timestamp,
    ) -> Result<Self> {
        // A fork has its parent's earlier marks too.
        let shared: HashSet<_> = our_marks.iter().map(|mark| mark.time).collect();
        let mut sessions = Vec::new();
        for other in Attempt::all(worktree)? {
            if other.id == ours.id || time.duration_since(other.active) > LONGEST_TURN {
                continue;
            }
            let mut marks = Vec::new();
            for mark in other
                .marks(&worktree.store)
                .map_while(Result::ok)
                .filter(CheckpointRecord::is_of_a_turn)
            {
                if shared.contains(&mark.time) {
                    break;
                }
                let is_before = mark.time < time;
                marks.push(mark);
                if is_before {
                    break;
                }
            }
            marks.reverse();
            let is_kin = task.id.is_some()
                && other.task.id == task.id
                && other.task.attempt != ours.task.attempt;
            if is_kin {
                marks.retain(|mark| mark.time >= time);
            }
            sessions.push(Rival {
                session: other.id,
                is_kin,
                marks,
                footprint: OnceCell::new(),
            });
        }
        let mut absences = Vec::new();
        for away in Attempt::elsewhere(worktree, &ours.id)? {
            let times = away
                .marks(&worktree.store)
                .map_while(Result::ok)
                .map(|mark| mark.time);
            absences.extend(times.filter(|time| !shared.contains(time)));
        }
        Ok(Self {
            worktree,
            sessions,
            absences,
        })
    }

    /// Whether a turn of our own session's began or ended in another worktree between the two times.
    pub(super) fn were_we_away(&self, from: Timestamp, to: Timestamp) -> bool {
        self.absences
            .iter()
            .any(|time| from + SignedDuration::from_nanos(1) < *time && *time < to)
    }

    pub(super) fn marks(&self) -> impl Iterator<Item = &CheckpointRecord> {
        self.sessions.iter().flat_map(|rival| &rival.marks)
    }

    pub(super) fn kins_marks(&self) -> impl Iterator<Item = &CheckpointRecord> {
        self.sessions
            .iter()
            .filter(|rival| rival.is_kin)
            .flat_map(|kin| &kin.marks)
    }

    /// Whether another attempt's turn was running just after that time. One that never ended counts only up to a move.
    pub(super) fn is_kins_turn_after(&self, time: Timestamp, is_before_move: bool) -> bool {
        let mut kin = self.sessions.iter().filter(|rival| rival.is_kin);
        kin.any(|kin| {
            kin.turn_at(time)
                .is_some_and(|(_, has_ended)| has_ended || is_before_move)
        })
    }

    /// What the other tasks' sessions did in a stretch of time that none of their marks divides.
    pub(super) fn activity(&self, from: Timestamp, to: Timestamp) -> Activity {
        let mut all = Activity::NONE;
        for rival in self.sessions.iter().filter(|rival| !rival.is_kin) {
            let Some((began, has_ended)) = rival.turn_at(from) else {
                continue;
            };
            let footprint = rival
                .footprint
                .get_or_init(|| self.footprint_of(&rival.session));
            if !footprint.is_known()
                && !has_ended
                && from.duration_since(began) > LONGEST_SILENT_TURN
            {
                continue;
            }
            all.add(footprint.during(began, from, to));
        }
        all
    }

    fn footprint_of(&self, session: &str) -> Footprint {
        let trace = Conversation::trace_of(self.worktree, session);
        Footprint::of(trace.as_ref(), &self.worktree.git.root)
    }
}

impl Rival {
    /// When the turn that was running then began, and whether it has ended since.
    fn turn_at(&self, time: Timestamp) -> Option<(Timestamp, bool)> {
        let last = self.marks.iter().rposition(|mark| mark.time <= time)?;
        let prompt = Some(&self.marks[last]).filter(|mark| mark.moment == Moment::Prompt)?;
        Some((
            prompt.time,
            self.marks.get(last + 1).is_some_and(|end| !end.is_assumed),
        ))
    }
}
