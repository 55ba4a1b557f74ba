//! Keeps the LFS content of a backup's commits and index. `git lfs prune` deletes what only our refs point to.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::backup::{BackupId, BackupRecord, nest_suffix};
use super::backups::Backups;
use crate::error::{Attempted, Result};
use crate::system::fail_point;
use crate::worktree::site::Site;
use crate::worktree::snapshot::Snapshot;

const FOLDER: &str = "lfs";

/// Gives what has to be synced.
pub(super) fn keep(site: Site, backup: &BackupRecord, snapshot: &Snapshot) -> Result<Vec<PathBuf>> {
    if !site.git.has_lfs_content() {
        return Ok(Vec::new());
    }
    let staged = snapshot.staged.values().flatten().map(|it| &it.entry.id);
    let objects = backup
        .other_tips()
        .chain([&backup.from.commit])
        .chain(staged);
    let (folder, mut unsynced) = (folder_of(site, &backup.id), Vec::new());
    for file in site
        .git
        .lfs_files(objects, &backup.to.commit, site.scratch.path()?)?
    {
        fail_point("keep-lfs-content")?;
        let kept = folder.join(file.file_name().expect("it is named by its hash"));
        share(&file, &kept).attempted("write", &kept)?;
        unsynced.push(kept);
    }
    if !unsynced.is_empty() {
        unsynced.extend(folder.ancestors().take(3).map(Path::to_owned));
    }
    Ok(unsynced)
}

pub(super) fn give_back(site: Site) -> Result<()> {
    let all_kept = WalkDir::new(site.store.folder.join(FOLDER)).min_depth(2);
    let is_this_repositorys = |kept: &DirEntry| {
        let folder = kept
            .path()
            .parent()
            .and_then(Path::file_name)
            .unwrap_or_default();
        folder
            .to_string_lossy()
            .trim_start_matches(|it: char| it.is_ascii_digit())
            == nest_suffix(site.nest)
    };
    for kept in all_kept.into_iter().flatten().filter(is_this_repositorys) {
        let file = site.git.lfs_file(&kept.file_name().to_string_lossy());
        if let Some(file) = file.filter(|file| !file.exists()) {
            share(kept.path(), &file).attempted("write", &file)?;
        }
    }
    Ok(())
}

pub(super) fn folder_of(site: Site, id: &BackupId) -> PathBuf {
    site.store
        .folder
        .join(FOLDER)
        .join(Backups::of(site).name_of(id))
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
