use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{CheckResult, Commit, Host, LeftInPlace, OsText};

/// The names under which plain git finds a backup.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Backup {
    pub id: String,
    #[serde(rename = "ref")]
    pub reference: String,
    pub head: String,
    /// Null if there was no uncommitted work, or the stash was dropped.
    pub stash: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum BackupCause {
    Restart,
    Undo,
    Restore,
    Rewind,
    /// The last checkpoint of a worktree that git has removed.
    WorktreeRemoval,
    Revert,
    /// Made by the npm package `pi-refactor`: a ref and a stash, and no more.
    NpmPackage,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BackupInfo {
    #[serde(flatten)]
    pub backup: Backup,
    /// Such as `@3`, which stands for its id until a prune. The repository's oldest is `@1`.
    #[serde(default)]
    pub row: String,
    #[schemars(with = "String")]
    pub time: Timestamp,
    pub cause: BackupCause,
    /// The move was a step of a bisect.
    #[serde(default)]
    pub bisect: bool,
    /// The linked worktree's name. Null for the main worktree.
    pub worktree: Option<String>,
    pub host: Option<Host>,
    pub session: Option<String>,
    pub branch: Option<String>,
    /// The task's first words.
    pub task: Option<String>,
    /// Which attempt at the task it holds, from 1.
    #[serde(default)]
    pub attempt: Option<u32>,
    /// The last test, build or lint that the agent ran on that work.
    #[serde(default)]
    pub last_check: Option<CheckResult>,
    /// The commits that the move took off the branch.
    pub commits: usize,
    pub files: usize,
    pub bytes: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListBackups {
    pub cwd: OsText,
    /// Those of the repository's other worktrees too.
    #[serde(default)]
    pub all: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BackupList {
    /// Newest first.
    pub backups: Vec<BackupInfo>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ShowBackup {
    pub cwd: OsText,
    /// An id, a unique prefix of one, a row such as `@3`, or `latest`.
    pub id: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BackupDetail {
    pub backup: BackupInfo,
    /// The commit that the attempt began from.
    pub base: Option<String>,
    pub commits: Vec<Commit>,
    pub files: Vec<String>,
    /// What the backup does not hold, as the move did not touch it.
    pub left_in_place: Vec<LeftInPlace>,
    pub packet: Option<String>,
    /// Plain git commands that recover the attempt.
    pub git_commands: Vec<String>,
    pub warnings: Vec<String>,
}

/// Compares an attempt with its base, or with another attempt.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct DiffBackups {
    pub cwd: OsText,
    pub id: String,
    /// With this, the diff goes from `id` to `other`.
    #[serde(default)]
    pub other: Option<String>,
    /// Asks for the diff as text too.
    #[serde(default)]
    pub text: Option<DiffText>,
    /// Only these files or folders. A relative one starts at `cwd`.
    #[serde(default)]
    pub paths: Vec<OsText>,
    /// An empty folder to take the new objects, so that the repository gets none. Give it to git as
    /// `GIT_OBJECT_DIRECTORY`.
    #[serde(default)]
    pub objects: Option<OsText>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DiffText {
    Patch,
    Stat,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BackupDiff {
    /// Trees in the repository or in `objects`, for `git diff`. No ref holds them.
    pub old_tree: String,
    pub new_tree: String,
    /// The `GIT_DIR` for that, in a folder with no git of its own.
    pub git_dir: Option<OsText>,
    /// For reading: bytes that are not UTF-8 are replaced.
    pub text: Option<String>,
    /// A private file that holds the patch, if one was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

/// Turns an attempt into a branch, without touching the worktree.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct BranchFromBackup {
    pub cwd: OsText,
    pub id: String,
    pub name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Branched {
    pub branch: String,
    pub commit: String,
    /// Whether the attempt's uncommitted work became one more commit.
    pub committed_work: bool,
}

/// Deletes this worktree's backups that match every condition given.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct PruneBackups {
    pub cwd: OsText,
    #[serde(default)]
    pub older_than_seconds: Option<u64>,
    /// Spares each worktree's newest few.
    #[serde(default)]
    pub keep: Option<usize>,
    /// Only these: the ids that a dry run showed.
    #[serde(default)]
    pub ids: Option<Vec<String>>,
    /// Those of the repository's other worktrees too.
    #[serde(default)]
    pub all: bool,
    /// Also deletes every worktree's checkpoints and sessions, but for the base and the newest checkpoint of its most
    /// recent session. With no other condition, no backup goes.
    #[serde(default)]
    pub checkpoints: bool,
    #[serde(default)]
    pub dry_run: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Pruned {
    /// What went, or in a dry run what would.
    pub backups: Vec<BackupInfo>,
    #[serde(default)]
    pub checkpoints: usize,
    #[serde(default)]
    pub sessions: usize,
    pub freed_bytes: u64,
    pub warnings: Vec<String>,
}

/// Removes the repository's store, pins and backups, with their stash entries.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Purge {
    pub cwd: OsText,
    /// The ids of the backups that the user was shown. If there is any other, nothing is removed.
    #[serde(default)]
    pub backups: Option<Vec<String>>,
    #[serde(default)]
    pub dry_run: bool,
}

/// What went, or in a dry run what would.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Purged {
    /// The store's folder, if there was one.
    pub store: Option<String>,
    pub bytes: u64,
    pub backups: Vec<BackupInfo>,
    pub sessions: usize,
    pub pins: usize,
    pub stash_entries: usize,
    pub warnings: Vec<String>,
}
