//! Requests about backups that move nothing.

use pi_refactor_protocol::{BackupList, ListBackups};

use super::Job;
use super::records::{Catalog, Listed};
use crate::error::Result;

impl Job<'_> {
    pub(super) fn list_backups(self, request: ListBackups) -> Result<BackupList> {
        let git = self.git(&request.cwd)?;
        let mut worktree = self.enter_if_used(&git)?;
        let mut catalog = Catalog::read(&git, worktree.as_ref())?;
        let listed: Vec<_> = if request.all { catalog.backups.iter().collect() } else { catalog.own().collect() };
        let backups = listed.into_iter().map(Listed::info).collect();
        catalog.warnings.extend(worktree.iter_mut().flat_map(|worktree| worktree.take_warnings()));
        Ok(BackupList { backups, warnings: catalog.warnings })
    }
}
