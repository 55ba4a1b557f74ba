//! The record of the snapshot taken before a move, with everything that the move displaces.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use pi_refactor_protocol::LeftInPlace;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::StashMove;
use crate::error::Result;
use crate::git::{Head, ObjectId, RefMove, RefName, RepoPath};
use crate::store::{Document, DocumentId, Held, Shelf, Store};
use crate::worktree::identity::WorktreeId;
use crate::worktree::pins;
use crate::worktree::snapshot::{Content, Snapshot};

pub(crate) const BACKUP_REFS: &str = "refs/pi-refactor/backups";
pub(super) const STASH_TITLE: &str = "pi-refactor backup ";
const ID_FORMAT: &str = "%Y%m%d%H%M%S%3f";

/// UTC, `YYYYMMDDhhmmssSSS`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct BackupId(Timestamp);

impl BackupId {
    /// Now, or just after `newest` if the clock has gone back.
    pub(super) fn after(newest: Option<Self>) -> Self {
        let now = Timestamp::from_millisecond(Timestamp::now().as_millisecond());
        let now = now.expect("now is a time");
        let next = newest.and_then(|id| id.0.checked_add(SignedDuration::from_millis(1)).ok());
        Self(next.map_or(now, |next| next.max(now)))
    }

    pub(crate) fn time(&self) -> Timestamp {
        self.0
    }

    pub(crate) fn reference(&self) -> RefName {
        RefName::new(format!("{BACKUP_REFS}/{self}"))
    }

    /// What the names of its own pins begin with. They need no record, so they outlast the store.
    pub(super) fn pins(&self) -> String {
        format!("{}{self}-", pins::PREFIX)
    }

    /// Says that a linked worktree made it, should its record be lost.
    pub(crate) fn owner_ref(&self, worktree: &WorktreeId) -> RefName {
        RefName::new(self.owner_refs() + &hex::encode(&worktree.tag))
    }

    /// What that ref's name begins with, whichever the worktree.
    pub(crate) fn owner_refs(&self) -> String {
        self.pins() + "worktree-"
    }

    /// What its stash's message ends with.
    pub(super) fn stash_title(&self) -> String {
        format!("{STASH_TITLE}{self}")
    }
}

impl TryFrom<String> for BackupId {
    type Error = String;

    fn try_from(text: String) -> std::result::Result<Self, String> {
        let time =
            DateTime::strptime(ID_FORMAT, &text).and_then(|time| TimeZone::UTC.to_timestamp(time));
        time.ok()
            .map(Self)
            .filter(|id| id.to_string() == text)
            .ok_or_else(|| format!("{text} is not a backup's id"))
    }
}

impl From<BackupId> for String {
    fn from(id: BackupId) -> Self {
        id.to_string()
    }
}

impl fmt::Display for BackupId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.strftime(ID_FORMAT).fmt(formatter)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct BackupRecord {
    pub(crate) id: BackupId,
    pub(crate) worktree: Option<WorktreeId>,
    pub(crate) snapshot: DocumentId,
    pub(crate) from: Head,
    pub(crate) to: Head,
    pub(crate) ref_moves: Vec<RefMove>,
    pub(crate) stash: Option<ObjectId>,
    /// It has no stash, whether or not there was uncommitted work.
    #[serde(default)]
    pub(crate) skips_stash: bool,
    /// How many commits left a branch.
    pub(crate) commits: usize,
    /// The paths that the move wrote or removed, each with what it got. The backup does not hold those blobs.
    pub(crate) files: BTreeMap<RepoPath, Content>,
    pub(crate) bytes: u64,
    pub(crate) left_in_place: Vec<LeftInPlace>,
    /// All that the move passed over, seen or ignored, but for those of `files` that lie inside.
    pub(crate) spared: BTreeSet<RepoPath>,
    /// Displaced files that a program still had open, each with its name in `still_open_folder`.
    pub(crate) still_open: BTreeMap<RepoPath, usize>,
    /// As `files`, for those that are private. The snapshot has what they held among its ignored files.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) ignored: BTreeMap<RepoPath, Content>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) stash_moves: Vec<StashMove>,
    /// The nested repositories that moved too. Each has a record of its own.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) nested: BTreeSet<RepoPath>,
    /// The move left the worktree in the middle of a merge or the like.
    #[serde(default)]
    pub(crate) ends_in_operation: bool,
    /// Why the move was made, in its caller's terms.
    pub(crate) note: DocumentId,
}

impl Document for BackupRecord {
    fn holds(&self) -> Held {
        Held {
            documents: vec![self.snapshot, self.note],
            ..Held::default()
        }
    }
}

impl BackupRecord {
    pub(crate) fn nested_records(&self, store: &Store) -> Result<Vec<(&RepoPath, Self)>> {
        let mut records = Vec::new();
        for root in &self.nested {
            let name = format!("{}{}", self.id, nest_suffix(Some(root)));
            records.extend(
                store
                    .get(Shelf::Nested, &name)?
                    .map(|record| (root, record)),
            );
        }
        Ok(records)
    }

    /// Puts what was at a path into its snapshot.
    pub(super) fn hold(&self, snapshot: &mut Snapshot, path: &RepoPath, content: Content) {
        let files = match self.ignored.contains_key(path) {
            true => &mut snapshot.ignored.files,
            false => &mut snapshot.files,
        };
        files.insert(path.clone(), content);
    }

    /// The commits that it stands on.
    pub(crate) fn pinned(&self) -> BTreeSet<&ObjectId> {
        [&self.from.commit, &self.to.commit].into()
    }

    /// The names by which plain git finds it, and which keep its commits. In a nested repository all go with
    /// it, as nothing expires there.
    pub(super) fn refs(&self, is_nested: bool) -> BTreeMap<RefName, ObjectId> {
        let (id, head) = (&self.id, &self.from.commit);
        let (shared, own): (Vec<_>, Vec<_>) = self.pinned().into_iter().partition(|_| !is_nested);
        let mut refs: BTreeMap<_, _> = shared.into_iter().map(pins::of).collect();
        let stashes = self.stash_moves.iter().map(|it| &it.entry.commit);
        for tip in self.other_tips().chain(stashes).chain(own) {
            refs.insert(RefName::new(id.pins() + tip.as_str()), tip.clone());
        }
        refs.insert(id.reference(), head.clone());
        if let Some(owner) = &self.worktree {
            refs.insert(id.owner_ref(owner), head.clone());
        }
        if let Some(stash) = &self.stash {
            refs.insert(RefName::of_stash(stash), stash.clone());
        }
        refs.retain(|_, commit| !commit.is_null());
        refs
    }

    /// Where its move found each branch that HEAD was not on.
    pub(crate) fn other_tips(&self) -> impl Iterator<Item = &ObjectId> {
        self.ref_moves
            .iter()
            .filter_map(|moved| moved.old.as_ref())
            .filter(|tip| **tip != self.from.commit)
    }
}

/// What tells a nested repository's part of a backup from the others.
pub(super) fn nest_suffix(root: Option<&RepoPath>) -> String {
    let suffix =
        |root: &RepoPath| format!("-{}", hex::encode(&Sha256::digest(root.as_bytes())[..8]));
    root.map(suffix).unwrap_or_default()
}
