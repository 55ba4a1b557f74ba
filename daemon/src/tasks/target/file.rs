//! One path: the present, minus the steps that changed it.

use super::carry::{Ancestor, carry};
use super::chain::{Chain, push_joined};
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

    /// False if it lacks most of the lines that the change brought.
    fn may_have_lines_of(
        &mut self,
        version: &Self::Version,
        change: &[Self::Version; 2],
    ) -> Result<bool>;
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
    /// By a rewind or a revert.
    pub(super) is_taken_back: bool,
    /// For each end.
    pub(super) ancestors: [Ancestor<V>; 2],
    /// It made a commit that stays, as someone has built on that.
    pub(super) made_staying_commit: bool,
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
    let (mut left, undone) = (Vec::new(), undone::<M>(edits));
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

/// For each edit, whether a move or someone's hand then took it back, and the file has not been as it left it since.
fn undone<M: Merges>(edits: &[Edit<M::Version>]) -> Vec<bool> {
    let mut undone: Vec<_> = edits.iter().map(|it| it.is_taken_back).collect();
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
