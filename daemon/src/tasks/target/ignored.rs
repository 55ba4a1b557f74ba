//! Which ignored files come back, and which keep a change of the task's.

use std::collections::BTreeSet;
use std::path::Path;

use itertools::Itertools;

use super::subtraction::Options;
use super::trail::{Role, Trail};
use crate::git::RepoPath;
use crate::tasks::steps::{Interval, Owner};
use crate::worktree::{Content, Extras, Merger, Snapshot, Span, Uncaptured, Version};

pub(super) fn add_ignored_files(
    extras: &mut Extras,
    present: &Snapshot,
    intervals: &[&Interval],
    is_chosen: &dyn Fn(&Interval) -> bool,
    take: &BTreeSet<RepoPath>,
    root: &Path,
) -> BTreeSet<RepoPath> {
    let (mut trail, mut staying, mut new) = (Trail::new(), BTreeSet::new(), BTreeSet::new());
    let mut grown = BTreeSet::new();
    for interval in intervals {
        let Span { from, to } = &interval.span;
        for (path, ends) in interval.span.ignored_changes() {
            // It has only come back into sight, and nobody knows who changed it meanwhile.
            if from.is_past_limits(&path) {
                if path.is_within_any(take) {
                    trail.follow(path, ends, Role::Aftermath);
                } else {
                    let earlier = trail.0.remove(&path);
                    staying.extend(earlier.filter(|it| it[0] != ends[1]).map(|_| path));
                }
                continue;
            }
            if to.is_past_limits(&path) {
                grown.insert(path.clone());
            }
            let owner = interval.owner_of(&path, trail.0.contains_key(&path));
            let is_the_tasks = is_chosen(interval) && owner == Owner::Task;
            if is_the_tasks && !ends[0].is_present() && !trail.0.contains_key(&path) {
                new.insert(path.clone());
            }
            let role = match is_the_tasks {
                _ if ends[0].is_present() && path.is_within_any(take) => Role::Harm,
                // What the task itself made was never the user's to lose.
                true if interval.harms(&path, &ends) && !new.contains(&path) => Role::Harm,
                true => Role::Aftermath,
                false => Role::Outside,
            };
            if role == Role::Outside {
                new.remove(&path);
            }
            let is_log = path.as_bytes().ends_with(b".log");
            let may_be_the_tasks =
                role == Role::Aftermath || (role == Role::Outside && owner == Owner::InDoubt);
            let goes_back = role == Role::Aftermath && trail.0.contains_key(&path);
            let stays_changed = may_be_the_tasks && !goes_back && !new.contains(&path) && !is_log;
            let is_gone_with_it =
                owner == Owner::Outside && !ends[1].is_present() && !to.is_past_limits(&path);
            let leaves_a_harm = trail.follow(path.clone(), ends, role);
            if is_gone_with_it {
                staying.remove(&path);
            } else if leaves_a_harm || stays_changed {
                staying.insert(path);
            }
        }
        for path in grown.extract_if(.., |path| !to.is_past_limits(path)) {
            // A folder that has only shrunk does not show when it lost a file.
            let is_deleted = from.ignored.past_limits.contains(&path)
                || path.root_among(&to.uncaptured).is_none();
            let is_the_tasks = is_chosen(interval) && interval.owner_of(&path, true) == Owner::Task;
            if is_deleted && !is_the_tasks && !path.is_within_any(take) {
                trail.0.remove(&path);
            }
        }
    }
    let lists = intervals.iter().map(|it| &it.span.from.ignored.folders);
    for (folder, bits) in lists.dedup().flat_map(|it| it.iter()) {
        extras.folders.entry(folder.clone()).or_insert(*bits);
    }
    let is_harmed = |(path, [wanted, left]): &(RepoPath, [Content; 2])| {
        // One that has only grown past a limit, or come to be tracked, is missing from the snapshots too.
        let is_gone = || path.under(root).symlink_metadata().is_err();
        let is_taken = path.is_within_any(take) && present.is_past_limits(path);
        wanted != left && (left.is_present() || is_taken || is_gone())
    };
    let harmed = trail.0.into_iter().filter(is_harmed);
    extras.ignored = harmed.map(|(path, [wanted, _])| (path, wanted)).collect();
    staying
}

/// Whether a file that a step had git ignore then got a change that is to stay.
pub(super) fn is_changed_since_ignored(
    path: &RepoPath,
    present: &Snapshot,
    intervals: &[&Interval],
    options: &Options,
    merger: &Merger,
) -> bool {
    let why = path.root_among(&present.uncaptured).map(|(_, why)| *why);
    let goes = |it: &Interval| (options.goes)(it, path, it.owner_of(path, true));
    if present.ignored.files.contains_key(path) {
        let changes_it = |it: &Interval| {
            let [before, after] =
                [&it.span.from, &it.span.to].map(|end| end.ignored.files.get(path));
            before.is_some() && after.is_some() && before != after
        };
        return intervals.iter().any(|it| changes_it(it) && !goes(it));
    }
    // Of one that is not held, only the time of its last change is known.
    let Some(time) = merger
        .changed_at(path)
        .filter(|_| why == Some(Uncaptured::Ignored))
    else {
        return false;
    };
    let hid_it_before = |it: &&Interval| {
        it.times.end < time && merger.on_disk(&it.span.to, path) == Version::Uncaptured
    };
    intervals.iter().any(hid_it_before)
        && !intervals
            .iter()
            .any(|it| it.times.contains(&time) && goes(it))
}

/// What is uncaptured, and yet no loss: it was held among the ignored files all along, or has come since and is still there.
pub(super) fn accounted_for(
    start: &Snapshot,
    present: &Snapshot,
    intervals: &[&Interval],
) -> BTreeSet<RepoPath> {
    let is_new = |root: &&RepoPath| !start.uncaptured.contains_key(*root);
    let (mut accounted, mut past_limits) = (BTreeSet::new(), BTreeSet::new());
    let ends = intervals.iter().map(|it| &it.span.from);
    for snapshot in [start].into_iter().chain(ends).chain([present]) {
        let is_ignored =
            |root: &&RepoPath| snapshot.uncaptured.get(*root) == Some(&Uncaptured::Ignored);
        let held = snapshot
            .ignored
            .files
            .keys()
            .chain(snapshot.ignored.whole.iter());
        accounted.extend(held.filter(is_ignored).cloned());
        past_limits.extend(snapshot.ignored.past_limits.iter());
    }
    accounted.retain(|root| !past_limits.contains(root));
    accounted.extend(present.uncaptured.keys().filter(is_new).cloned());
    for (root, inner) in &present.nested {
        let inside = accounted_for(start.nested.get(root).unwrap_or(inner), inner, &[]);
        accounted.extend(inside.iter().map(|path| root.join(path.as_bytes())));
    }
    accounted
}
