use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a plan cannot tell. The plan itself takes the default, and so does a client that applies it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    pub kind: QuestionKind,
    pub text: String,
    /// The paths that it is about.
    pub paths: Vec<String>,
    pub choices: Vec<Choice>,
    /// The entry of `warnings` that stands for it. A client that asks the question can leave that out.
    pub warning: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum QuestionKind {
    /// An outside change rests on lines that the task wrote.
    Conflict,
    /// A change may be the agent's, or someone else's.
    OwnerInDoubt,
    /// More than one turn may be the task's first.
    FirstTurn,
    /// The base was recorded after the agent's first edits.
    LateBase,
    /// There is nothing to take back, and nothing was said.
    NothingToDo,
    /// An undo or a restore would take commits made since off the branch.
    LaterCommits,
    /// A rewind, an undo or a restore would take back outside changes.
    OutsideChanges,
    /// An agent is at work in the worktree.
    TurnRunning,
    /// One of a later release.
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    pub label: String,
    /// The options that choose it, to add to the same command, such as `["--from", "2"]`.
    /// The default may have none: `--yes` chooses it.
    pub arguments: Vec<String>,
    pub is_default: bool,
}
