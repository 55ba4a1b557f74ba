//! Takes the worktree to a snapshot, or leaves it as it was.
//!
//! | Step | Files |
//! |---|---|
//! | plan | `planner` turns a `target` into a `plan`, and changes nothing. It joins `wanted`, `twins`, `stays`, `obstacles`, `spellings` and `branches`, and adds `losses` and `caveats` |
//! | move | `mover` takes the `index_lock`, has the `blobs` and `staging` made ready, writes the `journal`, has `backups` make the `backup` and its `stash`, does the `swap` and any `operation_swap`, and has it pass `verify` |
//! | both | `nested` does the same in each repository inside the worktree, as part of one move |
//! | fail | `rollback` follows the journal, at once or after a kill, and has `put_back` do the work |

mod backup;
mod backups;
mod blobs;
mod branches;
mod caveats;
mod deletion;
mod index_lock;
mod journal;
mod late_changes;
mod lfs_content;
mod losses;
mod move_folder;
mod mover;
mod nested;
mod obstacles;
mod operation_swap;
mod plan;
mod planner;
mod put_back;
mod rollback;
mod rule_changes;
mod spellings;
mod staging;
mod stash;
mod stash_moves;
mod stays;
mod swap;
mod target;
mod twins;
mod verify;
mod wanted;

pub(crate) use backup::{BACKUP_REFS, BackupId, BackupRecord};
pub(crate) use backups::{Backups, back_up_stored};
pub(crate) use move_folder::has_unsettled_move;
pub(super) use mover::Mover;
pub(crate) use nested::outer_mover;
pub(crate) use plan::MovePlan;
pub(super) use planner::plan;
pub(super) use rollback::settle_killed_move;
pub(crate) use stash_moves::StashMove;
pub(crate) use target::{Extras, Origin, Scope, Target};
