//! Copies a snapshot's content into the store.

use std::collections::{BTreeMap, BTreeSet};

use super::Snapshot;
use crate::error::Result;
use crate::git::ObjectId;
use crate::store::{BlobId, DocumentId};
use crate::worktree::site::Site;

impl Snapshot {
    /// A file that has changed since the survey is taken as it is now.
    pub(in crate::worktree) fn capture(&mut self, site: Site) -> Result<DocumentId> {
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
        self.operation.capture(site)?;
        self.save(site.store)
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
