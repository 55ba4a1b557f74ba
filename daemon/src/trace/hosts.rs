//! The hosts whose transcripts can be read.

use std::path::Path;

use pi_refactor_protocol::Host;

use super::dialect::{Dialect, Found, Selector};
use super::{claude, codex, copilot, opencode, pi};
use crate::caller::Environment;

pub(super) const DIALECTS: &[Dialect] = &[
    pi::DIALECT,
    codex::DIALECT,
    opencode::DIALECT,
    claude::DIALECT,
    copilot::DIALECT,
];

/// The named session's transcript, wherever it ran; with no name, this worktree's newest.
pub(crate) fn discover(
    worktree: &Path,
    host: Option<Host>,
    session: Option<&str>,
    environment: &Environment,
) -> Option<Found> {
    let selector = Selector {
        session,
        worktree: Some(worktree),
        leaf: None,
    };
    DIALECTS
        .iter()
        .filter(|dialect| host.is_none_or(|wanted| wanted == dialect.host))
        .filter_map(|dialect| (dialect.find)(selector, environment))
        .max_by_key(|found| found.changed)
}

/// A host whose transcripts are not lines keeps all its sessions in one database, so the file does not tell which is meant.
pub(crate) fn has_file_per_session(host: Host) -> bool {
    DIALECTS
        .iter()
        .any(|dialect| dialect.host == host && dialect.lines.is_some())
}
