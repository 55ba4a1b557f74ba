//! A folder for one request's passing files. Most checkpoints need none, so it is made on demand.

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::error::{Attempted, Result};
use crate::system;

pub(crate) struct Scratch {
    parent: PathBuf,
    /// Its name is new each time, as a git that outlived a killed daemon may still write to the last.
    made: OnceCell<TempDir>,
}

impl Scratch {
    /// Only during a turn in that worktree.
    pub(super) fn clear(parent: PathBuf) -> Self {
        for left_by_a_kill in fs::read_dir(&parent).into_iter().flatten().flatten() {
            let _ = fs::remove_dir_all(left_by_a_kill.path());
        }
        Self {
            parent,
            made: OnceCell::new(),
        }
    }

    pub(super) fn path(&self) -> Result<&Path> {
        if let Some(made) = self.if_made() {
            return Ok(made);
        }
        system::ensure_private_folder(&self.parent).attempted("make", &self.parent)?;
        let made = TempDir::new_in(&self.parent).attempted("write in", &self.parent)?;
        Ok(self.made.get_or_init(|| made).path())
    }

    pub(super) fn if_made(&self) -> Option<&Path> {
        self.made.get().map(TempDir::path)
    }
}
