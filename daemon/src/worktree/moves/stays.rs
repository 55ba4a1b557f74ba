//! What a move leaves alone, and which of that `git status` will show afterwards.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use pi_refactor_protocol::LeftInPlace;

use super::Target;
use super::rule_files::{self, IGNORE, RuleChanges};
use super::wanted::{OnDisk, Wanted};
use crate::error::{Attempted, Result};
use crate::git::{Entry, RepoPath};
use crate::worktree::Worktree;
use crate::worktree::snapshot::Uncaptured;
use crate::worktree::snapshot::disk::{Disk, Found};
use crate::worktree::snapshot::survey::Survey;

const KEPT: &str = "kept as you asked";
const STRAY: &str =
    "named like a path that was not captured and is gone, so it may have been moved here";
const SPARED: &str = "an earlier restart left it in place";

#[derive(Default)]
pub(super) struct Stays {
    /// Files and folders that the move passes over.
    pub(super) roots: BTreeSet<RepoPath>,
    /// Those that will be seen, each with its reason.
    pub(super) shown: BTreeMap<RepoPath, &'static str>,
}

impl Stays {
    pub(super) fn left_in_place(&self) -> Vec<LeftInPlace> {
        let outermost = self
            .shown
            .iter()
            .filter(|(path, _)| !path.ancestors().any(|it| self.shown.contains_key(&it)));
        outermost
            .map(|(path, reason)| LeftInPlace {
                path: path.to_string(),
                reason: (*reason).into(),
            })
            .collect()
    }
}

impl Worktree<'_> {
    /// Takes what stays out of `changes`.
    pub(super) fn stays(
        &self,
        changes: &mut BTreeMap<RepoPath, OnDisk>,
        wanted: &BTreeMap<RepoPath, Wanted>,
        now: &Survey,
        target: &Target,
    ) -> Result<Stays> {
        let rule_changes = RuleChanges::among(changes, IGNORE);
        let is_tracked =
            |path: &RepoPath| wanted.get(path).is_some_and(|wanted| wanted.slot.is_some());
        let mut disk = Disk::new(&self.git.root);
        let strays = strays(changes, target, &mut disk);
        let reason_to_stay = |path: &RepoPath, wish: &OnDisk| {
            reason_to_stay(path, wish, wanted, now, target)
                .or_else(|| Some((strays.get(path)?.clone(), STRAY)))
        };
        let mut stays = Stays::default();
        // By their root: the untracked paths that will be seen unless the target ignores them.
        let mut untracked: BTreeMap<RepoPath, (&RepoPath, &'static str)> = BTreeMap::new();
        let mut removals = Vec::new();
        for (path, wish) in changes.iter() {
            match (reason_to_stay(path, wish), wish) {
                (Some((root, reason)), _) if is_tracked(path) => {
                    stays.shown.insert(root, reason);
                }
                (Some((root, reason)), _) => drop(untracked.insert(root, (path, reason))),
                (None, OnDisk::Unknown) if !is_tracked(path) => removals.push(path),
                (None, _) => {}
            }
        }
        for (root, why) in &now.snapshot.uncaptured {
            let may_show = *why != Uncaptured::Special
                && (*why != Uncaptured::Ignored || !rule_changes.is_empty());
            if may_show && !changes.contains_key(root) {
                untracked.insert(root.clone(), (root, why.reason()));
            }
        }
        let submodules = wanted.iter().filter(|(path, wanted)| {
            wanted.slot.is_none()
                && now
                    .index
                    .slot(path)
                    .is_some_and(|slot| slot.entry.is_submodule())
        });
        for (path, _) in submodules {
            if disk.is_repository(path)? {
                untracked.insert(path.clone(), (path, Uncaptured::Nested.reason()));
            }
        }

        // Under the same rules, git has judged the untracked ones already.
        removals.retain(|path| !rule_changes.is_empty() || now.index.slot(path).is_some());
        let questions = removals
            .iter()
            .copied()
            .chain(untracked.values().map(|(path, _)| *path));
        let ignored = self.ignored_after(questions, &rule_changes, &mut disk)?;

        stays.roots.extend(
            removals
                .into_iter()
                .filter(|path| ignored.contains(*path))
                .cloned(),
        );
        stays.roots.extend(
            untracked
                .keys()
                .chain(stays.shown.keys())
                .chain(now.snapshot.uncaptured.keys())
                .cloned(),
        );
        let seen = untracked
            .into_iter()
            .filter(|(_, (path, _))| !ignored.contains(*path));
        stays
            .shown
            .extend(seen.map(|(root, (_, reason))| (root, reason)));
        changes.retain(|path, wish| {
            let is_ignored = *wish == OnDisk::Unknown && ignored.contains(path);
            !is_ignored && reason_to_stay(path, wish).is_none()
        });
        for path in self.git.changed_submodules(
            &submodules_after(wanted, now),
            &self.scratch_folder()?.join("index"),
        )? {
            stays
                .shown
                .insert(path, "a submodule with changes of its own");
        }
        Ok(stays)
    }

    /// Those that the target's rules ignore.
    fn ignored_after<'a>(
        &self,
        paths: impl Iterator<Item = &'a RepoPath>,
        rule_changes: &RuleChanges,
        disk: &mut Disk,
    ) -> Result<BTreeSet<RepoPath>> {
        let mut questions = BTreeSet::new();
        for path in paths {
            // Git takes no question about a path that leads through a link.
            questions.extend(disk.has_parent(path)?.then(|| path.clone()));
        }
        let tree = self.rule_tree(&rule_files::above(&questions, IGNORE), rule_changes)?;
        for path in questions.iter().filter(|_| tree != self.git.root) {
            if disk.folder_mode(path)?.is_some() {
                fs::create_dir_all(path.under(&tree)).attempted("write in", &tree)?;
            }
        }
        self.git.ignored(&questions, &tree)
    }
}

/// The root that the path stays with, and why.
fn reason_to_stay(
    path: &RepoPath,
    wish: &OnDisk,
    wanted: &BTreeMap<RepoPath, Wanted>,
    now: &Survey,
    target: &Target,
) -> Option<(RepoPath, &'static str)> {
    if path.is_within_any(&target.kept) {
        return Some((path.clone(), KEPT));
    }
    if *wish != OnDisk::Unknown {
        return None;
    }
    let is_submodule = |folder: &RepoPath| {
        wanted
            .get(folder)
            .is_some_and(|it| it.on_disk == OnDisk::Submodule)
    };
    let uncaptured = |roots| {
        path.root_among(roots)
            .map(|(root, why): (&RepoPath, &Uncaptured)| (root.clone(), *why))
    };
    let spared = || {
        path.lineage()
            .find_map(|root| target.spared.get(root))
            .map(|root| (root.clone(), SPARED))
    };
    (uncaptured(&now.snapshot.uncaptured).map(|(root, why)| (root, why.reason())))
        .or_else(|| {
            uncaptured(&target.snapshot.uncaptured).map(|(root, why)| (root, why.former_reason()))
        })
        .or_else(spared)
        .or_else(|| {
            path.ancestors()
                .find(is_submodule)
                .map(|root| (root, "inside a submodule"))
        })
}

/// New files that may be what the target left uncaptured, moved along with its folder. Each comes with its root.
fn strays(
    changes: &BTreeMap<RepoPath, OnDisk>,
    target: &Target,
    disk: &mut Disk,
) -> BTreeMap<RepoPath, RepoPath> {
    let mut gone = BTreeSet::new();
    // An undo has to be exact.
    for root in target
        .snapshot
        .uncaptured
        .keys()
        .filter(|_| target.undoes.is_none())
    {
        if matches!(disk.look(root), Ok(Found::Nothing)) {
            gone.insert(root.file_name());
        }
    }
    let new = changes
        .iter()
        .filter(|(_, wish)| **wish == OnDisk::Unknown)
        .map(|(path, _)| path);
    let root = |path: &RepoPath| {
        path.ancestors()
            .chain([path.clone()])
            .find(|it| gone.contains(it.file_name()))
    };
    new.filter_map(|path| Some((path.clone(), root(path)?)))
        .collect()
}

fn submodules_after(
    wanted: &BTreeMap<RepoPath, Wanted>,
    now: &Survey,
) -> BTreeMap<RepoPath, Entry> {
    let unchanged = now
        .index
        .submodules()
        .filter(|(path, _)| !wanted.contains_key(path));
    let changed = wanted
        .iter()
        .filter_map(|(path, wanted)| Some((path.clone(), wanted.slot.clone()?)));
    let slots = unchanged
        .chain(changed)
        .filter(|(_, slot)| slot.entry.is_submodule());
    slots.map(|(path, slot)| (path, slot.entry)).collect()
}

impl Uncaptured {
    fn reason(self) -> &'static str {
        match self {
            Self::Ignored => "ignored until now",
            Self::Oversized => "too large to back up",
            Self::Crowded => "an untracked folder with too many files to back up",
            Self::Nested => "a nested repository",
            Self::Special => "not an ordinary file",
            Self::Unreadable => "not readable",
        }
    }

    fn former_reason(self) -> &'static str {
        match self {
            Self::Ignored => "ignored when the snapshot was taken",
            Self::Oversized | Self::Crowded => "too large to capture when the snapshot was taken",
            Self::Nested => "a nested repository when the snapshot was taken",
            Self::Special | Self::Unreadable => "not readable when the snapshot was taken",
        }
    }
}
