//! Brings git's last answer up to date.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::error::Result;
use crate::git::{ATTRIBUTES, GlobalRules, IGNORE, Index, RepoPath, Status, Tracked, Untracked};
use crate::system::side_by_side;
use crate::worktree::disk::{Disk, Found};
use crate::worktree::site::Site;

/// Git tries each path against each entry, so past this a scan is quicker.
pub(super) const MOST_PATHS: usize = 500;

pub(super) struct Answer {
    pub(super) status: Status,
    pub(super) index: Arc<Index>,
    pub(super) rules: GlobalRules,
}

impl Answer {
    /// Gives the paths that git was asked about too. `None` if a scan is called for.
    pub(super) fn update(
        mut self,
        site: Site,
        index: Arc<Index>,
        mut suspects: BTreeSet<RepoPath>,
    ) -> Result<Option<(Self, BTreeSet<RepoPath>)>> {
        let (git, head) = (site.git, site.git.plain_head());
        if Arc::ptr_eq(&index, &self.index) {
            let mut disk = site.disk();
            suspects.retain(|path| !self.settle_without_git(path, &mut disk));
            if suspects.is_empty() && head.as_ref() == Some(&self.status.head) {
                return Ok(Some((self, suspects)));
            }
        } else {
            suspects.extend(index.differences(&self.index));
            suspects.extend(self.status.tracked.keys().cloned());
        }

        let mut compared = self.status.head.commit.clone();
        let mut commit = head.map_or(compared.clone(), |head| head.commit);
        let mut asked: Option<(BTreeSet<RepoPath>, Status)> = None;
        // What was committed seldom adds a suspect, so git is asked about both at once. Where only git can say what
        // HEAD is, its first answer may raise more.
        loop {
            let roots = widen(&suspects, [&index, &self.index]);
            if roots.len() > MOST_PATHS || roots.contains(&RepoPath::ROOT) {
                return Ok(None);
            }
            let known = asked.take().filter(|(earlier, _)| *earlier == roots);
            let ask = || {
                let excerpt = site.scratch.path()?.join("excerpt");
                index.write_excerpt(&roots, &excerpt)?;
                git.status_of(&roots, &excerpt)
            };
            let (fresh, committed) = match known {
                Some((_, fresh)) if compared == commit => {
                    self.take_in(fresh, &roots);
                    return Ok(Some((Self { index, ..self }, roots)));
                }
                known => side_by_side(
                    || known.map_or_else(ask, |(_, fresh)| Ok(fresh)),
                    || git.tree_changes(&compared, &commit),
                ),
            };
            // The old commit may be gone.
            let (fresh, Ok(committed)) = (fresh?, committed) else {
                return Ok(None);
            };
            suspects.extend(committed.into_keys());
            compared = std::mem::replace(&mut commit, fresh.head.commit.clone());
            asked = Some((roots, fresh));
        }
    }

    /// Most edits leave an untracked file untracked, or change a tracked one's size. False for any other change.
    fn settle_without_git(&mut self, path: &RepoPath, disk: &mut Disk) -> bool {
        let Ok(Found::Leaf(file)) = disk.look(path) else {
            return false;
        };
        if rules_its_folder(path) || !file.is_file() {
            return false;
        }
        if self.status.untracked.get(path) == Some(&Untracked::File) {
            return !self.index.has_entries_inside(path);
        }
        let is_changed =
            self.index.is_resized(path, file.len()) && !self.listed_anything_within(path);
        if is_changed {
            self.status
                .tracked
                .entry(path.clone())
                .or_insert(Tracked::Unstaged);
        }
        is_changed
    }

    fn listed_anything_within(&self, path: &RepoPath) -> bool {
        let untracked = &self.status.untracked;
        let first_inside = untracked.range(RepoPath::new(path.as_prefix())..).next();
        untracked.contains_key(path) || first_inside.is_some_and(|(first, _)| first.is_within(path))
    }

    fn take_in(&mut self, fresh: Status, roots: &BTreeSet<RepoPath>) {
        self.status.head = fresh.head;
        replace_within(roots, &mut self.status.tracked, fresh.tracked);
        replace_within(roots, &mut self.status.untracked, fresh.untracked);
    }
}

fn replace_within<T>(
    roots: &BTreeSet<RepoPath>,
    known: &mut BTreeMap<RepoPath, T>,
    fresh: BTreeMap<RepoPath, T>,
) {
    known.retain(|path, _| !path.is_within_any(roots));
    known.extend(
        fresh
            .into_iter()
            .filter(|(path, _)| path.is_within_any(roots)),
    );
}

fn rules_its_folder(path: &RepoPath) -> bool {
    [IGNORE, ATTRIBUTES, ".git"]
        .map(str::as_bytes)
        .contains(&path.file_name())
}

/// The outermost paths whose status a change at the suspects could alter.
fn widen(suspects: &BTreeSet<RepoPath>, indexes: [&Index; 2]) -> BTreeSet<RepoPath> {
    let is_untracked = |folder: &RepoPath| {
        indexes
            .iter()
            .any(|index| !index.has_entries_inside(folder))
    };
    let mut widened = BTreeSet::new();
    for path in suspects {
        let path = if rules_its_folder(path) {
            path.parent()
        } else {
            path.clone()
        };
        // Git speaks of an untracked folder as a whole: it may be ignored, or a repository.
        let untracked = path.ancestors().find(is_untracked);
        widened.insert(untracked.unwrap_or(path));
    }
    let is_outermost = |path: &&RepoPath| !path.ancestors().any(|folder| widened.contains(&folder));
    widened.iter().filter(is_outermost).cloned().collect()
}
