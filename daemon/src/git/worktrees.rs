//! The other worktrees of a repository.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use jiff::Timestamp;

use super::names::nul_fields;
use super::{Git, ObjectId, RepoPath};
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

    /// On a detached HEAD, so that it needs no branch. Git names the worktree after its folder.
    pub(crate) fn add_worktree(&self, folder: &Path, commit: &ObjectId) -> Result<()> {
        let add = self.command("worktree").without_hooks();
        let add = add.args(["add", "--detach", "--quiet"]).arg(folder);
        add.arg(commit.as_str()).run().map(drop)
    }

    /// The untracked files that match a file of patterns in the form of `.gitignore`.
    pub(crate) fn untracked_matching(&self, patterns: &Path) -> Result<BTreeSet<RepoPath>> {
        let mut option = OsString::from("--exclude-from=");
        option.push(patterns);
        let list = self
            .command("ls-files")
            .args(["-z", "--others", "--ignored"]);
        let output = list.arg(option).run()?;
        let paths = nul_fields(&output).map(|path| path.strip_suffix(b"/").unwrap_or(path));
        Ok(paths.map(RepoPath::new).collect())
    }
}
