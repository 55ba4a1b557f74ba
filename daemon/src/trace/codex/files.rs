//! The other files of a session: the rollouts that it goes on from, its sub-agents' rollouts, and its approved plan.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::caller::Environment;
use crate::trace::dialect::Place;
use crate::trace::json::Fields;
use crate::trace::lines::Records;
use crate::trace::places::{self, files_under};

pub(super) fn home(environment: &Environment) -> Option<PathBuf> {
    places::folder(environment, "CODEX_HOME", Some(".codex"))
}

/// A rewind or a fork starts a new rollout that names the one before it and how much of that one counts.
///
/// The files that hold the history before `header`'s, oldest first, each with the ordinal at which it ends.
pub(super) fn earlier_files(
    header: &Value,
    place: Option<Place>,
    warnings: &mut Vec<String>,
) -> Vec<(PathBuf, u64)> {
    let mut base = header["payload"]["history_base"].clone();
    let mut chain: Vec<(PathBuf, u64)> = Vec::new();
    let candidates = place.filter(|_| base.is_object()).map(near);
    while base.is_object() {
        let id = base.text("thread_id");
        let is_next = |path: &&PathBuf| {
            rollout_id(path) == Some(id) && chain.iter().all(|(seen, _)| seen != *path)
        };
        let found = candidates.iter().flatten().find(is_next);
        let Some((path, header)) = found.and_then(|path| Some((path, Records::first(path)?)))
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

/// The Codex home that holds the transcript, and the requester's.
fn homes(place: Place) -> impl Iterator<Item = PathBuf> {
    let is_store =
        |folder: &&Path| folder.ends_with("sessions") || folder.ends_with("archived_sessions");
    let own = place.path.ancestors().find(is_store).and_then(Path::parent);
    own.map(Path::to_owned)
        .into_iter()
        .chain(home(place.environment))
}

/// The rollouts beside the transcript and in those homes.
pub(super) fn near(place: Place) -> Vec<PathBuf> {
    let mut files = place
        .path
        .parent()
        .map_or_else(Vec::new, |folder| files_under(folder, 0));
    files.extend(homes(place).flat_map(|home| rollouts(&home)));
    files.retain(|file| file != place.path);
    files
}

/// The plan that was saved at `path`, from one of those homes only.
pub(super) fn approved_plan(place: Place, path: &str) -> Option<String> {
    let (_, name) = path.rsplit_once("/attachments/")?;
    let attachments = homes(place).map(|home| home.join("attachments"));
    attachments
        .into_iter()
        .find_map(|folder| places::read_side_file(&folder, &folder.join(name)))
}

pub(super) fn rollouts(home: &Path) -> Vec<PathBuf> {
    let mut files = files_under(&home.join("sessions"), 3);
    files.extend(files_under(&home.join("archived_sessions"), 0));
    files.retain(|path| rollout_id(path).is_some());
    files
}

/// The last UUID in `rollout-<time>-<thread id>[_<rollout id>].jsonl[.zst]`.
pub(super) fn rollout_id(path: &Path) -> Option<&str> {
    let stem = path
        .file_name()?
        .to_str()?
        .strip_prefix("rollout-")?
        .trim_end_matches(".zst")
        .strip_suffix(".jsonl")?;
    stem.get(stem.len().checked_sub(36)?..)
}
