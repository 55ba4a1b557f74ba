//! Names an attempt within its repository.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::worktree::WorktreeId;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct AttemptId {
    pub(crate) session: String,
    pub(crate) worktree: Option<WorktreeId>,
}

impl AttemptId {
    /// A session's id is any text, so it never becomes a file's name.
    pub(crate) fn key(&self) -> String {
        let worktree = self.worktree.as_ref().map_or("", |it| &it.tag);
        let digest = Sha256::digest(format!("{worktree}/{}", self.session));
        hex::encode(&digest[..16])
    }
}
