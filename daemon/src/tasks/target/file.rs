//! One path: the present, minus the steps that changed it.

use std::slice::from_ref;

use itertools::{Either, Itertools};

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
    /// For each end.
    pub(super) ancestors: [Ancestor<V>; 2],
    /// It made a commit that stays, as someone has built on that.
    pub(super) made_staying_commit: bool,
}

/// What a state is carried over.
#[derive(Clone)]
pub(super) struct Ancestor<V> {
    pub(super) version: V,
    /// The state may have hunks of the staying commit though its own commit lacks them, as after a soft reset.
    is_after_reset: bool,
}

impl<V: Clone> Ancestor<V> {
    pub(super) fn exactly(version: V) -> Self {
        Self {
            version,
            is_after_reset: false,
        }
    }

    /// `later` are the commits between `shared` and the state.
    pub(super) fn find<M: Merges<Version = V>>(
        merges: &mut M,
        shared: &V,
        later: &[V],
        stays: &V,
        is_after_reset: bool,
    ) -> Result<Self> {
        // Of two forms of a hunk, the earlier counts.
        let version = match later.last().filter(|_| is_after_reset) {
            Some(amended) => with_held_hunks(merges, shared, from_ref(stays), amended)?,
            None => with_held_hunks(merges, shared, later, stays)?,
        };
        Ok(Self {
            version,
            is_after_reset,
        })
    }
}

pub(super) struct History<V> {
    /// Oldest first.
    pub(super) edits: Vec<Edit<V>>,
    pub(super) on_disk: V,
    pub(super) in_index: V,
    /// The present's.
    pub(super) ancestor: Ancestor<V>,
    /// The path in the commit that stays.
    pub(super) stays: V,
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

/// `shared`, with each hunk of the `later` versions that `holder` has in some form.
///
/// Over a version without such a hunk, a step at or beside it would vanish in a conflict with its copy.
fn with_held_hunks<M: Merges>(
    merges: &mut M,
    shared: &M::Version,
    later: &[M::Version],
    holder: &M::Version,
) -> Result<M::Version> {
    let (mut result, mut parent) = (shared.clone(), shared);
    for version in later {
        if M::is_like(&result, holder) {
            break;
        }
        let with_the_rest = merges.merge(holder, [parent, version], Side::Ours)?.version;
        let held = merges
            .merge(version, [&with_the_rest, holder], Side::Theirs)?
            .version;
        result = merges.merge(&result, [parent, &held], Side::Ours)?.version;
        parent = version;
    }
    Ok(result)
}

fn carry<M: Merges>(
    merges: &mut M,
    version: &M::Version,
    over: &Ancestor<M::Version>,
    stays: &M::Version,
    winner: Side,
) -> Result<Merged<M::Version>> {
    let over = match over.is_after_reset {
        true => &with_held_hunks(merges, &over.version, from_ref(stays), version)?,
        false => &over.version,
    };
    merges.merge(version, [over, stays], winner)
}

impl<V: Clone> Edit<V> {
    fn carry<M: Merges<Version = V>>(
        &self,
        merges: &mut M,
        [start, end]: &[V; 2],
        stays: &V,
    ) -> Result<[Merged<V>; 2]> {
        let [before, after] = &self.ancestors;
        // What it only swept into that commit may have been removed since, and must go from both ends.
        let start = if self.made_staying_commit {
            let committed = carry(merges, start, before, &after.version, Side::Theirs)?;
            carry(merges, &committed.version, after, stays, Side::Theirs)?
        } else {
            carry(merges, start, before, stays, Side::Theirs)?
        };
        Ok([start, carry(merges, end, after, stays, Side::Theirs)?])
    }
}

/// `winner` is `Theirs` if a step's start wins a conflict with another's change, and `Ours` if the present does.
pub(super) fn subtract<M: Merges>(
    merges: &mut M,
    history: &History<M::Version>,
    winner: Side,
) -> Result<Outcome<M::Version>> {
    let History {
        edits,
        ancestor,
        stays,
        ..
    } = history;

    // Staging the agent's work does not make it the user's, so what was on disk goes from the index too.
    let restaged = edits
        .iter()
        .rposition(|edit| edit.author != Author::Step && edit.change.stages);
    let (mut on_disk, mut in_index, mut fates) =
        (Chain::<M>(Vec::new()), Chain::<M>(Vec::new()), Vec::new());
    let (mut left, undone) = (Vec::new(), undone_by_hand::<M>(edits));
    let steps = edits.iter().enumerate();
    for (place, edit) in steps.filter(|(_, it)| it.author == Author::Step) {
        let change = &edit.change;
        let [start, end] = edit.carry(merges, &change.disk, stays)?;
        let goes = !M::is_like(&start.version, &end.version);
        let was_changed = !M::is_like(&change.disk[0], &change.disk[1]);
        let has_its_end = !goes || end.has_conflict || M::is_like(&end.version, &change.disk[1]);
        let is_committed =
            was_changed && has_its_end && !M::is_like(&start.version, &change.disk[0]);

        let ends = [start.version, end.version];
        let staged = match restaged {
            Some(restaged) if place < restaged => ends.clone(),
            _ => edit
                .carry(merges, &change.index, stays)?
                .map(|it| it.version),
        };
        in_index.0.push((staged, undone[place]));
        push_joined::<M>(&mut left, ends.clone());
        on_disk.0.push((ends, undone[place]));
        fates.push(Fate {
            is_committed,
            goes,
            is_clear_so_far: left.is_empty(),
        });
    }

    let (present, staged) = (
        carry(merges, &history.on_disk, ancestor, stays, Side::Theirs)?,
        carry(merges, &history.in_index, ancestor, stays, Side::Theirs)?,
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
        let present = carry(merges, &history.on_disk, ancestor, stays, winner)?;
        result = on_disk.take_from(&present.version, merges, winner)?;
    }
    Ok(Outcome {
        on_disk: result.version,
        in_index: in_index.take_from(&staged.version, merges, winner)?.version,
        conflict,
        steps: fates,
    })
}

/// For each edit, whether someone then put the file back as it was before that, and its work has not returned since.
fn undone_by_hand<M: Merges>(edits: &[Edit<M::Version>]) -> Vec<bool> {
    let mut undone = vec![false; edits.len()];
    for (place, edit) in edits.iter().enumerate() {
        let [before, after] = &edit.change.disk;
        if edit.author == Author::Step || M::is_like(before, after) {
            continue;
        }
        let had_it = |end: usize| {
            let is_it =
                |it: &Edit<_>| it.author == Author::Step && M::is_like(&it.change.disk[end], after);
            edits[..place].iter().rposition(is_it)
        };
        if let Some(first) = had_it(0) {
            undone[first..place].fill(true);
        }
        if let Some(last) = had_it(1) {
            undone[..=last].fill(false);
        }
    }
    undone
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

/// Steps, oldest first, each with whether it was undone by hand.
struct Chain<M: Merges>(Vec<([M::Version; 2], bool)>);

impl<M: Merges> Chain<M> {
    /// A step that was undone is subtracted too, as its work may have come back from a stash. But nobody's later change
    /// rests on it.
    fn take_from(
        &self,
        present: &M::Version,
        merges: &mut M,
        winner: Side,
    ) -> Result<Merged<M::Version>> {
        let all: Vec<_> = self.0.iter().map(|(ends, _)| ends.clone()).collect();
        let without_all = subtract_all(&all, present, merges, winner)?;
        if !without_all.has_conflict {
            return Ok(without_all);
        }
        let (undone, standing): (Vec<_>, Vec<_>) =
            self.0
                .iter()
                .partition_map(|(ends, is_undone)| match is_undone {
                    true => Either::Left(ends.clone()),
                    false => Either::Right(ends.clone()),
                });
        if undone.is_empty() {
            return Ok(without_all);
        }
        let mut result = subtract_all(&standing, present, merges, winner)?;
        result.version = subtract_each(&undone, &result.version, merges, Side::Ours)?.version;
        Ok(if result.has_conflict {
            without_all
        } else {
            result
        })
    }
}

/// A step that a later one took back must not make a conflict, so where there is one, the steps are tried as one.
fn subtract_all<M: Merges>(
    steps: &[[M::Version; 2]],
    present: &M::Version,
    merges: &mut M,
    winner: Side,
) -> Result<Merged<M::Version>> {
    let singly = subtract_each(steps, present, merges, winner)?;
    if !singly.has_conflict {
        return Ok(singly);
    }
    let mut joined: Vec<[M::Version; 2]> = Vec::new();
    for [start, end] in steps {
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
