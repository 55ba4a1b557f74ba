//! Puts files and refs back as the journal says they were. Each step may be done twice.
//!
//! The user may have worked on for days. Only what is still as we left it goes back; the backup keeps the rest.

use std::collections::BTreeSet;
use std::path::Path;

use super::journal::Journal;
use super::move_folder::MoveFolder;
use super::swap;
use crate::error::{Attempted, Result};
use crate::git::{Git, Head, RefMove, RefName, RepoPath};
use crate::system::{self, fail_point};
use crate::worktree::disk::{self, Content, Disk, Found};
use crate::worktree::folding;

/// Gives the paths that someone has changed since, and that stay so.
pub(super) fn files(journal: &Journal, folder: &MoveFolder) -> Result<BTreeSet<RepoPath>> {
    let root = &folder.git.root;
    let mut changed = BTreeSet::new();
    swap::open_folders(
        journal
            .opened_folders
            .keys()
            .chain(journal.made_folders.keys()),
        root,
    )?;
    let mut disk = Disk::new(root);
    for (path, content) in &journal.steps {
        if content.is_present() && !take_out(path, content, folder, &mut disk)? {
            changed.insert(path.clone());
        }
    }
    for made in journal.made_folders.keys().rev() {
        swap::remove_if_empty(made, root, &mut disk)?;
    }

    let mut disk = Disk::new(root);
    for (emptied, bits) in &journal.emptied_folders {
        remake_folder(emptied, *bits, root, &mut disk)?;
        swap::open_folders(
            journal
                .opened_folders
                .get_key_value(emptied)
                .map(|it| it.0)
                .into_iter(),
            root,
        )?;
    }
    for (step, (path, _)) in journal.steps.iter().enumerate() {
        let (aside, file) = (folder.aside(step), path.under(root));
        if matches!(disk::look(&aside)?, Found::Nothing) {
            continue;
        }
        if disk.has_parent(path)? && disk.is_vacant(path)? {
            fail_point("put-back")?;
            system::rename_without_replacing(&aside, &file).attempted("put back", &file)?;
        } else {
            changed.insert(path.clone());
        }
    }
    changed.extend(folding::respell(
        &journal.old_spellings,
        root,
        journal.folding,
    )?);
    swap::close_folders(journal, root)?;
    system::write_out(&journal.touched_folders(root)?)?;
    Ok(changed)
}

fn remake_folder(folder: &RepoPath, bits: u32, root: &Path, disk: &mut Disk) -> Result<()> {
    let path = folder.under(root);
    if disk.has_parent(folder)? && disk.is_vacant(folder)? {
        fail_point("remake-folder")?;
        system::ensure_private_folder(&path).attempted("make", &path)?;
    }
    // An empty one may be from an earlier rollback, which was cut short just here.
    let is_empty = || path.read_dir().is_ok_and(|mut it| it.next().is_none());
    if disk.folder_mode(folder)?.is_some_and(|mode| mode != bits) && is_empty() {
        swap::set_folder_mode(folder, bits, root)?;
    }
    Ok(())
}

/// Returns our file to its staging place, which marks it as not swapped in. False if it is no longer ours.
fn take_out(path: &RepoPath, ours: &Content, folder: &MoveFolder, disk: &mut Disk) -> Result<bool> {
    let (staged, file) = (folder.staged(path), path.under(&folder.git.root));
    let was_swapped_in = matches!(disk::look(&staged)?, Found::Nothing);
    if !was_swapped_in || !disk.is_leaf(path)? {
        return Ok(true);
    }
    if disk.read(path, None)? != *ours {
        return Ok(false);
    }
    fail_point("take-out")?;
    folder.make_room_for(path)?;
    system::rename_without_replacing(&file, &staged).attempted("remove", &file)?;
    if disk::read(&staged, None)? == *ours {
        return Ok(true);
    }
    // It changed between the look and the rename.
    system::rename_without_replacing(&staged, &file).attempted("put back", &file)?;
    Ok(false)
}

/// Gives the names of those that someone has moved since. `git` only reads, and so needs no `ChildLock`.
pub(super) fn refs(journal: &Journal, git: &Git, folder: &MoveFolder) -> Result<Vec<String>> {
    let branches = RefName::new("refs/heads");
    let names = journal.ref_moves.iter().map(|moved| &moved.name);
    let tips = git.refs(names.chain(&journal.from.branch).chain([&branches]))?;
    let (mut moves, mut changed) = (Vec::new(), Vec::new());
    for moved in &journal.ref_moves {
        let tip = tips.get(&moved.name);
        if tip == moved.new.as_ref() {
            moves.push(moved.reversed());
        } else if tip != moved.old.as_ref() {
            changed.push(moved.name.short());
        }
    }

    let head = git.head()?;
    let will_exist =
        |branch| tips.contains_key(branch) || moves.iter().any(|it| it.name == *branch);
    let can_return =
        journal.from.commit.is_null() || journal.from.branch.as_ref().is_none_or(will_exist);
    let to = if can_return && is_where_we_left_it(&head, journal) {
        &journal.from
    } else {
        &head
    };
    // The branch that HEAD stays on must go on existing.
    moves.retain(|moved| {
        moved.new.is_some() || to.commit.is_null() || to.branch.as_ref() != Some(&moved.name)
    });
    folder
        .git
        .unstoppable()
        .move_head(&head, to, &moves, "pi-refactor: rollback")?;
    if git.head()? != journal.from {
        changed.push("HEAD".into());
    }
    Ok(changed)
}

/// An earlier rollback may have taken the branch back, and been cut short before it came to HEAD.
fn is_where_we_left_it(head: &Head, journal: &Journal) -> bool {
    let is_branch_back = |moved: &RefMove| {
        let is_back = moved
            .old
            .as_ref()
            .map_or(head.commit.is_null(), |old| *old == head.commit);
        head.branch.as_ref() == Some(&moved.name) && is_back
    };
    let is_at_our_commit =
        head.commit == journal.to.commit || journal.ref_moves.iter().any(is_branch_back);
    head.branch == journal.to.branch && is_at_our_commit
}
