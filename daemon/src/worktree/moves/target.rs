//! Where a move goes, and what it must leave alone on the way.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use crate::git::{Entry, RefMove, RepoPath};
use crate::worktree::snapshot::Snapshot;

pub(crate) struct Target {
    pub(crate) snapshot: Snapshot,
    /// When it was taken, for a base or a checkpoint.
    pub(crate) taken: Option<Timestamp>,
    /// Files that only git has, for a backup that is a stash and no more. `None` is a deleted file.
    pub(crate) stashed: BTreeMap<RepoPath, Option<Entry>>,
    /// For a backup: how its move changed the refs.
    pub(crate) undoes: Option<Vec<RefMove>>,
    /// These stay as they are, even where the snapshot has a file.
    pub(crate) kept: BTreeSet<RepoPath>,
    /// These stay unless the snapshot has a file there.
    pub(crate) spared: BTreeSet<RepoPath>,
    /// If any, only these files move, and neither HEAD nor the index does.
    pub(crate) only: BTreeSet<RepoPath>,
    /// The caller's own folder, which must go on existing.
    pub(crate) standing_in: RepoPath,
}

impl Target {
    pub(crate) fn new(snapshot: Snapshot) -> Self {
        let (stashed, kept, spared, only) = Default::default();
        Self {
            snapshot,
            taken: None,
            stashed,
            undoes: None,
            kept,
            spared,
            only,
            standing_in: RepoPath::ROOT,
        }
    }
}
