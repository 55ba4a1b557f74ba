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
    earlier: HashMap<RepoPath, (Stamp, Content)>,
    latest: HashMap<RepoPath, (Stamp, Content)>,
}

impl Hashes {
    pub(super) fn begin_survey(&mut self) {
        self.earlier = std::mem::take(&mut self.latest);
    }

    pub(super) fn content(
        &mut self,
        path: &RepoPath,
        stamp: Stamp,
        root: &Path,
    ) -> Result<Content> {
        // A write through a memory map may leave the times as they are.
        self.read(path, stamp, root, system::is_open_for_writing)
    }

    /// The same, even for a file that is open: a database may be so all day.
    pub(super) fn content_by_times(
        &mut self,
        path: &RepoPath,
        stamp: Stamp,
        root: &Path,
    ) -> Result<Content> {
        self.read(path, stamp, root, |_| false)
    }

    fn read(
        &mut self,
        path: &RepoPath,
        stamp: Stamp,
        root: &Path,
        hides_changes: fn(&Path) -> bool,
    ) -> Result<Content> {
        let content = match self.earlier.remove(path) {
            Some((known, content)) if known == stamp => content,
            _ => {
                let file = path.under(root);
                let shows_changes = stamp.was_settled_at(Timestamp::now()) && !hides_changes(&file);
                let content = disk::read(&file, None)?;
                if !shows_changes {
                    return Ok(content);
                }
                content
            }
        };
        self.latest.insert(path.clone(), (stamp, content.clone()));
        Ok(content)
    }
}
