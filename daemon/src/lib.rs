//! The pi-refactor daemon. It does no terminal I/O and reads no user settings.

mod analysis;
mod annex;
mod caller;
mod error;
mod git;
mod ops;
mod packet;
#[cfg(test)]
mod scratch_repository;
mod server;
mod settings;
mod store;
mod system;
mod tasks;
mod trace;
mod worktree;

pub use packet::packet_of;
pub use server::Server;
pub use settings::Settings;

/// The entry points of `fuzz/`. Each panics if a rule does not hold.
#[cfg(fuzzing)]
pub mod fuzzing {
    pub use crate::git::fuzzing::check_git_parsers;
    pub use crate::server::fuzzing::check_frames;
}
