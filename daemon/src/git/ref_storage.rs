//! Where git keeps refs. It tells nobody: `rev-parse --git-path` is wrong once they are relocated.
//!
//! So their files are touched only where the repository's own setting leaves no doubt. Elsewhere git is asked.

use std::path::PathBuf;

use bstr::ByteSlice;
use walkdir::{DirEntry, WalkDir};

use super::Git;

impl Git {
    /// The folder with the refs that all worktrees share, if each is a plain file or a line of `packed-refs`.
    pub(super) fn shared_ref_files(&self) -> Option<PathBuf> {
        self.ref_storage("files")
    }

    /// The same for this worktree's own, such as HEAD.
    pub(super) fn own_ref_files(&self) -> Option<PathBuf> {
        Some(self.own_part_of(self.shared_ref_files()?))
    }

    /// Files and folders of which one changes with HEAD, a branch, a tag, the stash list or an operation's refs.
    pub(crate) fn ref_witnesses(&self) -> Option<Vec<PathBuf>> {
        if let Some(shared) = self.ref_storage("reftable") {
            let folders = [self.own_part_of(shared.clone()), shared];
            return Some(folders.map(|it| it.join("reftable/tables.list")).into());
        }
        let (shared, own) = (self.shared_ref_files()?, self.own_ref_files()?);
        let mut paths =
            Vec::from(["packed-refs", "refs/stash", "logs/refs/stash"].map(|it| shared.join(it)));
        paths.push(own.join("HEAD"));
        for top in ["refs/heads", "refs/tags"].map(|it| shared.join(it)) {
            let inside = WalkDir::new(&top).min_depth(1).into_iter().flatten();
            paths.extend(
                inside
                    .filter(|it| it.file_type().is_dir())
                    .map(DirEntry::into_path),
            );
            paths.push(top);
        }
        Some(paths)
    }

    /// Whether [`Self::operation`] has to run git.
    pub(crate) fn hides_refs(&self) -> bool {
        self.shared_ref_files().is_none()
    }

    /// A path on each drive that a move writes to.
    pub(crate) fn drives(&self) -> Vec<PathBuf> {
        let mut paths =
            Vec::from([&self.root, &self.git_dir, &self.common_dir].map(PathBuf::clone));
        paths.extend(self.shared_ref_files().or(self.ref_storage("reftable")));
        paths
    }

    /// `None` unless refs are known to have that format.
    fn ref_storage(&self, format: &str) -> Option<PathBuf> {
        // It overrides the setting, but only for a git that knows it.
        if self
            .caller
            .environment
            .get("GIT_REFERENCE_BACKEND")
            .is_some()
        {
            return None;
        }
        let setting = self.config.value("extensions.refStorage");
        match setting
            .unwrap_or(b"files")
            .strip_prefix(format.as_bytes())?
        {
            b"" => Some(self.common_dir.clone()),
            place => Some(
                self.common_dir
                    .join(place.strip_prefix(b"://")?.to_path_lossy()),
            ),
        }
    }

    fn own_part_of(&self, storage: PathBuf) -> PathBuf {
        match self.git_dir.file_name() {
            Some(name) if self.git_dir != self.common_dir => storage.join("worktrees").join(name),
            _ => storage,
        }
    }
}
