//! Entries that a move puts into the user's stash list, or takes out again.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::git::{Git, StashEntry};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StashMove {
    pub(crate) entry: StashEntry,
    /// How many entries are older.
    pub(crate) beneath: usize,
    pub(crate) is_added: bool,
}

impl StashMove {
    pub(super) fn reversed(&self) -> Self {
        Self {
            is_added: !self.is_added,
            ..self.clone()
        }
    }

    pub(super) fn describe(&self) -> String {
        let fate = if self.is_added {
            "comes back"
        } else {
            "leaves the list again"
        };
        format!("Your stash \"{}\" {fate}.", self.entry.message)
    }
}

/// Those that would change the list.
pub(super) fn needed(git: &Git, moves: &[StashMove]) -> Result<Vec<StashMove>> {
    if moves.is_empty() {
        return Ok(Vec::new());
    }
    let list = git.stash_list()?;
    let is_listed = |it: &StashMove| list.iter().any(|entry| entry.commit == it.entry.commit);
    let mut moves: Vec<_> = moves
        .iter()
        .filter(|it| is_listed(it) != it.is_added)
        .cloned()
        .collect();
    moves.sort_by_key(|it| it.beneath);
    Ok(moves)
}

/// It may be done twice. Gives a warning for each entry that had to stay.
pub(super) fn apply(git: &Git, moves: &[StashMove]) -> Result<Vec<String>> {
    let (added, dropped): (Vec<_>, Vec<_>) = moves.iter().partition(|it| it.is_added);
    for StashMove { entry, beneath, .. } in added {
        git.add_to_stash_list(entry, *beneath)?;
    }
    if dropped.is_empty() {
        return Ok(Vec::new());
    }
    let left = git.drop_from_stash_list(|entry| dropped.iter().any(|it| it.entry == *entry))?;
    Ok(left.iter().map(warning_that_it_stays).collect())
}

pub(super) fn warning_that_it_stays(entry: &StashEntry) -> String {
    format!(
        "The stash entry \"{}\" stays, as git cannot safely drop it from this list while others may stash. \
         `git stash drop` removes it.",
        entry.message
    )
}
