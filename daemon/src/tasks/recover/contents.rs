//! What a backup holds and what it began from, in git's terms.

use std::collections::BTreeSet;

use pi_refactor_protocol::BackupInfo;

use crate::error::{Code, Result};
use crate::git::{Git, Head, Listing, ObjectId, RepoPath};
use crate::tasks::records::catalog::Listed;
use crate::tasks::records::recorded::RecordedMove;
use crate::worktree::{Snapshot, Worktree};

pub(super) struct Contents<'a> {
    pub(super) listed: &'a Listed,
    pub(super) git: &'a Git,
    /// `None` if the backup is a ref and a stash, and no more.
    pub(super) record: Option<(&'a RecordedMove, &'a Worktree<'a>)>,
}

/// One side of a diff.
pub(super) struct State {
    pub(super) commit: ObjectId,
    pub(super) listing: Listing,
    /// Files that were there, but that git ignored.
    ignored: BTreeSet<RepoPath>,
}

impl<'a> Contents<'a> {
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
        let head = &self.listed.head.commit;
        let successor = match self.record {
            Some((RecordedMove { backup, note }, worktree)) => match note.base() {
                Some(base) => return Snapshot::load(&worktree.store, base),
                None => Some(backup.to.commit.clone()),
            },
            None => self.present_tip()?,
        };
        let fork = match successor {
            Some(tip) => self.git.merge_base(head, &tip)?,
            None => None,
        };
        Ok(Snapshot::of_commit(Head {
            commit: fork.unwrap_or_else(|| head.clone()),
            branch: None,
        }))
    }

    /// Of the attempt's branch, or else HEAD.
    fn present_tip(&self) -> Result<Option<ObjectId>> {
        if let Some(branch) = &self.listed.head.branch
            && let Some(tip) = self.git.resolve_commit(&branch.to_string())?
        {
            return Ok(Some(tip));
        }
        self.git.resolve_commit("HEAD")
    }

    /// The paths that the move wrote or removed.
    pub(super) fn files(&self, base: &ObjectId) -> Result<BTreeSet<RepoPath>> {
        if let Some((recorded, worktree)) = self.record {
            return Ok(worktree
                .backups()
                .all_moved(&recorded.backup)?
                .into_keys()
                .collect());
        }
        let committed = self.git.tree_changes(base, &self.listed.head.commit)?;
        let mut files: BTreeSet<_> = committed.into_keys().collect();
        for stashed in self.listed.stash_contents(self.git)? {
            files.extend(stashed.into_keys());
        }
        Ok(files)
    }

    /// A backup that git cannot count is listed all the same.
    pub(super) fn info(&self) -> BackupInfo {
        let mut info = self.listed.info();
        if self.record.is_none()
            && let Ok(counts) = self.commits_and_files()
        {
            (info.commits, info.files) = counts;
        }
        info
    }

    fn commits_and_files(&self) -> Result<(usize, usize)> {
        let base = self.base()?.head.commit;
        let commits = self.git.commits_between(&base, &self.listed.head.commit)?;
        Ok((commits.len(), self.files(&base)?.len()))
    }

    fn left_in_place(&self, path: &RepoPath) -> bool {
        self.record.is_some_and(|(RecordedMove { backup, .. }, _)| {
            path.is_within_any(&backup.spared) && !backup.files.contains_key(path)
        })
    }

    /// `None` if the backup is a ref and a stash, and no more.
    fn snapshot(&self) -> Result<Option<Snapshot>> {
        let load = |(recorded, worktree): (&RecordedMove, &Worktree)| {
            worktree.backups().snapshot_of(&recorded.backup)
        };
        self.record.map(load).transpose()
    }

    fn before(&self, withheld: &BTreeSet<RepoPath>) -> Result<State> {
        let base = self.base()?;
        match self.record {
            Some((_, worktree)) => self.state_of(base, worktree, withheld),
            None => State::of_commit(self.git, &base.head.commit),
        }
    }

    /// A `withheld` path stays as the commit has it.
    pub(super) fn after(&self, withheld: &BTreeSet<RepoPath>) -> Result<State> {
        if let Some((snapshot, (_, worktree))) = self.snapshot()?.zip(self.record) {
            return self.state_of(snapshot, worktree, withheld);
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

    fn state_of(
        &self,
        snapshot: Snapshot,
        worktree: &Worktree,
        withheld: &BTreeSet<RepoPath>,
    ) -> Result<State> {
        let mut site = worktree.site();
        site.git = self.git;
        let listing = snapshot.listing(site, |path| {
            withheld.contains(path) || self.left_in_place(path)
        })?;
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

/// The trees from the start of `first` to its end, or from its end to that of `second`. With any paths, only those.
pub(super) fn trees(
    first: &Contents,
    second: Option<&Contents>,
    only: &BTreeSet<RepoPath>,
) -> Result<[ObjectId; 2]> {
    let other = second.map_or_else(|| first.base().map(Some), Contents::snapshot)?;
    // No diff shows these, so the repository need not get their content.
    let same = same_files(first.snapshot()?.zip(other));
    let [old, new] = match second {
        Some(second) => [first.after(&same)?, second.after(&same)?],
        None => [first.before(&same)?, first.after(&same)?],
    };
    // Left out of one side alone, such a file would show whole, as added or as deleted.
    let is_hidden = |path: &RepoPath| {
        let is_ignored = old.ignored.contains(path) || new.ignored.contains(path);
        is_ignored
            || same.contains(path)
            || first.left_in_place(path)
            || second.is_some_and(|it| it.left_in_place(path))
    };
    let is_asked_for = |path: &RepoPath| only.is_empty() || path.is_within_any(only);
    let [old, new] = [old.listing, new.listing].map(|mut listing| {
        listing.retain(|path, _| is_asked_for(path) && !is_hidden(path));
        listing
    });
    let is_known = |root: &&RepoPath| {
        old.keys()
            .chain(new.keys())
            .chain(&same)
            .any(|it| it.is_within(root))
    };
    if let Some(unknown) = only.iter().find(|root| !is_known(root)) {
        return Err(Code::NotInBackup.refused(
            format!("Neither side of that diff has {unknown}."),
            "`pi-refactor recover show ID` lists its files. A path starts at the folder that you are in.",
        ));
    }
    Ok([first.git.write_tree(&old)?, first.git.write_tree(&new)?])
}

/// The uncommitted files that both have alike, and that neither has staged.
fn same_files(sides: Option<(Snapshot, Snapshot)>) -> BTreeSet<RepoPath> {
    let Some((one, other)) = sides else {
        return BTreeSet::new();
    };
    let is_staged = |path| one.staged.contains_key(path) || other.staged.contains_key(path);
    let files = one.files.iter();
    let same = files
        .filter(|(path, content)| other.files.get(*path) == Some(content) && !is_staged(*path));
    same.map(|(path, _)| path.clone()).collect()
}
