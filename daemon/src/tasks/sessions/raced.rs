//! A conversation that began in a racer's worktree, and is carried on in the one that adopted its work.
//!
//! The folder's name tells, since a host may resume the conversation under an id that no record knows.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::trace::Trace;
use crate::trace::patterns::regex;

static RACERS_FOLDER: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(/.*/racer-[0-9a-f]{13,}-[0-9]+)(?:/|$)"));

/// That of a racer's folder, and so git's name for its worktree. `racer` counts from 0.
pub(crate) fn worktree_name(race: &str, racer: usize) -> String {
    format!("racer-{race}-{}", racer + 1)
}

/// What it did in the racer's worktree then reads as done in `root`.
pub(super) fn bring_home(trace: &mut Trace, root: &Path) {
    let of_calls = trace
        .tools
        .iter()
        .flat_map(|call| call.folder.iter().chain(&call.paths));
    let mut paths = trace.folder.iter().chain(of_calls);
    let folder = paths.find_map(|path| Some(RACERS_FOLDER.captures(path)?[1].to_owned()));
    if let Some(folder) = folder {
        trace.rename_folder(&folder, &root.to_string_lossy());
    }
}
