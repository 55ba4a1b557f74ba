//! The only code that changes the worktree's files going forward. No rename here replaces anything.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use super::backup::{Synced, changed_meanwhile};
use super::journal::{Journal, MoveFolder};
use crate::error::{Attempted, Result};
use crate::git::RepoPath;
use crate::system::{self, Stamp, fail_point};
use crate::worktree::snapshot::Content;
use crate::worktree::snapshot::disk::{self, Disk, Found};

/// Gives the stamp of each file that was written and is still as it was staged.
pub(super) fn swap(
    journal: &Journal,
    folder: &MoveFolder,
    _: &Synced,
) -> Result<BTreeMap<RepoPath, Stamp>> {
    let (root, caller) = (&folder.git.root, &folder.git.caller);
    let (removals, writes): (Vec<_>, Vec<_>) = journal
        .steps
        .iter()
        .enumerate()
        .partition(|(_, (_, content))| *content == Content::Absent);
    let mut done = 0;
    let mut advance = || {
        caller.report("Moving files", done, journal.steps.len());
        done += 1;
        caller.check_cancelled()
    };

    let mut disk = Disk::new(root);
    for (step, (path, _)) in removals {
        advance()?;
        set_aside(path, &folder.aside(step), root, &mut disk)?;
    }
    for emptied in journal.emptied_folders.keys().rev() {
        remove_if_empty(emptied, root, &mut disk)?;
    }
    let mut disk = Disk::new(root);
    for made in journal.made_folders.keys() {
        make_folder(made, root, &mut disk)?;
    }

    let mut stamps = BTreeMap::new();
    for (step, (path, _)) in writes {
        advance()?;
        let (staged, file) = (folder.staged(path), path.under(root));
        let before = Stamp::of(&staged.symlink_metadata().attempted("look at", &staged)?);
        refuse_without_parent(path, &mut disk)?;
        set_aside(path, &folder.aside(step), root, &mut disk)?;
        fail_point("swap-in")?;
        match system::rename_without_replacing(&staged, &file) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                return Err(changed_meanwhile(path));
            }
            renamed => renamed.attempted("write", &file)?,
        }
        let after = file
            .symlink_metadata()
            .map(|metadata| Stamp::of(&metadata))
            .ok();
        stamps.extend(
            after
                .filter(|after| {
                    Stamp {
                        changed: before.changed,
                        ..*after
                    } == before
                })
                .map(|it| (path.clone(), it)),
        );
    }

    // Last, as a folder may be read-only.
    let default = 0o777 & !caller.environment.umask.unwrap_or_else(system::own_umask);
    for (made, bits) in journal.made_folders.iter().rev() {
        let inherited = disk.folder_mode(made)?.unwrap_or_default() & 0o7000;
        set_folder_mode(made, bits.unwrap_or(inherited | default), root)?;
    }
    sync_folders(journal, root)?;
    Ok(stamps)
}

/// Looks again, as a file may have appeared since the plan.
fn set_aside(path: &RepoPath, aside: &Path, root: &Path, disk: &mut Disk) -> Result<()> {
    match disk.look(path)? {
        Found::Nothing => Ok(()),
        Found::Folder(_) | Found::Special => Err(changed_meanwhile(path)),
        Found::Leaf(_) => {
            fail_point("set-aside")?;
            let file = path.under(root);
            match system::rename_without_replacing(&file, aside) {
                Err(_) if matches!(disk::look(&file)?, Found::Nothing) => Ok(()),
                renamed => renamed.attempted("remove", &file),
            }
        }
    }
}

/// A folder that cannot be removed does no harm, unless a file needs its place. That fails later.
pub(super) fn remove_if_empty(folder: &RepoPath, root: &Path, disk: &mut Disk) -> Result<()> {
    if disk.folder_mode(folder)?.is_some() {
        fail_point("remove-folder")?;
        let _ = fs::remove_dir(folder.under(root));
    }
    Ok(())
}

fn make_folder(folder: &RepoPath, root: &Path, disk: &mut Disk) -> Result<()> {
    refuse_without_parent(folder, disk)?;
    fail_point("make-folder")?;
    system::ensure_private_folder(&folder.under(root)).attempted("make", folder.under(root))?;
    disk.folder_mode(folder)?
        .map(drop)
        .ok_or_else(|| changed_meanwhile(folder))
}

pub(super) fn set_folder_mode(folder: &RepoPath, bits: u32, root: &Path) -> Result<()> {
    fail_point("set-folder-mode")?;
    system::set_permission_bits(&folder.under(root), bits)
        .attempted("set the mode of", folder.under(root))
}

fn refuse_without_parent(path: &RepoPath, disk: &mut Disk) -> Result<()> {
    if disk.has_parent(path)? {
        Ok(())
    } else {
        Err(changed_meanwhile(&path.parent()))
    }
}

pub(super) fn sync_folders(journal: &Journal, root: &Path) -> Result<()> {
    let mut disk = Disk::new(root);
    let mut folders = Vec::new();
    for parent in journal
        .paths()
        .map(RepoPath::parent)
        .collect::<BTreeSet<_>>()
    {
        if parent.is_root() || disk.folder_mode(&parent)?.is_some() {
            folders.push(parent.under(root));
        }
    }
    system::sync_paths(&folders)
}
