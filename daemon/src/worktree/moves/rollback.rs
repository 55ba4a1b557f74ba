//! Takes a half-done move back. Each step may be done twice, so a rollback that is killed just begins again.
//!
//! The user may have worked on for days. Only what is still as we left it goes back; the backup keeps the rest.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use jiff::Timestamp;

use super::journal::{Journal, MoveFolder, Progress};
use super::{index_lock, mover, swap};
use crate::worktree::Worktree;
use crate::worktree::snapshot::Content;
use crate::worktree::snapshot::disk::{self, Disk, Found};
use pi_refactor_protocol::ErrorKind;

use crate::error::{Attempted, Code, Error, FREE_SPACE, Result};
use crate::git::{self, Git, RefMove, RepoPath};
use crate::system::{self, fail_point};

const NAMED_AT_MOST: usize = 10;
const OWNER_ACCESS: u32 = 0o700;

impl Worktree<'_> {
    pub(crate) fn settle_killed_move(&mut self) -> Result<()> {
        let folder = MoveFolder::at(&self.folder, &self.git);
        if !folder.path.exists() {
            return index_lock::release(&self.git);
        }
        let report = self.settle(&folder).map_err(|error| Error {
            message: format!("A move was interrupted here, and has yet to be rolled back. {error}"),
            ..error
        })?;
        self.warnings
            .extend(report.map(|report| format!("A move was interrupted here. {report}")));
        Ok(())
    }

    /// Rolls back, and adds to the error how that went.
    pub(super) fn fail(&mut self, error: Error, folder: &MoveFolder) -> Error {
        if !self.git.root.is_dir() || !self.git.git_dir.join("HEAD").exists() {
            return Code::RepositoryGone.failed(format!(
                    "{} was moved or deleted during the move.",
                    self.git.root.display()
                ),
                "If it was moved, run `pi-refactor status` in its new place. That rolls the move back.",
            );
        }
        // Git does not always say why it could not write.
        let error = if error.is(Code::GitFailed)
            && [&folder.path, &folder.staging]
                .into_iter()
                .any(system::is_full)
        {
            Code::DiskFull.failed(format!("The disk is full. {error}"), FREE_SPACE)
        } else {
            error
        };
        match self.settle(folder) {
            Ok(None) => error,
            Ok(Some(report)) => Error {
                kind: ErrorKind::Failed,
                message: format!("{error} {report}"),
                ..error
            },
            Err(second) => Code::RollbackFailed.failed(
                format!("{error} Then the rollback stopped: {second}"),
                format!(
                    "Nothing is lost. {} `pi-refactor status` finishes the rollback.",
                    second.hint
                ),
            ),
        }
    }

    /// Says what was done, unless the move had touched nothing or was complete.
    fn settle(&mut self, folder: &MoveFolder) -> Result<Option<String>> {
        if folder.path.exists() {
            git::end_survivors(&folder.path)?;
        }
        let report = match folder.progress()? {
            Progress::HalfDone(journal) => Some(self.roll_back(&journal, folder)?),
            Progress::Undone(journal) => Some(self.discard_backup(&journal, folder)?),
            Progress::Damaged => Some(self.rescue(folder)?),
            Progress::Untouched if folder.holds_displaced_files() => Some(self.rescue(folder)?),
            Progress::Untouched | Progress::Done => {
                folder.remove()?;
                None
            }
        };
        Ok(report)
    }

    fn roll_back(&mut self, journal: &Journal, folder: &MoveFolder) -> Result<String> {
        let git = self.git.unstoppable();
        // Without our lock, git has been free to change the index that the backup holds.
        let was_locked = index_lock::is_ours(&git);
        folder.free_reserve();
        let mut changed = put_files_back(journal, folder)?;
        let moved_refs = put_refs_back(journal, &git, folder)?;
        let id = &journal.backup;
        let Some(mut synced) = self.reopen(id)? else {
            if folder.holds_displaced_files() {
                return self.rescue(folder);
            }
            folder.end_rollback(false)?;
            return self.discard_backup(journal, folder);
        };
        changed.extend(synced.missing_from(&git.root)?);
        let mut changed: Vec<_> = changed
            .iter()
            .map(RepoPath::to_string)
            .chain(moved_refs)
            .collect();
        if changed.is_empty() && was_locked && !folder.holds_displaced_files() {
            folder.end_rollback(false)?;
            return self.discard_backup(journal, folder);
        }
        if !folder.holds_only_leaves(journal)? {
            return self.rescue(folder);
        }
        self.catch_late_changes(&mut synced, journal, folder)?;
        folder.end_rollback(true)?;
        folder.remove()?;
        let more = if changed.len() > NAMED_AT_MOST {
            ", and more"
        } else {
            ""
        };
        changed.truncate(NAMED_AT_MOST);
        let exception = format!(
            ", but for what has changed since: {}{more}",
            changed.join(", ")
        );
        let exception = if changed.is_empty() { "" } else { &exception };
        Ok(format!(
            "It is rolled back{exception}. `pi-refactor recover restore {id}` gives the state before it."
        ))
    }

    /// A move that was wholly taken back leaves no backup, so that `undo` means what it did before.
    fn discard_backup(&self, journal: &Journal, folder: &MoveFolder) -> Result<String> {
        // First, as on a full disk the rest needs the room.
        folder.release()?;
        if self.reopen(&journal.backup)?.is_some() {
            let backup = (&journal.backup, journal.stash.as_ref());
            self.delete_backups(&[backup], &folder.git.unstoppable())?;
        }
        folder.remove()?;
        Ok("Everything is back as it was.".into())
    }

    /// With no journal to follow, nothing is put back and nothing is deleted.
    fn rescue(&self, folder: &MoveFolder) -> Result<String> {
        let rescued = self
            .folder
            .join(format!("rescued-{}", Timestamp::now().as_millisecond()));
        let kept_in = if folder.staging == folder.path {
            rescued.join("old")
        } else {
            folder.old_files()
        };
        let copies = format!(
            " The files that it displaced are also in {}.",
            kept_in.display()
        );
        let copies = if folder.holds_displaced_files() {
            &copies
        } else {
            ""
        };
        fail_point("rescue")?;
        fs::rename(&folder.path, &rescued).attempted("rename", &folder.path)?;
        index_lock::release(&self.git)?;
        Ok(format!(
            "Its journal or its staging folder is damaged, so it may be half done. If it is, `pi-refactor undo` goes \
             back to its backup.{copies}"
        ))
    }
}

impl MoveFolder {
    fn holds_only_leaves(&self, journal: &Journal) -> Result<bool> {
        let found = (0..journal.steps.len())
            .map(|step| disk::look(&self.aside(step)))
            .collect::<Result<Vec<_>>>()?;
        Ok(found
            .iter()
            .all(|found| matches!(found, Found::Leaf(_) | Found::Nothing)))
    }
}

/// Gives the paths that someone has changed since, and that stay so.
fn put_files_back(journal: &Journal, folder: &MoveFolder) -> Result<BTreeSet<RepoPath>> {
    let root = &folder.git.root;
    let mut changed = BTreeSet::new();
    let mut disk = Disk::new(root);
    for made in journal.made_folders.keys() {
        // We may have made it read-only.
        if let Some(bits) = disk
            .folder_mode(made)?
            .filter(|bits| bits & OWNER_ACCESS != OWNER_ACCESS)
        {
            swap::set_folder_mode(made, bits | OWNER_ACCESS, root)?;
        }
    }
    for (path, content) in journal
        .steps
        .iter()
        .filter(|(_, content)| *content != Content::Absent)
    {
        if !take_out(path, content, folder, &mut disk)? {
            changed.insert(path.clone());
        }
    }
    for made in journal.made_folders.keys().rev() {
        swap::remove_if_empty(made, root, &mut disk)?;
    }

    let mut disk = Disk::new(root);
    for (emptied, bits) in &journal.emptied_folders {
        remake_folder(emptied, *bits, root, &mut disk)?;
    }
    for (step, (path, _)) in journal.steps.iter().enumerate() {
        if matches!(disk::look(&folder.aside(step))?, Found::Nothing) {
            continue;
        }
        if disk.has_parent(path)? && matches!(disk.look(path)?, Found::Nothing) {
            fail_point("put-back")?;
            system::rename_without_replacing(&folder.aside(step), &path.under(root))
                .attempted("put back", path.under(root))?;
        } else {
            changed.insert(path.clone());
        }
    }
    swap::sync_folders(journal, root)?;
    Ok(changed)
}

fn remake_folder(folder: &RepoPath, bits: u32, root: &Path, disk: &mut Disk) -> Result<()> {
    let path = folder.under(root);
    if disk.has_parent(folder)? && matches!(disk.look(folder)?, Found::Nothing) {
        fail_point("remake-folder")?;
        system::ensure_private_folder(&path).attempted("make", &path)?;
    }
    // An empty one may be from an earlier rollback, which was cut short just here.
    let is_empty = || {
        path.read_dir()
            .is_ok_and(|mut entries| entries.next().is_none())
    };
    if disk.folder_mode(folder)?.is_some_and(|mode| mode != bits) && is_empty() {
        swap::set_folder_mode(folder, bits, root)?;
    }
    Ok(())
}

/// Returns our file to its staging place, which marks it as not swapped in. False if it is no longer ours.
fn take_out(path: &RepoPath, ours: &Content, folder: &MoveFolder, disk: &mut Disk) -> Result<bool> {
    let (staged, file) = (folder.staged(path), path.under(&folder.git.root));
    let was_swapped_in = matches!(disk::look(&staged)?, Found::Nothing);
    if !was_swapped_in || !matches!(disk.look(path)?, Found::Leaf(_)) {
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
    system::rename_without_replacing(&staged, &file)
        .map(|()| false)
        .attempted("put back", &file)
}

/// Gives the names of those that someone has moved since. `git` only reads, and so needs no leash.
fn put_refs_back(journal: &Journal, git: &Git, folder: &MoveFolder) -> Result<Vec<String>> {
    let names = journal.ref_moves.iter().map(|moved| &moved.name);
    let tips = git.refs(
        names
            .chain(&journal.from.branch)
            .chain([&git::RefName::new("refs/heads")]),
    )?;
    let is_at = |moved: &RefMove, value: &Option<_>| tips.get(&moved.name) == value.as_ref();
    let (ours, others): (Vec<_>, Vec<_>) = journal
        .ref_moves
        .iter()
        .partition(|moved| is_at(moved, &moved.new));
    let mut changed: Vec<_> = others
        .iter()
        .filter(|it| !is_at(it, &it.old))
        .map(|it| it.name.short())
        .collect();
    let mut moves: Vec<_> = ours.into_iter().map(RefMove::reversed).collect();

    let Some(head) = git.head()? else {
        return Ok(vec!["HEAD".into()]);
    };
    let can_return = journal.from.branch.as_ref().is_none_or(|branch| {
        tips.contains_key(branch) || moves.iter().any(|moved| moved.name == *branch)
    });
    // An earlier rollback may have taken the branch back, and been cut short before it came to HEAD.
    let is_branch_back = |moved: &RefMove| {
        head.branch.as_ref() == Some(&moved.name) && moved.old.as_ref() == Some(&head.commit)
    };
    let is_head_ours = head.branch == journal.to.branch
        && (head.commit == journal.to.commit || journal.ref_moves.iter().any(is_branch_back));
    let to = if is_head_ours && can_return {
        &journal.from
    } else {
        &head
    };
    // The branch that HEAD stays on must go on existing.
    moves.retain(|moved| moved.new.is_some() || to.branch.as_ref() != Some(&moved.name));
    mover::move_head(
        &folder.git.unstoppable(),
        &head,
        to,
        &moves,
        "pi-refactor: rollback",
    )?;
    if git.head()?.as_ref() != Some(&journal.from) {
        changed.push("HEAD".into());
    }
    Ok(changed)
}
