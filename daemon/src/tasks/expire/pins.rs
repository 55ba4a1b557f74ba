//! The pins that no snapshot stands on any more.

use std::collections::{BTreeMap, HashSet};

use crate::error::Result;
use crate::git::{Git, ObjectId, RefName};
use crate::store::{Collector, DocumentId, Shelf, Store};
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::move_record::MoveRecord;
use crate::tasks::records::turn::CheckpointRecord;
use crate::worktree::{BackupRecord, Snapshot, pins};

pub(super) fn delete_unneeded(collector: &Collector, git: &Git) -> Result<()> {
    let mut pins = Pins::read(git)?;
    pins.keep_needed(&collector.store)?;
    if pins.unneeded.is_empty() {
        return Ok(());
    }
    // A request pins a commit before it records why, so none may be running. Nor may a hook, which could make one.
    let _alone = collector.alone()?;
    pins.keep_needed(&collector.store)?;
    let unneeded = pins.unneeded.into_iter();
    git.unstoppable()
        .delete_refs(unneeded.map(|(commit, name)| (name, commit)))
}

struct Pins {
    /// By their commits.
    unneeded: BTreeMap<ObjectId, RefName>,
    /// A second look passes over these.
    read: HashSet<DocumentId>,
}

impl Pins {
    fn read(git: &Git) -> Result<Self> {
        let refs = pins::all(git)?.into_iter();
        let ours = refs.filter(|(name, commit)| *name == pins::of(commit).0);
        Ok(Self {
            unneeded: ours.map(|(name, commit)| (commit, name)).collect(),
            read: HashSet::new(),
        })
    }

    fn keep_needed(&mut self, store: &Store) -> Result<()> {
        let (mut commits, mut snapshots, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for (_, id) in store
            .shelved(Shelf::Backups)?
            .into_iter()
            .filter(|(_, id)| self.read.insert(*id))
        {
            let backup: BackupRecord = store.load(id)?;
            let note: MoveRecord = store.load(backup.note)?;
            commits.extend(backup.pinned().into_iter().cloned());
            snapshots.extend(note.base().into_iter().chain([backup.snapshot]));
            if let Some(handover) = note.handover() {
                snapshots.extend(handover.task.snapshots());
                commits.push(handover.task.head.commit.clone());
            }
        }
        for (_, id) in store.shelved(Shelf::Sessions)? {
            if !self.read.insert(id) {
                continue;
            }
            let Attempt {
                task,
                first_snapshot,
                last_mark: mut next,
                ..
            } = store.load(id)?;
            commits.push(task.head.commit.clone());
            snapshots.extend(task.snapshots());
            snapshots.push(first_snapshot);
            while let Some(id) = next.filter(|id| self.read.insert(*id)) {
                let mark: CheckpointRecord = store.load(id)?;
                snapshots.push(mark.snapshot);
                next = mark.previous;
            }
        }
        for id in snapshots.into_iter().filter(|id| self.read.insert(*id)) {
            commits.extend(Snapshot::load(store, id)?.pinned(store, &mut seen)?);
        }
        for commit in &commits {
            self.unneeded.remove(commit);
        }
        Ok(())
    }
}
