//! All that a move will do.

use std::collections::{BTreeMap, BTreeSet};

use pi_refactor_protocol::{Change, Commit, LeftInPlace};

use super::branches::Branches;
use super::rule_changes::RuleChanges;
use super::spellings::Spellings;
use super::stash_moves::StashMove;
use super::stays::Stays;
use super::target::Target;
use super::wanted::Source;
use crate::git::{RepoPath, Slot};
use crate::worktree::Version;
use crate::worktree::snapshot::Survey;

pub(crate) struct MovePlan {
    pub(crate) now: Survey,
    pub(crate) branches: Branches,
    pub(crate) target: Target,
    /// What the user should hear before the move, and with its result.
    pub(crate) caveats: Vec<String>,
    /// A file has at most one step that writes it, under the target's name. Under its present name, if that is
    /// another, it has one that removes it.
    pub(super) steps: BTreeMap<RepoPath, Step>,
    /// Files of the target that the plan looked at, and found right.
    pub(super) in_place: BTreeSet<RepoPath>,
    /// The entries that change. `None` removes one. A path that the target has in conflict gets its stages instead.
    pub(super) slots: BTreeMap<RepoPath, Option<Slot>>,
    /// The folders that must exist afterwards, beside those above the files that are written.
    pub(super) needed_folders: BTreeSet<RepoPath>,
    /// The folders that a file replaces, with their permission bits.
    pub(super) replaced_folders: BTreeMap<RepoPath, u32>,
    pub(super) spellings: Spellings,
    pub(super) attribute_changes: RuleChanges,
    pub(super) stays: Stays,
    pub(super) lost: BTreeSet<RepoPath>,
    pub(super) stash_moves: Vec<StashMove>,
    /// For the nested repositories in which something moves.
    pub(super) nested: BTreeMap<RepoPath, MovePlan>,
    /// Their files, as the outer worktree names them.
    pub(super) nested_files: BTreeMap<RepoPath, Change>,
}

pub(super) struct Step {
    /// `None` removes the file.
    pub(super) source: Option<Source>,
    pub(super) change: Change,
}

impl MovePlan {
    pub(crate) fn files(&self) -> impl Iterator<Item = (&RepoPath, Change)> {
        let own = self.steps.iter().map(|(path, step)| (path, step.change));
        own.chain(
            self.nested_files
                .iter()
                .map(|(path, change)| (path, *change)),
        )
    }

    pub(crate) fn changes_nothing(&self) -> bool {
        let Branches {
            from, to, moves, ..
        } = &self.branches;
        let keeps_refs = from == to && moves.is_empty() && self.stash_moves.is_empty();
        let keeps_operation = !self.target.moves_git()
            || self.now.snapshot.operation == self.target.snapshot.operation;
        self.steps.is_empty()
            && self.slots.is_empty()
            && self.nested.is_empty()
            && keeps_refs
            && keeps_operation
    }

    /// The commits that leave a branch, with those of nested repositories under their names.
    pub(crate) fn dropped_commits(&self) -> Vec<Commit> {
        let mut commits = self.branches.dropped.clone();
        for (root, plan) in &self.nested {
            commits.extend(plan.branches.dropped.iter().map(|commit| Commit {
                id: commit.id.clone(),
                subject: format!("{root}: {}", commit.subject),
            }));
        }
        commits
    }

    /// The first nested repository that it would move from the middle of a merge or the like.
    pub(crate) fn busy_nested(&self) -> Option<&RepoPath> {
        let mut nested = self.nested.iter();
        nested
            .find(|(_, plan)| !plan.now.snapshot.is_at_rest())
            .map(|(root, _)| root)
    }

    /// Those of its paths that are private, or in a nested repository.
    pub(crate) fn paths_apart(&self) -> impl Iterator<Item = &RepoPath> {
        let private = self.steps.keys().filter(|path| self.is_private(path));
        private.chain(self.nested_files.keys())
    }

    /// Whether the path's bytes must go nowhere but into the store.
    pub(crate) fn is_private(&self, path: &RepoPath) -> bool {
        let is_so_in = |(root, plan): (&RepoPath, &Self)| {
            path.below(root)
                .is_some_and(|inner| plan.is_private(&inner))
        };
        (self.target.extras.ignored.contains_key(path) && self.now.index.slot(path).is_none())
            || self.nested.iter().any(is_so_in)
    }

    pub(crate) fn paths(&self) -> BTreeSet<RepoPath> {
        self.files().map(|(path, _)| path.clone()).collect()
    }

    /// What each of those is to hold.
    pub(crate) fn planned(&self) -> impl Iterator<Item = (&RepoPath, Version)> {
        self.steps.iter().map(|(path, step)| match &step.source {
            Some(Source::Stored(content)) => (path, Version::Raw(content.clone())),
            Some(Source::Checkout(entry)) => (path, Version::Checkout(entry.clone())),
            None => (path, Version::ABSENT),
        })
    }

    pub(crate) fn restages(&self, path: &RepoPath) -> bool {
        self.slots.contains_key(path)
    }

    pub(crate) fn index_changes(&self) -> usize {
        self.slots.len() + self.nested.values().map(Self::index_changes).sum::<usize>()
    }

    pub(crate) fn left_in_place(&self) -> Vec<LeftInPlace> {
        let mut left = self.stays.left_in_place();
        for (root, plan) in &self.nested {
            left.extend(plan.left_in_place().into_iter().map(|it| LeftInPlace {
                path: format!("{root}/{}", it.path),
                ..it
            }));
        }
        left
    }

    /// All that it passes over, seen or ignored.
    pub(crate) fn spared(&self) -> BTreeSet<RepoPath> {
        &self.stays.roots | &self.target.spared
    }

    /// What the target did not capture, and has since been deleted or changed. The caveats name it too.
    pub(crate) fn lost(&self) -> impl Iterator<Item = &RepoPath> {
        self.lost.iter()
    }
}
