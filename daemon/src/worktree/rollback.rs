//! Takes a half-done move back. Each step may be done twice, so a rollback that is killed just begins again.
//!
//! The user may have worked on for days. Only what is still as we left it goes back; the backup keeps the rest.

use std::fs;

use jiff::Timestamp;

use super::disk::{self, Disk, Found};
use super::journal::{Journal, MoveFolder, Progress};
use super::snapshot::Content;
use super::{Worktree, index_lock, mover, swap};
use crate::error::{Attempted, Error, Result};
use crate::git::{self, Git, RefMove, RepoPath};
use crate::system::{self, fail_point};

const NAMED_AT_MOST: usize = 10;

impl Worktree<'_> {
    pub(super) fn settle_killed_move(&mut self) -> Result<()> {
        let folder = MoveFolder::at(&self.folder, &self.git);
        if !folder.path.exists() {
            return index_lock::release(&self.git);
        }
        let report = self.settle(&folder).map_err(|error| Error {
            message: format!("A move was interrupted here, and has yet to be rolled back. {error}"),
            ..error
        })?;
        self.warnings.extend(report.map(|report| format!("A move was interrupted here. {report}")));
        Ok(())
    }

    /// Rolls back, and adds to the error how that went.
    pub(super) fn fail(&mut self, error: Error, folder: &MoveFolder) -> Error {
        match self.settle(folder) {
            Ok(None) => error,
            Ok(Some(report)) => Error::failed(&error.code, format!("{error} {report}"), error.hint),
            Err(second) => Error::failed(
                "rollback_failed",
                format!("{error} Then the rollback stopped: {second}"),
                format!("Nothing is lost. {} `pi-refactor status` finishes the rollback.", second.hint),
            ),
        }
    }

    /// Says what was done, unless the move had touched nothing or was complete.
    fn settle(&mut self, folder: &MoveFolder) -> Result<Option<String>> {
        if folder.path.exists() {
            git::end_survivors(&folder.path)?;
        }
        let has_displaced = || folder.old_files().read_dir().is_ok_and(|mut files| files.next().is_some());
        let report = match folder.progress()? {
            Progress::HalfDone(journal) => Some(self.roll_back(&journal, folder)?),
            Progress::Unreadable => return self.rescue(folder).map(Some),
            Progress::Untouched if has_displaced() => return self.rescue(folder).map(Some),
            Progress::Untouched | Progress::Done => None,
        };
        folder.remove()?;
        Ok(report)
    }

    fn roll_back(&mut self, journal: &Journal, folder: &MoveFolder) -> Result<String> {
        let git = folder.git.unstoppable();
        // Without our lock, git has been free to change the index that the backup holds.
        let was_locked = index_lock::is_ours(&git);
        let mut changed: Vec<_> = put_files_back(journal, folder)?.iter().map(RepoPath::to_string).collect();
        changed.extend(put_refs_back(journal, &git)?);
        let id = &journal.backup;
        let record = self.reopen(id)?;
        if changed.is_empty() && (was_locked || record.is_none()) {
            if record.is_some() {
                self.delete_backup(id, journal.stash.as_ref(), &git)?;
            }
            return Ok("Everything is back as it was.".into());
        }
        match record {
            Some(mut synced) if folder.holds_only_leaves(journal)? => {
                self.catch_late_changes(&mut synced, journal, folder)?
            }
            _ if folder.old_files().read_dir().is_ok_and(|mut files| files.next().is_some()) => {
                return self.rescue(folder);
            }
            _ => return Ok("It had changed nothing.".into()),
        }
        let more = if changed.len() > NAMED_AT_MOST { ", and more" } else { "" };
        changed.truncate(NAMED_AT_MOST);
        let exception = format!(", but for what has changed since: {}{more}", changed.join(", "));
        let exception = if changed.is_empty() { "" } else { &exception };
        Ok(format!("It is rolled back{exception}. `pi-refactor recover restore {id}` gives the state before it."))
    }

    /// With no journal to follow, nothing is put back and nothing is deleted.
    fn rescue(&self, folder: &MoveFolder) -> Result<String> {
        let rescued = self.folder.join(format!("rescued-{}", Timestamp::now().as_millisecond()));
        fs::rename(&folder.path, &rescued).attempted("rename", &folder.path)?;
        index_lock::release(&self.git)?;
        let kept_in = if folder.staging == folder.path { rescued.join("old") } else { folder.old_files() };
        Ok(format!(
            "Its journal is damaged, so it may be half done: `pi-refactor undo` goes back to its backup. The files that \
             it displaced are also in {}.",
            kept_in.display()
        ))
    }
}

impl MoveFolder {
    fn holds_only_leaves(&self, journal: &Journal) -> Result<bool> {
        let found = (0..journal.steps.len()).map(|step| disk::look(&self.aside(step))).collect::<Result<Vec<_>>>()?;
        Ok(found.iter().all(|found| matches!(found, Found::Leaf(_) | Found::Nothing)))
    }
}

/// Gives the paths that someone has changed since, and that stay so.
fn put_files_back(journal: &Journal, folder: &MoveFolder) -> Result<Vec<RepoPath>> {
    let root = &folder.git.root;
    let mut changed = Vec::new();
    let mut disk = Disk::new(root);
    for (path, content) in journal.steps.iter().filter(|(_, content)| *content != Content::Absent) {
        if !take_out(path, content, folder, &mut disk)? {
            changed.push(path.clone());
        }
    }
    for made in journal.made_folders.keys().rev() {
        swap::remove_if_empty(made, root, &mut disk)?;
    }

    let mut disk = Disk::new(root);
    for (emptied, bits) in &journal.emptied_folders {
        if disk.has_parent(emptied)? && matches!(disk.look(emptied)?, Found::Nothing) {
            fail_point("remake-folder")?;
            let path = emptied.under(root);
            fs::create_dir(&path).and_then(|()| system::set_permission_bits(&path, *bits)).attempted("make", &path)?;
        }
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
            changed.push(path.clone());
        }
    }
    swap::sync_folders(journal, root)?;
    changed.sort();
    changed.dedup();
    Ok(changed)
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
    let parent = staged.parent().expect("it is in the staging folder");
    fs::create_dir_all(parent)
        .and_then(|()| system::rename_without_replacing(&file, &staged))
        .attempted("remove", &file)?;
    if disk::read(&staged, None)? == *ours {
        return Ok(true);
    }
    // It changed between the look and the rename.
    system::rename_without_replacing(&staged, &file).map(|()| false).attempted("put back", &file)
}

/// Gives the names of those that someone has moved since.
fn put_refs_back(journal: &Journal, git: &Git) -> Result<Vec<String>> {
    let names = journal.ref_moves.iter().map(|moved| &moved.name);
    let tips = git.refs(names.chain(&journal.from.branch).chain([&git::RefName::new("refs/heads")]))?;
    let is_at = |moved: &RefMove, value: &Option<_>| tips.get(&moved.name) == value.as_ref();
    let (ours, others): (Vec<_>, Vec<_>) = journal.ref_moves.iter().partition(|moved| is_at(moved, &moved.new));
    let mut changed: Vec<_> = others.iter().filter(|it| !is_at(it, &it.old)).map(|it| it.name.short()).collect();
    let mut moves: Vec<_> = ours.into_iter().map(RefMove::reversed).collect();

    let Some(head) = git.head()? else { return Ok(vec!["HEAD".into()]) };
    let can_return = journal
        .from
        .branch
        .as_ref()
        .is_none_or(|branch| tips.contains_key(branch) || moves.iter().any(|moved| moved.name == *branch));
    let to = if head == journal.to && can_return { &journal.from } else { &head };
    // The branch that HEAD stays on must go on existing.
    moves.retain(|moved| moved.new.is_some() || to.branch.as_ref() != Some(&moved.name));
    mover::move_head(git, &head, to, &moves, "pi-refactor: rollback")?;
    if git.head()?.as_ref() != Some(&journal.from) {
        changed.push("HEAD".into());
    }
    Ok(changed)
}
