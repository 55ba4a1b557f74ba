//! Copies a snapshot's content into the store.

use std::collections::{BTreeMap, BTreeSet};

use super::Snapshot;
use crate::error::Result;
use crate::git::ObjectId;
use crate::store::{BlobId, DocumentId, Store};
use crate::worktree::site::{Nest, Site};

impl Snapshot {
    /// A file that has changed since the survey is taken as it is now.
    pub(in crate::worktree) fn capture(&mut self, site: Site) -> Result<DocumentId> {
        self.capture_content(site)?;
        // Only the outer ones: nothing is written in a nested repository until it has to move.
        self.refs.iter().try_for_each(|refs| refs.pin(site.git))?;
        self.save(site.store)
    }

    pub(in crate::worktree) fn capture_content(&mut self, site: Site) -> Result<()> {
        self.capture_own(site)?;
        for (path, mut nested) in std::mem::take(&mut self.nested) {
            if !nested.is_captured(site.store)? {
                // It may have been deleted just now.
                let Ok(nest) = Nest::at(site, &path) else {
                    continue;
                };
                nested.capture_own(nest.site(site))?;
            }
            self.nested.insert(path, nested);
        }
        Ok(())
    }

    fn is_captured(&self, store: &Store) -> Result<bool> {
        for blob in self.blobs() {
            if !store.holds(blob)? {
                return Ok(false);
            }
        }
        Ok(self.index_entries().next().is_none())
    }

    fn capture_own(&mut self, site: Site) -> Result<()> {
        let (mut disk, total) = (site.disk(), self.files.len());
        for (done, (path, content)) in self.files.iter_mut().enumerate() {
            if let Some(blob) = content.blob()
                && !site.store.holds(blob)?
            {
                site.git.caller.check_cancelled()?;
                site.git.caller.report("Saving files", done, total);
                *content = disk.read(path, Some(site.store))?;
            }
        }
        let staged = self.index_entries().filter(|it| !it.entry.is_submodule());
        let copies = copy_blobs(site, staged.map(|staged| &staged.entry.id))?;
        let stages = self.unmerged.values_mut().flatten();
        for staged in self.staged.values_mut().chain(stages).flatten() {
            staged.copy = copies.get(&staged.entry.id).copied();
        }
        self.refs
            .iter()
            .try_for_each(|refs| refs.capture(site.store))?;
        self.ignored.capture(site)?;
        self.operation.capture(site)
    }
}

/// Gives our copy of each of the repository's blobs.
fn copy_blobs<'a>(
    site: Site,
    ids: impl Iterator<Item = &'a ObjectId>,
) -> Result<BTreeMap<ObjectId, BlobId>> {
    let (mut copies, mut uncopied) = (BTreeMap::new(), BTreeSet::new());
    for id in ids {
        // A SHA-1 repository gives a blob the id that we do.
        match BlobId::try_from(id.to_string()) {
            Ok(copy) if site.store.holds(copy)? => drop(copies.insert(id.clone(), copy)),
            _ => drop(uncopied.insert(id.clone())),
        }
    }
    if site.git.is_partial_clone() {
        // The remote keeps those, and may be out of reach.
        uncopied = &uncopied - &site.git.missing_blobs(uncopied.clone())?;
    }
    if uncopied.is_empty() {
        return Ok(copies);
    }
    site.git
        .read_blobs(&uncopied, site.scratch.path()?, |id, size, content| {
            let copy = site.store.write_stream(size, content)?;
            copies.extend(copy.map(|copy| (id, copy)));
            Ok(())
        })?;
    Ok(copies)
}
