//! Parts what a step wrote from what it only checked out, by a pull or a switch.

use std::collections::BTreeMap;

use super::commit::Landing;
use super::subtraction::head_moves;
use crate::error::Result;
use crate::git::{Git, Head, ObjectId};
use crate::store::Side;
use crate::tasks::steps::{HeadOwner, Interval, Past};

/// For each step that made only commits of its own, none of them pushed: the commit that it ended on, and began on.
pub(crate) struct OwnCommits(BTreeMap<ObjectId, ObjectId>);

impl OwnCommits {
    /// HEAD without the commits on top that those steps made. They are oldest first.
    pub(crate) fn head_without(&self, present: &Head, steps: &[&Interval]) -> Head {
        let mut head = present.clone();
        for step in steps.iter().rev() {
            let (from, to) = (&step.span.from.head.commit, &step.span.to.head.commit);
            if *to == head.commit && self.0.get(to) == Some(from) {
                head.commit = from.clone();
            }
        }
        head
    }
}

/// Carries each step's start onto the others' commits that it ends on, so that those are no part of its change.
pub(crate) fn leave_out_checkouts(git: &Git, past: &mut Past) -> Result<OwnCommits> {
    let intervals: Vec<_> = past.intervals.iter().collect();
    let moves = head_moves(&intervals);
    let commits = moves.iter().flat_map(|it| [&it.from.commit, &it.to.commit]);
    let ancestry = git.ancestry(&commits.collect())?;
    let start = moves.first().map_or(&past.present.head, |first| first.from);
    let landing = Landing::find(start, &moves, &BTreeMap::new(), &ancestry);

    let (mut own, mut checkouts) = (BTreeMap::new(), Vec::new());
    for (place, moved) in moves.iter().enumerate() {
        let (from, to) = (&moved.from.commit, &moved.to.commit);
        if from == to || moved.owner == HeadOwner::Outside {
            continue;
        }
        let (stays_on_branch, new) = (
            moved.from.branch == moved.to.branch,
            ancestry.between(from, to),
        );
        let is_its_own = |id, is_published: bool| landing.is_own(id) && !is_published;
        if (stays_on_branch || ancestry.has(to, from))
            && new.iter().all(|it| is_its_own(&it.id, it.is_published))
        {
            own.insert(to.clone(), from.clone());
            continue;
        }
        let [old, new] = [from, to].map(|commit| landing.without_own_commits(commit));
        // To drop commits from the branch is the step's own doing.
        if !(stays_on_branch && ancestry.has(&old, &new)) {
            checkouts.push((place, [old, new]));
        }
    }

    for (place, commits) in checkouts {
        past.merger.meet_commits(&commits)?;
        for (path, (_, change)) in &mut past.intervals[place].files {
            let checkout = commits
                .each_ref()
                .map(|it| past.merger.committed(Some(it), path));
            for [start, _] in [&mut change.disk, &mut change.index] {
                *start = past
                    .merger
                    .merge(path, start, checkout.each_ref(), Side::Theirs)?
                    .version;
            }
        }
    }
    Ok(OwnCommits(own))
}
