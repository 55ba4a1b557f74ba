//! What a move cannot put right, and so has to say.

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::error::Result;
use crate::git::{Git, Index, RepoPath, Slot};
use crate::worktree::disk::Disk;

pub(super) fn of_index(
    git: &Git,
    index: &Index,
    slots: &BTreeMap<RepoPath, Option<Slot>>,
) -> Result<Vec<String>> {
    let mut caveats = Vec::new();
    let mut disk = Disk::new(&git.root);
    let mut changes_sparseness = false;
    for (path, slot) in slots {
        let Some(slot) = slot else { continue };
        let present = index.slot(path);
        if slot.entry.is_submodule() && present.is_none() && !disk.is_repository(path)? {
            caveats.push(format!(
                "The submodule {path} comes back empty. `git submodule update --init` fills it."
            ));
        }
        changes_sparseness |= present.is_some_and(|it| it.skip_worktree != slot.skip_worktree);
    }
    if changes_sparseness && git.git_dir.join("info/sparse-checkout").exists() {
        let caveat = "The sparse checkout's files go back, and its settings do not. \
                      If those were changed, set them again with `git sparse-checkout`.";
        caveats.push(caveat.into());
    }
    Ok(caveats)
}

/// A list that is short enough for a message.
pub(super) fn some_of(names: &[impl Display]) -> String {
    const NAMED_AT_MOST: usize = 10;
    let named: Vec<_> = names
        .iter()
        .take(NAMED_AT_MOST)
        .map(ToString::to_string)
        .collect();
    let more = if names.len() > NAMED_AT_MOST {
        ", and more"
    } else {
        ""
    };
    named.join(", ") + more
}
