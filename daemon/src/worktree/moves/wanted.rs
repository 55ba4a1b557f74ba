//! What the target has, in the index and on disk, at each path where that may differ from what is there now.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::target::{Scope, Target};
use crate::error::{Code, Result};
use crate::git::{Entry, Git, RepoPath, Slot, Tracked, TreeChange};
use crate::worktree::folding::Roots;
use crate::worktree::snapshot::{Content, Flags, Survey, Uncaptured};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Source {
    /// A file or a link from our store.
    Stored(Content),
    Checkout(Entry),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum OnDisk {
    Leaf(Source),
    Submodule,
    /// The target knows the path to be empty, so even an ignored file goes.
    Absent,
    /// The target says nothing of the path.
    Unknown,
    /// The target could not read the path, and so has nothing to put there.
    Untouched,
}

pub(super) struct Wanted {
    pub(super) slot: Option<Slot>,
    pub(super) on_disk: OnDisk,
}

pub(super) type Wishes = BTreeMap<RepoPath, Wanted>;

pub(super) fn wishes(git: &Git, now: &Survey, target: &Target) -> Result<Wishes> {
    let mut committed = committed_changes(git, now, target)?;
    if !now.snapshot.unmerged.is_empty() {
        // Neither the index nor git's status says what the commit has at such a path.
        let mut listing = git.listing(&target.snapshot.head.commit)?;
        for path in now.snapshot.unmerged.keys() {
            let new = listing.remove(path);
            committed.insert(path.clone(), TreeChange { old: None, new });
        }
    }
    let mut paths = paths_in_doubt(now, target);
    paths.extend(committed.keys().cloned());
    if now.folding.folds() {
        paths.extend(tracked_twins(&paths, now, target));
    }
    let mut slots = BTreeMap::new();
    for path in paths {
        refuse_escape(&path)?;
        let slot = target_slot(&path, now, target, committed.get(&path));
        slots.insert(path, slot);
    }
    if target.snapshot.flags.is_none() {
        let new = slots
            .iter()
            .filter(|(path, slot)| slot.is_some() && now.index.slot(path).is_none());
        let new = new.map(|(path, _)| path.clone()).collect();
        for path in git.outside_sparse_checkout(new)? {
            if let Some(Some(slot)) = slots.get_mut(&path) {
                slot.skip_worktree = true;
            }
        }
    }
    let mut wishes = Wishes::new();
    for (path, slot) in slots {
        let on_disk = on_disk(&path, slot.as_ref(), now, target);
        wishes.insert(path, Wanted { slot, on_disk });
    }
    for (path, content) in &target.extras.ignored {
        refuse_escape(path)?;
        let on_disk = match content {
            Content::Absent => OnDisk::Absent,
            _ => OnDisk::Leaf(Source::Stored(content.clone())),
        };
        match wishes.get(path) {
            Some(Wanted { slot: Some(_), .. }) => {}
            None if now.index.slot(path).is_some() => {}
            _ => drop(wishes.insert(
                path.clone(),
                Wanted {
                    on_disk,
                    slot: None,
                },
            )),
        }
    }
    Ok(wishes)
}

/// Those that either side has otherwise than its commit does, but for untracked files that are the same on both.
fn paths_in_doubt(now: &Survey, target: &Target) -> BTreeSet<RepoPath> {
    let mut paths: BTreeSet<_> = now
        .status
        .tracked
        .keys()
        .chain(target.stashed().keys())
        .collect();
    for side in [&now.snapshot, &target.snapshot] {
        paths.extend(side.staged.keys().chain(side.unmerged.keys()));
    }
    if let (Some(ours), Some(theirs)) = (&now.snapshot.flags, &target.snapshot.flags)
        && ours != theirs
    {
        let flagged = ours.keys().chain(theirs.keys());
        paths.extend(flagged.filter(|path| ours.get(*path) != theirs.get(*path)));
    }
    // A scope's paths have to be found, and a name that folds may stand for another.
    let spares_bystanders = !now.folding.folds() && !matches!(target.scope, Scope::Only(_));
    let files = now.snapshot.files.iter();
    for pair in files.merge_join_by(&target.snapshot.files, |is, wanted| is.0.cmp(wanted.0)) {
        let is_the_same = pair
            .as_ref()
            .both()
            .is_some_and(|(is, wanted)| is.1 == wanted.1);
        let (path, _) = pair.into_left();
        if !(spares_bystanders && is_the_same && now.status.untracked.contains_key(path)) {
            paths.insert(path);
        }
    }
    paths.into_iter().cloned().collect()
}

/// The index's entries that are, under some name, at, above or within one of `paths`, or that are spelt anew.
fn tracked_twins(paths: &BTreeSet<RepoPath>, now: &Survey, target: &Target) -> Vec<RepoPath> {
    let respelt = &now.snapshot.spellings ^ &target.snapshot.spellings;
    let roots = Roots::of(now.folding, paths.iter().chain(&respelt));
    let folders: BTreeSet<_> = paths.iter().flat_map(RepoPath::ancestors).collect();
    let folders = Roots::of(now.folding, &folders);
    let tracked = now.index.paths_inside(&RepoPath::ROOT);
    tracked
        .filter(|path| roots.cover(path) || folders.include(path))
        .collect()
}

fn committed_changes(
    git: &Git,
    now: &Survey,
    target: &Target,
) -> Result<BTreeMap<RepoPath, TreeChange>> {
    let commit = &target.snapshot.head.commit;
    let changes = git.tree_changes(&now.snapshot.head.commit, commit);
    if changes.is_err() && !commit.is_null() && git.resolve_commit(commit.as_str())?.is_none() {
        let message = format!("Commit {commit} is no longer in this repository.");
        return Err(
            Code::CommitMissing.refused(message, "Fetch it, or name another with BASE=<rev>.")
        );
    }
    changes
}

fn target_slot(
    path: &RepoPath,
    now: &Survey,
    target: &Target,
    committed: Option<&TreeChange>,
) -> Option<Slot> {
    let present = now.index.slot(path);
    let staged = target.snapshot.staged.get(path);
    let entry = match (staged, committed, now.status.tracked.get(path)) {
        (Some(staged), ..) => staged.as_ref()?.entry.clone(),
        (_, Some(change), _) => change.new.clone()?,
        (_, _, Some(Tracked::Staged { in_head })) => in_head.clone()?,
        _ => present.clone().filter(|slot| !slot.intent_to_add)?.entry,
    };
    let flags = match &target.snapshot.flags {
        Some(flags) => flags.get(path).copied(),
        None => present.as_ref().map(Flags::of),
    };
    let Flags {
        assume_unchanged,
        skip_worktree,
    } = flags.unwrap_or_default();
    let intent_to_add = matches!(staged, Some(Some(staged)) if staged.intent_to_add);
    Some(Slot {
        entry,
        assume_unchanged,
        skip_worktree,
        intent_to_add,
    })
}

fn on_disk(path: &RepoPath, slot: Option<&Slot>, now: &Survey, target: &Target) -> OnDisk {
    let checkout = |entry: &Entry| {
        if entry.is_submodule() {
            OnDisk::Submodule
        } else {
            OnDisk::Leaf(Source::Checkout(entry.clone()))
        }
    };
    let snapshot = &target.snapshot;
    let why = snapshot.uncaptured.get(path);
    let was_unread = matches!(why, Some(Uncaptured::Special | Uncaptured::Unreadable));
    // A commit alone does not say whether a skip-worktree file is on disk, so one that is there stays there.
    let may_be_off_disk = snapshot.flags.is_some() || !now.snapshot.files.contains_key(path);
    match (snapshot.files.get(path), target.stashed().get(path), slot) {
        (Some(Content::Absent), ..) | (_, Some(None), _) => OnDisk::Absent,
        (Some(content), ..) => OnDisk::Leaf(Source::Stored(content.clone())),
        (_, Some(Some(entry)), _) => checkout(entry),
        (_, _, None) => OnDisk::Unknown,
        _ if was_unread => OnDisk::Untouched,
        (_, _, Some(slot)) if slot.skip_worktree && may_be_off_disk => OnDisk::Unknown,
        (_, _, Some(slot)) => checkout(&slot.entry),
    }
}

fn refuse_escape(path: &RepoPath) -> Result<()> {
    if path.stays_inside() {
        return Ok(());
    }
    let message =
        format!("The path {path} leads out of the worktree, or into a repository's own files.");
    Err(Code::UnsafePath.refused(
        message,
        "Git would not check it out either. Go to another commit with BASE=<rev>.",
    ))
}
