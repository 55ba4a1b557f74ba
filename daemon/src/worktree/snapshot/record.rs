//! A worktree's state, as its differences from a commit.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::stored::Files;
use super::{Ignored, Operation, RefsId, Shared};
use crate::error::Result;
use crate::git::{Entry, Head, ObjectId, RepoPath, Slot, Stages};
use crate::store::{BlobId, Store};
use crate::worktree::disk::Content;

/// It holds no time, so an unchanged worktree gives the same document again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub(crate) head: Head,
    /// How the index differs from HEAD. `None` is a staged deletion.
    pub(crate) staged: BTreeMap<RepoPath, Option<Staged>>,
    /// `None` in a snapshot of a commit alone, which leaves the index's flags as they are.
    #[serde(skip)]
    pub(crate) flags: Option<Shared<BTreeMap<RepoPath, Flags>>>,
    /// What is on disk where that may not be the index's checkout. A skip-worktree path that is not here was not there.
    pub(crate) files: BTreeMap<RepoPath, Content>,
    pub(crate) uncaptured: Shared<BTreeMap<RepoPath, Uncaptured>>,
    /// The permission bits of the folders above `files`, and of any that a move removed.
    pub(crate) folders: Shared<BTreeMap<RepoPath, u32>>,
    /// Files and folders that git, or `files`, names otherwise than the disk did. Only the last part counts.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) spellings: BTreeSet<RepoPath>,
    /// The paths in conflict. Each is in `files`, and not in `staged`: whoever passes over this takes them for unstaged.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) unmerged: BTreeMap<RepoPath, Stages<Staged>>,
    #[serde(default, skip_serializing_if = "Operation::is_empty")]
    pub(crate) operation: Operation,
    /// They are `uncaptured` all the same.
    #[serde(default, skip_serializing_if = "Ignored::is_empty")]
    pub(crate) ignored: Ignored,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) refs: Option<RefsId>,
    /// The submodules and other repositories inside, at any depth, by their roots. None has any of its own.
    #[serde(skip)]
    pub(crate) nested: BTreeMap<RepoPath, Snapshot>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Staged {
    pub(crate) entry: Entry,
    pub(crate) intent_to_add: bool,
    /// Our copy of the blob, as `git gc` deletes one that has left the index.
    pub(crate) copy: Option<BlobId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Flags {
    pub(crate) assume_unchanged: bool,
    pub(crate) skip_worktree: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Uncaptured {
    Ignored,
    Oversized,
    Crowded,
    Nested,
    Special,
    Unreadable,
}

impl Snapshot {
    pub(crate) fn of_commit(head: Head) -> Self {
        let (staged, files, uncaptured, folders, spellings) = Default::default();
        Self {
            head,
            staged,
            flags: None,
            files,
            uncaptured,
            folders,
            spellings,
            unmerged: BTreeMap::new(),
            operation: Operation::default(),
            ignored: Ignored::default(),
            refs: None,
            nested: BTreeMap::new(),
        }
    }

    /// A copy, but for those.
    pub(super) fn with_files(&self, files: Files, ignored: Files) -> Self {
        Self {
            head: self.head.clone(),
            staged: self.staged.clone(),
            flags: self.flags.clone(),
            files,
            uncaptured: self.uncaptured.clone(),
            folders: self.folders.clone(),
            spellings: self.spellings.clone(),
            unmerged: self.unmerged.clone(),
            operation: self.operation.clone(),
            ignored: Ignored {
                files: ignored,
                folders: self.ignored.folders.clone(),
                whole: self.ignored.whole.clone(),
                past_limits: self.ignored.past_limits.clone(),
            },
            refs: self.refs.clone(),
            nested: self.nested.clone(),
        }
    }

    pub(crate) fn blobs(&self) -> impl Iterator<Item = BlobId> {
        [self]
            .into_iter()
            .chain(self.nested.values())
            .flat_map(Self::own_blobs)
    }

    fn own_blobs(&self) -> impl Iterator<Item = BlobId> {
        let copies = self.index_entries().filter_map(|staged| staged.copy);
        let contents = self.files.values().chain(self.operation.files.values());
        let contents = contents.chain(self.ignored.files.values());
        let refs = self.refs.iter().map(|it| it.blob);
        contents.filter_map(Content::blob).chain(copies).chain(refs)
    }

    /// What it has of that path's bytes, ignored or not.
    pub(in crate::worktree) fn raw(&self, path: &RepoPath) -> Option<&Content> {
        self.files
            .get(path)
            .or_else(|| self.ignored.files.get(path))
    }

    /// `None` unless the path is in conflict.
    pub(in crate::worktree) fn stages(&self, path: &RepoPath) -> Option<Stages> {
        let stages = self.unmerged.get(path)?.each_ref();
        Some(stages.map(|stage| Some(stage.as_ref()?.entry.clone())))
    }

    /// Those that are staged or unmerged.
    pub(in crate::worktree) fn index_entries(&self) -> impl Iterator<Item = &Staged> {
        let stages = self.unmerged.values().flatten();
        self.staged.values().chain(stages).flatten()
    }

    /// The repository's objects that it stands on, less those of the lists of refs that were `seen` before.
    pub(crate) fn pinned(
        self,
        store: &Store,
        seen: &mut HashSet<BlobId>,
    ) -> Result<BTreeSet<ObjectId>> {
        let mut pinned = self.operation.commits;
        pinned.insert(self.head.commit);
        if let Some(refs) = self.refs.filter(|it| seen.insert(it.blob)) {
            pinned.extend(refs.load(store)?.pinned);
        }
        Ok(pinned)
    }
}

impl Staged {
    pub(super) fn of(slot: &Slot) -> Self {
        Self {
            entry: slot.entry.clone(),
            intent_to_add: slot.intent_to_add,
            copy: None,
        }
    }
}

impl Flags {
    pub(crate) fn of(slot: &Slot) -> Self {
        Self {
            assume_unchanged: slot.assume_unchanged,
            skip_worktree: slot.skip_worktree,
        }
    }
}

impl Uncaptured {
    pub(crate) fn reason(self) -> &'static str {
        match self {
            Self::Ignored => "ignored until now",
            Self::Oversized => "too large to back up",
            Self::Crowded => "an untracked folder with too many files to back up",
            Self::Nested => "a nested repository",
            Self::Special => "not an ordinary file",
            Self::Unreadable => "not readable",
        }
    }

    pub(crate) fn former_reason(self) -> &'static str {
        match self {
            Self::Ignored => "ignored when the snapshot was taken",
            Self::Oversized | Self::Crowded => "too large to capture when the snapshot was taken",
            Self::Nested => "a nested repository when the snapshot was taken",
            Self::Special | Self::Unreadable => "not readable when the snapshot was taken",
        }
    }
}
