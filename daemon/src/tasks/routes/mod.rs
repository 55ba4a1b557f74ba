//! Where a move goes, and what to ask first.
//!
//! `restart`, `rewind` and `restore` each give a `route`, and `journey` shows or follows it.
//!
//! | Part of a restart | Files |
//! |---|---|
//! | Where | `destination`, in the worktree that a `detour` leads to, less what is named to `keep` |
//! | What to ask | `doubts`, in the words of `questions` |
//! | What to tell | the `remaining` edits, and the `facts` for the `next_attempt`. A `draft` is that packet with no move |

pub(super) mod destination;
pub(super) mod detour;
mod doubts;
pub(super) mod draft;
mod facts;
pub(super) mod journey;
pub(super) mod keep;
mod last_check;
mod next_attempt;
mod questions;
mod remaining;
pub(super) mod restart;
mod restore;
mod rewind;
pub(super) mod route;
pub(super) mod shown;
