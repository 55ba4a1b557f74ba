//! Takes the worktree to a snapshot, or leaves it as it was.
//!
//! | Step | Files |
//! |---|---|
//! | plan | `plan` joins `wanted`, `stays`, `obstacles` and `branches`, has its `caveats`, and changes nothing |
//! | move | `mover` takes the `index_lock`, has files `staged`, makes the `backup` and its `stash`, and does the `swap` |
//! | fail | `rollback` follows the `journal`, at once or after a kill |

mod backup;
mod branches;
mod caveats;
mod deletion;
mod index_lock;
mod journal;
mod lfs_content;
mod mover;
mod obstacles;
mod plan;
mod rollback;
pub(super) mod rule_files;
mod staged;
mod stash;
mod stays;
mod swap;
mod target;
mod wanted;

pub(crate) use backup::{BACKUP_REFS, Backup, BackupId};
pub(crate) use journal::has_unsettled_move;
pub(crate) use plan::Plan;
pub(crate) use target::Target;
