//! One path: the present, minus the steps that changed it.

use crate::error::Result;
use crate::store::Side;
use crate::worktree::{Merged, PathChange};

/// Three-way merges of one path's versions.
pub(super) trait Merges {
    type Version: Clone;

    fn is_like(one: &Self::Version, other: &Self::Version) -> bool;

    /// `ours`, with that change from one version to another.
    fn merge(
        &mut self,
        ours: &Self::Version,
        change: [&Self::Version; 2],
        winner: Side,
    ) -> Result<Merged<Self::Version>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Author {
    /// It is to be subtracted.
    Step,
    /// It came after a step on this file in the same turn, as a formatter's does.
    Aftermath,
    Other,
}

/// What one interval did to the path.
#[derive(Clone)]
pub(super) struct Edit<V> {
    pub(super) author: Author,
    pub(super) change: PathChange<V>,
    /// For each end, the path in the commit over which that end is carried.
    pub(super) ancestors: [V; 2],
}

pub(super) struct History<V> {
    /// Oldest first.
    pub(super) edits: Vec<Edit<V>>,
    pub(super) on_disk: V,
    pub(super) in_index: V,
    /// The path in the commit over which the present is carried, and in the one that stays.
    pub(super) carry: [V; 2],
}

pub(super) struct Outcome<V> {
    pub(super) on_disk: V,
    pub(super) in_index: V,
    /// Whose changes could not be parted from the steps'.
    pub(super) conflict: Option<Author>,
    /// One for each edit that is a step's.
    pub(super) steps: Vec<Fate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Fate {
    /// The commit that stays holds some or all of it.
    pub(super) is_committed: bool,
    /// Some of it is not settled.
    pub(super) goes: bool,
    /// Nothing is left to take back of it and the steps before it.
    pub(super) is_clear_so_far: bool,
}

/// The version to merge over: `shared`, with each hunk of the `later` commits that the one that stays holds in some form.
///
/// Without such a hunk, a step at or beside it would vanish in a conflict with its copy. With any other, the carry would
/// take that hunk away.
pub(super) fn ancestor<M: Merges>(
    merges: &mut M,
    shared: &M::Version,
    later: &[M::Version],
    stays: &M::Version,
) -> Result<M::Version> {
    let (mut ancestor, mut parent) = (shared.clone(), shared);
    for version in later {
        if M::is_like(&ancestor, stays) {
            break;
        }
        let with_the_rest = merges.merge(stays, [parent, version], Side::Ours)?.version;
        let held = merges.merge(version, [&with_the_rest, stays], Side::Theirs)?;
        ancestor = merges
            .merge(&ancestor, [parent, &held.version], Side::Ours)?
            .version;
        parent = version;
    }
    Ok(ancestor)
}

/// `winner` is `Theirs` if a step's start wins a conflict with another's change, and `Ours` if the present does.
pub(super) fn subtract<M: Merges>(
    merges: &mut M,
    history: &History<M::Version>,
    winner: Side,
) -> Result<Outcome<M::Version>> {
    let History {
        edits,
        carry: [ancestor, stays],
        ..
    } = history;
    let carry = |merges: &mut M, version: &M::Version, ancestor: &M::Version| {
        merges.merge(version, [ancestor, stays], Side::Theirs)
    };

    // Staging the agent's work does not make it the user's, so what was on disk goes from the index too.
    let restaged = edits
        .iter()
        .rposition(|edit| edit.author != Author::Step && edit.change.stages);
    let (mut on_disk, mut in_index, mut fates) =
        (Chain::<M>(Vec::new()), Chain::<M>(Vec::new()), Vec::new());
    let mut left = Vec::new();
    for (
        place,
        Edit {
            change, ancestors, ..
        },
    ) in edits
        .iter()
        .enumerate()
        .filter(|(_, it)| it.author == Author::Step)
    {
        let (start, end) = (
            carry(merges, &change.disk[0], &ancestors[0])?,
            carry(merges, &change.disk[1], &ancestors[1])?,
        );
        let goes = !M::is_like(&start.version, &end.version);
        let was_changed = !M::is_like(&change.disk[0], &change.disk[1]);
        let has_its_end = !goes || end.has_conflict || M::is_like(&end.version, &change.disk[1]);
        let is_committed =
            was_changed && has_its_end && !M::is_like(&start.version, &change.disk[0]);

        let ends = [start.version, end.version];
        let staged = match restaged {
            Some(restaged) if place < restaged => ends.clone(),
            _ => [
                carry(merges, &change.index[0], &ancestors[0])?.version,
                carry(merges, &change.index[1], &ancestors[1])?.version,
            ],
        };
        in_index.0.push(staged);
        push_joined::<M>(&mut left, ends.clone());
        on_disk.0.push(ends);
        fates.push(Fate {
            is_committed,
            goes,
            is_clear_so_far: left.is_empty(),
        });
    }

    let (present, staged) = (
        carry(merges, &history.on_disk, ancestor)?,
        carry(merges, &history.in_index, ancestor)?,
    );
    let mut result = on_disk.take_from(&present.version, merges, Side::Theirs)?;
    let mut conflict = None;
    if present.has_conflict || result.has_conflict {
        conflict = overridden(merges, edits, &result.version)?;
    }
    let winner = if conflict == Some(Author::Other) {
        winner
    } else {
        Side::Theirs
    };
    if winner == Side::Ours {
        let present = merges.merge(&history.on_disk, [ancestor, stays], winner)?;
        result = on_disk.take_from(&present.version, merges, winner)?;
    }
    Ok(Outcome {
        on_disk: result.version,
        in_index: in_index.take_from(&staged.version, merges, winner)?.version,
        conflict,
        steps: fates,
    })
}

/// Whose changes since the first step are not all in `result`.
fn overridden<M: Merges>(
    merges: &mut M,
    edits: &[Edit<M::Version>],
    result: &M::Version,
) -> Result<Option<Author>> {
    let mut loser = None;
    let later = edits.iter().skip_while(|edit| edit.author != Author::Step);
    for Edit { author, change, .. } in later.filter(|edit| edit.author != Author::Step) {
        let again = merges.merge(result, change.disk.each_ref(), Side::Ours)?;
        if again.has_conflict || !M::is_like(&again.version, result) {
            loser = Some(*author);
        }
        if loser == Some(Author::Other) {
            break;
        }
    }
    Ok(loser)
}

/// Steps, oldest first.
struct Chain<M: Merges>(Vec<[M::Version; 2]>);

impl<M: Merges> Chain<M> {
    /// A step that a later one took back is subtracted too, as its work may have come back from a stash. But it must not
    /// make a conflict, so where there is one, the steps are tried as one.
    fn take_from(
        &self,
        present: &M::Version,
        merges: &mut M,
        winner: Side,
    ) -> Result<Merged<M::Version>> {
        let singly = subtract_each(&self.0, present, merges, winner)?;
        if !singly.has_conflict {
            return Ok(singly);
        }
        let mut joined: Vec<[M::Version; 2]> = Vec::new();
        for [start, end] in &self.0 {
            let mut start = start.clone();
            if let Some(earlier) = joined
                .last()
                .map(|last| without(last, &start, merges))
                .transpose()?
                .flatten()
            {
                joined.pop();
                start = earlier;
            }
            push_joined::<M>(&mut joined, [start, end.clone()]);
        }
        let as_one = subtract_each(&joined, present, merges, winner)?;
        Ok(if as_one.has_conflict { singly } else { as_one })
    }
}

/// Newest first, merges each step's start into the result, over the step's end.
fn subtract_each<M: Merges>(
    steps: &[[M::Version; 2]],
    present: &M::Version,
    merges: &mut M,
    winner: Side,
) -> Result<Merged<M::Version>> {
    let (mut version, mut has_conflict) = (present.clone(), false);
    for [start, end] in steps.iter().rev() {
        let merged = merges.merge(&version, [end, start], winner)?;
        version = merged.version;
        has_conflict |= merged.has_conflict;
    }
    Ok(Merged {
        version,
        has_conflict,
    })
}

/// A step that begins where the last one ended is joined with it, and what changes nothing is left out.
fn push_joined<M: Merges>(steps: &mut Vec<[M::Version; 2]>, [mut start, end]: [M::Version; 2]) {
    if let Some([earlier, _]) = steps.pop_if(|[_, last]| M::is_like(last, &start)) {
        start = earlier;
    }
    if !M::is_like(&start, &end) {
        steps.push([start, end]);
    }
}

/// `None` unless that version holds all of the step, and can lose it cleanly.
fn without<M: Merges>(
    [start, end]: &[M::Version; 2],
    version: &M::Version,
    merges: &mut M,
) -> Result<Option<M::Version>> {
    let without = merges.merge(version, [end, start], Side::Ours)?;
    let again = merges.merge(&without.version, [start, end], Side::Ours)?;
    let is_exact =
        !without.has_conflict && !again.has_conflict && M::is_like(&again.version, version);
    Ok(is_exact.then_some(without.version))
}
