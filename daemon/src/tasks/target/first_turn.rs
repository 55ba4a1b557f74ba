//! The turn with which a task begins, and the later ones with which it may.

use std::collections::BTreeSet;

use crate::git::RepoPath;

/// One of the user's prompts, with all that the task did until their next.
#[derive(Default)]
pub(super) struct TurnFacts {
    /// The files that its steps changed.
    pub(super) files: BTreeSet<RepoPath>,
    /// The commit that stays holds some of those changes.
    pub(super) is_committed: bool,
    /// Nothing is left to take back of it and the turns before it.
    pub(super) is_clear_so_far: bool,
    /// As it began, the agent had just committed all its work.
    pub(super) follows_own_commit: bool,
}

/// The place of the turn after the last one up to which every step is settled.
pub(super) fn after_settled_work(turns: &[TurnFacts]) -> Option<usize> {
    let (mut first, mut has_committed_work) = (None, false);
    for (place, turn) in turns.iter().enumerate().take(turns.len().saturating_sub(1)) {
        has_committed_work |= turn.is_committed;
        // Work that was only tried and taken back again is no finished task.
        if has_committed_work && turn.is_clear_so_far && !turn.files.is_empty() {
            (first, has_committed_work) = (Some(place + 1), false);
        }
    }
    first
}

/// The places of the later turns that may have opened a new task. `inherited` are the files that it had changed before.
pub(super) fn likely_starts(turns: &[TurnFacts], inherited: &BTreeSet<RepoPath>) -> Vec<usize> {
    let (mut likely, mut changed) = (Vec::new(), inherited.clone());
    // Turns with no work between them would give the same files, so the first stands for all.
    let mut has_new_work = false;
    for (place, turn) in turns.iter().enumerate() {
        let is_apart = !turn.files.is_empty() && turn.files.is_disjoint(&changed);
        if has_new_work && (turn.follows_own_commit || is_apart) {
            likely.push(place);
            has_new_work = false;
        }
        has_new_work |= !turn.files.is_empty();
        changed.extend(turn.files.iter().cloned());
    }
    likely
}
