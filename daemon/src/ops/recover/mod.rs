//! Requests about backups that move nothing.

mod attempt;
mod prune;

use pi_refactor_protocol::{
    BackupDetail, BackupDiff, BackupList, BranchFromBackup, Branched, DiffBackups, ListBackups,
    OsText, ShowBackup,
};

use self::attempt::Attempt;
use super::Job;
use crate::error::Result;
use crate::git::{Git, RefMove, RepoPath};
use crate::tasks::{Catalog, Listed};
use crate::worktree::Worktree;

/// A repository's backups. One that only the npm package has used has no store, and gets none.
struct Backups<'a> {
    git: Git,
    worktree: Option<Worktree<'a>>,
    catalog: Catalog,
}

impl Backups<'_> {
    fn attempt<'a>(&'a self, listed: &'a Listed) -> Attempt<'a> {
        Attempt::new(listed, &self.git, self.worktree.as_ref())
    }

    fn find(&self, id: &str) -> Result<Attempt<'_>> {
        Ok(self.attempt(self.catalog.find(id)?))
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

impl<'a> Job<'a> {
    fn backups(self, cwd: &OsText) -> Result<Backups<'a>> {
        let git = self.git(cwd)?;
        let mut worktree = self.enter_if_used(&git)?;
        let mut catalog = Catalog::read(&git, worktree.as_ref())?;
        catalog
            .warnings
            .extend(worktree.iter_mut().flat_map(Worktree::take_warnings));
        Ok(Backups {
            git,
            worktree,
            catalog,
        })
    }

    pub(super) fn list_backups(self, request: ListBackups) -> Result<BackupList> {
        let backups = self.backups(&request.cwd)?;
        let infos = backups
            .in_scope(request.all)
            .into_iter()
            .map(|listed| backups.attempt(listed).info());
        Ok(BackupList {
            backups: infos.collect(),
            warnings: backups.catalog.warnings,
        })
    }

    pub(super) fn show_backup(self, request: ShowBackup) -> Result<BackupDetail> {
        let backups = self.backups(&request.cwd)?;
        let attempt = backups.find(&request.id)?;
        let (listed, base) = (attempt.listed, attempt.base()?.head.commit);
        let backup = listed.recorded.as_ref().map(|recorded| &recorded.backup);
        let packet = attempt.record.map(|(it, worktree)| it.packet(worktree));
        let mut warnings = backups.catalog.warnings.clone();
        if listed.stash.is_none() && backup.is_some_and(|backup| backup.stash.is_some()) {
            let warning = "Its stash was dropped, so plain git recovers only its commits. `recover restore` has it all.";
            warnings.push(warning.into());
        }
        Ok(BackupDetail {
            backup: attempt.info(),
            commits: backups.git.commits_between(&base, &listed.head.commit)?,
            files: attempt
                .files(&base)?
                .iter()
                .map(RepoPath::to_string)
                .collect(),
            base: Some(base.to_string()),
            left_in_place: backup
                .map(|backup| backup.left_in_place.clone())
                .unwrap_or_default(),
            packet: packet.transpose()?.flatten(),
            git_commands: git_commands(listed),
            warnings,
        })
    }

    pub(super) fn diff_backups(self, request: DiffBackups) -> Result<BackupDiff> {
        let backups = self.backups(&request.cwd)?;
        let other = request.other.map(|id| backups.find(&id)).transpose()?;
        let [old, new] = attempt::trees(&backups.find(&request.id)?, other.as_ref())?;
        let text = request
            .text
            .map(|form| backups.git.diff_text(&old, &new, form))
            .transpose()?;
        Ok(BackupDiff {
            old_tree: old.to_string(),
            new_tree: new.to_string(),
            text,
        })
    }

    pub(super) fn branch_from_backup(self, request: BranchFromBackup) -> Result<Branched> {
        let backups = self.backups(&request.cwd)?;
        let (attempt, git) = (backups.find(&request.id)?, &backups.git);
        let name = git.new_branch_name(&request.name)?;
        let (state, id) = (attempt.after()?, &attempt.listed.id);
        let commit = git.commit_listing(
            &state.commit,
            &state.listing,
            &format!("Uncommitted work of backup {id}"),
        )?;
        backups
            .worktree
            .iter()
            .try_for_each(|worktree| worktree.backups().return_lfs_content())?;
        let creation = RefMove {
            name,
            old: None,
            new: Some(commit.clone()),
        };
        git.move_refs(
            [&creation],
            &format!("pi-refactor: branch from backup {id}"),
        )?;
        Ok(Branched {
            branch: request.name,
            committed_work: commit != state.commit,
            commit: commit.to_string(),
        })
    }
}

/// They move no branch and overwrite nothing. They hold only ids, so none needs quoting.
fn git_commands(listed: &Listed) -> Vec<String> {
    let Listed {
        id,
        head,
        stash,
        recorded,
        ..
    } = listed;
    let mut commands = vec![
        "git stash --include-untracked".to_owned(),
        format!(
            "git switch --no-overwrite-ignore --create attempt-{id} {}",
            head.commit
        ),
    ];
    commands.extend(
        stash
            .iter()
            .map(|stash| format!("git stash apply --index {stash}")),
    );
    let other_tips = recorded.iter().flat_map(|it| it.backup.other_tips());
    commands.extend(
        other_tips
            .zip(2..)
            .map(|(tip, nth)| format!("git branch attempt-{id}-{nth} {tip}")),
    );
    commands
}
