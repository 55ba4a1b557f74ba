//! Where a restart goes: the present, minus the task's steps. A revert is the same with other steps.
//!
//! | Part | Its job | Pure |
//! |---|---|---|
//! | `commit` | Finds the commit that stays | yes |
//! | `file` | Subtracts the steps from one path, by the next two | yes |
//! | `carry` | Carries a version onto that commit | yes |
//! | `chain` | Takes the carried steps out, newest first | yes |
//! | `first_turn` | Finds the turn with which the task begins | yes |
//! | `standing` | Leaves out what an undo or a rewind has passed over | yes |
//! | `touches` | Lists the intervals that changed each file | yes |
//! | `subtraction` | Does the first two for a whole worktree | |
//! | `work` | Gives each turn's net diff | |
//! | `nested` | Does that in each repository inside it | |
//! | `extras` | Finds the branches, tags and stashes that come back, and the `ignored` files, each by its `trail` | |
//! | `checkouts` | Parts what a step wrote from what it pulled or switched to | |
//! | `base` | Loads a task's past, and puts all of these together | |

mod base;
mod carry;
mod chain;
mod checkouts;
mod commit;
mod extras;
mod file;
mod first_turn;
mod ignored;
mod nested;
mod standing;
mod subtraction;
#[cfg(test)]
mod tests;
mod touches;
mod trail;
mod work;

pub(crate) use base::{Base, EarlierMoves, Start};
pub(crate) use checkouts::leave_out_checkouts;
pub(crate) use extras::find as find_extras;
pub(crate) use nested::Nested;
pub(crate) use standing::standing;
pub(crate) use subtraction::{Options, Outside, Subtraction, net_changes};
pub(crate) use work::{ChangedPath, Stretch, Undone, stretches};
