//! What a session's transcript shows of its agent's work on the files.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

use crate::analysis;
use crate::git::RepoPath;
use crate::trace::{Kind, Trace};

/// A transcript tells when a call began, and not when it ended. One is taken to run for no longer than this.
const LONGEST_CALL: SignedDuration = SignedDuration::from_mins(10);

#[derive(Default)]
pub(super) struct Footprint {
    pub(super) edits: Vec<Edit>,
    /// When each call began, and whether it may have changed files that it does not name. `None` with no transcript.
    calls: Option<Vec<(Timestamp, bool)>>,
}

pub(super) struct Edit {
    pub(super) place: Place,
    pub(super) time: Option<Timestamp>,
    pub(super) is_certain: bool,
}

pub(super) enum Place {
    /// A file or a folder of this worktree.
    Here(RepoPath),
    Elsewhere(PathBuf),
    Unknown,
}

/// What one side did in some stretch of time.
#[derive(Default)]
pub(super) struct Activity {
    pub(super) edited: BTreeSet<RepoPath>,
    pub(super) may_have_done_more: bool,
}

impl Activity {
    /// That of someone who leaves no transcript.
    pub(super) fn unknown() -> Self {
        Self {
            edited: BTreeSet::new(),
            may_have_done_more: true,
        }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.edited.is_empty() && !self.may_have_done_more
    }

    /// Whether the path's change may be this side's, given what the other side is seen to have done.
    pub(super) fn may_explain(&self, path: &RepoPath, other: &Self) -> bool {
        path.is_within_any(&self.edited)
            || (self.may_have_done_more && !path.is_within_any(&other.edited))
    }
}

impl Footprint {
    pub(super) fn of(trace: Option<&Trace>, root: &Path) -> Self {
        let Some(trace) = trace else {
            return Self::default();
        };
        let mut real_folders = HashMap::new();
        let mut edits = Vec::new();
        for edit in analysis::edits(trace, root) {
            let place = match edit.path {
                Some(path) => place_of(&with_real_folder(&path, &mut real_folders), root),
                None => Place::Unknown,
            };
            edits.push(Edit {
                place,
                time: edit.time,
                is_certain: edit.is_certain,
            });
        }
        let agents = trace.tools.iter().filter(|call| !call.is_the_users());
        let calls = agents
            .filter_map(|call| Some((call.time?, !matches!(call.kind, Kind::Read | Kind::Edit))));
        Self {
            edits,
            calls: Some(calls.collect()),
        }
    }

    pub(super) fn is_known(&self) -> bool {
        self.calls.is_some()
    }

    /// The calls that began between the two times.
    pub(super) fn between(&self, from: Timestamp, to: Timestamp) -> Activity {
        let is_within = |time: Timestamp| from <= time && time < to;
        let mut activity = Activity::default();
        for edit in self
            .edits
            .iter()
            .filter(|edit| edit.time.is_some_and(is_within))
        {
            if let Place::Here(path) = &edit.place {
                activity.edited.insert(path.clone());
            }
        }
        let mut calls = self.calls.iter().flatten();
        activity.may_have_done_more =
            calls.any(|(time, is_open_ended)| *is_open_ended && is_within(*time));
        activity
    }

    /// The same for a part of the turn that began at `prompt`, with the call that may have been running at `from`.
    pub(super) fn during(&self, prompt: Timestamp, from: Timestamp, to: Timestamp) -> Activity {
        let Some(calls) = &self.calls else {
            return Activity::unknown();
        };
        let may_be_running = |time: &Timestamp| {
            (prompt..from).contains(time) && from.duration_since(*time) < LONGEST_CALL
        };
        let running = calls
            .iter()
            .map(|(time, _)| *time)
            .filter(may_be_running)
            .max();
        self.between(running.unwrap_or(from), to)
    }

    pub(super) fn first_edit(&self, counts: impl Fn(&Place) -> bool) -> Option<Timestamp> {
        let counted = self.edits.iter().filter(|edit| counts(&edit.place));
        counted.filter_map(|edit| edit.time).min()
    }
}

fn place_of(path: &Path, root: &Path) -> Place {
    match path.strip_prefix(root).map(RepoPath::from_relative) {
        Ok(inside) if inside.is_root() => Place::Unknown,
        Ok(inside) => Place::Here(inside),
        Err(_) => Place::Elsewhere(path.to_owned()),
    }
}

/// With the links above it followed, as far as those folders still exist.
fn with_real_folder(path: &Path, known: &mut HashMap<PathBuf, PathBuf>) -> PathBuf {
    let Some((folder, name)) = path.parent().zip(path.file_name()) else {
        return path.to_owned();
    };
    if !known.contains_key(folder) {
        let real = folder
            .canonicalize()
            .unwrap_or_else(|_| with_real_folder(folder, known));
        known.insert(folder.to_owned(), real);
    }
    known[folder].join(name)
}
