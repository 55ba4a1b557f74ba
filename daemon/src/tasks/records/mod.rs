//! What is stored of tasks, and how it is read back.
//!
//! A `task` has `attempt`s, and an attempt has `turn`s with `call`s in them. A backup's `move_record` says why a move was made: `recorded` reads
//! the moves of a worktree, and `catalog` the backups of a repository.

pub(super) mod attempt;
pub(super) mod attempt_id;
pub(super) mod call;
pub(super) mod catalog;
pub(super) mod drift;
pub(super) mod host_name;
pub(super) mod move_record;
pub(super) mod recorded;
mod stored_move;
pub(super) mod task;
pub(super) mod turn;
