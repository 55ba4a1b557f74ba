//! The state of a merge, a rebase or the like that is half done.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::Snapshot;
use crate::error::{Code, Result};
use crate::git::{Git, Head, OPERATION_FILES, ObjectId, RefName, RepoPath};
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

    /// Where HEAD was before a rebase.
    pub(in crate::worktree) fn began_on(&self, store: &Store) -> Result<Option<Head>> {
        let commit = self
            .line("orig-head", store)?
            .and_then(|it| ObjectId::parse(&it));
        let branch = self
            .line("head-name", store)?
            .filter(|name| name.starts_with(b"refs/"));
        Ok(commit.map(|commit| Head {
            commit,
            branch: branch.map(RefName::new),
        }))
    }

    fn line(&self, name: &str, store: &Store) -> Result<Option<Vec<u8>>> {
        let file = self
            .files
            .iter()
            .find(|(path, _)| path.file_name() == name.as_bytes());
        let text = file
            .and_then(|(_, content)| content.blob())
            .map(|it| store.read_blob(it));
        Ok(text.transpose()?.map(|text| text.trim().to_vec()))
    }

    pub(super) fn capture(&mut self, Site { git, store, .. }: Site) -> Result<()> {
        for (path, content) in &mut self.files {
            if !content.is_stored(store)? {
                *content = disk::read(&path.under(&git.git_dir), Some(store))?;
            }
        }
        crate::worktree::pins::keep(git, &self.commits)
    }
}

impl Snapshot {
    pub(crate) fn is_at_rest(&self) -> bool {
        self.operation.is_empty() && self.unmerged.is_empty()
    }

    /// Ends its operation as git would, and those of its nested repositories. Commits that a series has made stay.
    pub(crate) fn abort_operations(&mut self, store: &Store) -> Result<()> {
        self.nested
            .values_mut()
            .try_for_each(|it| it.abort_operations(store))?;
        if self.is_at_rest() {
            return Ok(());
        }
        let operation = std::mem::take(&mut self.operation);
        let line = |name| operation.line(name, store);
        let has_autostash = line("autostash")?.is_some()
            || operation
                .refs
                .contains_key(&RefName::new("MERGE_AUTOSTASH"));
        if has_autostash || line("BISECT_START")?.is_some() {
            return Err(Code::OperationInProgress.refused(
                "You began what git is in the middle of, and only git can give back what you had before it.",
                "End it as `git status` says, then run the command again.",
            ));
        }
        if let Some(head) = operation.began_on(store)? {
            self.head = head;
        }
        self.files
            .retain(|path, _| !self.staged.contains_key(path) && !self.unmerged.contains_key(path));
        (self.staged, self.unmerged) = Default::default();
        Ok(())
    }
}
