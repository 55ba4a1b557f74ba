//! The change from one snapshot to a later one.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::error::Result;
use crate::git::RepoPath;
use crate::store::Store;
use crate::worktree::snapshot::{Content, Snapshot, Staged};

pub(crate) struct Span {
    pub(crate) from: Snapshot,
    pub(crate) to: Snapshot,
}

impl Span {
    /// Many spans are held at once, so each keeps only the paths that differ, unless HEAD moved.
    pub(crate) fn new(mut from: Snapshot, mut to: Snapshot) -> Self {
        if from.head.commit == to.head.commit {
            let mut paths = differing(&from.files, &to.files, PartialEq::eq);
            paths.extend(differing(&from.staged, &to.staged, is_same_staging));
            for side in [&mut from, &mut to] {
                side.files.retain(|path, _| paths.contains(path));
                side.staged.retain(|path, _| paths.contains(path));
            }
        }
        let paths = differing(&from.ignored.files, &to.ignored.files, PartialEq::eq);
        let roots = differing(&from.nested, &to.nested, PartialEq::eq);
        for side in [&mut from, &mut to] {
            side.ignored.files.retain(|path, _| paths.contains(path));
            side.nested.retain(|root, _| roots.contains(root));
        }
        Self { from, to }
    }

    /// The same for each nested repository that it changed, and that is there at both ends.
    pub(crate) fn nested(&self) -> impl Iterator<Item = (&RepoPath, Self)> {
        let from = self.from.nested.iter();
        from.filter_map(|(root, from)| {
            Some((
                root,
                Self::new(from.clone(), self.to.nested.get(root)?.clone()),
            ))
        })
    }

    /// Each ignored file that it changed or deleted, with what that held at either end.
    pub(crate) fn ignored_changes(&self) -> Vec<(RepoPath, [Content; 2])> {
        let mut changes = Vec::new();
        for path in differing(
            &self.from.ignored.files,
            &self.to.ignored.files,
            PartialEq::eq,
        ) {
            // The rule that ignored it may have gone.
            let ends = [self.from.ignored.files.get(&path), self.to.raw(&path)];
            let ends = ends.map(|content| content.cloned().unwrap_or(Content::Absent));
            changes.extend((ends[0] != ends[1]).then_some((path, ends)));
        }
        for (root, span) in self.nested() {
            let inner = span.ignored_changes().into_iter();
            changes.extend(inner.map(|(path, ends)| (root.join(path.as_bytes()), ends)));
        }
        changes
    }

    /// The paths that either end has otherwise than its commit.
    pub(crate) fn listed(&self) -> BTreeSet<RepoPath> {
        let mut paths = BTreeSet::new();
        for side in [&self.from, &self.to] {
            paths.extend(side.files.keys().chain(side.staged.keys()).cloned());
        }
        paths
    }

    pub(super) fn is_staged_anew(&self, path: &RepoPath) -> bool {
        match (self.from.staged.get(path), self.to.staged.get(path)) {
            (Some(old), Some(new)) => !is_same_staging(old, new),
            (old, new) => old.is_some() || new.is_some(),
        }
    }
}

/// The worktree as a move left it, from its backup's snapshot and what it wrote. `next` is the next snapshot taken.
///
/// A backup does not say what its move did to the index. So what is newly staged in `next` counts as staged since,
/// unless the move wrote that file.
pub(crate) fn after_move(
    before: Snapshot,
    backup: &crate::worktree::moves::BackupRecord,
    next: &Snapshot,
    store: &Store,
) -> Result<Snapshot> {
    let mut after = Snapshot {
        head: backup.to.clone(),
        files: before.files,
        ignored: before.ignored,
        nested: before.nested,
        ..next.clone()
    };
    after.ignored.files.extend(backup.ignored.clone());
    for (root, record) in backup.nested_records(store)? {
        if let Some(next) = next.nested.get(root) {
            let before = Snapshot::load(store, record.snapshot)?;
            after
                .nested
                .insert(root.clone(), after_move(before, &record, next, store)?);
        }
    }
    after.staged.retain(|path, staged| {
        let was_staged = before
            .staged
            .get(path)
            .is_some_and(|old| is_same_staging(old, staged));
        was_staged || backup.files.contains_key(path)
    });
    for (path, written) in &backup.files {
        let is_from_store = match written.blob() {
            Some(blob) => next.files.get(path) == Some(written) || store.holds(blob)?,
            None => true,
        };
        if is_from_store {
            after.files.insert(path.clone(), written.clone());
        } else {
            after.files.remove(path);
        }
    }
    Ok(after)
}

pub(super) fn differing<T>(
    old: &BTreeMap<RepoPath, T>,
    new: &BTreeMap<RepoPath, T>,
    is_same: impl Fn(&T, &T) -> bool,
) -> BTreeSet<RepoPath> {
    let pairs = old.iter().merge_join_by(new, |was, is| was.0.cmp(is.0));
    let changed = pairs.filter(|it| {
        !it.as_ref()
            .both()
            .is_some_and(|(was, is)| is_same(was.1, is.1))
    });
    changed.map(|it| it.into_left().0.clone()).collect()
}

/// Whether we hold a copy of the blob makes no difference.
fn is_same_staging(old: &Option<Staged>, new: &Option<Staged>) -> bool {
    let essence = |staged: &Option<Staged>| {
        staged
            .as_ref()
            .map(|it| (it.entry.clone(), it.intent_to_add))
    };
    essence(old) == essence(new)
}
