//! Asks git only about what may have changed since its last answer. In any doubt, everything is scanned.
//!
//! No file's safety rests on this: a move reads each path that it touches from the disk.

mod events;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use events::Events;

use super::Worktree;
use super::moves::rule_files::{ATTRIBUTES, IGNORE};
use super::snapshot::disk::Disk;
use crate::error::Result;
use crate::git::{Config, Index, RepoPath, Status, Untracked};
use crate::system::side_by_side;

/// Git tries each path against each entry, so past this a scan is quicker.
const MOST_PATHS: usize = 500;

pub(super) struct Watch {
    events: Events,
    last: Option<Answer>,
    /// Paths whose changes no event would tell of: folders that were not yet watched, and nested repositories.
    unwatched: BTreeSet<RepoPath>,
}

struct Answer {
    status: Status,
    index: Arc<Index>,
    config: Config,
}

impl Worktree<'_> {
    /// Makes later surveys quicker, at the cost of the next.
    pub(crate) fn keep_watching(&mut self) {
        self.starts_watch = self.settings.watch && !self.memory.cannot_watch;
    }

    /// Makes the next survey a whole scan.
    pub(crate) fn distrust_watch(&mut self) {
        self.memory
            .watch
            .iter_mut()
            .for_each(|watch| watch.last = None);
    }

    /// Makes the next survey look at each tracked file's times too. No event tells of a write through a hard link
    /// elsewhere, or through a memory map that is still open.
    pub(super) fn double_check_watch(&mut self) -> Result<()> {
        if self
            .memory
            .watch
            .as_ref()
            .is_some_and(|watch| watch.last.is_some())
        {
            let index = self.index()?;
            let unvouched = index.unvouched(&self.git.root, MOST_PATHS);
            self.memory.index = Some(index);
            match &mut self.memory.watch {
                Some(watch) if unvouched.len() <= MOST_PATHS => watch.unwatched.extend(unvouched),
                _ => self.distrust_watch(),
            }
        }
        Ok(())
    }

    pub(crate) fn is_watched(&self) -> bool {
        self.memory.watch.is_some()
    }

    /// `None` if there is no watch to go by.
    pub(super) fn watched_status(&mut self) -> Result<Option<(Status, Arc<Index>)>> {
        let kept = self.memory.watch.take().filter(|_| self.settings.watch);
        let (mut watch, touched) =
            match kept.and_then(|mut watch| watch.events.take().map(|touched| (watch, touched))) {
                Some(found) => found,
                None if self.starts_watch => match self.start_watch()? {
                    Some(watch) => (watch, BTreeSet::new()),
                    None => return Ok(None),
                },
                None => return Ok(None),
            };
        touched
            .iter()
            .for_each(|path| watch.events.unwatch_within(path));
        let mut suspects = std::mem::take(&mut watch.unwatched);
        suspects.extend(touched);

        let git = self.git.clone();
        let update = || {
            watch
                .last
                .take()
                .map(|last| self.update(last, suspects))
                .transpose()
        };
        let (update, config) = side_by_side(update, || git.config());
        let config = config?;
        let (status, index, looked_at) = match update?
            .flatten()
            .filter(|(answer, _)| answer.config == config)
        {
            Some((answer, looked_at)) => (answer.status, answer.index, looked_at),
            None => {
                let (status, index) = self.scanned_status()?;
                (status, index, [RepoPath::ROOT].into())
            }
        };
        self.memory.cannot_watch = config.may_ignore_case()
            || watch
                .extend(looked_at, &status, &index, &git.root)
                .is_none();
        if !self.memory.cannot_watch {
            watch.last = Some(Answer {
                status: status.clone(),
                index: index.clone(),
                config,
            });
            self.memory.watch = Some(watch);
        }
        Ok(Some((status, index)))
    }

    /// The tracked folders are watched before the first scan, so that the second need not look at them again.
    fn start_watch(&mut self) -> Result<Option<Watch>> {
        let index = self.index()?;
        self.memory.index = Some(index.clone());
        let events = Events::new(&self.git.root, self.folder.join("cookies"));
        let mut disk = Disk::new(&self.git.root);
        let folders = index
            .folders()
            .into_iter()
            .filter(|it| disk.folder_mode(it).is_ok_and(|mode| mode.is_some()));
        let events = events.and_then(|mut events| events.watch(folders.collect()).map(|()| events));
        self.memory.cannot_watch = events.is_none();
        Ok(events.map(|events| Watch {
            events,
            last: None,
            unwatched: BTreeSet::new(),
        }))
    }

    /// The last answer brought up to date, and the paths that git was asked about. `None` if a scan is called for.
    fn update(
        &self,
        last: Answer,
        mut suspects: BTreeSet<RepoPath>,
    ) -> Result<Option<(Answer, BTreeSet<RepoPath>)>> {
        let index = self.index()?;
        if !Arc::ptr_eq(&index, &last.index) {
            suspects.extend(index.differences(&last.index));
            suspects.extend(last.status.tracked.keys().cloned());
        }
        let mut compared = last.status.head.commit.clone();
        loop {
            let roots = widen(&suspects, [&index, &last.index]);
            if roots.len() > MOST_PATHS || roots.contains(&RepoPath::ROOT) {
                return Ok(None);
            }
            let excerpt = self.scratch.path().join("excerpt");
            index.write_excerpt(&roots, &excerpt)?;
            let mut status = self.git.status_of(&roots, &excerpt)?;
            if status.head.commit != compared {
                let Ok(committed) = self.git.tree_changes(&compared, &status.head.commit) else {
                    return Ok(None);
                };
                compared = status.head.commit.clone();
                suspects.extend(committed.into_keys());
                if widen(&suspects, [&index, &last.index]) != roots {
                    continue;
                }
            }
            let Status {
                tracked, untracked, ..
            } = last.status;
            status.tracked.retain(|path, _| path.is_within_any(&roots));
            status
                .untracked
                .retain(|path, _| path.is_within_any(&roots));
            status.tracked.extend(
                tracked
                    .into_iter()
                    .filter(|(path, _)| !path.is_within_any(&roots)),
            );
            status.untracked.extend(
                untracked
                    .into_iter()
                    .filter(|(path, _)| !path.is_within_any(&roots)),
            );
            return Ok(Some((
                Answer {
                    status,
                    index,
                    config: last.config,
                },
                roots,
            )));
        }
    }
}

/// The outermost paths whose status a change at the suspects could alter.
fn widen(suspects: &BTreeSet<RepoPath>, indexes: [&Index; 2]) -> BTreeSet<RepoPath> {
    let widen_one = |path: &RepoPath| {
        let rules_its_folder = [IGNORE, ATTRIBUTES, ".git"]
            .iter()
            .any(|name| name.as_bytes() == path.file_name());
        let path = if rules_its_folder {
            path.parent()
        } else {
            path.clone()
        };
        // Git speaks of an untracked folder as a whole: it may be ignored, or a repository.
        let untracked = path.ancestors().find(|folder| {
            indexes
                .iter()
                .any(|index| !index.has_entries_inside(folder))
        });
        untracked.unwrap_or(path)
    };
    let widened: BTreeSet<_> = suspects.iter().map(widen_one).collect();
    widened
        .iter()
        .filter(|path| !path.ancestors().any(|folder| widened.contains(&folder)))
        .cloned()
        .collect()
}

impl Watch {
    /// Watches the folders within `roots` that git looks into. `None` at the system's limit.
    fn extend(
        &mut self,
        roots: BTreeSet<RepoPath>,
        status: &Status,
        index: &Index,
        top: &Path,
    ) -> Option<()> {
        let mut disk = Disk::new(top);
        let mut pending: Vec<_> = roots
            .into_iter()
            .filter(|it| it.is_root() || disk.folder_mode(it).is_ok_and(|mode| mode.is_some()))
            .collect();
        let mut new = Vec::new();
        while let Some(folder) = pending.pop() {
            if status.untracked.get(&folder) == Some(&Untracked::Ignored)
                && !index.has_entries_inside(&folder)
            {
                self.events.unwatch_within(&folder);
                continue;
            }
            let entries: Vec<_> = folder
                .under(top)
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .collect();
            let (git_folder, entries): (Vec<_>, Vec<_>) =
                entries.into_iter().partition(|it| it.file_name() == ".git");
            if !git_folder.is_empty() && !folder.is_root() && !index.has_entries_inside(&folder) {
                self.unwatched.insert(folder);
                continue;
            }
            let inner = entries
                .iter()
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
            pending.extend(inner.map(|entry| folder.join(entry.file_name().as_encoded_bytes())));
            if !self.events.watched.contains(&folder) {
                new.push(folder);
            }
        }
        self.unwatched.extend(new.iter().cloned());
        self.events.watch(new)
    }
}
