//! The other sessions that were at work in the same worktree.

use std::cell::OnceCell;
use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};
use pi_refactor_protocol::Moment;

use super::attempt::Attempt;
use super::conversation::Conversation;
use super::footprint::{Activity, Footprint};
use super::turn::Mark;
use crate::error::Result;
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
    /// Its prompts and their ends, oldest first.
    marks: Vec<Mark>,
    /// Read only if one of its turns overlaps one of ours.
    footprint: OnceCell<Footprint>,
}

impl<'a> Rivals<'a> {
    pub(super) fn since(
        worktree: &'a Worktree<'a>,
        ours: &Attempt,
        our_marks: &[Mark],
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
                .filter(Mark::is_of_a_turn)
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
            sessions.push(Rival {
                session: other.id,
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

    pub(super) fn marks(&self) -> impl Iterator<Item = &Mark> {
        self.sessions.iter().flat_map(|rival| &rival.marks)
    }

    /// What they all did in a stretch of time that none of their marks divides.
    pub(super) fn activity(&self, from: Timestamp, to: Timestamp) -> Activity {
        let mut all = Activity::default();
        for rival in &self.sessions {
            let last = rival.marks.iter().rposition(|mark| mark.time <= from);
            let Some(prompt) = last.filter(|last| rival.marks[*last].moment == Moment::Prompt)
            else {
                continue;
            };
            let (began, has_ended) = (rival.marks[prompt].time, prompt + 1 < rival.marks.len());
            let footprint = rival
                .footprint
                .get_or_init(|| self.footprint_of(&rival.session));
            if !footprint.is_known()
                && !has_ended
                && from.duration_since(began) > LONGEST_SILENT_TURN
            {
                continue;
            }
            let activity = footprint.during(began, from, to);
            all.edited.extend(activity.edited);
            all.may_have_done_more |= activity.may_have_done_more;
        }
        all
    }

    fn footprint_of(&self, session: &str) -> Footprint {
        let trace = Conversation::trace_of(self.worktree, session);
        Footprint::of(trace.as_ref(), &self.worktree.git.root)
    }
}
