//! Which files differ between two snapshots. This is for showing: no move rests on it.

use std::collections::BTreeSet;

use super::{Content, Snapshot};
use crate::error::Result;
use crate::git::{Entry, Git, RepoPath};

pub(crate) fn changed_files(
    git: &Git,
    old: &Snapshot,
    new: &Snapshot,
) -> Result<BTreeSet<RepoPath>> {
    let committed = git.tree_changes(&old.head.commit, &new.head.commit)?;
    let mut paths: BTreeSet<_> = committed.keys().collect();
    for side in [old, new] {
        paths.extend(side.files.keys().chain(side.staged.keys()));
    }
    let mut changed = BTreeSet::new();
    for path in paths {
        let change = committed.get(path);
        let before = PathState::of(old, path, change.map(|change| change.old.as_ref()));
        let after = PathState::of(new, path, change.map(|change| change.new.as_ref()));
        if let (Some(before), Some(after)) = (before, after)
            && !before.is_like(&after)
            && !after.is_like(&before)
        {
            changed.insert(path.clone());
        }
    }
    Ok(changed)
}

#[derive(PartialEq)]
enum PathState<'a> {
    Raw(&'a Content),
    Checkout(&'a Entry),
    /// Whatever both commits hold there.
    Unchanged,
}

impl<'a> PathState<'a> {
    /// `None` if the snapshot did not capture the path.
    fn of(
        snapshot: &'a Snapshot,
        path: &RepoPath,
        committed: Option<Option<&'a Entry>>,
    ) -> Option<Self> {
        let staged = snapshot
            .staged
            .get(path)
            .map(|staged| staged.as_ref().map(|staged| &staged.entry));
        match (snapshot.files.get(path), staged.or(committed)) {
            (Some(content), _) => Some(Self::Raw(content)),
            (None, Some(Some(entry))) => Some(Self::Checkout(entry)),
            _ if path.root_among(&snapshot.uncaptured).is_some() => None,
            (None, Some(None)) => Some(Self::Raw(&Content::Absent)),
            (None, None) => Some(Self::Unchanged),
        }
    }

    /// Committing a file does not change it.
    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Raw(Content::File { blob, mode, .. }), Self::Checkout(entry)) => {
                String::from(*blob) == entry.id.as_str()
                    && (mode & 0o100 != 0) == entry.is_executable()
            }
            _ => self == other,
        }
    }
}
