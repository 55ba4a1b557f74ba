//! Looks at the worktree, and stores what it saw. It changes nothing there.
//!
//! A `survey` has the `reader` make a snapshot from git's status and the disk, and `capture` stores its content.
//! `record` is a snapshot, and `stored` its form in the store. `difference` and `listing` show one. `ignored`, `refs`, `operation` and `nested` each
//! add a part.

mod capture;
mod difference;
mod hashes;
mod ignored;
mod listing;
mod nested;
mod operation;
mod outline;
mod reader;
mod record;
mod refs;
mod shared;
mod stored;
mod survey;

pub(crate) use super::disk::Content;
pub(crate) use super::watch::Look;
pub(crate) use difference::changed_files;
pub(crate) use ignored::Ignored;
pub(super) use ignored::is_made_by_a_tool;
pub(crate) use operation::Operation;
pub(crate) use outline::SnapshotOutline;
pub(crate) use record::{Flags, Snapshot, Staged, Uncaptured};
pub(crate) use refs::{Refs, RefsId};
pub(crate) use shared::Shared;
pub(crate) use survey::{Survey, Surveyor};
