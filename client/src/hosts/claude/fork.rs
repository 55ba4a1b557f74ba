//! Finds the session that a fork came from.

use std::fs::{self, DirEntry};
use std::path::Path;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;

use crate::hosts::kit::rows;

/// How long after Claude Code measured the parent's age this hook may be running.
const STARTUP_SLACK: Duration = Duration::from_secs(30);

/// Claude Code rounds that age to this.
const ROUNDING: Duration = Duration::from_secs(1);

/// `/branch` names the parent at the top of the fork's transcript.
pub(super) fn named_parent(transcript: &Path) -> Option<String> {
    let mut top = rows(transcript).take(20);
    top.find_map(|row| Some(row["forkedFrom"]["sessionId"].as_str()?.to_owned()))
}

/// `--fork-session` has no transcript yet, and tells only how long ago the parent last answered.
pub(super) fn parent_by_age(transcript: &Path, seconds_since_answer: f64) -> Option<String> {
    let age = Duration::try_from_secs_f64(seconds_since_answer).ok()?;
    let latest = SystemTime::now().checked_sub(age)? + ROUNDING;
    let earliest = latest.checked_sub(STARTUP_SLACK)?;
    let mut candidates = Vec::new();
    for entry in fs::read_dir(transcript.parent()?).ok()?.flatten() {
        if is_transcript_since(&entry, earliest)
            && let Some(answered) = last_answer(&entry.path())
            && (earliest..=latest).contains(&answered)
        {
            candidates.push((answered, entry.path()));
        }
    }
    let (_, parent) = candidates.into_iter().max()?;
    Some(parent.file_stem()?.to_str()?.to_owned())
}

fn is_transcript_since(entry: &DirEntry, earliest: SystemTime) -> bool {
    let modified = entry.metadata().and_then(|file| file.modified());
    let is_transcript = entry.path().extension().is_some_and(|it| it == "jsonl");
    is_transcript && modified.is_ok_and(|time| time >= earliest)
}

fn last_answer(transcript: &Path) -> Option<SystemTime> {
    let answers = rows(transcript).filter(|row| row["type"] == "assistant");
    let time: Timestamp = answers.last()?["timestamp"].as_str()?.parse().ok()?;
    Some(SystemTime::UNIX_EPOCH + Duration::from_millis(time.as_millisecond().try_into().ok()?))
}
