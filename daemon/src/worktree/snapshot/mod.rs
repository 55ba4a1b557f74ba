//! A worktree's state, as its differences from a commit.

mod difference;
pub(super) mod disk;
mod listing;
pub(super) mod survey;

use std::collections::{BTreeMap, BTreeSet};

use pi_refactor_protocol::OsText;
use serde::{Deserialize, Serialize};

use self::disk::Disk;
use crate::error::Result;
use crate::git::{Entry, Head, ObjectId, RefName, RepoPath};
use crate::store::{BlobId, Document, DocumentId, Held, Store};
use crate::worktree::Worktree;

/// It holds no time, so an unchanged worktree gives the same document again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub(crate) head: Head,
    /// How the index differs from HEAD. `None` is a staged deletion.
    pub(crate) staged: BTreeMap<RepoPath, Option<Staged>>,
    /// `None` in a snapshot of a commit alone, which leaves the index's flags as they are.
    #[serde(skip)]
    pub(crate) flags: Option<BTreeMap<RepoPath, Flags>>,
    /// What is on disk where that may not be the index's checkout. A skip-worktree path that is not here was not there.
    pub(crate) files: BTreeMap<RepoPath, Content>,
    pub(crate) uncaptured: BTreeMap<RepoPath, Uncaptured>,
    /// The permission bits of the folders above `files`, and of any that a move removed.
    pub(crate) folders: BTreeMap<RepoPath, u32>,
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Content {
    File {
        blob: BlobId,
        mode: u32,
        size: u64,
    },
    Link {
        target: OsText,
    },
    /// Neither a file nor a link. There may be a folder.
    Absent,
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

/// A sparse checkout has a great many flags that seldom change, so they are a blob of their own.
#[derive(Serialize, Deserialize)]
struct Stored {
    snapshot: Snapshot,
    flags: Option<BlobId>,
}

impl Document for Stored {
    fn holds(&self) -> Held {
        Held {
            blobs: self.snapshot.blobs().chain(self.flags).collect(),
            ..Held::default()
        }
    }
}

impl Content {
    pub(crate) fn blob(&self) -> Option<BlobId> {
        if let Self::File { blob, .. } = self {
            Some(*blob)
        } else {
            None
        }
    }

    pub(crate) fn is_present(&self) -> bool {
        *self != Self::Absent
    }

    pub(crate) fn size(&self) -> u64 {
        if let Self::File { size, .. } = self {
            *size
        } else {
            0
        }
    }
}

impl Snapshot {
    pub(crate) fn of_commit(head: Head) -> Self {
        let (staged, files, uncaptured, folders) = Default::default();
        Self {
            head,
            staged,
            flags: None,
            files,
            uncaptured,
            folders,
        }
    }

    pub(crate) fn load(store: &Store, id: DocumentId) -> Result<Self> {
        let Stored { snapshot, flags } = store.load(id)?;
        Ok(Self {
            flags: flags.map(|flags| store.read_json(flags)).transpose()?,
            ..snapshot
        })
    }

    pub(crate) fn blobs(&self) -> impl Iterator<Item = BlobId> {
        let copies = self
            .staged
            .values()
            .flatten()
            .filter_map(|staged| staged.copy);
        self.files.values().filter_map(Content::blob).chain(copies)
    }

    /// The blobs that it names must be in the store.
    pub(crate) fn save(&self, store: &Store) -> Result<DocumentId> {
        let flags = self
            .flags
            .as_ref()
            .map(|flags| store.write_json(flags))
            .transpose()?;
        store.save(&Stored {
            snapshot: self.clone(),
            flags,
        })
    }
}

impl Worktree<'_> {
    /// Copies a fresh snapshot's content into the store. A file that has changed since is taken as it is now.
    pub(crate) fn capture(&self, snapshot: &mut Snapshot) -> Result<DocumentId> {
        let mut disk = Disk::new(&self.git.root);
        let total = snapshot.files.len();
        for (done, (path, content)) in snapshot.files.iter_mut().enumerate() {
            if let Some(blob) = content.blob()
                && !self.store.holds(blob)?
            {
                self.git.caller.check_cancelled()?;
                self.git.caller.report("Saving files", done, total);
                *content = disk.read(path, Some(&self.store))?;
            }
        }
        self.copy_staged(snapshot)?;
        snapshot.save(&self.store)
    }

    fn copy_staged(&self, snapshot: &mut Snapshot) -> Result<()> {
        let mut staged: Vec<_> = snapshot
            .staged
            .values_mut()
            .flatten()
            .filter(|it| !it.entry.is_submodule())
            .collect();
        let mut copies = BTreeMap::new();
        let mut missing = BTreeSet::new();
        for id in staged.iter().map(|staged| &staged.entry.id) {
            // A SHA-1 repository gives a blob the id that we do.
            match BlobId::try_from(id.to_string()) {
                Ok(copy) if self.store.holds(copy)? => drop(copies.insert(id.clone(), copy)),
                _ => drop(missing.insert(id)),
            }
        }
        self.git
            .read_blobs(missing, self.scratch.path(), |id, size, content| {
                copies.extend(
                    self.store
                        .write_stream(size, content)?
                        .map(|copy| (id, copy)),
                );
                Ok(())
            })?;
        for staged in &mut staged {
            staged.copy = copies.get(&staged.entry.id).copied();
        }
        Ok(())
    }

    /// Keeps a commit that a snapshot stands on from `git gc`.
    pub(crate) fn pin(&self, commit: &ObjectId) -> Result<()> {
        self.git
            .set_refs(&[pin_of(commit)].into(), "pi-refactor pin")
    }
}

pub(crate) const PINS: &str = "refs/pi-refactor/pins";

pub(crate) fn pin_of(commit: &ObjectId) -> (RefName, ObjectId) {
    (RefName::new(format!("{PINS}/{commit}")), commit.clone())
}
