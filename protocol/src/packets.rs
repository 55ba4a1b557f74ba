use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{OsText, Source};

/// Builds a packet. Changes nothing, and needs no repository.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct BuildPacket {
    pub cwd: OsText,
    #[serde(default)]
    pub source: Source,
    #[serde(default)]
    pub words: String,
    /// Characters beside the user's own text.
    #[serde(default)]
    pub budget: Option<usize>,
    /// The turn with which the task begins.
    #[serde(default)]
    pub from: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Packet {
    pub markdown: String,
    pub users: Vec<UserMessage>,
    pub tools: Vec<ToolSummary>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct UserMessage {
    pub id: String,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ToolSummary {
    pub id: String,
    pub name: String,
    pub input: String,
    pub outcome: Outcome,
    pub exit_code: Option<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Ok,
    Failed,
    Interrupted,
    Unknown,
}

/// Looks up an id that a packet cites, such as `T12` or `U3`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct LookUp {
    pub cwd: OsText,
    pub id: String,
    #[serde(default)]
    pub source: Source,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Evidence {
    Tool(ToolEvidence),
    User(UserEvidence),
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ToolEvidence {
    #[serde(flatten)]
    pub call: ToolSummary,
    pub output: String,
    pub images: Vec<Image>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct UserEvidence {
    pub id: String,
    pub text: String,
    /// The assistant's message that this one answered. Nothing has verified it.
    pub answers_unverified: Option<String>,
    pub images: Vec<Image>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

/// The packet that a compactor works on.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// That of a planned restart, by the plan's id.
    Plan(String),
    Packet(BuildPacket),
}

/// Gives the text to send to a compactor.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PromptCompaction {
    pub subject: Subject,
    /// The most characters that the compactor's model can take.
    #[serde(default)]
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CompactionPrompt {
    pub prompt: String,
}

/// Keeps the grounded lines of a compactor's reply. A useless reply gives the plain packet and a warning.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CheckCompaction {
    pub subject: Subject,
    pub reply: String,
}
