//! What the target has, in the index and on disk, at each path where that may differ from what is there now.

use std::collections::{BTreeMap, BTreeSet};

use super::Target;
use crate::error::{Code, Result};
use crate::git::{Entry, RepoPath, Slot, Tracked, TreeChange};
use crate::worktree::Worktree;
use crate::worktree::snapshot::survey::Survey;
use crate::worktree::snapshot::{Content, Flags, Uncaptured};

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

impl Worktree<'_> {
    pub(super) fn wanted(
        &self,
        now: &Survey,
        target: &Target,
    ) -> Result<BTreeMap<RepoPath, Wanted>> {
        let committed = self.committed_changes(now, target)?;
        let sides = [&now.snapshot, &target.snapshot];
        let mut paths: BTreeSet<_> = committed.keys().chain(target.stashed.keys()).collect();
        paths.extend(
            sides
                .iter()
                .flat_map(|side| side.files.keys().chain(side.staged.keys())),
        );
        paths.extend(now.status.tracked.keys());
        if let [Some(ours), Some(theirs)] = sides.map(|side| side.flags.as_ref()) {
            let flagged = ours.keys().chain(theirs.keys());
            paths.extend(
                flagged.filter(|path| ours != theirs && ours.get(*path) != theirs.get(*path)),
            );
        }

        let mut slots = BTreeMap::new();
        for path in paths {
            refuse_escape(path)?;
            slots.insert(path, target_slot(path, now, target, committed.get(path)));
        }
        if target.snapshot.flags.is_none() {
            let new = slots
                .iter()
                .filter(|(path, slot)| slot.is_some() && now.index.slot(path).is_none());
            for path in self
                .git
                .outside_sparse_checkout(new.map(|(path, _)| (*path).clone()).collect())?
            {
                slots
                    .get_mut(&path)
                    .into_iter()
                    .flatten()
                    .for_each(|slot| slot.skip_worktree = true);
            }
        }
        let wanted = |(path, slot): (&RepoPath, Option<Slot>)| {
            (
                path.clone(),
                Wanted {
                    on_disk: on_disk(path, slot.as_ref(), now, target),
                    slot,
                },
            )
        };
        Ok(slots.into_iter().map(wanted).collect())
    }

    fn committed_changes(
        &self,
        now: &Survey,
        target: &Target,
    ) -> Result<BTreeMap<RepoPath, TreeChange>> {
        let commit = &target.snapshot.head.commit;
        self.git
            .tree_changes(&now.snapshot.head.commit, commit)
            .or_else(|error| {
                if self.git.resolve_commit(commit.as_str())?.is_some() {
                    return Err(error);
                }
                let message = format!("Commit {commit} is no longer in this repository.");
                Err(Code::CommitMissing
                    .refused(message, "Fetch it, or name another with BASE=<rev>."))
            })
    }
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
    let intent_to_add =
        staged.is_some_and(|staged| staged.as_ref().is_some_and(|staged| staged.intent_to_add));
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
    match (snapshot.files.get(path), target.stashed.get(path), slot) {
        (Some(Content::Absent), ..) | (_, Some(None), _) => OnDisk::Absent,
        (Some(content), ..) => OnDisk::Leaf(Source::Stored(content.clone())),
        (_, Some(Some(entry)), _) => checkout(entry),
        (_, _, None) => OnDisk::Unknown,
        _ if matches!(
            snapshot.uncaptured.get(path),
            Some(Uncaptured::Special | Uncaptured::Unreadable)
        ) =>
        {
            OnDisk::Untouched
        }
        // A commit alone does not say whether such a file is on disk, so one that is there stays there.
        (_, _, Some(slot))
            if slot.skip_worktree
                && (snapshot.flags.is_some() || !now.snapshot.files.contains_key(path)) =>
        {
            OnDisk::Unknown
        }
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
