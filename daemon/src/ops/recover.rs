//! Requests about backups that move nothing.

use pi_refactor_protocol::{
    BackupDetail, BackupDiff, BackupList, BranchFromBackup, Branched, DiffBackups, ListBackups,
    OsText, PruneBackups, Pruned, Purge, Purged, ShowBackup,
};

use super::Job;
use crate::error::Result;
use crate::git::Git;
use crate::store::Store;
use crate::tasks::recover::{self, BackupBrowser};

impl<'a> Job<'a> {
    pub(super) fn list_backups(self, request: ListBackups) -> Result<BackupList> {
        Ok(self.backups(self.git(&request.cwd)?)?.list(request.all))
    }

    pub(super) fn show_backup(self, request: ShowBackup) -> Result<BackupDetail> {
        self.backups(self.git(&request.cwd)?)?.show(&request.id)
    }

    pub(super) fn diff_backups(self, request: DiffBackups) -> Result<BackupDiff> {
        self.backups(self.git(&request.cwd)?)?.diff(&request)
    }

    pub(super) fn branch_from_backup(self, request: BranchFromBackup) -> Result<Branched> {
        self.backups(self.git(&request.cwd)?)?.branch(request)
    }

    pub(super) fn prune_backups(self, request: PruneBackups) -> Result<Pruned> {
        let backups = self.backups_to_free(&request.cwd)?;
        let enter = || self.enter(&request.cwd);
        recover::prune(backups, &request, self.settings, enter)
    }

    pub(super) fn purge(self, request: Purge) -> Result<Purged> {
        let backups = self.backups_to_free(&request.cwd)?;
        recover::purge(backups, &request, || self.enter(&request.cwd))
    }

    fn backups(self, git: Git) -> Result<BackupBrowser<'a>> {
        let worktree = self.enter_if_used(&git)?;
        BackupBrowser::read(git, worktree)
    }

    /// Even to enter a worktree takes a little room.
    fn backups_to_free(self, cwd: &OsText) -> Result<BackupBrowser<'a>> {
        let git = self.git(cwd)?;
        Store::with_room(&git.common_dir, || self.backups(git.clone()))
    }
}
