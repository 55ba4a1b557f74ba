//! What all work in a worktree needs, lent for as long as one request holds its lock.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::disk::Disk;
use super::identity::WorktreeId;
use crate::Settings;
use crate::error::{Attempted, Result};
use crate::git::Git;
use crate::store::Store;
use crate::system;

#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub(crate) git: &'a Git,
    pub(crate) store: &'a Store,
    pub(crate) settings: &'a Settings,
    pub(crate) id: Option<&'a WorktreeId>,
    /// `<git dir>/pi-refactor`.
    pub(crate) folder: &'a Path,
    /// It is gone after this request.
    pub(crate) scratch: &'a Path,
}

impl<'a> Site<'a> {
    /// A new folder that nothing else uses, and that is gone after this request.
    pub(crate) fn scratch_folder(self) -> Result<PathBuf> {
        let folder = TempDir::new_in(self.scratch).attempted("write in", self.scratch)?;
        Ok(folder.keep())
    }

    /// For what is about to be deleted. It goes at once all the same, but its room is freed when nobody is waiting.
    pub(super) fn free_after_reply(self, path: &Path) {
        let held = system::hold_open(path);
        self.git.caller.after_reply(|| drop(held));
    }

    pub(super) fn disk(self) -> Disk<'a> {
        Disk::new(&self.git.root)
    }
}
