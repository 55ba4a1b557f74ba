//! All that a move will do.

use std::collections::{BTreeMap, BTreeSet};

use pi_refactor_protocol::{Change, LeftInPlace};

use super::branches::Branches;
use super::rule_changes::RuleChanges;
use super::spellings::Spellings;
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
}

pub(super) struct Step {
    /// `None` removes the file.
    pub(super) source: Option<Source>,
    pub(super) change: Change,
}

impl MovePlan {
    pub(crate) fn files(&self) -> impl Iterator<Item = (&RepoPath, Change)> {
        self.steps.iter().map(|(path, step)| (path, step.change))
    }

    pub(crate) fn paths(&self) -> BTreeSet<RepoPath> {
        self.steps.keys().cloned().collect()
    }

    /// What each of those is to hold.
    pub(crate) fn planned(&self) -> impl Iterator<Item = (&RepoPath, Version)> {
        self.steps.iter().map(|(path, step)| match &step.source {
            Some(Source::Stored(content)) => (path, Version::Raw(content.clone())),
            Some(Source::Checkout(entry)) => (path, Version::Checkout(entry.clone())),
            None => (path, Version::ABSENT),
        })
    }

    pub(crate) fn index_changes(&self) -> usize {
        self.slots.len()
    }

    pub(crate) fn left_in_place(&self) -> Vec<LeftInPlace> {
        self.stays.left_in_place()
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
