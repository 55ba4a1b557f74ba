//! What is recorded of tasks, and the rules that say where a move goes. It joins the half that knows files and git
//! to the half that knows text, and changes a worktree only through a move.
//!
//! | Part | Files |
//! |---|---|
//! | The records | a `task` has `attempt`s, and an attempt has `turn`s. A backup's `note` says why a move was made |
//! | Writing them | `begin`, `checkpoint`; `expire` takes old ones away |
//! | Reading them | `recorded` and `catalog` for backups; `conversation` finds the attempt that a request means |
//! | What a session is told | `waiting` is the packet left for a new one; `briefing`, the moves that an old one missed |
//! | What its user is told | `drift`, at a turn's end |
//! | Backups that move nothing | `recover` lists, compares and deletes them |
//! | Where a move goes | `restart`, `rewind` and `restore` each give a `route`, and `journey` shows or follows it |

mod attempt;
mod attempt_id;
mod base;
mod begin;
pub(crate) mod bisect;
mod briefing;
mod catalog;
mod checkpoint;
mod conversation;
mod destination;
mod detour;
mod doubts;
mod draft;
mod drift;
pub(crate) mod expire;
mod facts;
mod footprint;
mod host_name;
mod inheritance;
mod journey;
mod keep;
mod last_check;
mod next_attempt;
mod note;
mod ownership;
mod packet_files;
mod patch;
mod paths;
mod questions;
pub(crate) mod race;
mod recorded;
pub(crate) mod recover;
mod remaining;
mod restart;
mod restore;
mod rewind;
mod rivals;
mod route;
mod shown;
mod split;
mod status;
mod task;
mod timeline;
mod turn;
mod waiting;

pub(crate) use attempt::Attempt;
pub(crate) use begin::start;
pub(crate) use briefing::briefing;
pub(crate) use checkpoint::checkpoint;
pub(crate) use detour::Detour;
pub(crate) use draft::{Draft, evidence};
pub(crate) use journey::{apply, carry_out, plan};
pub(crate) use shown::Plans;
pub(crate) use status::status;
pub(crate) use timeline::timeline;
