//! Reads a host's transcript into a [`Trace`]: the user's words and the tools' results, with the host taken out.
//!
//! - [`read_file`], [`read`] and [`read_pi_entries`] give a trace. The host is told from the content.
//! - [`discover`] finds a transcript in the hosts' own folders.
//!
//! A damaged line is a warning, not a lost session. Secrets in calls and results are masked before a trace is returned.
//! Nothing here knows git, the store or the socket, and nothing is written.

mod claude;
mod codex;
mod discover;
mod input;
mod json;
mod opencode;
mod opening;
mod pi;
mod recorder;
mod records;
mod secrets;
pub(crate) mod shell;
#[cfg(test)]
pub(crate) mod tests;
mod tools;
mod tree;

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use pi_refactor_protocol::Host;

pub(crate) use discover::discover;
pub(crate) use input::{read, read_file};
pub(crate) use opening::{Opening, TITLE};
pub(crate) use pi::read_pi_entries;
pub(crate) use records::{Call, Kind, Message, Origin};

/// Picks one conversation where a transcript holds several.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Selector<'a> {
    /// The session in OpenCode's database. Files hold one session, so they ignore it.
    pub(crate) session: Option<&'a str>,
    /// pi's live entry. By default, the last.
    pub(crate) leaf: Option<&'a str>,
    /// With no `session`, OpenCode's newest session in this worktree is read.
    pub(crate) worktree: Option<&'a Path>,
}

/// A transcript in a host's own folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Found {
    pub(crate) path: PathBuf,
    pub(crate) host: Host,
    pub(crate) session: String,
}

/// One session. Its ids count from 1; a task renumbers them.
#[derive(Clone, Debug)]
pub(crate) struct Trace {
    pub(crate) host: Host,
    pub(crate) session: Option<String>,
    /// The commit that the session began on, where the transcript records it. Always hexadecimal.
    pub(crate) base_commit: Option<String>,
    /// The folder that the session began in.
    pub(crate) folder: Option<String>,
    /// The packet that opened the session.
    pub(crate) opening: Option<Opening>,
    pub(crate) users: Vec<Message>,
    pub(crate) tools: Vec<Call>,
    pub(crate) warnings: Vec<String>,
}

impl Trace {
    /// When a tool first changed a file, as far as the transcript shows.
    pub(crate) fn first_edit_time(&self) -> Option<Timestamp> {
        self.tools.iter().find(|call| call.changes_files())?.time
    }
}
