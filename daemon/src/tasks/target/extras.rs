//! Which ignored files, branches, tags and stashes come back. None of them can be merged, so each comes back whole or
//! not at all.

use std::collections::BTreeSet;

use super::ignored::{accounted_for, add_ignored_files};
use super::trail::{Role, Trail};
use crate::error::Result;
use crate::git::{Git, ObjectId, RefMove, RefName, RepoPath};
use crate::store::Store;
use crate::tasks::steps::Interval;
use crate::worktree::{Extras, Nest, Refs, Snapshot, StashMove, Worktree};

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
