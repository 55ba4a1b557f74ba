//! Three-way merges of what snapshots and commits hold, and a new snapshot from the results.
//! It changes no worktree, and does not know whose a change is.
//!
//! A [`Span`] is the change between two snapshots. A [`Merger`] gives each path's `version`s at its ends, and merges them
//! on the `workbench`. The `builder` puts the results together.

mod builder;
mod span;
mod version;
mod workbench;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub(crate) use builder::SnapshotBuilder;
pub(crate) use span::{Span, after_move};
pub(crate) use version::Version;
pub(crate) use workbench::Merged;

use self::version::Commits;
use self::workbench::{Workbench, is_submodule};
use super::snapshot::{Content, Snapshot, Survey};
use jiff::Timestamp;

use crate::error::Result;
use crate::git::{Git, ObjectId, RepoPath};
use crate::store::{Side, Store};
use crate::system::Stamp;

pub(crate) struct Merger<'a> {
    git: &'a Git,
    commits: Commits<'a>,
    workbench: Workbench<'a>,
}

/// One path at the start and the end of a span.
#[derive(Clone)]
pub(crate) struct PathChange<V = Version> {
    pub(crate) disk: [V; 2],
    pub(crate) index: [V; 2],
    /// It put something new in the index, which no commit has.
    pub(crate) stages: bool,
}

impl PathChange {
    /// False if it was only staged or committed, or if an end was not captured.
    pub(crate) fn is_seen_on_disk(&self) -> bool {
        let [before, after] = &self.disk;
        !before.is_like(after) && !self.disk.contains(&Version::Uncaptured)
    }
}

impl<'a> Merger<'a> {
    pub(super) fn new(git: &'a Git, store: &'a Store, scratch: PathBuf, now: &'a Survey) -> Self {
        Self {
            git,
            commits: Commits::at(now),
            workbench: Workbench::new(git, store, scratch),
        }
    }

    /// Call it with each snapshot before asking about that.
    pub(crate) fn meet<'s>(
        &mut self,
        snapshots: impl IntoIterator<Item = &'s Snapshot>,
    ) -> Result<()> {
        let mut commits = Vec::new();
        for snapshot in snapshots {
            commits.push(&snapshot.head.commit);
            let staged = snapshot.staged.values().flatten();
            let copies = staged.filter_map(|it| Some((it.entry.id.clone(), it.copy?)));
            self.workbench.copies.extend(copies);
        }
        self.meet_commits(commits)
    }

    /// The same for commits alone.
    pub(crate) fn meet_commits<'s>(
        &mut self,
        commits: impl IntoIterator<Item = &'s ObjectId>,
    ) -> Result<()> {
        self.commits.add(self.git, commits)
    }

    /// Each path that the span changed: on disk, in the index, or in the commit under them.
    pub(crate) fn changes(&self, span: &Span) -> BTreeMap<RepoPath, PathChange> {
        let (commits, ends) = (&self.commits, [&span.from, &span.to]);
        let mut paths = span.listed();
        paths.extend(commits.changed(&span.from.head.commit, &span.to.head.commit));
        let mut changes = BTreeMap::new();
        for path in paths {
            let disk = ends.map(|end| commits.on_disk(end, &path));
            let index = ends.map(|end| commits.staged(end, &path));
            let committed = ends.map(|end| commits.entry(&end.head.commit, &path));
            if !disk[0].is_like(&disk[1]) || index[0] != index[1] || committed[0] != committed[1] {
                let is_staged =
                    span.to.staged.contains_key(&path) && !matches!(index[1], Version::Intended(_));
                let stages = is_staged && span.is_staged_anew(&path);
                changes.insert(
                    path,
                    PathChange {
                        disk,
                        index,
                        stages,
                    },
                );
            }
        }
        changes
    }

    pub(crate) fn on_disk(&self, snapshot: &Snapshot, path: &RepoPath) -> Version {
        self.commits.on_disk(snapshot, path)
    }

    pub(crate) fn in_index(&self, snapshot: &Snapshot, path: &RepoPath) -> Version {
        self.commits.staged(snapshot, path)
    }

    /// With no commit, there is no file.
    pub(crate) fn committed(&self, commit: Option<&ObjectId>, path: &RepoPath) -> Version {
        commit.map_or(Version::ABSENT, |commit| self.commits.version(commit, path))
    }

    /// The paths in which two commits differ.
    pub(crate) fn differing(&self, old: &ObjectId, new: &ObjectId) -> Vec<RepoPath> {
        self.commits.changed(old, new)
    }

    /// Says that a merge may soon read that version, so that one git can check out many.
    pub(crate) fn expect(&mut self, path: &RepoPath, version: &Version) {
        if let Version::Checkout(entry) = version
            && !entry.is_submodule()
        {
            self.workbench
                .likely
                .entry(path.clone())
                .or_insert_with(|| entry.clone());
        }
    }

    /// Filters and line endings can make a file look changed that was only committed, or written by a move.
    pub(crate) fn is_changed(&mut self, path: &RepoPath, change: &PathChange) -> Result<bool> {
        match &change.disk {
            _ if !change.is_seen_on_disk() => Ok(false),
            [before @ Version::Raw(_), after @ Version::Checkout(entry)]
                if before.is_present() && !entry.is_submodule() =>
            {
                Ok(!self.workbench.are_alike(path, before, after)?)
            }
            _ => Ok(true),
        }
    }

    /// As they would be on disk. `None` unless it is an ordinary file of at most that size.
    pub(crate) fn bytes(
        &mut self,
        path: &RepoPath,
        version: &Version,
        most: usize,
    ) -> Result<Option<Vec<u8>>> {
        if is_submodule(version) {
            return Ok(None);
        }
        match self.workbench.content(path, version)? {
            Content::File { blob, size, .. } if size <= most as u64 => {
                self.workbench.bytes(blob).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub(crate) fn is_private(&self, version: &Version) -> bool {
        matches!(version, Version::Raw(content) if content.is_private(self.workbench.store))
    }

    /// Sees that the store has the result of a merge.
    pub(crate) fn keep(&self, content: &Content) -> Result<()> {
        self.workbench.keep(content)
    }

    /// When that file on disk was last changed.
    pub(crate) fn changed_at(&self, path: &RepoPath) -> Option<Timestamp> {
        let file = path.under(&self.git.root).symlink_metadata().ok()?;
        let (seconds, nanoseconds) = Stamp::of(&file).changed;
        Timestamp::new(seconds, nanoseconds as i32).ok()
    }

    /// That file as it is on disk, whether or not a snapshot has it.
    pub(crate) fn capture(&self, path: &RepoPath) -> Result<Version> {
        let file = path.under(&self.git.root);
        super::disk::read(&file, Some(self.workbench.store)).map(Version::Raw)
    }

    /// `ours`, with that change from one version to another.
    pub(crate) fn merge(
        &mut self,
        path: &RepoPath,
        ours: &Version,
        change: [&Version; 2],
        winner: Side,
    ) -> Result<Merged> {
        self.git.caller.check_cancelled()?;
        self.workbench.merge(path, ours, change, winner)
    }
}
