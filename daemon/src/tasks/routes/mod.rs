//! Where a move goes, and what to ask first.
//!
//! `restart`, `rewind`, `revert` and `restore` each give a `route`, and `execute` shows or follows it. A restore asks about `later_work`.
//!
//! | Part of a restart | Files |
//! |---|---|
//! | Where | `destination`, here or in an `other_worktree`, less what is named to `keep` or was `picked` |
//! | What to ask | `when_to_ask`, in the words of `questions` |
//! | What to tell | the `remaining` edits, and the `facts` for the `next_attempt`. A `packet_preview` is that packet with no move |

pub(super) mod destination;
pub(super) mod execute;
mod facts;
pub(super) mod keep;
mod last_check;
mod later_work;
mod lessons;
mod next_attempt;
mod operation;
pub(super) mod other_worktree;
pub(super) mod packet_preview;
mod picked;
mod questions;
mod remaining;
pub(super) mod restart;
mod restore;
mod revert;
mod rewind;
pub(super) mod route;
pub(super) mod shown;
mod when_to_ask;
