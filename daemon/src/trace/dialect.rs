//! What a host's reader has to provide, and what it is given.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use pi_refactor_protocol::{Error, Host};
use serde_json::Value;

use super::lines::Records;
use super::records::Trace;
use crate::caller::Environment;

pub(super) struct Dialect {
    pub(super) host: Host,
    /// `None` if its transcripts are not lines of JSON.
    pub(super) lines: Option<Lines>,
    /// The selected session, in the host's own folders.
    pub(super) find: fn(Selector, &Environment) -> Option<Found>,
}

pub(super) struct Lines {
    pub(super) recognises: fn(&Value) -> bool,
    /// Takes the first record that it recognised, and the rest.
    pub(super) read: fn(Value, Records, Input) -> Result<Trace, Error>,
}

#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    pub(super) selector: Selector<'a>,
    /// `None` if no file beside the transcript is to be read.
    pub(super) place: Option<Place<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) path: &'a Path,
    pub(super) environment: &'a Environment,
}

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
    pub(super) changed: Timestamp,
}
