//! Subtracts the steps in each nested repository, by the same rules as in the worktree's own.

use std::collections::{BTreeMap, BTreeSet};

use super::subtraction::{Options, Outside, Subtraction};
use crate::error::Result;
use crate::git::RepoPath;
use crate::tasks::steps::{Interval, Owner};
use crate::worktree::{Nest, Snapshot, Span, Survey, Worktree, changed_files};

pub(crate) struct Nested<'a> {
    pub(crate) worktree: &'a Worktree<'a>,
    pub(crate) now: &'a Survey,
    pub(crate) intervals: &'a [&'a Interval],
    pub(crate) options: &'a Options<'a>,
    /// Each HEAD stays, as it must if only some of the steps go.
    pub(crate) keeps_commits: bool,
}

impl Nested<'_> {
    /// `result` is the outer subtraction, which has each as it is now. Gives the turns of which some work goes.
    pub(crate) fn subtract(&self, result: &mut Subtraction) -> Result<BTreeSet<u32>> {
        let mut spans: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for interval in self.intervals {
            for (root, last) in interval.removed_repositories() {
                result.outside.warnings.extend(last.warning_of_loss(root));
            }
            for root in interval
                .span
                .to
                .nested
                .keys()
                .filter(|it| !interval.span.from.nested.contains_key(*it))
            {
                // What came before was of another repository.
                spans.remove(root);
            }
            for (root, span) in interval.span.nested() {
                spans.entry(root).or_default().push((*interval, span));
            }
        }
        let mut turns = BTreeSet::new();
        for (root, spans) in spans
            .into_iter()
            .filter(|(root, _)| !self.is_the_tasks_own(root))
        {
            if let Some(present) = result.snapshot.nested.get_mut(root) {
                turns.extend(self.subtract_in(root, spans, present, &mut result.outside)?);
            }
        }
        Ok(turns)
    }

    /// One that a step made or cloned has no earlier state to go back to, and stays whole.
    fn is_the_tasks_own(&self, root: &RepoPath) -> bool {
        let makes_it = |it: &&Interval| {
            let Span { from, to } = &it.span;
            to.nested.contains_key(root)
                && !from.nested.contains_key(root)
                && it.owner_of(root, false) == Owner::Task
        };
        self.intervals.iter().any(makes_it) && !self.now.submodules().any(|it| it == *root)
    }

    fn subtract_in(
        &self,
        root: &RepoPath,
        spans: Vec<(&Interval, Span)>,
        present: &mut Snapshot,
        outside: &mut Outside,
    ) -> Result<BTreeSet<u32>> {
        let nest = Nest::at(self.worktree.site(), root)?;
        let start = spans[0].0.span.from.nested[root].clone();
        let mut merger = self.worktree.merger_in(&nest, &self.now.nested[root])?;
        let ends = spans.iter().flat_map(|(_, span)| [&span.from, &span.to]);
        if !nest.has_commits_of(ends.clone())? {
            outside
                .warnings
                .insert(Nest::warning_of_missing_commit(root));
            return Ok(BTreeSet::new());
        }
        merger.meet(ends.chain([&start, &*present]))?;

        let (mut intervals, mut changed) = (Vec::new(), BTreeSet::new());
        for (outer, span) in spans {
            let interval = outer.inside(root, span, &merger, |path| changed.contains(path));
            changed.extend(interval.own_files().cloned());
            intervals.push(interval);
        }
        let intervals: Vec<_> = intervals.iter().collect();
        let in_worktree = |path: &RepoPath| root.join(path.as_bytes());
        let options = Options {
            goes: &|interval, path, owner| (self.options.goes)(interval, &in_worktree(path), owner),
            ..*self.options
        };
        let result = if self.keeps_commits {
            Subtraction::on(
                present.head.clone(),
                &mut merger,
                present,
                &intervals,
                &options,
            )?
        } else {
            Subtraction::settling(
                &nest.git,
                &mut merger,
                [&start, present],
                &intervals,
                &options,
            )?
        };

        let inner = &result.outside;
        for (all, own) in [
            (&mut outside.files, &inner.files),
            (&mut outside.in_doubt, &inner.in_doubt),
            (&mut outside.conflicts, &inner.conflicts),
            (&mut outside.aftermath, &inner.aftermath),
            (&mut outside.committed, &inner.committed),
        ] {
            all.extend(own.iter().map(in_worktree));
        }
        if inner.commits_after.is_some() {
            // Its commits cannot be listed among the worktree's own, so their files stand for them.
            let committed = changed_files(&nest.git, &start, &result.snapshot)?;
            outside.files.extend(committed.iter().map(in_worktree));
        }
        let turns = result.turns(&intervals);
        *present = result.snapshot;
        Ok(turns)
    }
}
