//! The index file, read and written in process: git takes tens of milliseconds for each look at a large one.
//!
//! Tests hold both directions to git's own answers. Git itself unfolds split and sparse indexes.

mod bitmap;
mod cache_tree;
#[cfg(fuzzing)]
pub(super) mod fuzzing;
mod monitor;
mod read;
mod record;
mod serialize;
#[cfg(test)]
mod tests;
mod untracked_cache;
mod write;

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use record::Record;
pub(crate) use write::IndexChange;

use super::{Entry, RepoPath};
use crate::error::{Code, Result};
use crate::system::{Stamp, StampReader, side_by_side};

/// An entry with its flags.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Slot {
    pub(crate) entry: Entry,
    pub(crate) assume_unchanged: bool,
    pub(crate) skip_worktree: bool,
    pub(crate) intent_to_add: bool,
}

impl From<Entry> for Slot {
    fn from(entry: Entry) -> Self {
        Self {
            entry,
            assume_unchanged: false,
            skip_worktree: false,
            intent_to_add: false,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Layout {
    #[default]
    Plain,
    Split,
    Sparse,
}

#[derive(Default)]
pub(crate) struct Index {
    /// Holds the records in the layout of version 3, whatever the file's version.
    bytes: Vec<u8>,
    /// Where each record starts, in path order.
    starts: Vec<usize>,
    /// The positions of the records that have a flag.
    flagged: Vec<usize>,
    submodules: Vec<usize>,
    unmerged: Vec<usize>,
    version: u32,
    id_length: usize,
    cache_tree: Option<Vec<u8>>,
    /// The records in each known folder of the cache's outline. Finding them takes a search apiece.
    outlined: OnceLock<Vec<Range<usize>>>,
    resolve_undo: Option<Vec<u8>>,
    untracked_cache: Option<Vec<u8>>,
    monitor_note: Option<Vec<u8>>,
    layout: Layout,
    /// The file that was read. `None` if there was none.
    pub(crate) stamp: Option<Stamp>,
    written: Option<SystemTime>,
}

/// An unmerged path's entries: the common ancestor's, ours and theirs.
pub(crate) type Stages<T = Entry> = [Option<T>; 3];

impl Index {
    /// For an unmerged path, its first.
    pub(crate) fn slot(&self, path: &RepoPath) -> Option<Slot> {
        self.position(path)
            .map(|position| self.record(position).slot())
    }

    pub(crate) fn has_entries_inside(&self, folder: &RepoPath) -> bool {
        !self.inside(folder).is_empty()
    }

    pub(crate) fn paths_inside(
        &self,
        folder: &RepoPath,
    ) -> impl Iterator<Item = RepoPath> + use<'_> {
        self.inside(folder)
            .map(|position| RepoPath::new(self.record(position).path()))
    }

    /// The names of the files and folders that are directly in `folder`.
    pub(crate) fn names_in(&self, folder: &RepoPath) -> Vec<&[u8]> {
        let (mut left, skipped) = (self.inside(folder), folder.as_prefix().len());
        let mut names = Vec::new();
        while !left.is_empty() {
            let rest = &self.record(left.start).path()[skipped..];
            let slash = memchr::memchr(b'/', rest);
            let name = &rest[..slash.unwrap_or(rest.len())];
            left.start = match slash {
                Some(_) => self.inside(&folder.join(name)).end,
                None => left.start + 1,
            };
            names.push(name);
        }
        names
    }

    /// The files that had been written last when they were indexed, at most `count` of them.
    pub(crate) fn newest_files(&self, count: usize) -> Vec<RepoPath> {
        let mut newest = BinaryHeap::new();
        for (position, record) in self.records().enumerate() {
            let age = Reverse((record.modified_second(), position));
            if newest.len() < count {
                newest.push(age);
            } else if let Some(mut oldest) = newest.peek_mut().filter(|oldest| oldest.0.0 < age.0.0)
            {
                *oldest = age;
            }
        }
        let records = newest
            .into_iter()
            .map(|Reverse((_, position))| self.record(position));
        let files = records.filter(|record| record.file_size().is_some() && !record.is_flagged());
        files.map(|record| RepoPath::new(record.path())).collect()
    }

    /// Whether git would call a plain file changed without reading it, as its size is not the recorded one.
    pub(crate) fn is_resized(&self, path: &RepoPath, size: u64) -> bool {
        let record = self.position(path).map(|position| self.record(position));
        let recorded = record
            .filter(|it| !it.is_flagged())
            .and_then(Record::file_size);
        recorded.is_some_and(|recorded| recorded != 0 && recorded != size as u32)
    }

    pub(crate) fn flagged(&self) -> impl Iterator<Item = (RepoPath, Slot)> {
        self.slots(&self.flagged)
    }

    pub(crate) fn submodules(&self) -> impl Iterator<Item = (RepoPath, Slot)> {
        self.slots(&self.submodules)
    }

    pub(crate) fn unmerged(&self) -> BTreeMap<RepoPath, Stages> {
        let mut unmerged = BTreeMap::<_, Stages>::new();
        for record in self.unmerged.iter().map(|at| self.record(*at)) {
            let stages = unmerged.entry(RepoPath::new(record.path())).or_default();
            stages[usize::from(record.stage()) - 1] = Some(record.slot().entry);
        }
        unmerged
    }

    pub(crate) fn refuse_if_unmerged(&self) -> Result<()> {
        match self.unmerged().into_keys().next() {
            None => Ok(()),
            Some(path) => Err(Code::UnmergedPaths.refused(
                format!("There are unmerged paths, such as {path}."),
                "Resolve the conflicts and `git add` those files, or unstage them with `git reset`.",
            )),
        }
    }

    /// Every folder that holds an entry, at any depth.
    pub(crate) fn folders(&self) -> BTreeSet<RepoPath> {
        let mut folders = BTreeSet::new();
        let mut last: &[u8] = &[];
        for path in self.records().map(|record| record.path()) {
            let folder = &path[..memchr::memrchr(b'/', path).unwrap_or(0)];
            if std::mem::replace(&mut last, folder) != folder {
                folders.extend(RepoPath::new(path).ancestors());
            }
        }
        folders
    }

    /// Whether git, if it looked, would take the file for unchanged without reading it.
    pub(crate) fn vouches_for(&self, path: &RepoPath, file: &Stamp) -> bool {
        let record = self.position(path).map(|position| self.record(position));
        record.is_some_and(|record| record.matches(file) && !self.is_racy(record))
    }

    /// The paths that git would look into, as the file's times or size are not the entry's. Gives up past `limit`.
    pub(crate) fn unvouched(&self, root: &Path, limit: usize) -> Vec<RepoPath> {
        // Each thread takes a share at a time, so that neither waits for a slower one.
        const SHARE: usize = 256;
        let (next, count) = (AtomicUsize::new(0), self.starts.len());
        let look = || {
            let mut files = StampReader::new(root);
            let starts = std::iter::repeat_with(|| next.fetch_add(SHARE, Relaxed));
            let starts = starts.take_while(|start| *start < count);
            let positions = starts.flat_map(|start| start..count.min(start + SHARE));
            let records = positions.map(|position| self.record(position));
            let unvouched = records
                .filter(|record| !record.is_flagged() && !record.is_submodule())
                .filter(|record| {
                    self.is_racy(*record)
                        || !files
                            .stamp(record.path())
                            .is_some_and(|file| record.matches(&file))
                });
            unvouched
                .take(limit + 1)
                .map(|record| RepoPath::new(record.path()))
                .collect::<Vec<_>>()
        };
        let mut paths = <[_; 2]>::from(side_by_side(look, look)).concat();
        paths.sort();
        paths
    }

    /// The paths whose entry or flags differ.
    pub(crate) fn differences(&self, other: &Self) -> Vec<RepoPath> {
        let (mut ours, mut theirs) = (0..self.starts.len(), 0..other.starts.len());
        let mut paths = Vec::new();
        loop {
            // Most records are the same to the byte, and a stretch of them is passed at once.
            const STRETCH: usize = 32;
            if ours.len().min(theirs.len()) > STRETCH
                && self.stretch(ours.start, STRETCH) == other.stretch(theirs.start, STRETCH)
            {
                ours.start += STRETCH;
                theirs.start += STRETCH;
                continue;
            }
            let a = ours.clone().next().map(|position| self.record(position));
            let b = theirs.clone().next().map(|position| other.record(position));
            let order = match (a, b) {
                (None, None) => return paths,
                (Some(a), Some(b)) => a.path().cmp(b.path()),
                (Some(_), None) => Ordering::Less,
                (None, Some(_)) => Ordering::Greater,
            };
            ours.start += usize::from(order.is_le());
            theirs.start += usize::from(order.is_ge());
            match (a.filter(|_| order.is_le()), b.filter(|_| order.is_ge())) {
                (Some(a), Some(b)) if a.says_the_same_as(b) => {}
                (a, b) => paths.extend(a.or(b).map(|record| RepoPath::new(record.path()))),
            }
        }
    }

    /// The bytes of `count` records. One more must follow them.
    fn stretch(&self, first: usize, count: usize) -> &[u8] {
        &self.bytes[self.starts[first]..self.starts[first + count]]
    }

    /// A file written in the index's own second may have changed again with no sign in its times.
    fn is_racy(&self, record: Record) -> bool {
        self.stamp
            .is_some_and(|index| i64::from(record.modified_second()) >= index.modified.0)
    }

    fn record(&self, position: usize) -> Record<'_> {
        Record::at(&self.bytes[self.starts[position]..], self.id_length)
    }

    fn records(&self) -> impl Iterator<Item = Record<'_>> {
        (0..self.starts.len()).map(|position| self.record(position))
    }

    fn slots(&self, positions: &[usize]) -> impl Iterator<Item = (RepoPath, Slot)> {
        let records = positions.iter().map(|&position| self.record(position));
        records.map(|record| (RepoPath::new(record.path()), record.slot()))
    }

    /// The position of the first record for which `before` is false.
    fn bisect(&self, before: impl Fn(&[u8]) -> bool) -> usize {
        self.starts.partition_point(|&start| {
            before(Record::at(&self.bytes[start..], self.id_length).path())
        })
    }

    fn position(&self, path: &RepoPath) -> Option<usize> {
        let position = self.bisect(|other| other < path.as_bytes());
        (position < self.starts.len() && self.record(position).path() == path.as_bytes())
            .then_some(position)
    }

    /// Where its records are, or would be. An unmerged path has several.
    fn positions_of(&self, path: &RepoPath) -> Range<usize> {
        self.bisect(|other| other < path.as_bytes())..self.bisect(|other| other <= path.as_bytes())
    }

    fn inside(&self, folder: &RepoPath) -> Range<usize> {
        let prefix = &folder.as_prefix()[..];
        self.bisect(|path| path < prefix)
            ..self.bisect(|path| path < prefix || path.starts_with(prefix))
    }
}
