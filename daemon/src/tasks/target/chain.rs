//! Takes a run of steps out of one version, with as few conflicts as their order allows.

use itertools::{Either, Itertools};

use super::file::Merges;
use crate::error::Result;
use crate::store::Side;
use crate::worktree::Merged;

/// Steps, oldest first, each with whether it was undone since.
pub(super) struct Chain<M: Merges>(pub(super) Vec<([M::Version; 2], bool)>);

impl<M: Merges> Chain<M> {
    /// A step that was undone is subtracted too, as its work may have come back from a stash. Unless it has,
    /// nobody's later change rests on it.
    pub(super) fn take_from(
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
        if result.has_conflict {
            return Ok(without_all);
        }
        result.version = subtract_each(&undone, &result.version, merges, Side::Ours)?.version;
        for step in &undone {
            if merges.may_have_lines_of(&result.version, step)? {
                return Ok(without_all);
            }
        }
        Ok(result)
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
pub(super) fn push_joined<M: Merges>(
    steps: &mut Vec<[M::Version; 2]>,
    [mut start, end]: [M::Version; 2],
) {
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
