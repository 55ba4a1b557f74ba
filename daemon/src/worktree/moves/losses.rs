//! What the target left uncaptured, and has since been deleted or changed. No move can bring that back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use jiff::Timestamp;
use walkdir::WalkDir;

use super::caveats::some_of;
use super::target::Target;
use crate::error::{Code, Result};
use crate::git::RepoPath;
use crate::system::Stamp;
use crate::worktree::disk::{Disk, Found};
use crate::worktree::folding::Roots;
use crate::worktree::snapshot::{Survey, Uncaptured};

/// By what happened to them, and why they were not captured.
#[derive(Default)]
pub(super) struct Losses(BTreeMap<(&'static str, &'static str), Vec<RepoPath>>);

impl Losses {
    pub(super) fn find(root: &Path, now: &Survey, target: &Target) -> Result<Self> {
        let mut losses = Self::default();
        let snapshot = &target.snapshot;
        let kept = Roots::of(now.folding, &target.kept);
        // A backup holds what its move displaced, captured or not.
        let held = snapshot
            .files
            .iter()
            .filter(|(_, content)| target.is_backup() && content.is_present());
        let held: BTreeSet<_> = held.flat_map(|(path, _)| path.with_ancestors()).collect();
        let mut disk = Disk::new(root);
        for (path, why) in snapshot.uncaptured.iter().filter(|_| target.is_whole()) {
            let is_moved = *why == Uncaptured::Ignored && target.extras.ignored.contains_key(path);
            if is_moved || target.extras.accounted_for.contains(path) {
                continue;
            }
            if *why == Uncaptured::Special || kept.cover(path) || held.contains(path) {
                continue;
            }
            let fate = match disk.look(path) {
                Ok(Found::Nothing) => "Deleted or moved",
                Ok(found) if has_changed(&path.under(root), &found, *why, target.taken()) => {
                    "Changed"
                }
                Err(error) if !error.is(Code::PermissionDenied) => return Err(error),
                _ => continue,
            };
            losses
                .0
                .entry((fate, why.former_reason()))
                .or_default()
                .push(path.clone());
        }
        Ok(losses)
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let warning = |((fate, why), paths): (&(&str, &str), &Vec<RepoPath>)| {
            format!(
                "{fate} since, and cannot be brought back: {} ({why}).",
                some_of(paths)
            )
        };
        self.0.iter().map(warning).collect()
    }

    pub(super) fn paths(self) -> BTreeSet<RepoPath> {
        self.0.into_values().flatten().collect()
    }
}

/// An ignored folder changes with every build, and a nested repository has a history of its own.
fn has_changed(path: &Path, found: &Found, why: Uncaptured, taken: Option<Timestamp>) -> bool {
    let Some(taken) = taken else { return false };
    let is_later =
        |stamp: Stamp| stamp.changed > (taken.as_second(), taken.subsec_nanosecond().into());
    match (found, why) {
        (Found::Leaf(file), _) => is_later(Stamp::of(file)),
        (Found::Folder(_), Uncaptured::Ignored | Uncaptured::Nested) => false,
        _ => {
            let entries = WalkDir::new(path).into_iter().flatten();
            entries
                .filter_map(|entry| entry.path().symlink_metadata().ok())
                .any(|it| is_later(Stamp::of(&it)))
        }
    }
}
