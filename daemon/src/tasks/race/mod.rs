//! A race: several retries of a task, each in a linked worktree of its own. The client runs them.
//!
//! `begin` writes the `record` before anything is made, and `end` forgets it after all is gone. A `racer`'s worktree is
//! removed only once its work is in a backup, and `retire` can be run again from any point. So after a kill, the next
//! request finishes the job. Only `adopt` changes the first worktree.

mod adopt;
mod begin;
mod end;
mod racer;
mod record;
mod retire;
mod steps;

pub(crate) use adopt::adopt;
pub(crate) use begin::begin;
pub(crate) use end::{end, end_abandoned};
pub(crate) use steps::advance;
