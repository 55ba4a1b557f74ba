use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{CheckResult, OsText};

/// Lists the states that a bisect can try. It changes nothing, and is refused while a turn is running.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListStages {
    pub cwd: OsText,
    #[serde(default)]
    pub session: Option<String>,
    /// Lists the states within this turn instead, from its start to its end.
    #[serde(default)]
    pub turn: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Stages {
    pub session: String,
    /// Oldest first, each unlike the one before. With no `turn`, the last is the worktree as it is.
    pub stages: Vec<Stage>,
    /// The check that failed last in the session's transcript. It is run from `worktree`.
    pub last_failed: Option<CheckResult>,
    pub worktree: OsText,
    /// A file to hold an exclusive `flock` on while bisecting. It tells a bisect that runs from one that was killed.
    /// Once it is not empty, a session is waiting for the bisect to return and let go.
    pub lock: OsText,
    pub warnings: Vec<String>,
}

/// A state of the worktree, and the change that led to it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Stage {
    pub kind: StageKind,
    pub session: String,
    /// The turn or checkpoint that it ends or comes before, as `timeline` numbers them. Null after the last.
    pub number: Option<u32>,
    /// Within a turn, the step that it ends or comes before. Null after the last.
    #[serde(default)]
    pub step: Option<u32>,
    /// The last turn or checkpoint that it includes. 0 for none.
    pub through: u32,
    /// Where it is kept. Null for the worktree as it is.
    pub place: Option<Place>,
    /// The start of a turn's prompt, or of a step's command.
    pub words: Option<String>,
    pub files: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StageKind {
    /// The oldest that is recorded.
    Start,
    Turn,
    /// One taken by hand.
    Checkpoint,
    /// A change while no turn was running.
    BetweenTurns,
    Step,
    /// A change during a turn that none of its steps made.
    BetweenSteps,
}

/// A checkpoint, as `rewind` names it. 0 is the worktree as the session began.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    pub session: String,
    pub number: u32,
    #[serde(default)]
    pub step: Option<u32>,
    pub after: bool,
}

/// Moves the worktree to a stage, on a detached HEAD. `bisect/return` must follow.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct VisitStage {
    pub cwd: OsText,
    /// With none, it only makes the backup to return to.
    #[serde(default)]
    pub place: Option<Place>,
    /// Paths that stay as they are. A relative one starts at `cwd`.
    #[serde(default)]
    pub keep: Vec<OsText>,
}

/// Takes the worktree back to where the visit began.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct LeaveStage {
    pub cwd: OsText,
}

/// Keeps what a bisect found, for the session's next packet.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct NoteCulprit {
    pub cwd: OsText,
    pub session: String,
    pub command: String,
    /// Null if the change was not part of a turn.
    #[serde(default)]
    pub turn: Option<u32>,
    #[serde(default)]
    pub words: Option<String>,
    #[serde(default)]
    pub files: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Stepped {
    /// After a return: the backup of what changed during the visit, if anything did.
    pub backup: Option<String>,
    pub warnings: Vec<String>,
}
