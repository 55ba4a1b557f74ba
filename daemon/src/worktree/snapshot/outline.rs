//! A snapshot of the past, from memory where it can be. Two are compared at the cost of what differs between them.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::{EitherOrBoth, Itertools};

use super::stored::{Files, Run, Stored};
use super::{Content, Snapshot};
use crate::error::Result;
use crate::git::{ObjectId, RepoPath};
use crate::store::{DocumentId, Store};

pub(crate) struct SnapshotOutline(Source);

enum Source {
    Stored(Arc<Stored>),
    Whole(Box<Snapshot>),
}

impl From<Snapshot> for SnapshotOutline {
    fn from(snapshot: Snapshot) -> Self {
        Self(Source::Whole(snapshot.into()))
    }
}

impl Snapshot {
    /// For reading the past: it proves nothing of the disk.
    pub(crate) fn recall(store: &Store, id: DocumentId) -> Result<Self> {
        SnapshotOutline::recall(store, id)?.whole(store)
    }
}

impl SnapshotOutline {
    pub(crate) fn recall(store: &Store, id: DocumentId) -> Result<Self> {
        Ok(Self(Source::Stored(store.recall(id)?)))
    }

    pub(crate) fn whole(&self, store: &Store) -> Result<Snapshot> {
        let runs = recall_runs(self.runs().iter(), store)?;
        let owned = |(path, content): (&RepoPath, &Content)| (path.clone(), content.clone());
        let lists = LISTS.map(|list| self.entries(list, &runs).map(owned).collect());
        self.with(lists, store)
    }

    /// Both snapshots, without the files that are the same in both, unless a change to HEAD or the index may bear on those.
    ///
    /// `between` is a commit that HEAD was on in between, with files that may have been otherwise then.
    pub(crate) fn beside(
        &self,
        other: &Self,
        between: Option<(&ObjectId, BTreeSet<&RepoPath>)>,
        store: &Store,
    ) -> Result<[Snapshot; 2]> {
        let (one, two) = (self.record(), other.record());
        let (commit, moved) = between.unwrap_or((&one.head.commit, BTreeSet::new()));
        if one.head.commit != two.head.commit
            || one.head.commit != *commit
            || one.staged != two.staged
        {
            return Ok([self.whole(store)?, other.whole(store)?]);
        }
        let apart_from = |own: &Self, other: &Self| {
            let others = other.runs();
            let is_shared = |at, id| others.get(at) == Some(id) || others.contains(id);
            let runs = own.runs().iter().enumerate();
            let needed = runs.filter(|(at, id)| !moved.is_empty() || !is_shared(*at, *id));
            recall_runs(needed.map(|(_, id)| id), store)
        };
        let runs = [apart_from(self, other)?, apart_from(other, self)?];
        let [mut old, mut new] = <[[Files; 2]; 2]>::default();
        for list in LISTS {
            let (ones, others) = (self.entries(list, &runs[0]), other.entries(list, &runs[1]));
            for pair in ones.merge_join_by(others, |one, other| one.0.cmp(other.0)) {
                if matches!(pair, EitherOrBoth::Both(was, is) if was.1 == is.1 && !moved.contains(was.0))
                {
                    continue;
                }
                let (was, is) = pair.left_and_right();
                for (side, entry) in [(&mut old, was), (&mut new, is)] {
                    side[list as usize].extend(entry.map(|it| (it.0.clone(), it.1.clone())));
                }
            }
        }
        Ok([self.with(old, store)?, other.with(new, store)?])
    }

    /// Its files may lie in runs instead.
    fn record(&self) -> &Snapshot {
        match &self.0 {
            Source::Stored(stored) => &stored.snapshot,
            Source::Whole(snapshot) => snapshot,
        }
    }

    fn runs(&self) -> &[DocumentId] {
        match &self.0 {
            Source::Stored(stored) => &stored.runs,
            Source::Whole(_) => &[],
        }
    }

    /// In order, as a list lies either in the record or in runs.
    fn entries<'a>(
        &'a self,
        list: List,
        runs: &'a [Arc<Run>],
    ) -> impl Iterator<Item = (&'a RepoPath, &'a Content)> {
        let own = match list {
            List::Files => &self.record().files,
            List::Ignored => &self.record().ignored.files,
        };
        let in_runs = runs.iter().filter_map(move |run| match (&**run, list) {
            (Run::Files(files), List::Files) | (Run::Ignored(files), List::Ignored) => Some(files),
            _ => None,
        });
        own.iter().chain(in_runs.flatten())
    }

    fn with(&self, [files, ignored]: [Files; 2], store: &Store) -> Result<Snapshot> {
        match &self.0 {
            Source::Stored(stored) => stored.recall_with([files, ignored], store),
            Source::Whole(snapshot) => Ok(snapshot.with_files(files, ignored)),
        }
    }
}

#[derive(Clone, Copy)]
enum List {
    Files,
    Ignored,
}

const LISTS: [List; 2] = [List::Files, List::Ignored];

fn recall_runs<'a>(
    ids: impl Iterator<Item = &'a DocumentId>,
    store: &Store,
) -> Result<Vec<Arc<Run>>> {
    ids.map(|id| store.recall(*id)).collect()
}
