//! Finds the session that a fork came from. Neither host puts it in the hook's input.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use serde_json::Value;

/// How long after Claude Code measured the parent's age this hook may be running.
const STARTUP_SLACK: Duration = Duration::from_secs(30);

/// Codex, and Claude Code's `/branch`, name the parent at the top of the fork's transcript.
pub(super) fn named_parent(transcript: &Path) -> Option<String> {
    rows(transcript).take(20).find_map(|row| {
        let id = row
            .pointer("/payload/forked_from_id")
            .or_else(|| row.pointer("/forkedFrom/sessionId"))?;
        Some(id.as_str()?.to_owned())
    })
}

/// Claude Code's `--fork-session` has no transcript yet, and tells only how long ago the parent last answered.
pub(super) fn parent_by_age(transcript: &Path, seconds_since_answer: f64) -> Option<String> {
    // The age is rounded to a second.
    let latest = SystemTime::now()
        .checked_sub(Duration::try_from_secs_f64(seconds_since_answer).ok()?)?
        + Duration::from_secs(1);
    let earliest = latest.checked_sub(STARTUP_SLACK)?;
    let (_, parent) = (fs::read_dir(transcript.parent()?).ok()?.flatten())
        .filter(|entry| {
            entry
                .metadata()
                .and_then(|file| file.modified())
                .is_ok_and(|time| time >= earliest)
        })
        .map(|entry| entry.path())
        .filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == "jsonl")
        })
        .filter_map(|path| Some((last_answer(&path)?, path)))
        .filter(|(time, _)| (earliest..=latest).contains(time))
        .max()?;
    Some(parent.file_stem()?.to_str()?.to_owned())
}

fn last_answer(transcript: &Path) -> Option<SystemTime> {
    let row = rows(transcript)
        .filter(|row| row["type"] == "assistant")
        .last()?;
    let time: Timestamp = row["timestamp"].as_str()?.parse().ok()?;
    Some(SystemTime::UNIX_EPOCH + Duration::from_millis(time.as_millisecond().try_into().ok()?))
}

fn rows(transcript: &Path) -> impl Iterator<Item = Value> {
    let lines = File::open(transcript)
        .into_iter()
        .flat_map(|file| BufReader::new(file).lines().map_while(Result::ok));
    lines.filter_map(|line| serde_json::from_str(&line).ok())
}
