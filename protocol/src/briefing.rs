use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{BackupCause, Host, OsText, Position};

/// Says what a session should know as its next prompt is sent. Ask before that prompt's checkpoint. Changes nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Brief {
    pub cwd: OsText,
    pub session: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Briefing {
    pub missed_move: Option<MissedMove>,
    /// For the model: what the turns asked and tried that were rewound or reverted since the last prompt.
    #[serde(default)]
    pub lessons: Option<String>,
    /// The packet of this session's own restart, if no new session has taken it.
    pub waiting_packet: Option<WaitingPacket>,
    /// A name for a session that a restart opened, until its first prompt.
    pub title: Option<String>,
}

/// A move since the session's last prompt, after which the files are not as its conversation says.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct MissedMove {
    pub backup: String,
    pub cause: BackupCause,
    pub to: Position,
    /// The first of the paths that changed.
    pub files: Vec<String>,
    pub file_count: usize,
}

/// A packet that a restart left for a new session to claim.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct WaitingPacket {
    pub host: Host,
    /// The task's first words.
    pub task: Option<String>,
    pub packet_file: String,
}
