//! The branches, tags and stashes as a snapshot found them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::git::{Git, ObjectId, RefName, STASH_LIST, StashEntry};
use crate::store::{BlobId, Store};
use crate::worktree::pins;

/// How many of each kind are pinned, the newest first. An older one comes back only if `git gc` has left it.
const MOST_PINNED: usize = 100;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Refs {
    pub(crate) tips: BTreeMap<RefName, ObjectId>,
    /// Newest first.
    pub(crate) stashes: Vec<StashEntry>,
    /// The branches that other worktrees had checked out.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) elsewhere: BTreeSet<RefName>,
    pub(super) pinned: BTreeSet<ObjectId>,
}

/// They may be many and seldom change, so they are a blob of their own, which is read only when it is needed.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct RefsId {
    pub(super) blob: BlobId,
    /// Set by a survey, as the store may not have them yet. The flag says that they have been pinned.
    #[serde(skip)]
    fresh: Option<Arc<(Refs, AtomicBool)>>,
}

impl PartialEq for RefsId {
    fn eq(&self, other: &Self) -> bool {
        self.blob == other.blob
    }
}

impl Eq for RefsId {}

impl RefsId {
    pub(super) fn read(git: &Git) -> Result<Self> {
        let mut tips = git.newest_refs(["refs/heads", "refs/tags", STASH_LIST])?;
        let is_list =
            |(name, _): &mut (RefName, _)| name.as_bytes().starts_with(STASH_LIST.as_bytes());
        let has_stashes = tips.extract_if(.., is_list).count() > 0;
        let mut refs = Refs {
            stashes: if has_stashes {
                git.stash_list()?
            } else {
                Vec::new()
            },
            elsewhere: git.branches_in_use_elsewhere(git.head()?.branch.as_ref())?,
            ..Refs::default()
        };
        let (branches, tags): (Vec<_>, Vec<_>) =
            tips.iter().partition(|(name, _)| name.is_branch());
        for kind in [branches, tags] {
            refs.pinned
                .extend(kind.iter().take(MOST_PINNED).map(|(_, id)| id.clone()));
        }
        refs.pinned.extend(
            refs.stashes
                .iter()
                .take(MOST_PINNED)
                .map(|it| it.commit.clone()),
        );
        refs.tips = tips.into_iter().collect();
        let text = serde_json::to_vec(&refs).expect("their keys are text");
        Ok(Self {
            blob: BlobId::of(text.len() as u64, &mut &*text).expect("memory does not fail"),
            fresh: Some(Arc::new((refs, AtomicBool::new(false)))),
        })
    }

    pub(super) fn into_stored(self) -> Self {
        Self {
            fresh: None,
            ..self
        }
    }

    /// Only once it has been captured.
    pub(crate) fn load(&self, store: &Store) -> Result<Refs> {
        store.read_json(self.blob)
    }

    pub(super) fn capture(&self, store: &Store) -> Result<()> {
        if let Some((refs, _)) = self.fresh.as_deref()
            && !store.holds(self.blob)?
        {
            store.write_json(refs)?;
        }
        Ok(())
    }

    /// Keeps what they name from `git gc`, in case the next step deletes them.
    pub(super) fn pin(&self, git: &Git) -> Result<()> {
        let Some((refs, is_pinned)) = self.fresh.as_deref() else {
            return Ok(());
        };
        // A ref that git will not pin, as when its object is gone, must not cost the checkpoint.
        if !is_pinned.swap(true, Ordering::Relaxed)
            && pins::keep(&git.without_hooks(), &refs.pinned).is_err()
        {
            git.caller
                .check_cancelled()
                .inspect_err(|_| is_pinned.store(false, Ordering::Relaxed))?;
        }
        Ok(())
    }
}
