//! Where git keeps refs. It tells nobody: `rev-parse --git-path` is wrong once they are relocated.
//!
//! So their files are touched only where the repository's own setting leaves no doubt. Elsewhere git is asked.

use std::path::PathBuf;

use bstr::ByteSlice;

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
