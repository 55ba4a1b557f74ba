//! Whose a change is, given the calls that were running as it was made.

use jiff::{SignedDuration, Timestamp};

use super::activity::Activity;
use crate::analysis::Reach;
use crate::git::RepoPath;

/// A host's hooks may format a file just after the call that wrote it.
const AFTERMATH: SignedDuration = SignedDuration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    Task,
    /// It stays unless the user says otherwise, and is a question.
    InDoubt,
    Outside,
}

/// Who moved HEAD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HeadOwner {
    Step,
    /// A step, if no more commits came than its commands can have made.
    StepIfAtMost(usize),
    /// A move of the task's, or work whose steps are no longer known.
    Task,
    Outside,
}

/// The calls that were running in one interval.
pub(super) struct Running<'a> {
    pub(super) ours: Vec<&'a Activity>,
    /// Those of other tasks' sessions.
    pub(super) theirs: Vec<&'a Activity>,
}

impl Running<'_> {
    /// `is_the_tasks_file` says whether another step of the task changed it. `written` gives the time of its last
    /// write, if that lies in the interval.
    pub(super) fn owner(
        &self,
        path: &RepoPath,
        is_the_tasks_file: bool,
        written: impl FnOnce() -> Option<Timestamp>,
    ) -> Owner {
        let names_it = |call: &&&Activity| path.is_within_any(&call.claim.files);
        let naming: Vec<_> = self.ours.iter().filter(names_it).collect();
        let do_they_name_it = self.theirs.iter().any(|call| names_it(&call));
        if let Some(over) = naming.iter().map(|call| call.times.end).max() {
            let is_watched = naming.iter().any(|call| call.is_watched);
            let was_written_later =
                || written().is_some_and(|time| time.duration_since(over) > AFTERMATH);
            let is_contested = do_they_name_it || (!is_watched && was_written_later());
            return if is_contested {
                Owner::InDoubt
            } else {
                Owner::Task
            };
        }
        if do_they_name_it || !may_reach_further(&self.ours) {
            return Owner::Outside;
        }
        let is_ours = self.is_watched(Reach::Anything)
            || (is_the_tasks_file && self.is_watched(Reach::Check));
        if is_ours && !may_reach_further(&self.theirs) {
            Owner::Task
        } else {
            Owner::InDoubt
        }
    }

    /// In doubt it is outside: a commit that may not be the task's stays.
    pub(super) fn head_owner(&self) -> HeadOwner {
        let head_moves = |calls: &[&Activity]| calls.iter().map(|call| call.claim.head_moves).sum();
        let (ours, theirs): (usize, usize) = (head_moves(&self.ours), head_moves(&self.theirs));
        if self.is_watched(Reach::Anything) && !may_reach_further(&self.theirs) {
            HeadOwner::Step
        } else if ours > 0 && theirs == 0 {
            HeadOwner::StepIfAtMost(ours)
        } else {
            HeadOwner::Outside
        }
    }

    /// Whether a call of ours may have changed what has no owner of its own: flags, folders, what is ignored.
    pub(super) fn may_own_the_rest(&self) -> bool {
        may_reach_further(&self.ours)
    }

    fn is_watched(&self, reach: Reach) -> bool {
        self.ours
            .iter()
            .any(|call| call.is_watched && call.claim.reach == reach)
    }
}

/// Than the files that they name.
fn may_reach_further(calls: &[&Activity]) -> bool {
    calls
        .iter()
        .any(|call| call.claim.reach != Reach::NamedFiles)
}
