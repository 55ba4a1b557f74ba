//! Says where something has happened in the repositories inside a worktree.

use std::collections::BTreeSet;

use walkdir::WalkDir;

use super::events::Events;
use crate::git::RepoPath;
use crate::worktree::site::Site;

pub(in crate::worktree) struct NestedWatch {
    events: Events,
    /// Folders in which something may have happened before they were watched.
    new: BTreeSet<RepoPath>,
}

impl NestedWatch {
    pub(in crate::worktree) fn start(site: Site) -> Option<Self> {
        Some(Self {
            events: Events::new(&site.git.root, site.folder.join("nested-cookies"))?,
            new: BTreeSet::new(),
        })
    }

    /// Since the last call. `None` if that is not known.
    pub(in crate::worktree) fn take_touched(&mut self) -> Option<BTreeSet<RepoPath>> {
        let mut touched = self.events.take()?;
        for path in &touched {
            self.events.unwatch_within(path);
        }
        touched.append(&mut self.new);
        Some(touched)
    }

    /// Watches the folders of the repository at `root`, but for those that it `passes_over`. `None` at the system's limit.
    pub(in crate::worktree) fn cover(
        &mut self,
        root: &RepoPath,
        passes_over: impl Fn(&RepoPath) -> bool,
    ) -> Option<()> {
        let top = root.under(&self.events.root);
        let inner = |entry: &walkdir::DirEntry| {
            RepoPath::from_relative(entry.path().strip_prefix(&top).unwrap_or(&top))
        };
        let folders = WalkDir::new(&top).into_iter().filter_entry(|entry| {
            entry.file_type().is_dir() && entry.file_name() != ".git" && !passes_over(&inner(entry))
        });
        let mut folders: Vec<_> = folders
            .flatten()
            .map(|it| match it.depth() {
                0 => root.clone(),
                _ => root.join(inner(&it).as_bytes()),
            })
            .collect();
        folders.retain(|folder| !self.events.watched.contains(folder));
        self.new.extend(folders.iter().cloned());
        self.events.watch(folders)
    }
}
