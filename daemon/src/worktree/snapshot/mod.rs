//! Looks at the worktree, and stores what it saw. It changes nothing there.
//!
//! A `survey` has the `reader` make a snapshot from git's status and the disk, and `capture` stores its content.
//! `record` is the stored form. `difference` and `listing` show one.

mod capture;
mod difference;
mod hashes;
mod listing;
mod operation;
mod reader;
mod record;
mod survey;

pub(crate) use super::disk::Content;
pub(crate) use super::watch::Look;
pub(crate) use difference::changed_files;
pub(crate) use operation::Operation;
pub(crate) use record::{Flags, Snapshot, Staged, Uncaptured};
pub(crate) use survey::{Survey, Surveyor};
