use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Host, OsText, Outcome, SessionInfo, Source};

/// Takes a snapshot. For a session with no base yet, it records the base too.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Checkpoint {
    pub cwd: OsText,
    #[serde(default)]
    pub session: Option<String>,
    #[serde(default)]
    pub host: Option<Host>,
    #[serde(default)]
    pub transcript: Option<OsText>,
    #[serde(default)]
    pub moment: Moment,
    /// The prompt that opens the turn.
    #[serde(default)]
    pub words: Option<String>,
    /// Who wrote that prompt.
    #[serde(default)]
    pub origin: PromptOrigin,
    /// The tool call that starts or ends.
    #[serde(default)]
    pub call: Option<ToolCall>,
    /// The host's own name for this point in the conversation. `timeline` gives it back.
    #[serde(default)]
    pub marker: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Moment {
    /// Asked for by hand. It gets a number of its own, unless nothing has changed.
    #[default]
    Manual,
    /// A prompt was submitted. Opens a turn with a new number.
    Prompt,
    /// The turn ended. Closes the open turn, under that turn's number.
    TurnEnd,
    /// A tool call is about to run.
    CallStart,
    /// It has ended, well or badly.
    CallEnd,
    /// The user says that the task is finished, so no restart goes back past this.
    Done,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PromptOrigin {
    #[default]
    User,
    /// The host or one of its extensions.
    Host,
}

/// A tool call as its host reports it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ToolCall {
    /// Without one, a call's two ends are paired by `tool` and `input`.
    pub id: Option<String>,
    pub tool: String,
    pub input: serde_json::Value,
    /// At its end: it was refused, and never ran.
    pub denied: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Checkpointed {
    /// As `rewind` takes it. 0 is the base.
    pub number: u32,
    pub session: String,
    pub warnings: Vec<String>,
    /// At a turn's end, once per finding: a sentence on a failure that will not go away. It is for the user alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub drift: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ShowTimeline {
    pub cwd: OsText,
    #[serde(default)]
    pub source: Source,
    /// Lists each turn's steps too.
    #[serde(default)]
    pub steps: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Timeline {
    pub session: SessionInfo,
    /// Oldest first. The base is not among them.
    pub turns: Vec<Turn>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Turn {
    pub number: u32,
    #[schemars(with = "String")]
    pub time: Timestamp,
    /// Null for a checkpoint that was taken by hand.
    pub words: Option<String>,
    pub marker: Option<String>,
    /// Set once the turn's end has been recorded with a marker.
    pub end_marker: Option<String>,
    pub ended: bool,
    /// What changed during the turn; for a checkpoint taken by hand, since the one before.
    pub files: Vec<String>,
    /// What changed between the turn before and this one.
    pub files_before: Vec<String>,
    pub last_check: Option<CheckResult>,
    /// It has steps, and a move has taken back each.
    #[serde(default)]
    pub taken_back: bool,
    /// Empty unless they were asked for.
    #[serde(default)]
    pub steps: Vec<TurnStep>,
}

/// A tool call that changed something, or several that overlapped.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TurnStep {
    /// The 3 of `7.3`.
    pub number: u32,
    #[schemars(with = "String")]
    pub time: Timestamp,
    /// The start of the command, or the tool's name. Null where the host reported no calls.
    pub call: Option<String>,
    pub files: Vec<String>,
    /// All of it, by a rewind, a revert or an undo.
    #[serde(default)]
    pub taken_back: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CheckResult {
    /// The tool call, as `evidence` takes it.
    pub id: String,
    pub command: String,
    pub outcome: Outcome,
}
