//! What all work in a worktree needs, lent for as long as one request holds its lock.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::disk::Disk;
use super::identity::WorktreeId;
use super::scratch::Scratch;
use crate::Settings;
use crate::error::{Attempted, Result};
use crate::git::Git;
use crate::store::Store;

#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub(crate) git: &'a Git,
    pub(crate) store: &'a Store,
    pub(crate) settings: &'a Settings,
    pub(crate) id: Option<&'a WorktreeId>,
    /// `<git dir>/pi-refactor`.
    pub(crate) folder: &'a Path,
    /// It is gone after this request.
    pub(crate) scratch: &'a Scratch,
}

impl<'a> Site<'a> {
    /// A new folder that nothing else uses, and that is gone after this request.
    pub(crate) fn scratch_folder(self) -> Result<PathBuf> {
        let scratch = self.scratch.path()?;
        let folder = TempDir::new_in(scratch).attempted("write in", scratch)?;
        Ok(folder.keep())
    }

    pub(super) fn disk(self) -> Disk<'a> {
        Disk::new(&self.git.root)
    }
}
