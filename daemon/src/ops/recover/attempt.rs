//! What a backup holds and what it began from, in git's terms.

use std::collections::BTreeSet;

use pi_refactor_protocol::BackupInfo;

use crate::error::Result;
use crate::git::{Git, Head, Listing, ObjectId, RepoPath};
use crate::tasks::{Listed, Recorded};
use crate::worktree::{Snapshot, Worktree};

pub(super) struct Attempt<'a> {
    pub(super) listed: &'a Listed,
    pub(super) git: &'a Git,
    /// `None` if the backup is a ref and a stash, and no more.
    pub(super) record: Option<(&'a Recorded, &'a Worktree<'a>)>,
}

/// One side of a diff.
pub(super) struct State {
    pub(super) commit: ObjectId,
    pub(super) listing: Listing,
    /// Files that were there, but that git ignored.
    ignored: BTreeSet<RepoPath>,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(
        listed: &'a Listed,
        git: &'a Git,
        worktree: Option<&'a Worktree<'a>>,
    ) -> Self {
        Self {
            listed,
            git,
            record: listed.recorded.as_ref().zip(worktree),
        }
    }

    /// Where the attempt began. With no record of that, where its commits leave the history of what replaced them.
    pub(super) fn base(&self) -> Result<Snapshot> {
        let Listed { head, .. } = self.listed;
        let successor = match self.record {
            Some((Recorded { backup, note }, worktree)) => match note.base() {
                Some(base) => return Snapshot::load(&worktree.store, base),
                None => Some(backup.to.commit.clone()),
            },
            None => {
                let branch = head
                    .branch
                    .as_ref()
                    .map(|branch| self.git.resolve_commit(&branch.to_string()));
                branch
                    .transpose()?
                    .flatten()
                    .map_or_else(|| self.git.resolve_commit("HEAD"), |tip| Ok(Some(tip)))?
            }
        };
        let fork = successor
            .map(|tip| self.git.merge_base(&head.commit, &tip))
            .transpose()?
            .flatten();
        Ok(Snapshot::of_commit(Head {
            commit: fork.unwrap_or_else(|| head.commit.clone()),
            branch: None,
        }))
    }

    /// The paths that the move wrote or removed.
    pub(super) fn files(&self, base: &ObjectId) -> Result<BTreeSet<RepoPath>> {
        if let Some((recorded, _)) = self.record {
            return Ok(recorded.backup.files.keys().cloned().collect());
        }
        let committed = self
            .git
            .tree_changes(base, &self.listed.head.commit)?
            .into_keys();
        Ok(committed
            .chain(
                self.listed
                    .stash_contents(self.git)?
                    .into_iter()
                    .flat_map(|it| it.into_keys()),
            )
            .collect())
    }

    /// A backup that git cannot count is listed all the same.
    pub(super) fn info(&self) -> BackupInfo {
        let counted = || {
            let base = self.base().ok()?.head.commit;
            let commits = self
                .git
                .commits_between(&base, &self.listed.head.commit)
                .ok()?
                .len();
            Some(BackupInfo {
                commits,
                files: self.files(&base).ok()?.len(),
                ..self.listed.info()
            })
        };
        self.record
            .is_none()
            .then(counted)
            .flatten()
            .unwrap_or_else(|| self.listed.info())
    }

    fn left_in_place(&self, path: &RepoPath) -> bool {
        self.record.is_some_and(|(Recorded { backup, .. }, _)| {
            path.is_within_any(&backup.spared) && !backup.files.contains_key(path)
        })
    }

    fn before(&self) -> Result<State> {
        let base = self.base()?;
        match self.record {
            Some((_, worktree)) => self.state_of(base, worktree),
            None => State::of_commit(self.git, &base.head.commit),
        }
    }

    pub(super) fn after(&self) -> Result<State> {
        if let Some((recorded, worktree)) = self.record {
            return self.state_of(worktree.backups().snapshot_of(&recorded.backup)?, worktree);
        }
        let mut state = State::of_commit(self.git, &self.listed.head.commit)?;
        for (path, entry) in self.listed.stash_contents(self.git)?.into_iter().flatten() {
            match entry {
                Some(entry) => state.listing.insert(path, entry),
                None => state.listing.remove(&path),
            };
        }
        Ok(state)
    }

    fn state_of(&self, snapshot: Snapshot, worktree: &Worktree) -> Result<State> {
        let listing = snapshot.listing(worktree.site(), |path| self.left_in_place(path))?;
        let unlisted = snapshot
            .files
            .into_iter()
            .filter(|(path, it)| it.is_present() && !listing.contains_key(path));
        Ok(State {
            ignored: unlisted.map(|(path, _)| path).collect(),
            commit: snapshot.head.commit,
            listing,
        })
    }
}

impl State {
    fn of_commit(git: &Git, commit: &ObjectId) -> Result<Self> {
        Ok(Self {
            commit: commit.clone(),
            listing: git.listing(commit)?,
            ignored: BTreeSet::new(),
        })
    }
}

/// The trees from the start of `first` to its end, or from its end to that of `second`.
pub(super) fn trees(first: &Attempt, second: Option<&Attempt>) -> Result<[ObjectId; 2]> {
    let [old, new] = match second {
        Some(second) => [first.after()?, second.after()?],
        None => [first.before()?, first.after()?],
    };
    // Left out of one side alone, such a file would show whole, as added or as deleted.
    let is_hidden = |path: &RepoPath| {
        [&old.ignored, &new.ignored]
            .iter()
            .any(|ignored| ignored.contains(path))
            || second
                .into_iter()
                .chain([first])
                .any(|attempt| attempt.left_in_place(path))
    };
    let tree = |commit: &ObjectId, mut listing: Listing| {
        listing.retain(|path, _| !is_hidden(path));
        first.git.tree_of(
            &first
                .git
                .commit_listing(commit, &listing, "pi-refactor diff")?,
        )
    };
    Ok([
        tree(&old.commit, old.listing)?,
        tree(&new.commit, new.listing)?,
    ])
}
