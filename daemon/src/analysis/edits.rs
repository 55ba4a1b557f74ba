//! The edits that a trace's calls show, wherever they lie.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use pi_refactor_protocol::Outcome;

use super::changes::writes;
use super::command::Command;
use crate::trace::{Kind, Trace, paths};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Edit {
    /// A file or a folder, absolute, with links unresolved. `None` if the call does not tell which.
    pub(crate) path: Option<PathBuf>,
    /// When the call began.
    pub(crate) time: Option<Timestamp>,
    /// An edit tool reported success. What a shell command changes is a guess.
    pub(crate) is_certain: bool,
}

/// Every edit by the agent or a sub-agent, in order. The user's own commands are left out.
///
/// `folder` stands in for the session's, where the transcript records none.
pub(crate) fn edits(trace: &Trace, folder: &Path) -> Vec<Edit> {
    let folder = trace
        .folder
        .as_deref()
        .map_or(folder.to_string_lossy(), Into::into);
    let mut edits = Vec::new();
    for call in trace.tools.iter().filter(|call| !call.is_the_users()) {
        for write in writes(call, Command::of(call).as_ref()) {
            let path = paths::join(&folder, &write.path);
            let is_known = write.is_named && path.starts_with('/') && !path.contains('$');
            edits.push(Edit {
                path: is_known.then(|| path.into()),
                time: call.time,
                is_certain: call.kind == Kind::Edit && call.outcome == Outcome::Ok,
            });
        }
    }
    edits
}
