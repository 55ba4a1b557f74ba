//! A snapshot as the store has it. Its long lists lie in records of their own, which checkpoints share.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Content, Flags, RefsId, Shared, Snapshot, Uncaptured};
use crate::error::Result;
use crate::git::RepoPath;
use crate::store::{BlobId, Document, DocumentId, Held, Store};

/// A list of up to this many paths stands in the snapshot's own record.
const MOST_INLINE: usize = 64;
const AVERAGE_RUN: u32 = 64;

pub(super) type Files = BTreeMap<RepoPath, Content>;

#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    pub(super) snapshot: Snapshot,
    /// A sparse checkout has a great many flags that seldom change, so they are a blob of their own.
    flags: Option<BlobId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    surroundings: Option<BlobId>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    nested: BTreeMap<RepoPath, StoredNested>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) runs: Vec<DocumentId>,
}

#[derive(Serialize, Deserialize)]
struct StoredNested {
    snapshot: Snapshot,
    flags: Option<Shared<BTreeMap<RepoPath, Flags>>>,
}

/// The lists that an edit to a file seldom changes.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Surroundings {
    uncaptured: Shared<BTreeMap<RepoPath, Uncaptured>>,
    folders: Shared<BTreeMap<RepoPath, u32>>,
    ignored_folders: Shared<BTreeMap<RepoPath, u32>>,
    whole: Shared<BTreeSet<RepoPath>>,
    #[serde(default)]
    past_limits: Shared<BTreeSet<RepoPath>>,
}

impl Surroundings {
    /// `None` if they are short.
    fn take_from(snapshot: &mut Snapshot) -> Option<Self> {
        let folders = snapshot.folders.len() + snapshot.ignored.folders.len();
        (snapshot.uncaptured.len() + folders > MOST_INLINE).then(|| Self {
            uncaptured: take(&mut snapshot.uncaptured),
            folders: take(&mut snapshot.folders),
            ignored_folders: take(&mut snapshot.ignored.folders),
            whole: take(&mut snapshot.ignored.whole),
            past_limits: take(&mut snapshot.ignored.past_limits),
        })
    }

    fn put_into(self, snapshot: &mut Snapshot) {
        snapshot.uncaptured = self.uncaptured;
        snapshot.folders = self.folders;
        snapshot.ignored.folders = self.ignored_folders;
        snapshot.ignored.whole = self.whole;
        snapshot.ignored.past_limits = self.past_limits;
    }
}

/// Files that follow each other by name.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Run {
    Files(Files),
    Ignored(Files),
}

impl Document for Stored {
    fn holds(&self) -> Held {
        let nested = self.nested.values().map(|it| &it.snapshot);
        let snapshots = nested.chain([&self.snapshot]);
        Held {
            blobs: snapshots
                .flat_map(Snapshot::blobs)
                .chain(self.flags)
                .chain(self.surroundings)
                .collect(),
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

impl Stored {
    /// Without its runs, and with these in place of its own files and ignored files.
    pub(super) fn recall_with(&self, lists: [Files; 2], store: &Store) -> Result<Snapshot> {
        let flags = self.flags.map(|it| store.recall_json(it)).transpose()?;
        let around = self
            .surroundings
            .map(|it| store.recall_json(it))
            .transpose()?;
        Ok(self.with(
            lists,
            flags.map(Shared::from),
            around.map(Arc::unwrap_or_clone),
        ))
    }

    fn with(
        &self,
        [files, ignored]: [Files; 2],
        flags: Option<Shared<BTreeMap<RepoPath, Flags>>>,
        surroundings: Option<Surroundings>,
    ) -> Snapshot {
        let with_flags = |(path, nested): (&RepoPath, &StoredNested)| {
            let (snapshot, flags) = (nested.snapshot.clone(), nested.flags.clone());
            (path.clone(), Snapshot { flags, ..snapshot })
        };
        let mut snapshot = Snapshot {
            flags,
            nested: self.nested.iter().map(with_flags).collect(),
            ..self.snapshot.with_files(files, ignored)
        };
        if let Some(surroundings) = surroundings {
            surroundings.put_into(&mut snapshot);
        }
        snapshot
    }
}

impl Snapshot {
    pub(crate) fn load(store: &Store, id: DocumentId) -> Result<Self> {
        let mut stored: Stored = store.load(id)?;
        let own = &mut stored.snapshot;
        let mut lists = [&mut own.files, &mut own.ignored.files].map(|it| Vec::from_iter(take(it)));
        for id in &stored.runs {
            match store.load(*id)? {
                Run::Files(files) => lists[0].extend(files),
                Run::Ignored(files) => lists[1].extend(files),
            }
        }
        let flags = stored.flags.map(|it| store.read_json(it)).transpose()?;
        let around = stored
            .surroundings
            .map(|it| store.read_json(it))
            .transpose()?;
        Ok(stored.with(lists.map(Files::from_iter), flags, around))
    }

    /// The blobs that it names must be in the store.
    pub(crate) fn save(&self, store: &Store) -> Result<DocumentId> {
        let mut rest = self.clone();
        let files = take_runs(&mut rest.files).into_iter().map(Run::Files);
        let ignored = take_runs(&mut rest.ignored.files)
            .into_iter()
            .map(Run::Ignored);
        let runs = files.chain(ignored).map(|run| store.save_for_recall(run));
        let runs = runs.collect::<Result<_>>()?;
        let surroundings = Surroundings::take_from(&mut rest).map(|it| store.write_json(&it));
        rest.save_with(runs, surroundings.transpose()?, store)
    }

    /// In one record, which is how the docs say to read a backup with plain git.
    pub(in crate::worktree) fn save_whole(&self, store: &Store) -> Result<DocumentId> {
        self.clone().save_with(Vec::new(), None, store)
    }

    fn save_with(
        mut self,
        runs: Vec<DocumentId>,
        surroundings: Option<BlobId>,
        store: &Store,
    ) -> Result<DocumentId> {
        let apart = |(path, mut snapshot): (RepoPath, Self)| {
            let flags = snapshot.flags.take();
            snapshot.refs = snapshot.refs.map(RefsId::into_stored);
            (path, StoredNested { snapshot, flags })
        };
        self.refs = self.refs.map(RefsId::into_stored);
        let flags = self.flags.take().map(|it| store.write_json(&it));
        store.save_for_recall(Stored {
            flags: flags.transpose()?,
            nested: take(&mut self.nested).into_iter().map(apart).collect(),
            snapshot: self,
            surroundings,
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
    for (path, content) in take(files) {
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
