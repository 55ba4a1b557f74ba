//! What was at work in an interval, for the changes that are judged later: in nested repositories and to ignored files.

use super::activity::Activity;
use super::owner::{HeadOwner, Owner, Running};
use super::past::Interval;
use crate::git::RepoPath;
use crate::worktree::{Content, Merger, Snapshot, Span};

#[derive(Clone)]
pub(super) enum Cause {
    /// All of it is one side's.
    Whole(Owner),
    Calls {
        ours: Vec<Activity>,
        theirs: Vec<Activity>,
    },
}

impl Cause {
    pub(super) fn of(running: &Running) -> Self {
        let owned = |calls: &[&Activity]| calls.iter().copied().cloned().collect();
        Self::Calls {
            ours: owned(&running.ours),
            theirs: owned(&running.theirs),
        }
    }
}

impl Interval {
    /// `is_the_tasks_file` says whether another step changed it.
    pub(crate) fn owner_of(&self, path: &RepoPath, is_the_tasks_file: bool) -> Owner {
        match &self.cause {
            Cause::Whole(owner) => *owner,
            Cause::Calls { ours, theirs } => {
                let (ours, theirs) = (ours.iter().collect(), theirs.iter().collect());
                Running { ours, theirs }.owner(path, is_the_tasks_file, || None)
            }
        }
    }

    /// Whether a step deleted that ignored file, or wrote it with a call that names it. Logs and builds are neither.
    pub(crate) fn harms(&self, path: &RepoPath, [before, after]: &[Content; 2]) -> bool {
        let Cause::Calls { ours, .. } = &self.cause else {
            return false;
        };
        let is_named = ours
            .iter()
            .any(|call| path.is_within_any(&call.claim.files));
        before.is_present()
            && (is_named || !after.is_present())
            && self.owner_of(path, false) == Owner::Task
    }

    /// Whether a call that would move HEAD may have been running.
    pub(crate) fn may_have_moved_head(&self) -> bool {
        matches!(&self.cause, Cause::Calls { ours, .. } if ours.iter().any(|call| call.may_move_head))
    }

    /// Whether what it did to branches, tags and stashes is a step's.
    pub(crate) fn owns_refs(&self) -> bool {
        self.head == HeadOwner::Step
    }

    /// Whether a step changed anything but this repository's own files and HEAD.
    pub(super) fn reaches_further(&self) -> bool {
        let changes_nested = |(root, span): (&RepoPath, Span)| {
            let is_the_tasks =
                |path: &RepoPath| self.owner_of(&root.join(path.as_bytes()), false) == Owner::Task;
            (span.from.head != span.to.head && self.head != HeadOwner::Outside)
                || (span.from.refs != span.to.refs && self.owns_refs())
                || span.listed().iter().any(is_the_tasks)
        };
        (self.owns_refs() && self.span.from.refs != self.span.to.refs)
            || self
                .span
                .ignored_changes()
                .iter()
                .any(|(path, ends)| self.harms(path, ends))
            || self.span.nested().any(changes_nested)
            || self.removed_repositories().next().is_some()
    }

    /// The nested ones that a step removed, each as it last was.
    pub(crate) fn removed_repositories(&self) -> impl Iterator<Item = (&RepoPath, &Snapshot)> {
        self.span.from.nested.iter().filter(|(root, _)| {
            !self.span.to.nested.contains_key(*root) && self.owner_of(root, false) == Owner::Task
        })
    }

    /// As the nested repository at `root` went through it. `merger` has met both ends of `span`.
    pub(crate) fn inside(
        &self,
        root: &RepoPath,
        span: Span,
        merger: &Merger,
        is_the_tasks_file: impl Fn(&RepoPath) -> bool,
    ) -> Self {
        let with_owner = |(path, change): (RepoPath, _)| {
            let owner = self.owner_of(&root.join(path.as_bytes()), is_the_tasks_file(&path));
            (path, (owner, change))
        };
        Self {
            times: self.times.clone(),
            files: merger.changes(&span).into_iter().map(with_owner).collect(),
            span,
            step: self.step.clone(),
            cause: self.cause.clone(),
            takes_back: self.takes_back.clone(),
            ..*self
        }
    }
}
