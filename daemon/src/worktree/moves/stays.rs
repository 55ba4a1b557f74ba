//! What a move leaves alone, and which of that `git status` will show afterwards.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use jiff::Timestamp;
use pi_refactor_protocol::LeftInPlace;

use super::rule_changes::RuleChanges;
use super::target::Target;
use super::wanted::{OnDisk, Wishes};
use crate::error::{Attempted, Result};
use crate::git::{Entry, IGNORE, RepoPath};
use crate::system::Stamp;
use crate::worktree::folding::Roots;
use crate::worktree::rule_files;
use crate::worktree::site::Site;
use crate::worktree::snapshot::{Content, Survey, Uncaptured, is_made_by_a_tool};

const KEPT: &str = "kept as you asked";
const STRAY: &str =
    "named like a path that was not captured and is gone, so it may have been moved here";
const OLDER: &str = "older than the task, so it may be what was not captured and is gone";
const SPARED: &str = "an earlier restart left it in place";

#[derive(Default)]
pub(super) struct Stays {
    /// Files and folders that the move passes over.
    pub(super) roots: BTreeSet<RepoPath>,
    /// Those that will be seen, each with its reason.
    shown: BTreeMap<RepoPath, &'static str>,
}

/// By their root: untracked paths that stay, and will be seen unless the target ignores them.
type UntrackedRoots = BTreeMap<RepoPath, (RepoPath, &'static str)>;

impl Stays {
    pub(super) fn take_out_of(
        changes: &mut BTreeMap<RepoPath, OnDisk>,
        site: Site,
        wanted: &Wishes,
        now: &Survey,
        target: &Target,
    ) -> Result<Self> {
        let rule_changes = RuleChanges::among(changes, IGNORE);
        let reasons = Reasons::new(site, wanted, now, target);
        let mut stays = Self::default();
        let (mut untracked, mut removals) = (UntrackedRoots::new(), Vec::new());
        for (path, wish) in changes.iter() {
            let will_be_tracked = wanted.get(path).is_some_and(|it| it.slot.is_some());
            match reasons.to_stay(path, wish) {
                Some((root, reason)) if will_be_tracked => drop(stays.shown.insert(root, reason)),
                Some((root, reason)) => drop(untracked.insert(root, (path.clone(), reason))),
                None if *wish == OnDisk::Unknown && !will_be_tracked => removals.push(path.clone()),
                None => {}
            }
        }
        for (root, why) in now.snapshot.uncaptured.iter() {
            let is_still_ignored = *why == Uncaptured::Ignored && rule_changes.is_empty();
            let is_looked_after =
                now.nested.contains_key(root) && target.snapshot.nested.contains_key(root);
            if *why != Uncaptured::Special
                && !is_looked_after
                && !is_still_ignored
                && !changes.contains_key(root)
            {
                untracked.insert(root.clone(), (root.clone(), why.reason()));
            }
        }
        for path in former_submodules(site, wanted, now)? {
            untracked.insert(path.clone(), (path, Uncaptured::Nested.reason()));
        }

        // Under the same rules, git has judged the untracked ones already.
        removals.retain(|path| !rule_changes.is_empty() || now.index.slot(path).is_some());
        let questions = removals
            .iter()
            .chain(untracked.values().map(|(path, _)| path));
        let ignored = ignored_after(site, questions, &rule_changes)?;
        changes.retain(|path, wish| {
            let is_ignored = *wish == OnDisk::Unknown && ignored.contains(path);
            !is_ignored && reasons.to_stay(path, wish).is_none()
        });

        stays
            .roots
            .extend(removals.into_iter().filter(|path| ignored.contains(path)));
        stays.roots.extend(stays.shown.keys().cloned());
        stays.roots.extend(now.snapshot.uncaptured.keys().cloned());
        for (root, (path, reason)) in untracked {
            stays.roots.insert(root.clone());
            if !ignored.contains(&path) {
                stays.shown.insert(root, reason);
            }
        }
        let (submodules, index) = (
            submodules_after(wanted, now),
            site.scratch.path()?.join("submodules"),
        );
        for path in site.git.changed_submodules(&submodules, &index)? {
            stays
                .shown
                .insert(path, "a submodule with changes of its own");
        }
        Ok(stays)
    }

    /// For what turns out to be in the way.
    pub(super) fn forget(&mut self, is_displaced: impl Fn(&RepoPath) -> bool) {
        self.shown.retain(|path, _| !is_displaced(path));
        self.roots.retain(|path| !is_displaced(path));
    }

    /// For the nested repositories that move too.
    pub(super) fn roots_moved<'a>(&mut self, roots: impl Iterator<Item = &'a RepoPath>) {
        for root in roots {
            self.shown.remove(root);
        }
    }

    pub(super) fn left_in_place(&self) -> Vec<LeftInPlace> {
        let mut left = Vec::new();
        for (path, reason) in &self.shown {
            if !path
                .ancestors()
                .any(|folder| self.shown.contains_key(&folder))
            {
                left.push(LeftInPlace {
                    path: path.to_string(),
                    reason: (*reason).into(),
                });
            }
        }
        left
    }
}

struct Reasons {
    kept: Roots,
    uncaptured_now: Roots<Uncaptured>,
    uncaptured_then: Roots<Uncaptured>,
    spared: Roots,
    submodules: Roots,
    /// The last parts of the paths that the target left uncaptured, and that are gone.
    gone: Roots,
    renamed: Roots,
}

impl Reasons {
    fn new(site: Site, wanted: &Wishes, now: &Survey, target: &Target) -> Self {
        let folding = now.folding;
        let submodules = wanted
            .iter()
            .filter(|(_, it)| it.on_disk == OnDisk::Submodule);
        let mut disk = site.disk();
        // An undo has to be exact.
        let gone = target
            .snapshot
            .uncaptured
            .keys()
            .filter(|_| !target.is_backup());
        let gone: Vec<_> = gone
            .filter(|root| disk.is_vacant(root).unwrap_or(false))
            .collect();
        let is_lost = |root: &&RepoPath| {
            !target.extras.accounted_for.contains(*root) && !is_made_by_a_tool(root)
        };
        let renamed = match target.taken().filter(|_| gone.iter().any(is_lost)) {
            Some(taken) => renamed_from_uncaptured(site, wanted, now, target, taken),
            None => BTreeSet::new(),
        };
        let gone: Vec<_> = gone
            .iter()
            .map(|root| RepoPath::new(root.file_name()))
            .collect();
        Self {
            kept: Roots::of(folding, &target.kept),
            uncaptured_now: Roots::with_values(folding, now.snapshot.uncaptured.iter()),
            uncaptured_then: Roots::with_values(folding, target.snapshot.uncaptured.iter()),
            spared: Roots::of(folding, &target.spared),
            submodules: Roots::of(folding, submodules.map(|(path, _)| path)),
            gone: Roots::of(folding, &gone),
            renamed: Roots::of(folding, &renamed),
        }
    }

    /// The root that the path stays with, and why.
    fn to_stay(&self, path: &RepoPath, wish: &OnDisk) -> Option<(RepoPath, &'static str)> {
        if self.kept.cover(path) {
            return Some((path.clone(), KEPT));
        }
        if *wish != OnDisk::Unknown {
            return None;
        }
        if let Some((root, why)) = self.uncaptured_now.around(path) {
            return Some((root, why.reason()));
        }
        if let Some((root, why)) = self.uncaptured_then.around(path) {
            return Some((root, why.former_reason()));
        }
        if let Some((root, ())) = self.spared.around(path) {
            return Some((root, SPARED));
        }
        if let Some((root, ())) = self.submodules.around(path) {
            return Some((root, "inside a submodule"));
        }
        if let Some((root, ())) = self.renamed.around(path) {
            return Some((root, OLDER));
        }
        let is_stray = |root: &RepoPath| self.gone.include(&RepoPath::new(root.file_name()));
        Some((path.with_ancestors().find(is_stray)?, STRAY))
    }
}

/// The new files and folders that were written before the target was `taken`, and whose bytes it does not have.
/// A rename keeps that time.
fn renamed_from_uncaptured(
    site: Site,
    wanted: &Wishes,
    now: &Survey,
    target: &Target,
    taken: Timestamp,
) -> BTreeSet<RepoPath> {
    let slots = wanted.values().filter_map(|it| it.slot.as_ref());
    let raw = target.snapshot.blobs().map(String::from);
    let held: BTreeSet<_> = slots.map(|it| it.entry.id.to_string()).chain(raw).collect();
    let is_held = |content: &Content| {
        content
            .blob()
            .is_some_and(|it| held.contains(&String::from(it)))
    };
    let is_older = |path: &RepoPath| {
        let file = path.under(&site.git.root).symlink_metadata();
        let began = (taken.as_second(), i64::from(taken.subsec_nanosecond()));
        file.is_ok_and(|file| Stamp::of(&file).modified < began)
    };
    let is_new = |path: &RepoPath| {
        wanted
            .get(path)
            .is_some_and(|it| it.on_disk == OnDisk::Unknown)
    };
    let mut roots = BTreeSet::new();
    for (path, content) in &now.snapshot.files {
        if is_new(path) && !is_held(content) && is_older(path) {
            let mut root = path.clone();
            while root.parent() != RepoPath::ROOT && is_older(&root.parent()) {
                root = root.parent();
            }
            roots.insert(root);
        }
    }
    roots
}

/// Those that the target's rules ignore.
fn ignored_after<'a>(
    site: Site,
    paths: impl Iterator<Item = &'a RepoPath>,
    rule_changes: &RuleChanges,
) -> Result<BTreeSet<RepoPath>> {
    let (mut disk, mut questions) = (site.disk(), BTreeSet::new());
    for path in paths {
        // Git takes no question about a path that leads through a link.
        if disk.has_parent(path)? {
            questions.insert(path.clone());
        }
    }
    let tree = rule_changes.tree(site, &rule_files::above(&questions, IGNORE))?;
    for path in questions.iter().filter(|_| tree != site.git.root) {
        if disk.folder_mode(path)?.is_some() {
            fs::create_dir_all(path.under(&tree)).attempted("write in", &tree)?;
        }
    }
    site.git.ignored(&questions, &tree)
}

/// The checked-out submodules that the target lacks.
fn former_submodules(site: Site, wanted: &Wishes, now: &Survey) -> Result<Vec<RepoPath>> {
    let (mut disk, mut former) = (site.disk(), Vec::new());
    for (path, _) in now.index.submodules() {
        if wanted.get(&path).is_some_and(|it| it.slot.is_none()) && disk.is_repository(&path)? {
            former.push(path);
        }
    }
    Ok(former)
}

fn submodules_after(wanted: &Wishes, now: &Survey) -> BTreeMap<RepoPath, Entry> {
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
