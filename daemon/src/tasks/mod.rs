//! What is recorded of tasks, and the rules that say where a move goes. It joins the half that knows files and git
//! to the half that knows text, and changes a worktree only through a move.
//!
//! Each row uses only those below it.
//!
//! | Part | Its job |
//! |---|---|
//! | `status` | Describes a worktree |
//! | `bisect/`, `race/` | The moves by which the client runs the user's check |
//! | `recover/`, `expire/` | Show and delete backups, and take old checkpoints away |
//! | `routes/` | Where a restart, a rewind or a restore goes, and what to ask first |
//! | `target/` | The present, minus the task's steps |
//! | `steps/` | What each tool call changed |
//! | `sessions/` | Records a session, finds it again, and tells it what it missed |
//! | `records/` | Tasks, attempts, turns and the notes of backups |

pub(crate) mod bisect;
pub(crate) mod expire;
mod paths;
pub(crate) mod race;
mod records;
pub(crate) mod recover;
mod routes;
mod sessions;
mod status;
mod steps;
mod target;

pub(crate) use records::attempt::Attempt;
pub(crate) use routes::execute::{apply, carry_out, plan, versions};
pub(crate) use routes::other_worktree::OtherWorktree;
pub(crate) use routes::packet_preview::{PacketPreview, evidence};
pub(crate) use routes::shown::Plans;
pub(crate) use sessions::begin::start;
pub(crate) use sessions::bisect_guard::{stop_bisect, warn_if_away};
pub(crate) use sessions::briefing::briefing;
pub(crate) use sessions::checkpoint::checkpoint;
pub(crate) use sessions::diff::diff;
pub(crate) use sessions::read_ahead::read_ahead;
pub(crate) use sessions::search::search;
pub(crate) use sessions::timeline::timeline;
pub(crate) use status::status;
