//! Tells a linked worktree from an earlier one to which git gave the same name.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::error::{Attempted, Result, if_present};
use crate::git::Git;
use crate::store::{self, Store};
use crate::system;

/// It stays the same when the worktree's folder moves. The main worktree has none.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct WorktreeId {
    pub(crate) name: String,
    /// Kept in the worktree's git folder, which git deletes along with the worktree.
    pub(crate) tag: String,
}

impl WorktreeId {
    /// Only during a turn in that worktree.
    pub(super) fn of(git: &Git) -> Result<Option<Self>> {
        let Some(name) = git.worktree_name() else {
            return Ok(None);
        };
        if let Some(known) = Self::recorded(git)? {
            return Ok(Some(known));
        }
        let file = tag_file(git, &name);
        let tag = Timestamp::now().as_nanosecond().to_string();
        system::write_durably(&file, tag.as_bytes())?;
        Ok(Some(Self { name, tag }))
    }

    /// `None`, too, for a linked worktree that has never been entered.
    pub(crate) fn recorded(git: &Git) -> Result<Option<Self>> {
        let Some(name) = git.worktree_name() else {
            return Ok(None);
        };
        let file = tag_file(git, &name);
        let tag = if_present(fs::read_to_string(&file)).attempted("read", &file)?;
        Ok(tag.map(|tag| Self { name, tag }))
    }

    /// Does what its removal calls for, unless that has been done.
    pub(crate) fn settle_once(
        &self,
        store: &Store,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let folder = store.folder.join("settled");
        system::ensure_private_folder(&folder).attempted("make", &folder)?;
        let file = folder.join(hex::encode(&self.tag));
        let mut mark = system::wait_for_lock(&file, File::try_lock, &store.caller)?;
        if mark.metadata().attempted("look at", &file)?.len() == 0 {
            work()?;
            mark.write_all(b"\n").attempted("write", &file)?;
        }
        Ok(())
    }

    pub(crate) fn is_removed(&self, git: &Git) -> bool {
        if_present(fs::read_to_string(tag_file(git, &self.name)))
            .is_ok_and(|tag| tag.as_ref() != Some(&self.tag))
    }
}

fn tag_file(git: &Git, name: &str) -> PathBuf {
    git.git_dir_of(Some(name)).join(store::FOLDER).join("tag")
}
