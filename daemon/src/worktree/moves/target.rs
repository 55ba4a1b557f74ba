//! Where a move goes, and what it must leave alone on the way.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::StashMove;
use crate::git::{Entry, RefMove, RepoPath};
use crate::worktree::snapshot::{Content, Snapshot};

#[derive(Clone)]
pub(crate) struct Target {
    pub(crate) snapshot: Snapshot,
    pub(crate) origin: Origin,
    pub(crate) scope: Scope,
    /// These stay as they are, even where the snapshot has a file.
    pub(crate) kept: BTreeSet<RepoPath>,
    /// These stay unless the snapshot has a file there.
    pub(crate) spared: BTreeSet<RepoPath>,
    /// The caller's own folder, which must go on existing.
    pub(crate) standing_in: RepoPath,
    pub(crate) extras: Extras,
    /// For a backup, the nested repositories that its move moved. Otherwise the snapshot says where each goes.
    pub(super) nested: BTreeMap<RepoPath, Target>,
}

/// What a move puts back only when it is told to, whatever the snapshot has.
#[derive(Clone, Default)]
pub(crate) struct Extras {
    /// They are private.
    pub(crate) ignored: BTreeMap<RepoPath, Content>,
    /// The permission bits of the folders above them.
    pub(crate) folders: BTreeMap<RepoPath, u32>,
    /// Uncaptured paths whose fate is known, and so is no loss.
    pub(crate) accounted_for: BTreeSet<RepoPath>,
    /// Other branches, and tags.
    pub(crate) refs: Vec<RefMove>,
    pub(crate) stashes: Vec<StashMove>,
    /// The refs and stashes of nested repositories.
    pub(crate) nested: BTreeMap<RepoPath, Extras>,
}

#[derive(Clone)]
pub(crate) enum Origin {
    /// A base, a checkpoint or a commit.
    Snapshot { taken: Option<Timestamp> },
    /// A backup, with how its move changed the refs.
    Backup { ref_moves: Vec<RefMove> },
    /// A backup that is a stash and no more, with the files that only git has. `None` is a deleted file.
    Stash {
        files: BTreeMap<RepoPath, Option<Entry>>,
    },
}

#[derive(Clone)]
pub(crate) enum Scope {
    Whole,
    /// Every file moves, and neither HEAD nor the index does. jj owns those.
    Files,
    /// Only these files move, and neither HEAD nor the index does.
    Only(BTreeSet<RepoPath>),
}

impl Target {
    pub(crate) fn new(snapshot: Snapshot) -> Self {
        Self {
            snapshot,
            origin: Origin::Snapshot { taken: None },
            scope: Scope::Whole,
            kept: BTreeSet::new(),
            spared: BTreeSet::new(),
            standing_in: RepoPath::ROOT,
            extras: Extras::default(),
            nested: BTreeMap::new(),
        }
    }

    pub(crate) fn is_whole(&self) -> bool {
        !matches!(self.scope, Scope::Only(_))
    }

    /// Whether HEAD, the index and the refs move too.
    pub(super) fn moves_git(&self) -> bool {
        matches!(self.scope, Scope::Whole)
    }

    pub(crate) fn taken(&self) -> Option<Timestamp> {
        match self.origin {
            Origin::Snapshot { taken } => taken,
            _ => None,
        }
    }

    pub(super) fn is_backup(&self) -> bool {
        !matches!(self.origin, Origin::Snapshot { .. })
    }

    pub(super) fn undone_refs(&self) -> &[RefMove] {
        match &self.origin {
            Origin::Backup { ref_moves } => ref_moves,
            _ => &[],
        }
    }

    pub(super) fn stashed(&self) -> &BTreeMap<RepoPath, Option<Entry>> {
        static NONE: BTreeMap<RepoPath, Option<Entry>> = BTreeMap::new();
        match &self.origin {
            Origin::Stash { files } => files,
            _ => &NONE,
        }
    }
}
