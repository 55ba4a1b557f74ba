//! The ordinary stash that lets plain git recover an attempt. No undo depends on it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::rule_files::{self, ATTRIBUTES};
use super::{BackupId, Plan};
use crate::error::{Code, Result};
use crate::git::{Entry, Git, Head, NewCommit, ObjectId, Parent, RepoPath, Untracked};
use crate::worktree::snapshot::Content;

/// Git gives up on a file that vanishes or shrinks as it is read.
const TRIES: usize = 3;

type Changes = BTreeMap<RepoPath, Option<Entry>>;

/// The three trees of a stash: the first against HEAD, the second against the first, the last against nothing.
pub(super) struct Stash {
    index: Changes,
    worktree: Changes,
    untracked: Changes,
}

/// Why git would not add each path.
pub(super) type Rejections = BTreeMap<RepoPath, String>;

impl Stash {
    /// Adds the uncommitted work to the repository, through its filters. `None` if there is none.
    pub(super) fn prepare(
        plan: &Plan,
        git: &Git,
        scratch: &Path,
    ) -> Result<(Option<Self>, Rejections)> {
        let now = &plan.now;
        let stays = |path: &RepoPath| {
            !plan.steps.contains_key(path) && path.is_within_any(&plan.stays.roots)
        };
        let mut index = Changes::new();
        for (path, staged) in now.snapshot.staged.iter().filter(|(path, _)| !stays(path)) {
            if !staged.as_ref().is_some_and(|staged| staged.intent_to_add) {
                index.insert(
                    path.clone(),
                    staged.as_ref().map(|staged| staged.entry.clone()),
                );
            }
        }
        let is_untracked =
            |path: &RepoPath| now.status.untracked.get(path) == Some(&Untracked::File);
        let is_reported = |path: &RepoPath| match now.index.slot(path) {
            Some(slot) => {
                now.status.tracked.contains_key(path)
                    && !slot.skip_worktree
                    && !slot.assume_unchanged
            }
            None => is_untracked(path) && !path.is_within_any(&plan.target.spared),
        };
        let files = now
            .snapshot
            .files
            .iter()
            .filter(|(path, _)| is_reported(path) && !stays(path));
        let (deleted, present): (Vec<_>, Vec<_>) =
            files.partition(|(_, content)| **content == Content::Absent);

        let paths: Vec<_> = present.into_iter().map(|(path, _)| path.clone()).collect();
        let known = rule_files::above(&paths, ATTRIBUTES)
            .into_iter()
            .chain(paths.iter().cloned());
        let known = known
            .filter_map(|path| Some((path.clone(), now.index.slot(&path)?.entry)))
            .collect();
        let (mut added, mut rejections, mut batches) =
            (BTreeMap::new(), Rejections::new(), vec![&paths[..]]);
        while let Some(batch) = batches.pop() {
            let add = || git.add_files(batch, &known, &git.root, &scratch.join("index"));
            let tries = if batch.len() == 1 { TRIES } else { 1 };
            match (
                (1..tries).fold(add(), |added, _| added.or_else(|_| add())),
                batch,
            ) {
                (Ok(entries), _) => added.extend(entries),
                (Err(error), _) if !error.is(Code::GitFailed) => return Err(error),
                // A filter may reject what an agent wrote. That must not stand in the way of taking it back.
                (Err(error), [path]) => drop(rejections.insert(path.clone(), error.message)),
                (Err(_), _) => batches.extend(<[_; 2]>::from(batch.split_at(batch.len() / 2))),
            }
        }

        let (untracked, mut worktree): (Changes, Changes) = added
            .into_iter()
            .map(|(path, entry)| (path, Some(entry)))
            .partition(|(path, _)| is_untracked(path));
        worktree.extend(deleted.into_iter().map(|(path, _)| (path.clone(), None)));
        let in_index = |path: &RepoPath| {
            now.index
                .slot(path)
                .filter(|slot| !slot.intent_to_add)
                .map(|slot| slot.entry)
        };
        worktree.retain(|path, entry| *entry != in_index(path));
        let is_empty = index.is_empty() && worktree.is_empty() && untracked.is_empty();
        Ok((
            (!is_empty).then_some(Self {
                index,
                worktree,
                untracked,
            }),
            rejections,
        ))
    }

    /// These must be synced before a ref holds the stash.
    pub(super) fn unsynced(&self, git: &Git) -> BTreeSet<PathBuf> {
        let entries = self
            .worktree
            .values()
            .chain(self.untracked.values())
            .flatten();
        entries
            .flat_map(|entry| git.loose_files(&entry.id))
            .collect()
    }

    /// Gives the stash commit. No ref holds it yet.
    pub(super) fn commit(self, git: &Git, head: &Head, id: &BackupId) -> Result<ObjectId> {
        let on_head = || Parent::Existing(head.commit.clone());
        let part = |name: &str, parents, changes| NewCommit {
            message: format!("{name} of {}", title(id)),
            parents,
            changes,
        };
        let mut changes = self.index.clone();
        changes.extend(self.worktree);
        let mut commits = vec![part("index", vec![on_head()], self.index)];
        if !self.untracked.is_empty() {
            commits.push(part("untracked files", Vec::new(), self.untracked));
        }
        let parents = [on_head()]
            .into_iter()
            .chain((0..commits.len()).map(Parent::New))
            .collect();
        commits.push(NewCommit {
            message: message(head, id),
            parents,
            changes,
        });
        Ok(git
            .write_commits(&commits)?
            .pop()
            .expect("there is an id for each commit"))
    }
}

pub(super) fn title(id: &BackupId) -> String {
    format!("pi-refactor backup {id}")
}

/// As `git stash push -m` words it.
pub(super) fn message(head: &Head, id: &BackupId) -> String {
    format!(
        "On {}: {}",
        head.branch
            .as_ref()
            .map_or("(no branch)".into(), |branch| branch.short()),
        title(id)
    )
}
