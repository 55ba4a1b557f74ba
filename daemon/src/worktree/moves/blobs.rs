//! Sees that the repository has the blobs that a move needs. `git gc` deletes one that has left the index, and a
//! partial clone may never have fetched it.

use std::collections::BTreeSet;

use super::plan::MovePlan;
use super::wanted::Source;
use crate::error::Result;
use crate::git::{Git, ObjectId};
use crate::store::BlobId;
use crate::worktree::disk;
use crate::worktree::site::Site;

/// What a partial clone has to fetch for the move.
pub(super) fn unfetched(git: &Git, plan: &MovePlan) -> Result<BTreeSet<ObjectId>> {
    if !git.is_partial_clone() {
        return Ok(BTreeSet::new());
    }
    let mut needed = staged_now(plan);
    for step in plan.steps.values() {
        if let Some(Source::Checkout(entry)) = &step.source {
            needed.insert(entry.id.clone());
        }
    }
    git.missing_blobs(needed)
}

/// Adds those that the target's index names.
pub(super) fn return_wanted(site: Site, git: &Git, plan: &MovePlan) -> Result<()> {
    let target = &plan.target.snapshot;
    let entries = plan.slots.keys().flat_map(|path| {
        let stages = target.unmerged.get(path).into_iter().flatten();
        target.staged.get(path).into_iter().chain(stages).flatten()
    });
    let copies = entries.filter_map(|staged| staged.copy);
    write_copies(site, git, copies.collect())
}

/// Adds those that the present index names and the repository has lost. False if the store lacks one too.
pub(super) fn return_lost(site: Site, git: &Git, plan: &MovePlan) -> Result<bool> {
    let lost = git.missing_blobs(staged_now(plan))?;
    let mut copies = BTreeSet::new();
    for id in &lost {
        if let Ok(copy) = BlobId::try_from(id.to_string())
            && site.store.holds(copy)?
        {
            copies.insert(copy);
        }
    }
    let is_whole = copies.len() == lost.len();
    write_copies(site, git, copies)?;
    Ok(is_whole)
}

fn staged_now(plan: &MovePlan) -> BTreeSet<ObjectId> {
    let staged = plan.now.snapshot.staged.values().flatten();
    let blobs = staged.filter(|staged| !staged.intent_to_add && !staged.entry.is_submodule());
    blobs.map(|staged| staged.entry.id.clone()).collect()
}

fn write_copies(site: Site, git: &Git, copies: BTreeSet<BlobId>) -> Result<()> {
    if copies.is_empty() {
        return Ok(());
    }
    let (folder, mut files) = (site.scratch_folder()?, Vec::new());
    for copy in copies {
        let file = folder.join(String::from(copy));
        disk::write_blob(site.store, copy, &file)?;
        files.push(file);
    }
    git.write_blobs(&files)?;
    // A rollback on a full disk needs the room.
    let _ = std::fs::remove_dir_all(folder);
    Ok(())
}
