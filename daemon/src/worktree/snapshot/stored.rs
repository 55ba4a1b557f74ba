//! A snapshot as the store has it. Where it has many files, they lie in runs of their own, which checkpoints share.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use super::{Content, Flags, Snapshot};
use crate::error::Result;
use crate::git::RepoPath;
use crate::store::{BlobId, Document, DocumentId, Held, Store};

/// Up to this many files stand in the snapshot's own record.
const MOST_INLINE: usize = 64;
const AVERAGE_RUN: u32 = 64;

type Files = BTreeMap<RepoPath, Content>;

#[derive(Serialize, Deserialize)]
struct Stored {
    snapshot: Snapshot,
    /// A sparse checkout has a great many flags that seldom change, so they are a blob of their own.
    flags: Option<BlobId>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    nested: BTreeMap<RepoPath, StoredNested>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    runs: Vec<DocumentId>,
}

#[derive(Serialize, Deserialize)]
struct StoredNested {
    snapshot: Snapshot,
    flags: Option<BTreeMap<RepoPath, Flags>>,
}

/// Files that follow each other by name.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Run {
    Files(Files),
    Ignored(Files),
}

impl Document for Stored {
    fn holds(&self) -> Held {
        Held {
            blobs: self.snapshot.blobs().chain(self.flags).collect(),
            documents: self.runs.clone(),
        }
    }
}

impl Document for Run {
    fn holds(&self) -> Held {
        let (Self::Files(files) | Self::Ignored(files)) = self;
        Held {
            blobs: files.values().filter_map(Content::blob).collect(),
            ..Held::default()
        }
    }
}

/// A snapshot whose runs have not been read.
pub(crate) struct SnapshotOutline {
    snapshot: Snapshot,
    runs: Vec<DocumentId>,
}

impl From<Snapshot> for SnapshotOutline {
    fn from(snapshot: Snapshot) -> Self {
        let runs = Vec::new();
        Self { snapshot, runs }
    }
}

impl SnapshotOutline {
    /// For reading the past, so it may come from memory.
    pub(crate) fn recall(store: &Store, id: DocumentId) -> Result<Self> {
        Self::of(store.recall(id)?, |flags| store.recall_json(flags))
    }

    fn of(
        stored: Stored,
        read: impl FnOnce(BlobId) -> Result<BTreeMap<RepoPath, Flags>>,
    ) -> Result<Self> {
        let with_flags =
            |(path, StoredNested { snapshot, flags })| (path, Snapshot { flags, ..snapshot });
        Ok(Self {
            snapshot: Snapshot {
                flags: stored.flags.map(read).transpose()?,
                nested: stored.nested.into_iter().map(with_flags).collect(),
                ..stored.snapshot
            },
            runs: stored.runs,
        })
    }

    pub(crate) fn whole(&self, store: &Store) -> Result<Snapshot> {
        with_runs(
            self.snapshot.clone(),
            self.runs.iter().map(|id| store.recall(*id)),
        )
    }

    /// Both snapshots, without the runs that they share, unless a change to HEAD or the index may bear on those files.
    pub(crate) fn beside(&self, other: &Self, store: &Store) -> Result<[Snapshot; 2]> {
        let (one, two) = (&self.snapshot, &other.snapshot);
        if one.head.commit != two.head.commit || one.staged != two.staged {
            return Ok([self.whole(store)?, other.whole(store)?]);
        }
        let apart_from = |own: &Self, other: &Self| {
            let shared: HashSet<_> = other.runs.iter().collect();
            let runs = own.runs.iter().filter(|id| !shared.contains(id));
            with_runs(own.snapshot.clone(), runs.map(|id| store.recall(*id)))
        };
        Ok([apart_from(self, other)?, apart_from(other, self)?])
    }
}

fn with_runs(mut snapshot: Snapshot, runs: impl Iterator<Item = Result<Run>>) -> Result<Snapshot> {
    for run in runs {
        match run? {
            Run::Files(files) => snapshot.files.extend(files),
            Run::Ignored(files) => snapshot.ignored.files.extend(files),
        }
    }
    Ok(snapshot)
}

impl Snapshot {
    pub(crate) fn load(store: &Store, id: DocumentId) -> Result<Self> {
        let outline = SnapshotOutline::of(store.load(id)?, |flags| store.read_json(flags))?;
        with_runs(
            outline.snapshot,
            outline.runs.iter().map(|id| store.load(*id)),
        )
    }

    /// The blobs that it names must be in the store.
    pub(crate) fn save(&self, store: &Store) -> Result<DocumentId> {
        let mut rest = self.clone();
        let files = take_runs(&mut rest.files).into_iter().map(Run::Files);
        let ignored = take_runs(&mut rest.ignored.files)
            .into_iter()
            .map(Run::Ignored);
        let runs = files.chain(ignored).map(|run| store.save(&run));
        rest.save_with(runs.collect::<Result<_>>()?, store)
    }

    /// In one record, which is how the docs say to read a backup with plain git.
    pub(in crate::worktree) fn save_whole(&self, store: &Store) -> Result<DocumentId> {
        self.clone().save_with(Vec::new(), store)
    }

    fn save_with(self, runs: Vec<DocumentId>, store: &Store) -> Result<DocumentId> {
        let apart = |(path, nested): (&RepoPath, &Self)| {
            let (snapshot, flags) = (nested.clone(), nested.flags.clone());
            (path.clone(), StoredNested { snapshot, flags })
        };
        store.save(&Stored {
            flags: self
                .flags
                .as_ref()
                .map(|it| store.write_json(it))
                .transpose()?,
            nested: self.nested.iter().map(apart).collect(),
            snapshot: self,
            runs,
        })
    }
}

/// A path alone says whether it ends a run, so a change to one file changes one run.
fn take_runs(files: &mut Files) -> Vec<Files> {
    if files.len() <= MOST_INLINE {
        return Vec::new();
    }
    let (mut runs, mut run) = (Vec::new(), Vec::new());
    for (path, content) in std::mem::take(files) {
        let mut checksum = flate2::Crc::new();
        checksum.update(path.as_bytes());
        run.push((path, content));
        if checksum.sum().is_multiple_of(AVERAGE_RUN) {
            runs.push(run.drain(..).collect());
        }
    }
    runs.extend((!run.is_empty()).then(|| run.into_iter().collect()));
    runs
}
