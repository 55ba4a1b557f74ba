//! What the worktree and its checkpoints say of an attempt. Backups store this, so a field may be added, with a default,
//! but never renamed. Paths are relative to the worktree, but for those outside it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Without a repository, the default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Facts {
    /// The commit that the next attempt starts on.
    pub(crate) base: Option<String>,
    /// The attempt's changes. With `None`, the packet lists what tools edited.
    pub(crate) files: Option<Vec<ChangedFile>>,
    /// How many commits leave the branch. Their messages are a model's prose, so no packet shows them.
    pub(crate) commits: usize,
    /// Set if the task begins with a later turn than the first. It holds until a later attempt names another.
    pub(crate) kept: Option<Kept>,
    /// The restart changed no file, so the attempt's work is in place.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) keeps_files: bool,
    /// Outside changes that stay.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) spared: Vec<String>,
    #[serde(skip_serializing_if = "is_zero")]
    pub(crate) spared_commits: usize,
    /// The attempt's edits that stay.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) remaining: Vec<Remaining>,
    /// Not captured at the base, and deleted or changed since. They cannot come back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) lost: Vec<String>,
    /// Edits made before the base was recorded are still there.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) late_base: bool,
    /// What checkpoints show that each turn changed, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) turns: Vec<TurnChanges>,
    /// The worktree, as an absolute path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) root: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) findings: Vec<Finding>,
}

impl Facts {
    /// Adds the changes that an earlier restart of the same attempt has already taken back.
    pub(crate) fn add_taken_back(&mut self, earlier: &Self) {
        let has_diffs = |turn: &&TurnChanges| turn.gone.is_some();
        for turn in earlier.turns.iter().filter(has_diffs) {
            self.turns
                .retain(|own| own.number != turn.number || has_diffs(&own));
            if self.turns.iter().all(|own| own.number != turn.number) {
                self.turns.push(TurnChanges {
                    was_undone: turn.was_undone || !earlier.keeps_files,
                    ..turn.clone()
                });
            }
        }
        self.turns.sort_by_key(|turn| turn.began);
        self.kept = self.kept.take().or(earlier.kept.clone());

        let Some(files) = self.files.as_mut().filter(|_| !earlier.keeps_files) else {
            return;
        };
        files.extend(earlier.files.iter().flatten().cloned());
        files.sort_by(|one, other| one.path.cmp(&other.path));
        files.dedup_by(|one, other| one.path == other.path);
        self.commits += earlier.commits;
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ChangedFile {
    pub(crate) path: String,
    pub(crate) state: FileState,
}

/// What the attempt did to a file: the opposite of what the restart does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FileState {
    Added,
    Deleted,
    #[serde(other)]
    Modified,
}

/// The turn with which the task begins. The work before it stays.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Kept {
    pub(crate) checkpoint: u32,
    /// When its prompt hook fired: a little before or after the message's own time.
    pub(crate) time: Timestamp,
    /// The start of its prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) words: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Remaining {
    pub(crate) path: String,
    /// A few words, such as "ignored" or "in a nested repository".
    pub(crate) reason: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct TurnChanges {
    pub(crate) number: u32,
    pub(crate) began: Timestamp,
    pub(crate) ended: Option<Timestamp>,
    /// Those that the agent changed.
    pub(crate) files: Vec<String>,
    /// The start of its prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) words: Option<String>,
    /// The part of its work that does not stay. With `None`, the calls have to tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) gone: Option<Vec<FileDiff>>,
    /// An earlier move took that part back, so it is gone even if the restart changes no file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) was_undone: bool,
}

/// A turn's net change to one file, masked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct FileDiff {
    pub(crate) path: String,
    /// The first lines of a unified diff with no line numbers. A file that is only named has none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) lines: Vec<String>,
    /// How many changed lines are not among them.
    #[serde(skip_serializing_if = "is_zero")]
    pub(crate) more: usize,
}

impl FileDiff {
    pub(crate) fn named(path: &str) -> Self {
        Self {
            path: path.into(),
            ..Self::default()
        }
    }
}

/// What a run of ours showed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Finding {
    /// `command` passed before `first_bad`, and failed after it.
    Bisect {
        command: String,
        /// `None` for a change that was not part of a turn.
        first_bad: Option<u32>,
        /// The start of that turn's prompt.
        words: Option<String>,
        files: Vec<String>,
    },
    /// A retry from the same start that did not pass.
    Racer {
        name: String,
        /// As `race` reports it, such as `failed` or `timed_out`.
        outcome: String,
        check: Option<String>,
        output: String,
    },
    /// One of a later release.
    #[serde(other)]
    Unknown,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}
