//! Gives git's status, asking only about what may have changed since the last. In any doubt, everything is scanned.
//!
//! No file's safety rests on this: a move reads each path that it touches from the disk.

mod answer;
mod events;
mod folders;
mod nested;

use std::collections::BTreeSet;
use std::sync::Arc;

use self::answer::{Answer, MOST_PATHS};
use self::folders::Watched;
pub(super) use self::nested::NestedWatch;
use super::site::Site;
use crate::error::{Code, Result};
use crate::git::{Git, Head, Index, Monitor, RepoPath, Status};
use crate::system::{Memo, Stamp, side_by_side};

const TRIES: usize = 4;

/// What a status is for, and so whose word it may take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Look {
    /// To show. It takes the word of a watch, and starts none.
    Glance,
    /// It takes the word of a watch, or failing that of the user's `core.fsmonitor`.
    Checkpoint,
    /// What every restart goes back to. It takes nobody's word.
    Base,
    /// It checks a watch against each tracked file's times, as no event tells of a write through a hard link elsewhere.
    Move,
}

#[derive(Default)]
pub(super) struct Scanner {
    index: Option<Arc<Index>>,
    watched: Option<Watched>,
    /// It holds but for what `watched` has seen since.
    last: Option<Answer>,
    head: Memo<Head>,
    cannot_watch: bool,
}

impl Scanner {
    pub(super) fn is_watching(&self) -> bool {
        self.watched.is_some()
    }

    /// For a worktree where an event's name may not be git's name for that file.
    pub(super) fn never_watch(&mut self) {
        (self.watched, self.last, self.cannot_watch) = (None, None, true);
    }

    /// A status, and the very index that it speaks of.
    pub(super) fn status(&mut self, site: Site, look: Look) -> Result<(Status, Arc<Index>)> {
        for _ in 0..TRIES {
            let (status, index) = match self.watch(site, look)? {
                Some((watched, suspects)) => self.watched_status(site, look, watched, suspects)?,
                None if look == Look::Checkpoint => self.scan(site, Monitor::Trusted)?,
                None => self.scan(site, Monitor::Off)?,
            };
            if is_current(&index, site.git) {
                return Ok((status, index));
            }
            self.last = None;
        }
        Err(Code::IndexBusy.refused(
            "Another git command keeps changing the index.",
            "Let it end, then try again.",
        ))
    }

    pub(super) fn index(&mut self, site: Site) -> Result<Arc<Index>> {
        let index = match self.index.take() {
            Some(index) if is_current(&index, site.git) => index,
            _ => Arc::new(site.git.read_index(site.scratch.path()?)?),
        };
        Ok(self.index.insert(index).clone())
    }

    fn head(&mut self, git: &Git) -> Result<Head> {
        match git.plain_head() {
            Some(head) => Ok(head),
            None => self.head.get(|| git.ref_witnesses(), || git.head()),
        }
    }

    fn scan(&mut self, site: Site, monitor: Monitor) -> Result<(Status, Arc<Index>)> {
        let (git, before) = (site.git, Stamp::at(&site.git.index_file()));
        let (index, status) = side_by_side(|| self.index(site), || git.status(monitor));
        let (status, index) = (status?, index?);
        if index.stamp == before {
            return Ok((status, index));
        }
        // It was replaced between the two reads, so only a later status is known to match it.
        Ok((git.status(monitor)?, index))
    }

    /// The watch, with the paths that may have changed since the last answer. `None` if there is none to go by.
    fn watch(&mut self, site: Site, look: Look) -> Result<Option<(Watched, BTreeSet<RepoPath>)>> {
        let is_allowed =
            site.settings.watch && !site.git.config.is_enabled("core.ignoreCase", false);
        if let Some(mut watched) = self.watched.take().filter(|_| is_allowed)
            && let Some(suspects) = watched.take_suspects(site, look)
        {
            return Ok(Some((watched, suspects)));
        }
        self.last = None;
        if !is_allowed || self.cannot_watch || !matches!(look, Look::Checkpoint | Look::Base) {
            return Ok(None);
        }
        let watched = Watched::start(site, &*self.index(site)?);
        self.cannot_watch = watched.is_none();
        Ok(watched.map(|watched| (watched, BTreeSet::new())))
    }

    fn watched_status(
        &mut self,
        site: Site,
        look: Look,
        mut watched: Watched,
        mut suspects: BTreeSet<RepoPath>,
    ) -> Result<(Status, Arc<Index>)> {
        let rules = site.git.global_rules();
        let mut updated = None;
        if let Some(last) = self
            .last
            .take()
            .filter(|last| look != Look::Base && last.rules == rules)
        {
            let index = self.index(site)?;
            let unvouched = match look {
                Look::Move => index.unvouched(&site.git.root, MOST_PATHS),
                _ => Vec::new(),
            };
            if unvouched.len() <= MOST_PATHS {
                suspects.extend(unvouched);
                updated = last.update(site, index, self.head(site.git)?, suspects)?;
            }
        }
        let (answer, looked_at) = match updated {
            Some(updated) => updated,
            None => {
                let scanned = jiff::Timestamp::now();
                let (status, index) = self.scan(site, Monitor::Off)?;
                (
                    Answer {
                        status,
                        index,
                        rules,
                        scanned,
                    },
                    [RepoPath::ROOT].into(),
                )
            }
        };
        let found = (answer.status.clone(), answer.index.clone());
        match watched.extend(looked_at, &answer, &site.git.root) {
            Some(()) => (self.watched, self.last) = (Some(watched), Some(answer)),
            None => self.never_watch(),
        }
        Ok(found)
    }

    #[cfg(test)]
    pub(super) fn watched_folders(&self) -> Vec<String> {
        let folders = self
            .watched
            .iter()
            .flat_map(|watched| &watched.events.watched);
        folders.map(ToString::to_string).collect()
    }
}

fn is_current(index: &Index, git: &Git) -> bool {
    index.stamp == Stamp::at(&git.index_file())
}
