//! Keeps the LFS content of a backup's commits and index. `git lfs prune` deletes what only our refs point to.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::{Backup, BackupId};
use crate::error::{Attempted, Result};
use crate::system::{self, fail_point};
use crate::worktree::{Snapshot, Worktree};

const FOLDER: &str = "lfs";

impl Worktree<'_> {
    pub(super) fn keep_lfs_content(&self, backup: &Backup, snapshot: &Snapshot) -> Result<()> {
        if !self.git.has_lfs_content() {
            return Ok(());
        }
        let staged = snapshot
            .staged
            .values()
            .flatten()
            .map(|staged| &staged.entry.id);
        let objects = backup
            .other_tips()
            .chain([&backup.from.commit])
            .chain(staged);
        let mut unsynced = Vec::new();
        for file in self
            .git
            .lfs_files(objects, &backup.to.commit, self.scratch.path())?
        {
            fail_point("keep-lfs-content")?;
            let kept = self
                .lfs_folder(&backup.id)
                .join(file.file_name().expect("it is named by its hash"));
            share(&file, &kept).attempted("write", &kept)?;
            unsynced.push(kept);
        }
        if unsynced.is_empty() {
            return Ok(());
        }
        unsynced.extend(
            self.lfs_folder(&backup.id)
                .ancestors()
                .take(3)
                .map(Path::to_owned),
        );
        system::sync_paths(&unsynced)
    }

    /// Gives LFS whatever it has lost of any backup's content, as one backup's commits may stand on another's.
    pub(crate) fn return_lfs_content(&self) -> Result<()> {
        for kept in WalkDir::new(self.store.folder.join(FOLDER))
            .min_depth(2)
            .into_iter()
            .flatten()
        {
            let file = kept
                .file_name()
                .to_str()
                .and_then(|hash| self.git.lfs_file(hash));
            if let Some(file) = file.filter(|file| !file.exists()) {
                share(kept.path(), &file).attempted("write", &file)?;
            }
        }
        Ok(())
    }

    pub(super) fn lfs_folder(&self, id: &BackupId) -> PathBuf {
        self.store.folder.join(FOLDER).join(id.to_string())
    }
}

/// LFS never changes such a file, so a hard link serves where one can be made.
fn share(file: &Path, new_name: &Path) -> io::Result<()> {
    let folder = new_name.parent().expect("a file has a folder");
    fs::create_dir_all(folder)?;
    fs::hard_link(file, new_name).or_else(|_| {
        let copy = tempfile::NamedTempFile::new_in(folder)?;
        fs::copy(file, &copy)?;
        Ok(copy.into_temp_path().persist(new_name)?)
    })
}
