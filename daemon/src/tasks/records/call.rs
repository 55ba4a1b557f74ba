//! What is kept of a tool call: enough to tell what it may have changed, and to name it in a list.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::analysis::Reach;
use crate::git::RepoPath;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct CallRecord {
    /// The same at both of its ends.
    pub(crate) key: String,
    /// The start of its command, masked, or its tool's name.
    pub(crate) label: String,
    pub(crate) claim: Claim,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) denied: bool,
}

/// What a call may change in one worktree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub(crate) reach: Reach,
    /// The files and folders that it names.
    pub(crate) files: BTreeSet<RepoPath>,
    /// How many of its git commands may move HEAD.
    pub(crate) head_moves: usize,
    /// It goes on in the background once it has ended.
    pub(crate) runs_on: bool,
}

impl Claim {
    /// That of work of which nothing is known.
    pub(crate) const ANYTHING: Self = Self {
        reach: Reach::Anything,
        files: BTreeSet::new(),
        head_moves: 0,
        runs_on: false,
    };

    pub(crate) fn is_empty(&self) -> bool {
        self.reach == Reach::NamedFiles && self.files.is_empty()
    }
}
