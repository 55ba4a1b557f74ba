//! What a session's transcript shows of its agent's work on the files.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use jiff::{SignedDuration, Timestamp};
use pi_refactor_protocol::Outcome;
use regex::Regex;

use crate::analysis;
use crate::git::RepoPath;
use crate::trace::{Call, Kind, Trace};

/// A call whose end the transcript does not tell is taken to run for no longer than this.
const LONGEST_CALL: SignedDuration = SignedDuration::from_mins(10);
/// A host's hooks may format a file just after the call that wrote it.
const AFTERMATH: SignedDuration = SignedDuration::from_secs(1);

static MOVES_HEAD: LazyLock<Regex> = LazyLock::new(|| {
    let verbs = "commit|merge|rebase|pull|reset|switch|checkout|cherry-pick|revert|am";
    Regex::new(&format!(
        r"\b(?:git|gh)\s(?:[^;&|\n]*?\s)??(?:{verbs})(?:\s|$|;)"
    ))
    .expect("it is a pattern")
});

#[derive(Default)]
pub(crate) struct Footprint {
    pub(crate) edits: Vec<Edit>,
    /// `None` with no transcript, or one that tells no times.
    runs: Option<Vec<Run>>,
}

pub(crate) struct Edit {
    pub(crate) place: Place,
    pub(crate) time: Option<Timestamp>,
    pub(crate) is_certain: bool,
}

pub(crate) enum Place {
    /// A file or a folder of this worktree.
    Here(RepoPath),
    Elsewhere(PathBuf),
    Unknown,
}

/// One of the agent's calls.
struct Run {
    began: Timestamp,
    ended: Option<Timestamp>,
    /// It may have changed files that it does not name.
    is_open_ended: bool,
    head_moves: usize,
}

/// What one side did in some stretch of time.
pub(crate) struct Activity {
    pub(crate) edited: BTreeSet<RepoPath>,
    pub(crate) may_have_done_more: bool,
    /// How many of its git commands may have moved HEAD, if that is known.
    pub(crate) head_moves: Option<usize>,
}

impl Activity {
    pub(crate) const NONE: Self = Self {
        edited: BTreeSet::new(),
        may_have_done_more: false,
        head_moves: Some(0),
    };

    /// That of someone who leaves no transcript.
    pub(crate) const UNKNOWN: Self = Self {
        edited: BTreeSet::new(),
        may_have_done_more: true,
        head_moves: None,
    };

    pub(crate) fn is_idle(&self) -> bool {
        self.edited.is_empty() && !self.may_have_done_more
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.edited.extend(other.edited);
        self.may_have_done_more |= other.may_have_done_more;
        self.head_moves = self
            .head_moves
            .zip(other.head_moves)
            .map(|(one, other)| one + other);
    }

    /// Whether the path's change may be this side's, given what the other side is seen to have done.
    pub(crate) fn may_explain(&self, path: &RepoPath, other: &Self) -> bool {
        path.is_within_any(&self.edited)
            || (self.may_have_done_more && !path.is_within_any(&other.edited))
    }
}

impl Footprint {
    pub(crate) fn of(trace: Option<&Trace>, root: &Path) -> Self {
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
        Self {
            edits,
            runs: agents.map(Run::of).collect(),
        }
    }

    pub(crate) fn is_known(&self) -> bool {
        self.runs.is_some()
    }

    /// The calls that began between the two times.
    pub(crate) fn between(&self, from: Timestamp, to: Timestamp) -> Activity {
        let is_within = |time: Timestamp| from <= time && time < to;
        let mut activity = Activity::NONE;
        for edit in self
            .edits
            .iter()
            .filter(|edit| edit.time.is_some_and(is_within))
        {
            if let Place::Here(path) = &edit.place {
                activity.edited.insert(path.clone());
            }
        }
        let runs = || {
            self.runs
                .iter()
                .flatten()
                .filter(|run| is_within(run.began))
        };
        activity.may_have_done_more = runs().any(|run| run.is_open_ended);
        activity.head_moves = Some(runs().map(|run| run.head_moves).sum());
        activity
    }

    /// The same for a part of the turn that began at `prompt`, with the call that may have been running at `from`.
    pub(crate) fn during(&self, prompt: Timestamp, from: Timestamp, to: Timestamp) -> Activity {
        let Some(runs) = &self.runs else {
            return Activity::UNKNOWN;
        };
        let last = runs
            .iter()
            .filter(|run| (prompt..from).contains(&run.began))
            .max_by_key(|run| run.began);
        let running = last.filter(|run| from < run.over_by());
        self.between(running.map_or(from, |run| run.began), to)
    }

    /// Whether the agent is known to have had no call running then.
    pub(crate) fn was_idle_at(&self, time: Timestamp) -> bool {
        let covers = |run: &Run| run.began - AFTERMATH <= time && time <= run.over_by() + AFTERMATH;
        self.runs
            .as_ref()
            .is_some_and(|runs| !runs.iter().any(covers))
    }

    pub(crate) fn first_edit(&self, counts: impl Fn(&Place) -> bool) -> Option<Timestamp> {
        let counted = self.edits.iter().filter(|edit| counts(&edit.place));
        counted.filter_map(|edit| edit.time).min()
    }
}

impl Run {
    fn of(call: &Call) -> Option<Self> {
        let is_command = call.kind == Kind::Command;
        Some(Self {
            began: call.time?,
            ended: call.ended.filter(|_| call.outcome != Outcome::Unknown),
            is_open_ended: !matches!(call.kind, Kind::Read | Kind::Edit),
            head_moves: if is_command {
                MOVES_HEAD.find_iter(&call.input).count()
            } else {
                0
            },
        })
    }

    fn over_by(&self) -> Timestamp {
        self.ended.unwrap_or(self.began + LONGEST_CALL)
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
