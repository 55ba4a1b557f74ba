//! Brings git's last answer up to date.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use crate::error::Result;
use crate::git::{
    ATTRIBUTES, Git, GlobalRules, Head, IGNORE, Index, RepoPath, Status, Tracked, Untracked,
};
use crate::system::{Stamp, side_by_side};
use crate::worktree::disk::{Disk, Found};
use crate::worktree::site::Site;

/// Git tries each path against each entry, so past this a scan is quicker.
pub(super) const MOST_PATHS: usize = 500;

const LARGEST_COMPARED: u64 = 1 << 20;

pub(super) struct Answer {
    pub(super) status: Status,
    pub(super) index: Arc<Index>,
    pub(super) rules: GlobalRules,
    /// When git was last asked about everything.
    pub(super) scanned: Timestamp,
}

impl Answer {
    /// Gives the paths that git was asked about too. `None` if a scan is called for.
    pub(super) fn update(
        mut self,
        site: Site,
        index: Arc<Index>,
        head: Head,
        mut suspects: BTreeSet<RepoPath>,
    ) -> Result<Option<(Self, BTreeSet<RepoPath>)>> {
        let git = site.git;
        if Arc::ptr_eq(&index, &self.index) {
            let mut disk = site.disk();
            suspects.retain(|path| !self.settle_without_git(path, git, &mut disk));
            if suspects.is_empty() && head == self.status.head {
                return Ok(Some((self, suspects)));
            }
        } else {
            suspects.extend(index.differences(&self.index));
            suspects.extend(self.status.tracked.keys().cloned());
        }

        let mut compared = self.status.head.commit.clone();
        let mut commit = head.commit;
        let mut asked: Option<(BTreeSet<RepoPath>, Status)> = None;
        // What was committed seldom adds a suspect, so git is asked about both at once. If HEAD moves meanwhile, its
        // first answer may raise more.
        loop {
            let has_new_rules = |path: &RepoPath| self.may_have_new_rules(path, git);
            let roots = widen(&suspects, [&index, &self.index], has_new_rules);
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

    /// For an edit or a deletion of a known file, and for one that came and went. False for any other change.
    fn settle_without_git(&mut self, path: &RepoPath, git: &Git, disk: &mut Disk) -> bool {
        let is_alone = !self.index.has_entries_inside(path) && !self.listed_anything_inside(path);
        if rules_its_folder(path) || !is_alone || !matches!(disk.has_parent(path), Ok(true)) {
            return false;
        }
        let is_there = match disk.look(path) {
            Ok(Found::Leaf(file)) if file.is_file() => Some(file),
            Ok(Found::Nothing) => None,
            _ => return false,
        };
        let is_changed = match (
            self.index.slot(path),
            self.status.untracked.get(path),
            is_there,
        ) {
            (None, Some(Untracked::File), Some(_)) | (None, None, None) => return true,
            (None, Some(Untracked::File), None) => {
                return self.status.untracked.remove(path).is_some();
            }
            (None, Some(Untracked::Ignored), Some(_)) => {
                return self.status.ignored_files.contains(path);
            }
            (Some(slot), None, _) if slot != slot.entry.clone().into() => None,
            (Some(_), None, None) => Some(true),
            (Some(_), None, Some(file)) if self.index.is_resized(path, file.len()) => Some(true),
            (Some(slot), None, Some(_)) => {
                let found = git.read_unconverted(path, &self.index, LARGEST_COMPARED);
                found.map(|(entry, _)| entry != slot.entry)
            }
            _ => None,
        };
        match (is_changed, self.status.tracked.get(path)) {
            (Some(true), None) => drop(self.status.tracked.insert(path.clone(), Tracked::Unstaged)),
            (Some(false), Some(Tracked::Unstaged)) => drop(self.status.tracked.remove(path)),
            _ => {}
        }
        is_changed.is_some()
    }

    /// A rule file is also in doubt when it only differs from the index, which it may do all day.
    fn may_have_new_rules(&self, path: &RepoPath, git: &Git) -> bool {
        let is_as_scanned = || {
            let file = path.under(&git.root).symlink_metadata();
            file.is_ok_and(|it| it.is_file() && Stamp::of(&it).was_settled_at(self.scanned))
        };
        rules_its_folder(path) && (path.file_name() == b".git" || !is_as_scanned())
    }

    fn listed_anything_inside(&self, path: &RepoPath) -> bool {
        let untracked = &self.status.untracked;
        let first_inside = untracked.range(RepoPath::new(path.as_prefix())..).next();
        first_inside.is_some_and(|(first, _)| first.is_within(path))
    }

    fn take_in(&mut self, fresh: Status, roots: &BTreeSet<RepoPath>) {
        self.status.head = fresh.head;
        self.status
            .ignored_files
            .retain(|path| !path.is_within_any(roots));
        self.status.ignored_files.extend(fresh.ignored_files);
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
fn widen(
    suspects: &BTreeSet<RepoPath>,
    indexes: [&Index; 2],
    has_new_rules: impl Fn(&RepoPath) -> bool,
) -> BTreeSet<RepoPath> {
    let is_untracked = |folder: &RepoPath| {
        indexes
            .iter()
            .any(|index| !index.has_entries_inside(folder))
    };
    let mut widened = BTreeSet::new();
    for path in suspects {
        let path = if has_new_rules(path) {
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
