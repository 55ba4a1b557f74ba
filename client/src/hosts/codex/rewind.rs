//! Codex's own rewind begins a new rollout, whose first row says where it cuts an older one.

use std::fs;
use std::path::{Path, PathBuf};

use crate::hosts::kit::rows;

/// Rollouts lie in `sessions/YYYY/MM/DD`.
const DEPTH: usize = 4;

/// The turns that were cut off, unless one has ended since.
pub(super) fn dropped_turns(rollout: &Path) -> Option<Vec<String>> {
    let mut own = rows(rollout);
    let opening = own.next()?["payload"].take();
    let base = &opening["history_base"];
    let (ending, cut) = (
        format!("{}.jsonl", base["thread_id"].as_str()?),
        base["end_ordinal_exclusive"].as_u64()?,
    );
    let has_gone_on = own.any(|row| row["payload"]["type"] == "task_complete");
    if has_gone_on || !opening["forked_from_id"].is_null() {
        return None;
    }
    let older = find(rollout.ancestors().nth(DEPTH)?, &ending, DEPTH)?;
    let dropped = rows(&older).filter(|row| row["ordinal"].as_u64() >= Some(cut));
    let started = dropped.filter(|row| row["payload"]["type"] == "task_started");
    let ids = started.filter_map(|row| Some(row["payload"]["turn_id"].as_str()?.to_owned()));
    Some(ids.collect())
}

fn find(path: &Path, ending: &str, depth: usize) -> Option<PathBuf> {
    if depth == 0 {
        return path.to_str()?.ends_with(ending).then(|| path.into());
    }
    let mut entries = fs::read_dir(path).ok()?.flatten();
    entries.find_map(|entry| find(&entry.path(), ending, depth - 1))
}
