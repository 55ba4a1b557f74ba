//! The snapshot that a replay is building, in a form that can change path by path.

use std::collections::{BTreeMap, BTreeSet};

use super::span::{Span, differing};
use super::version::{Commits, Version, keys_inside, unless_uncaptured};
use super::workbench::{Workbench, is_submodule};
use crate::error::Result;
use crate::git::RepoPath;
use crate::worktree::snapshot::{Snapshot, Staged};

pub(super) struct State<'a> {
    pub(super) commits: Commits<'a>,
    /// All but its files and what is staged.
    pub(super) rest: Snapshot,
    /// A path that is not in one of these is as the commit has it.
    pub(super) disk: BTreeMap<RepoPath, Version>,
    pub(super) index: BTreeMap<RepoPath, Version>,
    /// Those of `index` that are only intended to be added.
    pub(super) intended: BTreeSet<RepoPath>,
}

impl<'a> State<'a> {
    pub(super) fn new(mut base: Snapshot, commits: Commits<'a>) -> Self {
        let listed = base.files.keys().chain(base.staged.keys());
        let disk = listed
            .map(|path| (path.clone(), commits.on_disk(&base, path)))
            .collect();
        let index = base
            .staged
            .keys()
            .map(|path| (path.clone(), commits.in_index(&base, path)))
            .collect();
        let intended = base
            .staged
            .keys()
            .filter(|path| is_intended(&base, path))
            .cloned()
            .collect();
        base.files.clear();
        base.staged.clear();
        Self {
            commits,
            rest: base,
            disk,
            index,
            intended,
        }
    }

    pub(super) fn committed(&self, path: &RepoPath) -> Version {
        self.commits.version(&self.rest.head.commit, path)
    }

    pub(super) fn on_disk(&self, path: &RepoPath) -> Version {
        match self.disk.get(path) {
            Some(version) => version.clone(),
            None => unless_uncaptured(self.committed(path), path, &self.rest.uncaptured),
        }
    }

    fn in_index(&self, path: &RepoPath) -> Version {
        self.index
            .get(path)
            .cloned()
            .unwrap_or_else(|| self.committed(path))
    }

    pub(super) fn unstage(&mut self, path: &RepoPath) {
        self.index.remove(path);
        self.intended.remove(path);
    }

    /// The files that leave no room for one at `path`: one above it, or those inside a folder of that name.
    pub(super) fn in_the_way(
        &self,
        path: &RepoPath,
        version: fn(&Self, &RepoPath) -> Version,
    ) -> Vec<RepoPath> {
        let mut near = self.commits.paths_inside(path);
        near.extend(keys_inside(&self.disk, path));
        near.extend(path.ancestors());
        near.into_iter()
            .filter(|other| version(self, other).is_present())
            .collect()
    }

    /// Takes on the span's changes to the index's flags, to what is not captured, and to folders.
    pub(super) fn follow_the_rest(&mut self, span: &Span) {
        let Span { from, to, .. } = span;
        if let (Some(flags), Some(old), Some(new)) = (&mut self.rest.flags, &from.flags, &to.flags)
        {
            follow(flags, old, new, &span.except);
        }
        follow(
            &mut self.rest.uncaptured,
            &from.uncaptured,
            &to.uncaptured,
            &span.except,
        );
        for changed in &from.spellings ^ &to.spellings {
            if to.spellings.contains(&changed) {
                self.rest.spellings.insert(changed);
            } else {
                self.rest.spellings.remove(&changed);
            }
        }
        for (folder, mode) in &to.folders {
            if from.folders.get(folder).is_some_and(|old| old != mode) {
                self.rest.folders.insert(folder.clone(), *mode);
            } else {
                self.rest.folders.entry(folder.clone()).or_insert(*mode);
            }
        }
    }

    /// The store has all that it names.
    pub(super) fn into_snapshot(mut self, workbench: &mut Workbench) -> Result<Snapshot> {
        self.unstage_what_has_no_room();
        let mut staged = BTreeMap::new();
        for (path, version) in &self.index {
            let intent_to_add = self.intended.contains(path);
            if !intent_to_add && version.is_like(&self.committed(path)) {
                continue;
            }
            let entry = workbench.stage(path, version)?;
            if intent_to_add
                || Version::of_entry(entry.as_ref().map(|it| it.entry.clone()))
                    != self.committed(path)
            {
                staged.insert(
                    path.clone(),
                    entry.map(|entry| Staged {
                        intent_to_add,
                        ..entry
                    }),
                );
            }
        }
        let mut snapshot = Snapshot {
            staged,
            ..self.rest
        };

        for (path, version) in &self.disk {
            let is_as_in_index = *version == self.commits.in_index(&snapshot, path);
            if is_as_in_index || *version == Version::Uncaptured || is_submodule(version) {
                continue;
            }
            let content = workbench.content(path, version)?;
            workbench.keep(&content)?;
            snapshot.files.insert(path.clone(), content);
        }
        // A move makes every folder that its target names, so one that was removed must not be named.
        let present = snapshot
            .files
            .iter()
            .filter(|(_, content)| content.is_present());
        let needed: BTreeSet<_> = present.flat_map(|(path, _)| path.ancestors()).collect();
        snapshot.folders.retain(|folder, _| needed.contains(folder));
        Ok(snapshot)
    }

    /// An index cannot have a file and a folder of one name. What the commit has stays.
    fn unstage_what_has_no_room(&mut self) {
        let staged: Vec<_> = self.index.keys().cloned().collect();
        for path in staged {
            let is_added = self.in_index(&path).is_present() && !self.committed(&path).is_present();
            if is_added && !self.in_the_way(&path, Self::in_index).is_empty() {
                self.unstage(&path);
            }
        }
    }
}

pub(super) fn is_intended(snapshot: &Snapshot, path: &RepoPath) -> bool {
    matches!(snapshot.staged.get(path), Some(Some(staged)) if staged.intent_to_add)
}

fn follow<T: Clone + PartialEq>(
    ours: &mut BTreeMap<RepoPath, T>,
    old: &BTreeMap<RepoPath, T>,
    new: &BTreeMap<RepoPath, T>,
    except: &BTreeSet<RepoPath>,
) {
    for path in differing(old, new, PartialEq::eq) {
        match new.get(&path) {
            _ if path.is_within_any(except) => {}
            Some(value) => drop(ours.insert(path, value.clone())),
            None => drop(ours.remove(&path)),
        }
    }
}
