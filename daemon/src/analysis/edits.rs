//! The edits that a trace's calls show.

use std::path::{Component, Path, PathBuf};

use jiff::Timestamp;
use pi_refactor_protocol::Outcome;

use crate::trace::{Call, Kind, Trace, shell};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Edit {
    /// A file or a folder, absolute, with links unresolved. `None` if the call does not tell which.
    pub(crate) path: Option<PathBuf>,
    /// When the call began.
    pub(crate) time: Option<Timestamp>,
    /// An edit tool reported success. What a shell command changes is a guess.
    pub(crate) is_certain: bool,
}

/// Every edit by the agent or a sub-agent, in order, wherever it lies. The user's own commands are left out.
///
/// `folder` stands in for the session's, where the transcript records none.
pub(crate) fn edits(trace: &Trace, folder: &Path) -> Vec<Edit> {
    let folder = trace.folder.as_deref().map_or(folder, Path::new);
    let mut edits = Vec::new();
    for call in trace.tools.iter().filter(|call| !call.is_the_users()) {
        let is_certain = call.kind == Kind::Edit && call.outcome == Outcome::Ok;
        for path in changed_by(call) {
            edits.push(Edit {
                path: path.and_then(|path| absolute(folder, &path)),
                time: call.time,
                is_certain,
            });
        }
    }
    edits
}

fn changed_by(call: &Call) -> Vec<Option<String>> {
    match call.kind {
        Kind::Edit if call.outcome != Outcome::Failed => {
            call.paths.iter().cloned().map(Some).collect()
        }
        Kind::Command => {
            let steps = shell::steps(&call.input);
            let within = Path::new(call.folder.as_deref().unwrap_or_default());
            let written = steps.iter().flat_map(shell::Step::files_written);
            let mut paths: Vec<_> = written
                .map(|path| within.join(path).to_str().map(String::from))
                .collect();
            if paths.is_empty() && shell::changes_files(&call.input, &steps) {
                paths.push(None);
            }
            paths
        }
        _ => Vec::new(),
    }
}

fn absolute(folder: &Path, path: &str) -> Option<PathBuf> {
    if path.starts_with('~') || path.contains(['$', '`']) {
        return None;
    }
    let mut whole = PathBuf::new();
    for part in folder.join(path).components() {
        match part {
            Component::ParentDir => drop(whole.pop()),
            part => whole.push(part),
        }
    }
    Some(whole)
}
