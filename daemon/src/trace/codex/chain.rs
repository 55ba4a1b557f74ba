//! A rewind or a fork starts a new rollout that names the one before it and how much of that one counts.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::caller::Environment;
use crate::trace::discover::{codex_home, files_under};
use crate::trace::input::Records;
use crate::trace::json::Fields;

/// The files that hold the history before `header`'s, oldest first, each with the ordinal at which it ends.
pub(super) fn earlier_files(
    header: &Value,
    place: Option<(&Path, &Environment)>,
    warnings: &mut Vec<String>,
) -> Vec<(PathBuf, u64)> {
    let mut base = header["payload"]["history_base"].clone();
    let mut chain: Vec<(PathBuf, u64)> = Vec::new();
    let candidates = place
        .filter(|_| base.is_object())
        .map(|(path, environment)| near(path, environment));
    while base.is_object() {
        let id = base.text("thread_id");
        let is_next = |path: &&PathBuf| {
            rollout_id(path) == Some(id) && chain.iter().all(|(seen, _)| seen != *path)
        };
        let found = candidates.iter().flatten().find(is_next);
        let Some((path, header)) =
            found.and_then(|path| Some((path, Records::open(path).ok()?.next().ok()??)))
        else {
            warnings.push(format!(
                "The session's earlier turns are missing: no rollout file ends in the id {id:?}."
            ));
            break;
        };
        let end = base["end_ordinal_exclusive"].as_u64().unwrap_or(u64::MAX);
        chain.push((
            path.clone(),
            chain.last().map_or(end, |(_, later)| end.min(*later)),
        ));
        base = header["payload"]["history_base"].clone();
    }
    chain.reverse();
    chain
}

/// The rollouts beside `path`, in the Codex home that holds it, and in the requester's.
fn near(path: &Path, environment: &Environment) -> Vec<PathBuf> {
    let is_store =
        |folder: &&Path| folder.ends_with("sessions") || folder.ends_with("archived_sessions");
    let own_home = path
        .ancestors()
        .find(is_store)
        .and_then(Path::parent)
        .map(Path::to_owned);
    let mut files = path
        .parent()
        .map_or_else(Vec::new, |folder| files_under(folder, 0));
    files.extend(
        own_home
            .into_iter()
            .chain(codex_home(environment))
            .flat_map(|home| rollouts(&home)),
    );
    files.retain(|file| file != path);
    files
}

pub(in crate::trace) fn rollouts(home: &Path) -> Vec<PathBuf> {
    let mut files = files_under(&home.join("sessions"), 3);
    files.extend(files_under(&home.join("archived_sessions"), 0));
    files.retain(|path| rollout_id(path).is_some());
    files
}

/// The last UUID in `rollout-<time>-<thread id>[_<rollout id>].jsonl[.zst]`.
fn rollout_id(path: &Path) -> Option<&str> {
    let stem = path
        .file_name()?
        .to_str()?
        .strip_prefix("rollout-")?
        .trim_end_matches(".zst")
        .strip_suffix(".jsonl")?;
    stem.get(stem.len().checked_sub(36)?..)
}
