//! The only code that changes the worktree's files going forward. No rename here replaces anything.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use super::backups::Synced;
use super::journal::{Journal, OWNER_ACCESS};
use super::move_folder::MoveFolder;
use crate::error::{Attempted, Code, Error, Result};
use crate::git::RepoPath;
use crate::system::{self, Stamp, fail_point};
use crate::worktree::disk::{self, Disk, Found};
use crate::worktree::folding;

/// Of each file that was written, and is still as it was staged.
pub(super) type Stamps = BTreeMap<RepoPath, Stamp>;

pub(super) fn swap(
    journal: &Journal,
    folder: &MoveFolder,
    _: &Synced,
    warnings: &mut Vec<String>,
) -> Result<Stamps> {
    let (root, caller) = (&folder.git.root, &folder.git.caller);
    let steps = journal.steps.iter().enumerate();
    let (writes, removals): (Vec<_>, Vec<_>) =
        steps.partition(|(_, (_, content))| content.is_present());
    let mut done = 0;
    let mut advance = || {
        caller.report("Moving files", done, journal.steps.len());
        done += 1;
        caller.check_cancelled()
    };

    open_folders(journal.opened_folders.keys(), root)?;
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
    let mut stamps = Stamps::new();
    for (step, (path, _)) in writes {
        advance()?;
        let stamp = swap_in(path, step, folder, &mut disk)?;
        stamps.extend(stamp.map(|stamp| (path.clone(), stamp)));
    }
    for path in folding::respell(&journal.new_spellings, root, journal.folding)? {
        warnings.push(format!(
            "This file system keeps its own spelling of {path}."
        ));
    }

    // Last, as a folder may be read-only.
    let default = 0o777 & !caller.environment.umask.unwrap_or_else(system::own_umask);
    for (made, bits) in journal.made_folders.iter().rev() {
        let inherited = disk.folder_mode(made)?.unwrap_or_default() & 0o7000;
        set_folder_mode(made, bits.unwrap_or(inherited | default), root)?;
    }
    close_folders(journal, root)?;
    Ok(stamps)
}

fn swap_in(
    path: &RepoPath,
    step: usize,
    folder: &MoveFolder,
    disk: &mut Disk,
) -> Result<Option<Stamp>> {
    let root = &folder.git.root;
    let (staged, file) = (folder.staged(path), path.under(root));
    let before = Stamp::of(&staged.symlink_metadata().attempted("look at", &staged)?);
    refuse_without_parent(path, disk)?;
    set_aside(path, &folder.aside(step), root, disk)?;
    fail_point("swap-in")?;
    match system::rename_without_replacing(&staged, &file) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            return Err(changed_meanwhile(path));
        }
        renamed => renamed.attempted("write", &file)?,
    }
    let after = file.symlink_metadata().ok().as_ref().map(Stamp::of);
    let is_only_renamed = |after: &Stamp| {
        before
            == Stamp {
                changed: before.changed,
                ..*after
            }
    };
    Ok(after.filter(is_only_renamed))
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
    match disk.folder_mode(folder)? {
        Some(_) => Ok(()),
        None => Err(changed_meanwhile(folder)),
    }
}

/// Lets their owner write in those that are there.
pub(super) fn open_folders<'a>(
    folders: impl Iterator<Item = &'a RepoPath>,
    root: &Path,
) -> Result<()> {
    let mut disk = Disk::new(root);
    for folder in folders {
        if let Some(bits) = disk.folder_mode(folder)?
            && bits & OWNER_ACCESS != OWNER_ACCESS
        {
            set_folder_mode(folder, bits | OWNER_ACCESS, root)?;
        }
    }
    Ok(())
}

/// Makes those read-only again that were opened, and are still as that left them.
pub(super) fn close_folders(journal: &Journal, root: &Path) -> Result<()> {
    let mut disk = Disk::new(root);
    for (folder, bits) in journal.opened_folders.iter().rev() {
        if disk.folder_mode(folder)? == Some(bits | OWNER_ACCESS) {
            set_folder_mode(folder, *bits, root)?;
        }
    }
    Ok(())
}

pub(super) fn set_folder_mode(folder: &RepoPath, bits: u32, root: &Path) -> Result<()> {
    fail_point("set-folder-mode")?;
    let path = folder.under(root);
    system::set_permission_bits(&path, bits).attempted("set the mode of", &path)
}

fn refuse_without_parent(path: &RepoPath, disk: &mut Disk) -> Result<()> {
    if disk.has_parent(path)? {
        return Ok(());
    }
    Err(changed_meanwhile(&path.parent()))
}

pub(super) fn changed_meanwhile(path: &RepoPath) -> Error {
    let message = format!("Another program changed {path} during the move.");
    Code::ChangedMeanwhile.failed(message, "Stop that program, then run the command again.")
}
