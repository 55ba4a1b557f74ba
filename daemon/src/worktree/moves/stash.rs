//! The ordinary stash that lets plain git recover an attempt. No undo depends on it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::backup::{BackupId, STASH_TITLE};
use super::plan::MovePlan;
use crate::error::{Code, Result};
use crate::git::{
    ATTRIBUTES, Entry, Git, Head, Index, NewCommit, ObjectId, Parent, RepoPath, StashEntry,
    Untracked, is_safe_everywhere,
};
use crate::store::Store;
use crate::worktree::disk::Disk;
use crate::worktree::rule_files;
use crate::worktree::snapshot::Content;

/// Git gives up on a file that vanishes or shrinks as it is read.
const TRIES: usize = 3;

/// Up to this much of the files goes into the commits' own pack, which spares a process and a file for each.
const MOST_BYTES_IN_PACK: u64 = 512 << 10;

type Changes = BTreeMap<RepoPath, Option<Entry>>;

/// The three trees of a stash: the first against HEAD, the second against the first, the last against nothing.
pub(super) struct Stash {
    index: Changes,
    worktree: Changes,
    untracked: Changes,
    /// The content that git has yet to get.
    blobs: Vec<Vec<u8>>,
    /// That which it has got.
    loose: Vec<ObjectId>,
}

/// Why git would not add each path.
pub(super) type Rejections = BTreeMap<RepoPath, String>;

impl Stash {
    /// Adds the uncommitted work to the repository, through its filters. `None` if there is none.
    pub(super) fn prepare(
        plan: &MovePlan,
        withheld: &BTreeSet<RepoPath>,
        git: &Git,
        scratch: &Path,
    ) -> Result<(Option<Self>, Rejections)> {
        let now = &plan.now;
        let mut index = Changes::new();
        for (path, staged) in &now.snapshot.staged {
            if !stays(plan, path) && !staged.as_ref().is_some_and(|it| it.intent_to_add) {
                index.insert(path.clone(), staged.as_ref().map(|it| it.entry.clone()));
            }
        }
        let (mut worktree, mut present) = (Changes::new(), Vec::new());
        for (path, content) in &now.snapshot.files {
            match content {
                _ if stays(plan, path) || !belongs_in_stash(plan, path) => {}
                _ if withheld.contains(path) => {}
                Content::Absent => drop(worktree.insert(path.clone(), None)),
                _ => present.push(path.clone()),
            }
        }

        let (unconverted, blobs) = take_unconverted(&mut present, &now.index, git);
        let (mut added, rejections) = add_files(&present, &now.index, git, scratch)?;
        let loose = added.values().map(|entry| entry.id.clone()).collect();
        added.extend(unconverted);
        let mut untracked = Changes::new();
        for (path, entry) in added {
            let tree = if is_untracked(plan, &path) {
                &mut untracked
            } else {
                &mut worktree
            };
            tree.insert(path, Some(entry));
        }
        worktree.retain(|path, entry| {
            let slot = now.index.slot(path).filter(|slot| !slot.intent_to_add);
            now.snapshot.unmerged.contains_key(path) || *entry != slot.map(|slot| slot.entry)
        });
        let is_empty = index.is_empty() && worktree.is_empty() && untracked.is_empty();
        let stash = Self {
            index,
            worktree,
            untracked,
            blobs,
            loose,
        };
        Ok(((!is_empty).then_some(stash), rejections))
    }

    /// These must be synced before a ref holds the stash.
    pub(super) fn unsynced(&self, git: &Git) -> BTreeSet<PathBuf> {
        self.loose
            .iter()
            .flat_map(|id| git.loose_files(id))
            .collect()
    }

    /// Gives the stash commit. No ref holds it yet.
    pub(super) fn commit(self, git: &Git, head: &Head, id: &BackupId) -> Result<ObjectId> {
        let on_head = || Parent::Existing(head.commit.clone());
        let part = |name: &str, parents, changes| NewCommit {
            message: format!("{name} of {}", id.stash_title()),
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
            .write_commits(&commits, &self.blobs)?
            .pop()
            .expect("there is an id for each commit"))
    }
}

/// The files that hold an ignored file's bytes under another name.
pub(super) fn private_copies(plan: &MovePlan, store: &Store) -> BTreeSet<RepoPath> {
    let files = plan.now.snapshot.files.iter();
    files
        .filter(|(path, content)| belongs_in_stash(plan, path) && content.is_private(store))
        .map(|(path, _)| path.clone())
        .collect()
}

fn stays(plan: &MovePlan, path: &RepoPath) -> bool {
    !plan.steps.contains_key(path) && path.is_within_any(&plan.stays.roots)
}

fn is_untracked(plan: &MovePlan, path: &RepoPath) -> bool {
    plan.now.status.untracked.get(path) == Some(&Untracked::File)
}

/// An untracked file that the move leaves as it is has no business among the repository's objects.
fn belongs_in_stash(plan: &MovePlan, path: &RepoPath) -> bool {
    match plan.now.index.slot(path) {
        Some(slot) if slot.skip_worktree || slot.assume_unchanged => false,
        Some(_) => plan.now.status.tracked.contains_key(path),
        None => {
            let is_displaced = plan.steps.contains_key(path) && !plan.is_private(path);
            is_displaced && is_untracked(plan, path) && !path.is_within_any(&plan.target.spared)
        }
    }
}

/// Takes out of `paths` the files that git would add just as they are. Gives their entries and their bytes.
fn take_unconverted(
    paths: &mut Vec<RepoPath>,
    index: &Index,
    git: &Git,
) -> (Vec<(RepoPath, Entry)>, Vec<Vec<u8>>) {
    let (mut disk, mut room, mut taken) = (Disk::new(&git.root), MOST_BYTES_IN_PACK, Vec::new());
    paths.retain(|path| {
        let is_plain = is_safe_everywhere(path) && disk.is_plain_file(path);
        let Some((entry, bytes)) = is_plain
            .then(|| git.read_unconverted(path, index, room))
            .flatten()
        else {
            return true;
        };
        room -= bytes.len() as u64;
        taken.push(((path.clone(), entry), bytes));
        false
    });
    taken.into_iter().unzip()
}

/// A filter may reject what an agent wrote. That must not stand in the way of taking it back, so a batch that fails
/// is halved until the file is found.
fn add_files(
    paths: &[RepoPath],
    index: &Index,
    git: &Git,
    scratch: &Path,
) -> Result<(BTreeMap<RepoPath, Entry>, Rejections)> {
    let mut bearing = rule_files::above(paths, ATTRIBUTES);
    bearing.extend(paths.iter().cloned());
    let with_entry = |path: RepoPath| index.slot(&path).map(|slot| (path, slot.entry));
    let known = bearing.into_iter().filter_map(with_entry).collect();

    let (mut added, mut rejections) = (BTreeMap::new(), Rejections::new());
    let mut batches = vec![(paths, 1)];
    while let Some((batch, nth_try)) = batches.pop() {
        match git.add_files(batch, &known, &git.root, &scratch.join("index")) {
            Ok(entries) => added.extend(entries),
            Err(_) if batch.len() == 1 && nth_try < TRIES => batches.push((batch, nth_try + 1)),
            Err(error) if !error.is(Code::GitFailed) => return Err(error),
            Err(error) if batch.len() == 1 => {
                drop(rejections.insert(batch[0].clone(), error.message))
            }
            Err(_) => {
                let (first, second) = batch.split_at(batch.len() / 2);
                batches.extend([(first, 1), (second, 1)]);
            }
        }
    }
    Ok((added, rejections))
}

impl BackupId {
    /// The backup whose title the entry has.
    pub(crate) fn named_by(entry: &StashEntry) -> Option<Self> {
        // No branch's name has a colon, so all that follows the first is the title.
        let (_, title) = entry.message.split_once(": ")?;
        Self::try_from(title.strip_prefix(STASH_TITLE)?.to_owned()).ok()
    }
}

/// As `git stash push -m` words it.
fn message(head: &Head, id: &BackupId) -> String {
    format!(
        "On {}: {}",
        head.branch
            .as_ref()
            .map_or("(no branch)".into(), |branch| branch.short()),
        id.stash_title()
    )
}
