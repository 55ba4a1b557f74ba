//! What can be done with backups without a move: list, show, compare, turn into a branch, and delete.

mod contents;
mod plain_git;
mod prune;
mod purge;
mod removed;

use std::collections::BTreeSet;
use std::fs;

use pi_refactor_protocol::{
    BackupDetail, BackupDiff, BackupList, BranchFromBackup, Branched, DiffBackups,
};

use self::contents::Contents;
pub(crate) use self::prune::prune;
pub(crate) use self::purge::purge;
pub(crate) use self::removed::back_up_removed_worktrees;
use crate::error::{Attempted, Code, Result, if_present};
use crate::git::{Git, Kind, RefMove, RepoPath};
use crate::tasks::paths::path_in;
use crate::tasks::records::catalog::{Catalog, Listed};
use crate::tasks::sessions::packet_files::packet_files;
use crate::worktree::Worktree;

/// A repository's backups. One that only the npm package has used has no store, and gets none.
pub(crate) struct BackupBrowser<'a> {
    git: Git,
    worktree: Option<Worktree<'a>>,
    catalog: Catalog,
}

impl<'a> BackupBrowser<'a> {
    pub(crate) fn read(git: Git, mut worktree: Option<Worktree<'a>>) -> Result<Self> {
        if let Some(worktree) = &worktree {
            // A prune has to work on a full disk.
            let _ = back_up_removed_worktrees(&git, &worktree.store);
        }
        let mut catalog = Catalog::read(&git, worktree.as_ref())?;
        if let Some(worktree) = &mut worktree {
            catalog.warnings.extend(worktree.take_warnings());
        }
        Ok(Self {
            git,
            worktree,
            catalog,
        })
    }

    pub(crate) fn list(&self, all_worktrees: bool) -> BackupList {
        let listed = self.in_scope(all_worktrees).into_iter();
        BackupList {
            backups: listed.map(|it| self.contents(it).info()).collect(),
            warnings: self.catalog.warnings.clone(),
        }
    }

    pub(crate) fn show(&self, id: &str) -> Result<BackupDetail> {
        let contents = self.find(id)?;
        let (listed, base) = (contents.listed, contents.base()?.head.commit);
        let mut detail = BackupDetail {
            backup: contents.info(),
            commits: self.git.commits_between(&base, &listed.head.commit)?,
            files: contents
                .files(&base)?
                .iter()
                .map(RepoPath::to_string)
                .collect(),
            base: Some(base.to_string()),
            left_in_place: Vec::new(),
            packet: None,
            git_commands: plain_git::commands(&contents),
            warnings: self.catalog.warnings.clone(),
        };
        if let Some((recorded, worktree)) = contents.record {
            detail.packet = recorded.packet(worktree)?;
            detail.left_in_place = recorded.backup.left_in_place.clone();
            let lack = match (&recorded.backup.stash, &listed.stash) {
                (Some(_), None) => Some("Its stash was dropped"),
                _ => recorded
                    .backup
                    .skips_stash
                    .then_some("It was made without a stash"),
            };
            detail.warnings.extend(lack.map(|lack| {
                format!(
                    "{lack}, so plain git recovers only its commits. `recover restore` has it all."
                )
            }));
        }
        Ok(detail)
    }

    pub(crate) fn diff(mut self, request: &DiffBackups) -> Result<BackupDiff> {
        if let Some(folder) = &request.objects {
            let folder = request.cwd.to_path().join(folder.to_path());
            self.git = self.git.writing_to(&folder)?;
        }
        let in_worktree = |path| path_in(&self.git.root, &request.cwd, path);
        let only = request
            .paths
            .iter()
            .map(in_worktree)
            .collect::<Result<_>>()?;
        let other = request.other.as_ref().map(|id| self.find(id)).transpose()?;
        let [old, new] = contents::trees(&self.find(&request.id)?, other.as_ref(), &only)?;
        let text = request
            .text
            .map(|form| self.git.diff_text(&old, &new, form));
        Ok(BackupDiff {
            old_tree: old.to_string(),
            new_tree: new.to_string(),
            text: text.transpose()?,
            git_dir: (self.git.kind != Kind::Repository).then(|| self.git.git_dir.into()),
            file: None,
        })
    }

    pub(crate) fn branch(&self, request: BranchFromBackup) -> Result<Branched> {
        let (contents, git) = (self.find(&request.id)?, &self.git);
        if git.kind != Kind::Repository {
            let message = format!(
                "{} has no git of its own, so it can have no branch.",
                git.root.display()
            );
            return Err(Code::NotARepository
                .refused(message, "Restore the backup itself, or some of its paths."));
        }
        let name = git.new_branch_name(&request.name)?;
        let (state, id) = (contents.after(&BTreeSet::new())?, &contents.listed.id);
        let message = format!("Uncommitted work of backup {id}");
        let commit = git.commit_listing(&state.commit, &state.listing, &message)?;
        if let Some(worktree) = &self.worktree {
            worktree.backups().return_lfs_content()?;
        }
        let creation = RefMove {
            name,
            old: None,
            new: Some(commit.clone()),
        };
        let reason = format!("pi-refactor: branch from backup {id}");
        git.move_refs([&creation], &reason)?;
        Ok(Branched {
            branch: request.name,
            committed_work: commit != state.commit,
            commit: commit.to_string(),
        })
    }

    fn contents<'b>(&'b self, listed: &'b Listed) -> Contents<'b> {
        Contents::new(listed, &self.git, self.worktree.as_ref())
    }

    fn find(&self, id: &str) -> Result<Contents<'_>> {
        Ok(self.contents(self.catalog.find(id)?))
    }

    /// Newest first.
    fn in_scope(&self, all_worktrees: bool) -> Vec<&Listed> {
        if all_worktrees {
            self.catalog.backups.iter().collect()
        } else {
            self.catalog.own().collect()
        }
    }
}

/// In one pass. Gives a warning for each stash entry that had to stay.
fn delete(worktree: &Worktree, doomed: &[Listed]) -> Result<Vec<String>> {
    let mut backups = Vec::new();
    for Listed { id, stash, .. } in doomed {
        for file in packet_files(worktree, id) {
            if_present(fs::remove_file(&file)).attempted("remove", &file)?;
        }
        backups.push((id, stash.as_ref()));
    }
    worktree.backups().delete(&backups, &worktree.git)
}
