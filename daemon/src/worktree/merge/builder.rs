//! A snapshot in a form that can change path by path.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::Merger;
use super::span::{Span, differing};
use super::version::{Version, keys_inside};
use super::workbench::is_submodule;
use crate::error::Result;
use crate::git::{Head, ObjectId, RepoPath};
use crate::worktree::snapshot::{Shared, Snapshot};

pub(crate) struct SnapshotBuilder {
    /// All but what is staged. Of its files, only those that nothing has a bearing on so far.
    rest: Snapshot,
    /// A path that is not in these is as `rest` has it.
    disk: BTreeMap<RepoPath, Version>,
    index: BTreeMap<RepoPath, Version>,
    /// The commit that a merge or the like, and its conflicts, stand on.
    operation_on: ObjectId,
    /// Those of the last span that was taken back. Most spans have the same.
    last_folders: Shared<BTreeMap<RepoPath, u32>>,
}

impl SnapshotBuilder {
    /// Begins with the files and the index of `start`, on another HEAD.
    pub(crate) fn new(start: &Snapshot, head: Head, merger: &Merger) -> Self {
        let gone = start.files.iter().filter(|(_, it)| !it.is_present());
        let listed = gone.map(|(path, _)| path).chain(start.staged.keys());
        let mut paths: BTreeSet<_> = listed.cloned().collect();
        paths.extend(merger.differing(&start.head.commit, &head.commit));
        let mut built = Self {
            rest: Snapshot {
                head,
                staged: BTreeMap::new(),
                ..start.clone()
            },
            disk: BTreeMap::new(),
            index: BTreeMap::new(),
            operation_on: start.head.commit.clone(),
            last_folders: Shared::default(),
        };
        for path in paths {
            built.set(
                &path,
                merger.on_disk(start, &path),
                merger.in_index(start, &path),
            );
        }
        built
    }

    pub(crate) fn set(&mut self, path: &RepoPath, on_disk: Version, in_index: Version) {
        self.rest.files.remove(path);
        self.disk.insert(path.clone(), on_disk);
        self.index.insert(path.clone(), in_index);
    }

    pub(crate) fn on_disk(&self, path: &RepoPath, merger: &Merger) -> Version {
        let listed = self.disk.get(path).cloned();
        listed.unwrap_or_else(|| merger.on_disk(&self.rest, path))
    }

    fn in_index(&self, path: &RepoPath, merger: &Merger) -> Version {
        let listed = self.index.get(path).cloned();
        listed.unwrap_or_else(|| self.committed(path, merger))
    }

    pub(crate) fn is_staged(&self, path: &RepoPath, merger: &Merger) -> bool {
        !self
            .in_index(path, merger)
            .is_like(&self.committed(path, merger))
    }

    pub(crate) fn committed(&self, path: &RepoPath, merger: &Merger) -> Version {
        merger.commits.version(&self.rest.head.commit, path)
    }

    /// The files on disk that leave no room for one at `path`: one above it, or those inside a folder of that name.
    pub(crate) fn in_the_way(&self, path: &RepoPath, merger: &Merger) -> Vec<RepoPath> {
        let near = self.near(path, merger).into_iter();
        near.filter(|other| self.on_disk(other, merger).is_present())
            .collect()
    }

    fn near(&self, path: &RepoPath, merger: &Merger) -> BTreeSet<RepoPath> {
        let mut near = merger.commits.paths_inside(path);
        near.extend(keys_inside(&self.disk, path));
        near.extend(keys_inside(&self.rest.files, path));
        near.extend(path.ancestors());
        near
    }

    /// Takes back the span's changes to the index's flags, to what is not captured, to folders, and to a merge or the
    /// like that is under way.
    pub(crate) fn take_back_the_rest(&mut self, Span { from, to }: &Span) {
        if let (Some(flags), Some(old), Some(new)) = (&mut self.rest.flags, &from.flags, &to.flags)
        {
            take_back(flags, old, new);
        }
        if self.rest.operation == to.operation
            && (from.operation != to.operation || from.unmerged != to.unmerged)
        {
            self.rest.operation = from.operation.clone();
            take_back(&mut self.rest.unmerged, &from.unmerged, &to.unmerged);
            self.operation_on = from.head.commit.clone();
        }
        take_back(&mut self.rest.uncaptured, &from.uncaptured, &to.uncaptured);
        for added in &to.spellings - &from.spellings {
            self.rest.spellings.remove(&added);
        }
        self.rest.spellings.extend(&from.spellings - &to.spellings);
        self.take_back_folders(from, to);
    }

    fn take_back_folders(&mut self, from: &Snapshot, to: &Snapshot) {
        if from.folders == to.folders && from.folders == self.last_folders {
            return;
        }
        self.last_folders = from.folders.clone();
        for (folder, mode) in from.folders.iter() {
            if to.folders.get(folder).is_some_and(|new| new != mode) {
                self.rest.folders.insert(folder.clone(), *mode);
            } else {
                self.rest.folders.entry(folder.clone()).or_insert(*mode);
            }
        }
    }

    /// The store has all that it names.
    pub(crate) fn finish(mut self, merger: &mut Merger) -> Result<Snapshot> {
        if self.operation_on != self.rest.head.commit {
            (self.rest.operation, self.rest.unmerged) = Default::default();
        }
        for path in self.rest.unmerged.keys() {
            self.disk.insert(path.clone(), self.on_disk(path, merger));
            self.index.remove(path);
        }
        self.unstage_what_cannot_be(merger);
        let mut staged = BTreeMap::new();
        for (path, version) in &self.index {
            let committed = self.committed(path, merger);
            if version.is_like(&committed) {
                continue;
            }
            let slot = merger.workbench.stage(path, version)?;
            let is_as_committed = slot.as_ref().is_some_and(|slot| {
                !slot.intent_to_add && Version::Checkout(slot.entry.clone()) == committed
            });
            if !is_as_committed && (slot.is_some() || committed.is_present()) {
                staged.insert(path.clone(), slot);
            }
        }
        let mut snapshot = Snapshot {
            staged,
            ..self.rest
        };

        for (path, version) in &self.disk {
            let is_as_in_index = *version == merger.in_index(&snapshot, path)
                && !snapshot.unmerged.contains_key(path);
            if is_as_in_index || *version == Version::Uncaptured || is_submodule(version) {
                continue;
            }
            let content = merger.workbench.content(path, version)?;
            merger.workbench.keep(&content)?;
            snapshot.files.insert(path.clone(), content);
        }
        // A move makes every folder that its target names, so one that was removed must not be named.
        let present = snapshot
            .files
            .iter()
            .filter(|(_, content)| content.is_present());
        let parents: BTreeSet<_> = present.map(|(path, _)| path.parent()).dedup().collect();
        let needed: BTreeSet<_> = parents.iter().flat_map(RepoPath::with_ancestors).collect();
        snapshot.folders.retain(|folder, _| needed.contains(folder));
        Ok(snapshot)
    }

    /// An index cannot have a file and a folder of one name: what the commit has stays. Nor is a file that has gone
    /// still to be added.
    fn unstage_what_cannot_be(&mut self, merger: &Merger) {
        let listed: Vec<_> = self.index.keys().cloned().collect();
        for path in listed {
            let staged = self.in_index(&path, merger);
            if !staged.is_present() || self.committed(&path, merger).is_present() {
                continue;
            }
            let has_gone =
                matches!(staged, Version::Intended(_)) && !self.on_disk(&path, merger).is_present();
            let is_staged = |other: &RepoPath| self.in_index(other, merger).is_present();
            if has_gone || self.near(&path, merger).iter().any(is_staged) {
                self.index.remove(&path);
            }
        }
    }
}

fn take_back<T: Clone + PartialEq>(
    ours: &mut BTreeMap<RepoPath, T>,
    old: &BTreeMap<RepoPath, T>,
    new: &BTreeMap<RepoPath, T>,
) {
    if std::ptr::eq(old, new) {
        return;
    }
    for path in differing(old, new, PartialEq::eq) {
        match old.get(&path) {
            Some(value) => drop(ours.insert(path, value.clone())),
            None => drop(ours.remove(&path)),
        }
    }
}
