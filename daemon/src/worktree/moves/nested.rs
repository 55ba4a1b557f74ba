//! Moves the repositories inside a worktree as part of its own move.
//!
//! Each has its own plan, index lock, journal and record, and goes through every step but the commit. The outer commit
//! then decides for all. Until it is settled, each one's move folder says where the outer worktree is.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::PathBuf;

use pi_refactor_protocol::Change;

use super::backups::Backups;
use super::index_lock;
use super::journal::Journal;
use super::move_folder::{MoveFolder, MoveState};
use super::plan::MovePlan;
use super::rollback::Rollback;
use super::target::{Origin, Scope, Target};
use crate::error::{Attempted, Code, Result};
use crate::git::{Git, RepoPath};
use crate::store::{self, Shelf};
use crate::system::{self, fail_point};
use crate::worktree::site::{Nest, Site};
use crate::worktree::snapshot::Survey;

/// It holds the nested repository's path in the outer worktree.
const MARK: &str = "part-of";

/// Takes what is theirs out of `target`. Those in which nothing would move are left out.
pub(super) fn plan(
    site: Site,
    now: &Survey,
    target: &mut Target,
    skipped: &mut Vec<String>,
) -> Result<BTreeMap<RepoPath, MovePlan>> {
    let mut plans = BTreeMap::new();
    // The innermost first, as a path is theirs before it is another's.
    for (root, survey) in now.nested.iter().rev() {
        let Some(inner) = target_inside(root, survey, target) else {
            continue;
        };
        let nest = Nest::at(site, root)?;
        if !nest.has_commits_of([&inner.snapshot])? {
            skipped.push(Nest::warning_of_missing_commit(root));
            continue;
        }
        let plan = super::plan(nest.site(site), Survey::clone(survey), inner)?;
        if !plan.changes_nothing() || !target.is_whole() {
            plans.insert(root.clone(), plan);
        }
    }
    // The rest are of repositories that are gone.
    let gone: BTreeSet<_> = target.snapshot.nested.keys().cloned().collect();
    target
        .extras
        .ignored
        .retain(|path, _| !path.is_within_any(&gone));
    Ok(plans)
}

fn target_inside(root: &RepoPath, now: &Survey, outer: &mut Target) -> Option<Target> {
    let inside = |paths: &BTreeSet<RepoPath>| -> BTreeSet<_> {
        let whole = root.is_within_any(paths).then_some(RepoPath::ROOT);
        paths
            .iter()
            .filter_map(|path| path.below(root))
            .chain(whole)
            .collect()
    };
    let ignored = outer
        .extras
        .ignored
        .extract_if(.., |path, _| path.is_within(root));
    let ignored: BTreeMap<_, _> = ignored
        .filter_map(|(path, it)| Some((path.below(root)?, it)))
        .collect();
    let mut target = match outer.origin {
        Origin::Snapshot { .. } => {
            let snapshot = outer.snapshot.nested.get(root)?;
            let mut target = Target::new(snapshot.clone());
            target.origin = outer.origin.clone();
            let refs = outer.extras.nested.remove(root);
            let has_refs = refs.is_some();
            target.extras = refs.unwrap_or_default();
            target.extras.accounted_for = inside(&outer.extras.accounted_for);
            target.extras.folders = (*snapshot.ignored.folders).clone();
            target.extras.ignored = ignored;
            Some(target).filter(|it| {
                has_refs || it.snapshot != now.snapshot || !it.extras.ignored.is_empty()
            })?
        }
        _ => outer.nested.get(root)?.clone(),
    };
    target.kept = inside(&outer.kept);
    target.standing_in = outer.standing_in.below(root).unwrap_or(RepoPath::ROOT);
    if let Scope::Only(paths) = &outer.scope {
        target.scope = Scope::Only(Some(inside(paths)).filter(|it| !it.is_empty())?);
    }
    Some(target).filter(|it| !it.kept.contains(&RepoPath::ROOT))
}

pub(super) fn files(plans: &BTreeMap<RepoPath, MovePlan>) -> BTreeMap<RepoPath, Change> {
    let mut files = BTreeMap::new();
    for (root, plan) in plans {
        files.extend(
            plan.files()
                .map(|(path, change)| (root.join(path.as_bytes()), change)),
        );
    }
    files
}

pub(super) fn caveats(
    now: &Survey,
    target: &Target,
    plans: &BTreeMap<RepoPath, MovePlan>,
) -> Vec<String> {
    let mut caveats = Vec::new();
    for (root, plan) in plans {
        let branch = plan
            .branches
            .new_branch
            .iter()
            .map(|why| format!("It gets a new branch, as {why}."));
        let own = plan
            .caveats
            .iter()
            .chain(&plan.branches.warnings)
            .cloned()
            .chain(branch);
        caveats.extend(own.map(|caveat| format!("In {root}: {caveat}")));
    }
    for (root, snapshot) in &target.snapshot.nested {
        if target.is_whole() && !now.nested.contains_key(root) {
            caveats.extend(snapshot.warning_of_loss(root));
        }
    }
    caveats
}

/// Makes that repository's move folder, marked as a part of the outer move.
pub(super) fn claim(site: Site) -> Result<MoveFolder> {
    let root = site.nest.expect("it is a nested repository");
    let _turn = take_turn(site)?;
    let folder = MoveFolder::at(site.folder, site.git);
    if folder.path.exists() {
        return Err(Code::ChangedMeanwhile.failed(
            format!("A move was interrupted in {root}."),
            "Run `pi-refactor status` there, then this again.",
        ));
    }
    site.store.ensure_shelf(Shelf::Nested)?;
    folder.create()?;
    system::write_durably(&folder.path.join(MARK), root.as_bytes())?;
    Ok(folder)
}

fn take_turn(site: Site) -> Result<File> {
    system::ensure_private_folder(site.folder).attempted("make", site.folder)?;
    let caller = site.git.caller.uncancellable();
    system::wait_for_lock(&site.folder.join("turn.lock"), File::try_lock, &caller)
}

/// The root of the worktree whose move this repository is a part of, if it is.
pub(crate) fn outer_mover(git: &Git) -> Option<PathBuf> {
    let path = fs::read(git.git_dir.join(store::FOLDER).join("move").join(MARK)).ok()?;
    let depth = RepoPath::new(path).with_ancestors().count();
    git.root.ancestors().nth(depth).map(PathBuf::from)
}

/// Does `work` in each of the journal's repositories that still has its part of the move. One that is gone is passed over.
fn each_part(
    outer: Site,
    journal: &Journal,
    mut work: impl FnMut(Site, &MoveFolder) -> Result<()>,
) -> Result<()> {
    let git = outer.git.unstoppable();
    let outer = Site { git: &git, ..outer };
    for nest in journal
        .nested
        .iter()
        .filter_map(|root| Nest::at(outer, root).ok())
    {
        let site = nest.site(outer);
        let _turn = take_turn(site)?;
        let folder = MoveFolder::at(site.folder, site.git);
        // A kill may have come before the mark, or in the middle of the folder's removal.
        if folder.path.join(MARK).exists() || matches!(folder.progress()?, MoveState::Untouched) {
            work(site, &folder)?;
        }
    }
    Ok(())
}

/// After the outer commit. It may be done twice.
pub(super) fn commit(outer: Site, journal: &Journal, warnings: &mut Vec<String>) -> Result<()> {
    each_part(outer, journal, |site, folder| {
        if let MoveState::HalfDone(_) = folder.progress()? {
            let is_locked = index_lock::is_ours(site.git);
            if !is_locked {
                let root = site.git.root.display();
                warnings.push(format!(
                    "The index of {root} was unlocked by hand, so it stays as it is."
                ));
            }
            fail_point("commit-nested")?;
            folder.commit(is_locked)?;
            system::sync_paths(&[site.git.git_dir.clone(), folder.path.clone()])?;
        }
        folder.remove()
    })
}

/// Before the outer rollback. Gives those that could not be wholly put back, and so keep their part of the backup.
pub(super) fn roll_back(
    outer: Site,
    journal: &Journal,
    warnings: &mut Vec<String>,
) -> Result<Vec<RepoPath>> {
    each_part(outer, journal, |site, folder| {
        Rollback::new(site, folder, warnings).settle().map(drop)
    })?;
    let mut changed = Vec::new();
    for root in &journal.nested {
        let record = Backups::of(outer).inside(root).record(&journal.backup)?;
        changed.extend(record.map(|_| root.clone()));
    }
    Ok(changed)
}
