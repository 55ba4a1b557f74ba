//! Spares a checkpoint from reading a file again that has not changed since the last.

use std::collections::HashMap;
use std::path::Path;

use jiff::Timestamp;

use crate::error::Result;
use crate::git::RepoPath;
use crate::system::{self, Stamp};
use crate::worktree::disk::{self, Content};

/// It keeps only the files that the latest survey read.
#[derive(Default)]
pub(super) struct Hashes {
    known: HashMap<RepoPath, Hashed>,
}

struct Hashed {
    stamp: Stamp,
    content: Content,
    /// No write can come without a change of its times, not even one through a memory map.
    is_sure: bool,
    /// By the latest survey.
    was_used: bool,
}

impl Hashes {
    pub(super) fn begin_survey(&mut self) {
        self.known
            .retain(|_, hashed| std::mem::take(&mut hashed.was_used));
    }

    pub(super) fn keep_only_the_sure(&mut self) {
        self.known.retain(|_, hashed| hashed.is_sure);
    }

    /// `None` unless it is as it was when it was read.
    pub(super) fn recall(&mut self, path: &RepoPath, stamp: Stamp) -> Option<Content> {
        let known = self.known.get_mut(path).filter(|it| it.stamp == stamp)?;
        known.was_used = true;
        Some(known.content.clone())
    }

    pub(super) fn content(
        &mut self,
        path: &RepoPath,
        stamp: Stamp,
        root: &Path,
    ) -> Result<Content> {
        // A write through a memory map may leave the times as they are.
        self.read(path, stamp, root, system::has_writer)
    }

    /// The same, even for a file that is open: a database may be so all day.
    pub(super) fn content_by_times(
        &mut self,
        path: &RepoPath,
        stamp: Stamp,
        root: &Path,
    ) -> Result<Content> {
        self.read(path, stamp, root, |_| None)
    }

    fn read(
        &mut self,
        path: &RepoPath,
        stamp: Stamp,
        root: &Path,
        has_writer: fn(&Path) -> Option<bool>,
    ) -> Result<Content> {
        if let Some(known) = self.recall(path, stamp) {
            return Ok(known);
        }
        let file = path.under(root);
        let (is_settled, has_writer) = (stamp.was_settled_at(Timestamp::now()), has_writer(&file));
        let content = disk::read(&file, None)?;
        if is_settled && has_writer != Some(true) {
            let hashed = Hashed {
                stamp,
                content: content.clone(),
                is_sure: has_writer == Some(false) && system::stamps_mapped_writes(&file),
                was_used: true,
            };
            self.known.insert(path.clone(), hashed);
        }
        Ok(content)
    }
}
