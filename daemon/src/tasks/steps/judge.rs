//! Gives each interval's changes their owners, and numbers the steps.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use jiff::Timestamp;

use super::activity::Activity;
use super::cause::Cause;
use super::owner::{HeadOwner, Owner, Running};
use super::past::{Interval, Step, StepId};
use super::sessions::Sessions;
use crate::git::RepoPath;
use crate::tasks::paths::last_written;
use crate::worktree::{PathChange, Worktree};

/// Goes through the intervals in order.
pub(super) struct Judge<'a> {
    sessions: &'a Sessions,
    worktree: &'a Worktree<'a>,
    own: Sweep<'a>,
    kins: Sweep<'a>,
    rivals: Sweep<'a>,
    /// The last step, and what its activities share.
    last: Option<(StepId, Timestamp)>,
    /// What is in doubt only for as long as no other step is seen to change the file.
    by_checks: HashSet<(Timestamp, RepoPath)>,
}

impl<'a> Judge<'a> {
    pub(super) fn new(sessions: &'a Sessions, worktree: &'a Worktree<'a>) -> Self {
        Self {
            sessions,
            worktree,
            own: Sweep::over(&sessions.own),
            kins: Sweep::over(&sessions.kins),
            rivals: Sweep::over(&sessions.rivals),
            last: None,
            by_checks: HashSet::new(),
        }
    }

    pub(super) fn judge(
        &mut self,
        interval: &mut Interval,
        changes: BTreeMap<RepoPath, PathChange>,
    ) {
        let times = interval.times.clone();
        let own = self.own.during(&times);
        let running = Running {
            ours: [own.clone(), self.kins.during(&times)].concat(),
            theirs: self.rivals.during(&times),
        };
        for (path, change) in changes {
            let written = || {
                last_written(&path.under(&self.worktree.git.root))
                    .filter(|time| times.contains(time))
            };
            let owner = running.owner(&path, false, written);
            if owner != running.owner(&path, true, written) {
                self.by_checks.insert((times.start, path.clone()));
            }
            interval.files.insert(path, (owner, change));
        }
        interval.cause = Cause::of(&running);
        interval.head = running.head_owner();
        interval.owns_the_rest = running.may_own_the_rest();
        let turns = &self.sessions.turns;
        let turn = turns[..turns.partition_point(|turn| turn.start <= times.start)].last();
        interval.turn_began = turn
            .filter(|turn| times.end <= turn.end)
            .map(|turn| turn.start);
        interval.step = self.step_of(interval, &own);
    }

    fn step_of(&mut self, interval: &Interval, own: &[&Activity]) -> Option<Step> {
        let call = own.iter().find(|call| call.is_watched).or(own.last())?;
        let counts = |(owner, _): &(Owner, _)| {
            *owner == Owner::Task || (*owner == Owner::InDoubt && call.is_watched)
        };
        let moves_head =
            interval.span.from.head != interval.span.to.head && interval.head != HeadOwner::Outside;
        if !moves_head && !interval.files.values().any(counts) && !interval.reaches_further() {
            return None;
        }
        // What a call of an earlier turn writes in the background counts with the steps of the latest.
        let id = match self.last {
            Some((last, shared)) if shared == call.step => last,
            Some((last, _)) if last.turn >= call.turn => StepId {
                number: last.number + 1,
                ..last
            },
            _ => StepId {
                turn: call.turn,
                number: 1,
            },
        };
        self.last = Some((id, call.step));
        Some(Step {
            id,
            label: call.label.clone(),
        })
    }

    pub(super) fn settle_checks(self, intervals: &mut [Interval]) {
        if self.by_checks.is_empty() {
            return;
        }
        let by_calls = intervals.iter().filter(|it| it.head != HeadOwner::Task);
        let the_tasks: HashSet<_> = by_calls.flat_map(Interval::own_files).cloned().collect();
        for interval in intervals {
            for (path, (owner, _)) in &mut interval.files {
                if the_tasks.contains(path)
                    && self
                        .by_checks
                        .contains(&(interval.times.start, path.clone()))
                {
                    *owner = Owner::Task;
                }
            }
        }
    }
}

/// Finds the activities of one interval after another, without going through all of them each time.
struct Sweep<'a> {
    to_come: &'a [Activity],
    begun: Vec<&'a Activity>,
}

impl<'a> Sweep<'a> {
    fn over(activities: &'a [Activity]) -> Self {
        Self {
            to_come: activities,
            begun: Vec::new(),
        }
    }

    fn during(&mut self, times: &Range<Timestamp>) -> Vec<&'a Activity> {
        let (begun, later) = self.to_come.split_at(
            self.to_come
                .partition_point(|it| it.times.start < times.end),
        );
        self.to_come = later;
        self.begun.extend(begun);
        self.begun
            .retain(|activity| activity.times.end > times.start);
        self.begun.clone()
    }
}
