//! Which folders are watched: those that git looks into.

use std::collections::BTreeSet;
use std::fs::DirEntry;
use std::path::Path;

use super::Look;
use super::answer::Answer;
use super::events::Events;
use crate::git::{Index, RepoPath, Untracked};
use crate::worktree::disk::Disk;
use crate::worktree::site::Site;

pub(super) struct Watched {
    pub(super) events: Events,
    /// Paths whose changes no event would tell of: folders that were not yet watched, and those that may become repositories.
    unwatched: BTreeSet<RepoPath>,
    /// Those that are. A snapshot rests only on that, and a move on their HEAD too.
    repositories: BTreeSet<RepoPath>,
}

impl Watched {
    /// The tracked folders are watched before the first scan, so that the second need not look at them again.
    pub(super) fn start(site: Site, index: &Index) -> Option<Self> {
        let mut events = Events::new(&site.git.root, site.folder.join("cookies"))?;
        events.watch(real_folders(index.folders(), &site.git.root))?;
        Some(Self {
            events,
            unwatched: BTreeSet::new(),
            repositories: BTreeSet::new(),
        })
    }

    /// All that may have changed since the last call, or `None` if that is not known.
    pub(super) fn take_suspects(&mut self, site: Site, look: Look) -> Option<BTreeSet<RepoPath>> {
        let mut suspects = self.events.take()?;
        for path in &suspects {
            self.events.unwatch_within(path);
        }
        suspects.append(&mut self.unwatched);
        let is_in_doubt = |root: &RepoPath| {
            let git_folder = root.join(".git").under(&site.git.root);
            look == Look::Move || !(git_folder.is_file() || git_folder.join("HEAD").exists())
        };
        suspects.extend(self.repositories.extract_if(.., is_in_doubt));
        Some(suspects)
    }

    /// Watches the folders within `roots` too. `None` at the system's limit.
    pub(super) fn extend(
        &mut self,
        roots: BTreeSet<RepoPath>,
        answer: &Answer,
        top: &Path,
    ) -> Option<()> {
        let mut pending = real_folders(roots, top);
        let mut new = Vec::new();
        while let Some(folder) = pending.pop() {
            let is_untracked = !folder.is_root() && !answer.index.has_entries_inside(&folder);
            if is_untracked && answer.status.untracked.get(&folder) == Some(&Untracked::Ignored) {
                self.events.unwatch_within(&folder);
                continue;
            }
            let entries = folder.under(top).read_dir().into_iter().flatten().flatten();
            let (git_folder, entries): (Vec<_>, Vec<_>) =
                entries.partition(|it| it.file_name() == ".git");
            if is_untracked && !git_folder.is_empty() {
                let is_repository = answer.status.untracked.get(&folder)
                    == Some(&Untracked::Repository)
                    || answer
                        .index
                        .slot(&folder)
                        .is_some_and(|it| it.entry.is_submodule());
                let set = if is_repository {
                    &mut self.repositories
                } else {
                    &mut self.unwatched
                };
                set.insert(folder);
                continue;
            }
            for inner in entries.into_iter().filter(is_folder) {
                pending.push(folder.join(inner.file_name().as_encoded_bytes()));
            }
            if !self.events.watched.contains(&folder) {
                new.push(folder);
            }
        }
        self.unwatched.extend(new.iter().cloned());
        self.events.watch(new)
    }
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_dir())
}

fn real_folders(paths: BTreeSet<RepoPath>, top: &Path) -> Vec<RepoPath> {
    let mut disk = Disk::new(top);
    let is_real = |path: &RepoPath| path.is_root() || matches!(disk.folder_mode(path), Ok(Some(_)));
    paths.into_iter().filter(is_real).collect()
}
