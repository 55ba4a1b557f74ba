//! Which ignored files, branches, tags and stashes come back. None of them can be merged, so each comes back whole or
//! not at all.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use itertools::Itertools;

use super::subtraction::Options;
use crate::error::Result;
use crate::git::{Git, ObjectId, RefMove, RefName, RepoPath};
use crate::store::Store;
use crate::tasks::steps::{Interval, Owner};
use crate::worktree::{
    Content, Extras, Merger, Nest, Refs, Snapshot, Span, StashMove, Uncaptured, Version, Worktree,
};

/// What one change means for the thing that it changed.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It is to be taken back.
    Harm,
    /// The task's too, and taken back only along with an earlier harm.
    Aftermath,
    /// Someone else's, so it stays.
    Outside,
}

/// Follows things through their changes, oldest first. Has what each is to go back to, and what the task left it as.
struct Trail<K, V>(BTreeMap<K, [V; 2]>);

impl<K: Ord, V> Trail<K, V> {
    fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// True if that leaves an earlier harm as it is.
    fn follow(&mut self, key: K, [before, after]: [V; 2], role: Role) -> bool {
        let earlier = self.0.remove(&key).map(|[wanted, _]| wanted);
        match (role, earlier) {
            (Role::Outside, earlier) => return earlier.is_some(),
            (_, Some(wanted)) => drop(self.0.insert(key, [wanted, after])),
            (Role::Harm, None) => drop(self.0.insert(key, [before, after])),
            (Role::Aftermath, None) => {}
        }
        false
    }
}

/// Gives the ignored files in which a change of a step's stays, too. `take` are those that go back whoever changed them.
pub(crate) fn find(
    [start, present, target]: [&Snapshot; 3],
    intervals: &[&Interval],
    is_chosen: &dyn Fn(&Interval) -> bool,
    take: &BTreeSet<RepoPath>,
    worktree: &Worktree,
) -> Result<(Extras, BTreeSet<RepoPath>)> {
    let mut extras = Extras {
        accounted_for: accounted_for(start, present, intervals),
        ..Extras::default()
    };
    let root = &worktree.git.root;
    let staying = add_ignored_files(&mut extras, present, intervals, is_chosen, take, root);
    let role = |interval: &Interval| match is_chosen(interval) && interval.owns_refs() {
        true => Role::Harm,
        false => Role::Outside,
    };
    let changes = intervals
        .iter()
        .map(|it| (role(it), [&it.span.from, &it.span.to]));
    add_refs(&mut extras, target, changes, &worktree.git, &worktree.store)?;
    for (root, inner) in &target.nested {
        let mut changes = intervals
            .iter()
            .filter_map(|it| {
                let ends = [it.span.from.nested.get(root)?, it.span.to.nested.get(root)?];
                (ends[0].refs != ends[1].refs).then(|| (role(it), ends))
            })
            .peekable();
        if changes.peek().is_some()
            && let Ok(nest) = Nest::at(worktree.site(), root)
        {
            let own = extras.nested.entry(root.clone()).or_default();
            add_refs(own, inner, changes, &nest.git, &worktree.store)?;
        }
    }
    Ok((extras, staying))
}

fn add_ignored_files(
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

/// `changes` are the ends of each interval, in one repository.
fn add_refs<'a>(
    extras: &mut Extras,
    target: &Snapshot,
    changes: impl Iterator<Item = (Role, [&'a Snapshot; 2])>,
    git: &Git,
    store: &Store,
) -> Result<()> {
    let is_in_rebase = !target.is_at_rest() && target.head.branch.is_none();
    let mut worked_on = BTreeSet::new();
    let (mut tips, mut stashes) = (Trail::<RefName, Option<ObjectId>>::new(), Trail::new());
    for (role, ends) in changes {
        let [Some(old), Some(new)] = ends.map(|end| end.refs.as_ref()) else {
            continue;
        };
        if old == new {
            continue;
        }
        let lists = [old.load(store)?, new.load(store)?];
        for name in lists
            .iter()
            .flat_map(|it| it.tips.keys())
            .collect::<BTreeSet<_>>()
        {
            let values = lists.each_ref().map(|it| it.tips.get(name).cloned());
            if values[0] == values[1] {
                continue;
            }
            let is_checked_out = ends
                .iter()
                .any(|end| end.head.branch.as_ref() == Some(name));
            // A rebase can go on only from the tip that it began with.
            if is_checked_out && !is_in_rebase {
                worked_on.insert(name.clone());
            }
            // Other rules find the commit that stays.
            let is_the_targets = is_checked_out && target.head.branch.as_ref() == Some(name);
            let is_elsewhere = lists.iter().any(|it| it.elsewhere.contains(name));
            let is_left = values[1].is_some() && (is_the_targets || is_elsewhere);
            tips.follow(
                name.clone(),
                values,
                if is_left { Role::Outside } else { role },
            );
        }
        for commit in lists
            .iter()
            .flat_map(|it| &it.stashes)
            .map(|it| &it.commit)
            .collect::<BTreeSet<_>>()
        {
            let places = lists.each_ref().map(|it| way_back_to(commit, it));
            if places[0].is_some() != places[1].is_some() {
                stashes.follow(commit.clone(), places, role);
            }
        }
    }
    for (name, [wanted, left]) in tips.0 {
        // Commits that were added to a branch took nothing from it.
        let has_only_grown = match (&wanted, &left) {
            (Some(old), Some(new)) if old != new && worked_on.contains(&name) => git
                .merge_base(old, new)
                .is_ok_and(|base| base.as_ref() == Some(old)),
            _ => false,
        };
        if wanted.is_some() && wanted != left && !has_only_grown {
            extras.refs.push(RefMove {
                name,
                old: left,
                new: wanted,
            });
        }
    }
    let dropped = stashes.0.into_values().filter(|[_, left]| left.is_none());
    extras.stashes = dropped.filter_map(|[wanted, _]| wanted).collect();
    Ok(())
}

fn way_back_to(stash: &ObjectId, refs: &Refs) -> Option<StashMove> {
    let mut oldest_first = refs.stashes.iter().rev().enumerate();
    let (beneath, entry) = oldest_first.find(|(_, it)| it.commit == *stash)?;
    Some(StashMove {
        entry: entry.clone(),
        beneath,
        is_added: true,
    })
}

/// What is uncaptured, and yet no loss: it was held among the ignored files all along, or has come since and is still there.
fn accounted_for(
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

#[test]
fn a_harm_is_taken_back_unless_someone_else_changed_the_thing_since() {
    use Role::{Aftermath, Harm, Outside};
    for (roles, back_to) in [
        (&[Harm][..], Some(0)),
        (&[Aftermath], None),
        (&[Harm, Aftermath, Harm], Some(0)),
        (&[Aftermath, Harm], Some(1)),
        (&[Harm, Outside], None),
        (&[Harm, Outside, Harm], Some(2)),
    ] {
        let mut trail = Trail::new();
        for (value, role) in roles.iter().enumerate() {
            trail.follow((), [value, value + 1], *role);
        }
        assert_eq!(
            trail.0.remove(&()),
            back_to.map(|value| [value, roles.len()])
        );
    }
}
