//! What all work in a worktree needs, lent for as long as one request holds its lock.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::disk::Disk;
use super::identity::WorktreeId;
use super::scratch::Scratch;
use super::snapshot::Snapshot;
use crate::Settings;
use crate::error::{Attempted, Code, Result};
use crate::git::{Git, RepoPath};
use crate::store::{self, Store};

#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub(crate) git: &'a Git,
    pub(crate) store: &'a Store,
    pub(crate) settings: &'a Settings,
    pub(crate) id: Option<&'a WorktreeId>,
    /// `<git dir>/pi-refactor`.
    pub(crate) folder: &'a Path,
    /// It is gone after this request.
    pub(crate) scratch: &'a Scratch,
    /// Set if `git` is that of a repository inside the worktree. The store is still the outer one's.
    pub(crate) nest: Option<&'a RepoPath>,
}

/// A submodule or another repository inside the worktree.
pub(crate) struct Nest {
    pub(crate) git: Git,
    path: RepoPath,
    folder: PathBuf,
}

impl Nest {
    /// It lacks some if it was cloned anew, or has collected them.
    pub(crate) fn has_commits_of<'s>(
        &self,
        snapshots: impl IntoIterator<Item = &'s Snapshot>,
    ) -> Result<bool> {
        let commits = snapshots.into_iter().map(|it| &it.head.commit);
        let commits: Vec<_> = commits.filter(|it| !it.is_null()).collect();
        let found = self
            .git
            .look_up_commits(commits.iter().map(|it| it.as_str()))?;
        Ok(found.iter().all(Option::is_some))
    }

    pub(crate) fn warning_of_missing_commit(root: &RepoPath) -> String {
        format!("{root} stays as it is, as it no longer has the commit that it was on.")
    }

    /// A linked worktree of the outer repository is none: other sessions work there.
    pub(crate) fn at(outer: Site, path: &RepoPath) -> Result<Self> {
        let root = path.under(&outer.git.root);
        let git = Git::discover(&root, &outer.git.caller)?;
        if git.root != root || git.common_dir == outer.git.common_dir {
            let message = format!("{path} is no longer a repository of its own.");
            return Err(
                Code::NotARepository.failed(message, "Put it back, then run the command again.")
            );
        }
        Ok(Self {
            folder: git.git_dir.join(store::FOLDER),
            path: path.clone(),
            git,
        })
    }

    pub(crate) fn site<'a>(&'a self, outer: Site<'a>) -> Site<'a> {
        Site {
            git: &self.git,
            folder: &self.folder,
            nest: Some(&self.path),
            ..outer
        }
    }
}

impl<'a> Site<'a> {
    /// A new folder that nothing else uses, and that is gone after this request.
    pub(crate) fn scratch_folder(self) -> Result<PathBuf> {
        let scratch = self.scratch.path()?;
        let folder = TempDir::new_in(scratch).attempted("write in", scratch)?;
        Ok(folder.keep())
    }

    pub(super) fn disk(self) -> Disk<'a> {
        Disk::new(&self.git.root)
    }
}
