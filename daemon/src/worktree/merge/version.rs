//! What one path holds at one time, whether our store has it or only git does.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;

use crate::error::Result;
use crate::git::{Entry, Git, ObjectId, RepoPath, Tracked};
use crate::worktree::snapshot::Survey;
use crate::worktree::snapshot::{Content, Snapshot, Uncaptured};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Version {
    /// Bytes as they were on disk, a link, or nothing.
    Raw(Content),
    Checkout(Entry),
    /// In the index, after `git add -N`.
    Intended(Entry),
    Uncaptured,
}

impl Version {
    pub(crate) const ABSENT: Self = Self::Raw(Content::Absent);

    pub(super) fn of_entry(entry: Option<Entry>) -> Self {
        entry.map_or(Self::ABSENT, Self::Checkout)
    }

    pub(crate) fn is_present(&self) -> bool {
        *self != Self::ABSENT && *self != Self::Uncaptured
    }

    /// Whether the two are known to be alike without reading either. Committing a file does not change it.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Raw(content), Self::Checkout(entry))
            | (Self::Checkout(entry), Self::Raw(content)) => {
                let Content::File { blob, mode, .. } = content else {
                    return false;
                };
                let entrys_mode = if mode & 0o100 == 0 {
                    0o100644
                } else {
                    0o100755
                };
                entry.mode == entrys_mode && String::from(*blob) == entry.id.as_str()
            }
            _ => self == other,
        }
    }
}

/// What each path holds in each of the commits that a merger has met.
pub(super) struct Commits<'a> {
    /// In the order in which they were met.
    places: HashMap<ObjectId, usize>,
    last: ObjectId,
    /// For a path that differs among them: its entry from each of those places on.
    differing: BTreeMap<RepoPath, BTreeMap<usize, Option<Entry>>>,
    /// Any other path is as HEAD has it now, which the index tells with no help from git.
    now: &'a Survey,
}

impl<'a> Commits<'a> {
    pub(super) fn at(now: &'a Survey) -> Self {
        let head = now.snapshot.head.commit.clone();
        Self {
            places: [(head.clone(), 0)].into(),
            last: head,
            differing: BTreeMap::new(),
            now,
        }
    }

    pub(super) fn add<'c>(
        &mut self,
        git: &Git,
        met: impl IntoIterator<Item = &'c ObjectId>,
    ) -> Result<()> {
        let (known, mut order) = (self.places.len(), vec![self.last.clone()]);
        for commit in met {
            if !self.places.contains_key(commit) {
                self.places.insert(commit.clone(), self.places.len());
                self.last = commit.clone();
                order.push(commit.clone());
            }
        }
        for (place, changes) in (known..).zip(git.changes_along(&order)?) {
            for (path, change) in changes {
                let entries = self
                    .differing
                    .entry(path)
                    .or_insert_with(|| [(0, change.old)].into());
                entries.insert(place, change.new);
            }
        }
        Ok(())
    }

    pub(super) fn entry(&self, commit: &ObjectId, path: &RepoPath) -> Option<Entry> {
        if let Some(entries) = self.differing.get(path) {
            return entry_at(entries, self.place_of(commit)).cloned();
        }
        match self.now.status.tracked.get(path) {
            Some(Tracked::Staged { in_head }) => in_head.clone(),
            _ => {
                let slot = self.now.index.slot(path)?;
                (!slot.intent_to_add).then_some(slot.entry)
            }
        }
    }

    pub(super) fn version(&self, commit: &ObjectId, path: &RepoPath) -> Version {
        Version::of_entry(self.entry(commit, path))
    }

    pub(super) fn changed(&self, old: &ObjectId, new: &ObjectId) -> Vec<RepoPath> {
        if old == new {
            return Vec::new();
        }
        let (old, new) = (self.place_of(old), self.place_of(new));
        let changed = self
            .differing
            .iter()
            .filter(|(_, entries)| entry_at(entries, old) != entry_at(entries, new));
        changed.map(|(path, _)| path.clone()).collect()
    }

    /// Each path inside that folder which any of the commits may have.
    pub(super) fn paths_inside(&self, folder: &RepoPath) -> BTreeSet<RepoPath> {
        let mut paths: BTreeSet<_> = self.now.index.paths_inside(folder).collect();
        paths.extend(keys_inside(&self.differing, folder));
        paths.extend(keys_inside(&self.now.status.tracked, folder));
        paths
    }

    pub(super) fn in_index(&self, snapshot: &Snapshot, path: &RepoPath) -> Version {
        match snapshot.staged.get(path) {
            Some(staged) => Version::of_entry(staged.as_ref().map(|staged| staged.entry.clone())),
            None => self.version(&snapshot.head.commit, path),
        }
    }

    pub(super) fn on_disk(&self, snapshot: &Snapshot, path: &RepoPath) -> Version {
        match snapshot.files.get(path) {
            Some(content) => Version::Raw(content.clone()),
            None => unless_uncaptured(self.in_index(snapshot, path), path, &snapshot.uncaptured),
        }
    }

    /// The same as `in_index`, but that it tells a path that is only intended to be added.
    pub(super) fn staged(&self, snapshot: &Snapshot, path: &RepoPath) -> Version {
        match snapshot.staged.get(path) {
            Some(Some(staged)) if staged.intent_to_add => Version::Intended(staged.entry.clone()),
            _ => self.in_index(snapshot, path),
        }
    }

    fn place_of(&self, commit: &ObjectId) -> usize {
        let place = self.places.get(commit).copied();
        place.expect("a commit is met before it is asked about")
    }
}

/// What is on disk at a path that a snapshot does not list, given what its index has there.
fn unless_uncaptured(
    tracked: Version,
    path: &RepoPath,
    uncaptured: &BTreeMap<RepoPath, Uncaptured>,
) -> Version {
    let is_uncaptured = match tracked {
        Version::Checkout(_) => matches!(
            uncaptured.get(path),
            Some(Uncaptured::Special | Uncaptured::Unreadable)
        ),
        _ => path.root_among(uncaptured).is_some(),
    };
    if is_uncaptured {
        Version::Uncaptured
    } else {
        tracked
    }
}

pub(super) fn keys_inside<T>(map: &BTreeMap<RepoPath, T>, folder: &RepoPath) -> Vec<RepoPath> {
    let prefix = folder.as_prefix();
    let from_prefix = map.range::<[u8], _>((Bound::Included(&prefix[..]), Bound::Unbounded));
    let paths = from_prefix.map(|(path, _)| path);
    paths
        .take_while(|path| path.as_bytes().starts_with(&prefix))
        .cloned()
        .collect()
}

fn entry_at(entries: &BTreeMap<usize, Option<Entry>>, place: usize) -> Option<&Entry> {
    entries.range(..=place).next_back()?.1.as_ref()
}
