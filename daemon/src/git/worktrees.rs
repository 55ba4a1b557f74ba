//! The other worktrees of a repository.

use std::path::PathBuf;

use bstr::ByteSlice;
use jiff::Timestamp;

use super::names::nul_fields;
use super::{Git, ObjectId};
use crate::error::Result;

impl Git {
    pub(crate) fn has_linked_worktrees(&self) -> bool {
        self.common_dir.join("worktrees").exists()
    }

    /// Of those that are still there, this one included.
    pub(crate) fn worktree_roots(&self) -> Result<Vec<PathBuf>> {
        let list = self.command("worktree").args(["list", "--porcelain", "-z"]);
        let output = list.run()?;
        let roots = nul_fields(&output).filter_map(|field| field.strip_prefix(b"worktree "));
        let roots = roots.filter_map(|root| root.to_path_lossy().canonicalize().ok());
        Ok(roots.collect())
    }

    /// When `git worktree add` made this one. `None` for the main worktree.
    pub(crate) fn worktree_made(&self) -> Option<Timestamp> {
        let written_once = self.git_dir.join("commondir");
        let modified = written_once.metadata().ok()?.modified().ok()?;
        Timestamp::try_from(modified).ok()
    }

    /// The commit on which this worktree was made, if its reflog knows.
    pub(crate) fn first_head(&self) -> Result<Option<ObjectId>> {
        let walk = self
            .command("rev-list")
            .args(["--walk-reflogs", "HEAD", "--"]);
        Ok(walk.run()?.lines().next_back().and_then(ObjectId::parse))
    }
}
