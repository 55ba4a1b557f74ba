//! The state of a merge, a rebase or the like that is half done.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::error::Result;
use crate::git::{Git, OPERATION_FILES, ObjectId, RefName, RepoPath};
use crate::store::Store;
use crate::worktree::disk::{self, Content};
use crate::worktree::site::Site;

/// The files that name the commits which the operation has yet to use, or would go back to.
const NAMING_COMMITS: [&str; 12] = [
    "MERGE_HEAD",
    "BISECT_START",
    "amend",
    "autostash",
    "git-rebase-todo",
    "head",
    "onto",
    "orig-head",
    "rewritten-list",
    "stopped-sha",
    "todo",
    "update-refs",
];

const SHORTEST_ID: usize = 4;

/// It is empty while there is none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Operation {
    /// By their paths in the git folder.
    pub(in crate::worktree) files: BTreeMap<RepoPath, Content>,
    pub(in crate::worktree) refs: BTreeMap<RefName, ObjectId>,
    /// They are pinned, so that it can go on after a `git gc`.
    pub(super) commits: BTreeSet<ObjectId>,
}

impl Operation {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn read(git: &Git) -> Result<Self> {
        let (mut files, mut text) = (BTreeMap::new(), Vec::new());
        let tops = OPERATION_FILES.map(|name| git.git_dir.join(name));
        for entry in tops.into_iter().flat_map(WalkDir::new).flatten() {
            let path = entry.path().strip_prefix(&git.git_dir);
            let path = RepoPath::from_relative(path.expect("the walk starts there"));
            if NAMING_COMMITS
                .map(str::as_bytes)
                .contains(&path.file_name())
            {
                text.extend(std::fs::read(entry.path()).unwrap_or_default());
                text.push(b'\n');
            }
            files.insert(path, disk::read(entry.path(), None)?);
        }
        files.retain(|_, content| content.blob().is_some());
        let refs = git.operation_refs()?;
        let is_id =
            |word: &&[u8]| word.len() >= SHORTEST_ID && word.iter().all(u8::is_ascii_hexdigit);
        let ids = text
            .fields()
            .filter(is_id)
            .filter_map(|it| it.to_str().ok());
        let commits = git.tips_among(ids.chain(refs.values().map(ObjectId::as_str)))?;
        Ok(Self {
            files,
            refs,
            commits,
        })
    }

    pub(super) fn capture(&mut self, Site { git, store, .. }: Site) -> Result<()> {
        for (path, content) in &mut self.files {
            if !is_stored(content, store)? {
                *content = disk::read(&path.under(&git.git_dir), Some(store))?;
            }
        }
        crate::worktree::pins::keep(git, &self.commits)
    }
}

fn is_stored(content: &Content, store: &Store) -> Result<bool> {
    content.blob().map_or(Ok(true), |blob| store.holds(blob))
}
