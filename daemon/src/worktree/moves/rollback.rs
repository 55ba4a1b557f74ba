//! Takes a half-done move back, and says how that went. A rollback that is killed just begins again.

use std::fs;

use jiff::Timestamp;
use pi_refactor_protocol::ErrorKind;

use super::backups::{Backups, Synced};
use super::caveats::some_of;
use super::journal::Journal;
use super::move_folder::{MoveFolder, MoveState};
use super::{index_lock, late_changes, nested, put_back, stash_moves};
use crate::error::{Attempted, Code, Error, FREE_SPACE, Result};
use crate::git::{self, RepoPath};
use crate::system::{self, fail_point};
use crate::worktree::disk::Content;
use crate::worktree::site::Site;

/// Gives what the user should hear of it.
pub(crate) fn settle_killed_move(site: Site) -> Result<Vec<String>> {
    let (folder, mut warnings) = (MoveFolder::at(site.folder, site.git), Vec::new());
    if !folder.path.exists() {
        index_lock::release(site.git)?;
        return Ok(warnings);
    }
    let report = Rollback::new(site, &folder, &mut warnings)
        .settle()
        .map_err(|error| Error {
            message: format!("A move was interrupted here, and has yet to be rolled back. {error}"),
            ..error
        })?;
    warnings.extend(report.map(|report| format!("A move was interrupted here. {report}")));
    Ok(warnings)
}

pub(super) struct Rollback<'a> {
    site: Site<'a>,
    folder: &'a MoveFolder,
    warnings: &'a mut Vec<String>,
}

impl<'a> Rollback<'a> {
    pub(super) fn new(
        site: Site<'a>,
        folder: &'a MoveFolder,
        warnings: &'a mut Vec<String>,
    ) -> Self {
        Self {
            site,
            folder,
            warnings,
        }
    }

    /// Rolls back, and adds to the error how that went.
    pub(super) fn after(mut self, error: Error) -> Error {
        let git = self.site.git;
        if !git.root.is_dir() || !git.git_dir.join("HEAD").exists() {
            return Code::RepositoryGone.failed(
                format!("{} was moved or deleted during the move.", git.root.display()),
                "If it was moved, run `pi-refactor status` in its new place. That rolls the move back.",
            );
        }
        // Git does not always say why it could not write.
        let is_full =
            || system::is_full(&self.folder.path) || system::is_full(&self.folder.staging);
        let error = if error.is(Code::GitFailed) && is_full() {
            Code::DiskFull.failed(format!("The disk is full. {error}"), FREE_SPACE)
        } else {
            error
        };
        match self.settle() {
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
    pub(super) fn settle(&mut self) -> Result<Option<String>> {
        let folder = self.folder;
        if folder.path.exists() {
            git::end_survivors(&folder.path)?;
        }
        match folder.progress()? {
            MoveState::HalfDone(journal) => self.roll_back(&journal).map(Some),
            MoveState::Undone(journal) => self.discard_backup(&journal).map(Some),
            MoveState::Damaged => self.rescue().map(Some),
            MoveState::Untouched if folder.holds_displaced_files() => self.rescue().map(Some),
            MoveState::Done(Some(journal)) => {
                nested::commit(self.site, &journal, self.warnings)?;
                folder.remove().map(|()| None)
            }
            MoveState::Untouched | MoveState::Done(None) => folder.remove().map(|()| None),
        }
    }

    fn roll_back(&mut self, journal: &Journal) -> Result<String> {
        let (folder, git) = (self.folder, self.site.git.unstoppable());
        // Without our lock, git has been free to change the index that the backup holds.
        let was_locked = index_lock::is_ours(&git);
        folder.free_reserve();
        let changed_nested = nested::roll_back(self.site, journal, self.warnings)?;
        let mut changed_files = put_back::files(journal, folder)?;
        changed_files.extend(changed_nested);
        let stashes: Vec<_> = journal
            .stash_moves
            .iter()
            .map(stash_moves::StashMove::reversed)
            .collect();
        self.warnings.extend(stash_moves::apply(&git, &stashes)?);
        let moved_refs = put_back::refs(journal, &git, folder)?;
        if let Some(operation) = &journal.operation {
            operation.put_back(folder, was_locked)?;
        }
        system::barrier(&git.drives())?;
        let Some(mut synced) = Backups::of(self.site).reopen(&journal.backup)? else {
            if folder.holds_displaced_files() {
                return self.rescue();
            }
            folder.end_rollback(false)?;
            return self.discard_backup(journal);
        };
        changed_files.extend(self.missing_files(&synced)?);
        let changed: Vec<_> = changed_files
            .iter()
            .map(RepoPath::to_string)
            .chain(moved_refs)
            .collect();
        if changed.is_empty() && was_locked && !folder.holds_displaced_files() {
            folder.end_rollback(false)?;
            return self.discard_backup(journal);
        }
        if !folder.holds_only_leaves(journal)? {
            return self.rescue();
        }
        if late_changes::catch(self.site, &mut synced, journal, folder, self.warnings)? {
            self.site.store.sync()?;
        }
        folder.end_rollback(true)?;
        folder.remove()?;
        let mut report = String::from("It is rolled back");
        if !changed.is_empty() {
            report += &format!(", but for what has changed since: {}", some_of(&changed));
        }
        let id = &journal.backup;
        Ok(format!(
            "{report}. `pi-refactor recover restore {id}` gives the state before it."
        ))
    }

    /// The files that the move was to displace, and that are not in the worktree now.
    fn missing_files(&self, synced: &Synced) -> Result<Vec<RepoPath>> {
        let (mut disk, mut missing) = (self.site.disk(), Vec::new());
        for path in synced
            .backup
            .files
            .keys()
            .chain(synced.backup.ignored.keys())
        {
            let was_there = synced.snapshot.raw(path).is_some_and(Content::is_present);
            if was_there && !disk.is_leaf(path)? {
                missing.push(path.clone());
            }
        }
        Ok(missing)
    }

    /// A move that was wholly taken back leaves no backup, so that `undo` means what it did before.
    fn discard_backup(&mut self, journal: &Journal) -> Result<String> {
        // First, as on a full disk the rest needs the room.
        self.folder.release()?;
        let (backups, git) = (Backups::of(self.site), self.folder.git.unstoppable());
        if backups.reopen(&journal.backup)?.is_some() {
            backups.delete(&[(&journal.backup, journal.stash.as_ref())], &git)?;
        }
        self.folder.remove()?;
        Ok("Everything is back as it was.".into())
    }

    /// With no journal to follow, nothing is put back and nothing is deleted.
    fn rescue(&self) -> Result<String> {
        let folder = self.folder;
        let name = format!("rescued-{}", Timestamp::now().as_millisecond());
        let rescued = self.site.folder.join(name);
        let mut report = String::from(
            "Its journal or its staging folder is damaged, so it may be half done. If it is, `pi-refactor undo` goes \
             back to its backup.",
        );
        if folder.holds_displaced_files() {
            let kept_in = if folder.staging == folder.path {
                rescued.join("old")
            } else {
                folder.old_files()
            };
            report += &format!(
                " The files that it displaced are also in {}.",
                kept_in.display()
            );
        }
        fail_point("rescue")?;
        fs::rename(&folder.path, &rescued).attempted("rename", &folder.path)?;
        index_lock::release(self.site.git)?;
        Ok(report)
    }
}
