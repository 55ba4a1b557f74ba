//! The last look before a move is committed. An error here rolls it back.

use super::index_lock;
use super::journal::Journal;
use super::plan::MovePlan;
use super::swap::Stamps;
use crate::error::{Code, Error, Result};
use crate::git::Git;
use crate::system::Stamp;
use crate::worktree::disk::Disk;
use crate::worktree::folding::Roots;

/// Gives warnings.
pub(super) fn verify(
    git: &Git,
    plan: &MovePlan,
    journal: &Journal,
    stamps: &Stamps,
) -> Result<Vec<String>> {
    if git.head()? != journal.to {
        return Err(meddled("HEAD"));
    }
    verify_index(git, plan)?;
    let mut disk = Disk::new(&git.root);
    for path in journal.written().chain(&plan.in_place) {
        if !disk.is_leaf(path)? {
            return Err(Code::ChangedMeanwhile.failed(
                format!("{path} went missing during the move."),
                "Stop any program that deletes it, then run the command again.",
            ));
        }
    }

    let written = Roots::of(journal.folding, journal.written());
    let mut warnings = Vec::new();
    for (path, content) in &journal.steps {
        let is_renamed = !content.is_present() && written.include(path);
        if is_renamed || disk.stamp(path)?.as_ref() == stamps.get(path) {
            continue;
        }
        // Whoever wrote to it did so after us, so nothing is lost.
        if disk.read(path, None).ok().as_ref() != Some(content) {
            warnings.push(format!("Another program has already changed {path} again."));
        }
    }
    Ok(warnings)
}

/// It is locked, and the one that the plan was made from.
pub(super) fn verify_index(git: &Git, plan: &MovePlan) -> Result<()> {
    if index_lock::is_ours(git) && Stamp::at(&git.index_file()) == plan.now.index.stamp {
        return Ok(());
    }
    Err(meddled("the index"))
}

fn meddled(what: &str) -> Error {
    let message = format!("Another program changed {what} during the move.");
    Code::ChangedMeanwhile.failed(
        message,
        "Let other git commands end, then run this one again.",
    )
}
