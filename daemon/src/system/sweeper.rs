//! Deleting waits on the drive for each file, so other work can go on beside it.

use std::path::PathBuf;
use std::thread::{self, JoinHandle};

/// Deletes a folder, as far as it can. To drop it is to wait for that.
pub(crate) struct Sweeper(Option<JoinHandle<()>>);

impl Sweeper {
    pub(crate) fn of(folder: PathBuf) -> Self {
        let delete = || drop(std::fs::remove_dir_all(folder));
        Self(thread::Builder::new().spawn(delete).ok())
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}
