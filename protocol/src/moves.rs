use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Backup, Host, OsText, PickedFile, Question, SessionInfo, Source, TurnOrStep};

/// Where a move takes the worktree.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Action {
    Restart(Restart),
    /// To this worktree's newest backup.
    Undo,
    Restore(Restore),
    Rewind(Rewind),
    Revert(Revert),
}

/// To the task's base, with a packet for the next attempt.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Restart {
    pub source: Source,
    /// More requirements, as typed.
    pub words: String,
    /// A revision to go to instead of the recorded base.
    pub base: Option<String>,
    /// Leaves out the uncommitted work that the base holds.
    pub clean: bool,
    /// The turn with which the task begins, for its later attempts too.
    pub from: Option<u32>,
    /// Paths that stay as they are. A relative one starts at `cwd`.
    pub keep: Vec<OsText>,
    /// Paths whose changes go although they may not be the task's. A relative one starts at `cwd`.
    pub take: Vec<OsText>,
    /// Where an outside change conflicts with the task's, its side stays.
    pub keep_between_turns: bool,
    /// Takes back outside changes too: the user's edits and commits, pulls, and other sessions' work.
    pub all: bool,
    /// Changes no file. The next attempt gets the packet, and the work as it is.
    pub keep_files: bool,
    /// The parts of the work that stay. The next attempt begins with them.
    pub picked: Vec<PickedFile>,
    /// Ends a merge, a rebase or the like that is in progress, where the restart would be refused.
    pub abort: bool,
    pub budget: Option<usize>,
    /// Leaves the packet for that host's next session in this worktree to claim.
    pub leave_packet_for: Option<Host>,
    /// The client is about to start that host, whose first session then needs only `claim_if_launched`.
    pub launches: bool,
}

/// To a backup.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Restore {
    /// An id, a unique prefix of one, or `latest`.
    pub id: String,
    /// Takes back only these, and leaves HEAD and the index alone. A relative one starts at `cwd`.
    #[serde(default)]
    pub paths: Vec<OsText>,
    /// The same, with the parts of each file that are wanted.
    #[serde(default)]
    pub picked: Vec<PickedFile>,
}

/// To the present, without some turns or steps.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Revert {
    pub steps: Vec<TurnOrStep>,
    pub session: Option<String>,
    /// Only in these files or folders. A relative one starts at `cwd`.
    pub paths: Vec<OsText>,
    /// Where later work conflicts with taking them out, both stay.
    pub keep_between_turns: bool,
    /// The parts of the work that stay.
    pub picked: Vec<PickedFile>,
}

/// To a checkpoint.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Rewind {
    pub number: u32,
    /// That step of the turn, from 1.
    #[serde(default)]
    pub step: Option<u32>,
    #[serde(default)]
    pub session: Option<String>,
    /// Goes to the end of that turn or step instead of its start.
    #[serde(default)]
    pub after: bool,
    #[serde(default)]
    pub keep: Vec<OsText>,
    #[serde(default)]
    pub keep_between_turns: bool,
    /// The model is not told what the rewound turns asked and tried.
    #[serde(default)]
    pub forget: bool,
    /// Changes no file. Only the conversation goes back, which the client sees to.
    #[serde(default)]
    pub keep_files: bool,
    /// The client is to leave the conversation as it is.
    #[serde(default)]
    pub files_only: bool,
}

/// Works out a move and changes nothing.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PlanMove {
    pub cwd: OsText,
    pub action: Action,
    /// The session in which the command was typed. Its turn is interrupted, and any other that is running is a question.
    #[serde(default)]
    pub typed_in: Option<String>,
}

/// Plans and applies in one step.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Move {
    pub cwd: OsText,
    pub action: Action,
    /// The session in which the command was typed. Its turn is interrupted, and any other that is running is a question.
    #[serde(default)]
    pub typed_in: Option<String>,
}

/// Carries out a plan. Applying one twice returns the first result.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Apply {
    pub plan: String,
    /// The conversation as it is now, to see whether the user spoke again. By default, the plan's.
    #[serde(default)]
    pub source: Option<Source>,
    /// A compactor's reply. It is checked again here.
    #[serde(default)]
    pub compaction: Option<String>,
    /// The packet as the user edited it. Wins over `compaction`.
    #[serde(default)]
    pub packet: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    /// Valid until the daemon exits.
    pub id: String,
    #[serde(flatten)]
    pub changes: Changes,
    /// A restart's packet, as yet without its Recovery section.
    pub packet: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Moved {
    /// What was there before. `undo` goes back to it.
    pub backup: Backup,
    #[serde(flatten)]
    pub changes: Changes,
    /// A restart's packet.
    pub packet: Option<String>,
    /// A private file that holds the packet.
    pub packet_file: Option<String>,
    /// The backup that an undo or a restore went to.
    #[serde(default)]
    pub restored: Option<String>,
}

/// What a move would do, or did.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Changes {
    pub worktree: String,
    pub from: Position,
    pub to: Position,
    /// The same as `to.commit`.
    pub base: String,
    /// Why `to.branch` is a new branch, if it is.
    pub new_branch: Option<String>,
    /// The newest of the commits that leave the branch.
    pub commits: Vec<Commit>,
    pub commit_count: usize,
    pub files: Vec<FileChange>,
    /// How many paths change in the index.
    pub index_changes: usize,
    pub left_in_place: Vec<LeftInPlace>,
    /// The session that is restarted or rewound; for an undo or a restore, the one whose work comes back.
    pub session: Option<SessionInfo>,
    /// What to ask before going ahead. In a result, what the defaults answered.
    #[serde(default)]
    pub questions: Vec<Question>,
    /// The turn with which the restarted task begins, if earlier turns' work stays.
    #[serde(default)]
    pub first_turn: Option<TurnLabel>,
    /// The turns whose work goes, oldest first.
    #[serde(default)]
    pub turns: Vec<TurnLabel>,
    /// The outside changes that stay.
    #[serde(default)]
    pub spared: Spared,
    /// The attempt's edits that no move takes back: in ignored files, in other repositories, or outside the worktree.
    #[serde(default)]
    pub remaining_edits: Vec<LeftInPlace>,
    /// The agent's commands whose packages a restart leaves installed, or removed.
    #[serde(default)]
    pub installs: Vec<String>,
    /// The restart or rewind changes no file, as it was asked.
    #[serde(default)]
    pub keeps_files: bool,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TurnLabel {
    pub number: u32,
    /// The start of its prompt.
    pub words: String,
}

/// Changes made by anyone but the task: the user, a pull, another session.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Spared {
    /// Those that are not committed.
    pub files: Vec<String>,
    /// The newest of the commits.
    pub commits: Vec<Commit>,
    pub commit_count: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Position {
    pub commit: String,
    /// Null on a detached HEAD.
    pub branch: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Commit {
    pub id: String,
    pub subject: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileChange {
    pub path: String,
    pub change: Change,
    /// It changed while no turn was running, so probably by the user's own hand.
    pub between_turns: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Create,
    Replace,
    Remove,
}

/// A path that the move does not touch and `git status` shows. A folder may stand for its contents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LeftInPlace {
    pub path: String,
    pub reason: String,
}
