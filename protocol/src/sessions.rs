use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Backup, OsText, Position, WaitingPacket};

/// The agent program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Host {
    Pi,
    Codex,
    OpenCode,
    Claude,
    Copilot,
}

impl Host {
    pub const ALL: [Self; 5] = [
        Self::Pi,
        Self::Codex,
        Self::OpenCode,
        Self::Claude,
        Self::Copilot,
    ];

    /// As it is typed on a command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pi => "pi",
            Self::Codex => "codex",
            Self::OpenCode => "opencode",
            Self::Claude => "claude",
            Self::Copilot => "copilot",
        }
    }
}

/// Which conversation a request is about. With no field set, this worktree's most recent.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Source {
    pub session: Option<String>,
    pub host: Option<Host>,
    /// A transcript file or OpenCode's database. A relative path starts at `cwd`.
    pub transcript: Option<OsText>,
    /// pi's live entry, if it may not be the transcript's last.
    pub leaf: Option<String>,
    /// pi's header and entries, for a session that has no file.
    pub entries: Option<Vec<serde_json::Value>>,
}

/// Records a session's base. Again for the same session, it leaves the base as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Start {
    pub cwd: OsText,
    /// Without one, an id is made up.
    #[serde(default)]
    pub session: Option<String>,
    #[serde(default)]
    pub host: Option<Host>,
    /// Where the transcript is or will be.
    #[serde(default)]
    pub transcript: Option<OsText>,
    /// The session that this one was forked from. It inherits that one's base and checkpoints.
    #[serde(default)]
    pub parent: Option<String>,
    /// The backup of the restart that opened this session. It inherits that task.
    #[serde(default)]
    pub restart: Option<String>,
    /// Takes the packet that a restart left for `host` in this worktree, if any, and with it that task.
    #[serde(default)]
    pub claim_packet: bool,
    /// Takes it only if that restart has just launched `host`.
    #[serde(default)]
    pub claim_if_launched: bool,
    /// The client offers to write the transcript, into the file that the reply names.
    #[serde(default)]
    pub keeps_transcript: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Started {
    pub session: String,
    /// False if the session had a base already.
    pub created: bool,
    #[serde(default, deserialize_with = "known_host")]
    pub host: Option<Host>,
    /// With `keeps_transcript`, the file to append to. It expires with the session. Null if a host keeps its own.
    #[serde(default)]
    pub transcript: Option<OsText>,
    /// The base's commit.
    pub base: String,
    pub branch: Option<String>,
    /// The claimed packet. Each is handed out once.
    pub packet: Option<String>,
    pub packet_file: Option<String>,
    /// A packet that this session, which begins a task of its own, did not claim.
    #[serde(default)]
    pub waiting_packet: Option<WaitingPacket>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SessionInfo {
    pub id: String,
    /// Null, too, for one that this release does not know.
    #[serde(default, deserialize_with = "known_host")]
    pub host: Option<Host>,
    pub transcript: Option<String>,
    /// Counts from 1; each restart adds one.
    pub attempt: u32,
    #[schemars(with = "String")]
    pub started: Timestamp,
    /// As it was recorded. Outside commits, or a later task, take a restart elsewhere.
    pub base: Position,
}

fn known_host<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Host>, D::Error> {
    let name = Option::<String>::deserialize(deserializer)?;
    let is_named = |host: &Host| name.as_deref() == Some(host.name());
    Ok(Host::ALL.into_iter().find(is_named))
}

/// Describes a worktree, after rolling back a move that was killed there.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Status {
    pub cwd: OsText,
    #[serde(default)]
    pub session: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct WorktreeStatus {
    pub worktree: String,
    /// Null before the first commit.
    pub head: Option<Position>,
    pub session: Option<SessionInfo>,
    /// As a restart would find it now. Null with no session, or if it cannot be told, as during a merge.
    #[serde(default)]
    pub base: Option<Position>,
    pub checkpoints: usize,
    pub backups: usize,
    /// What `undo` would go to.
    pub latest_backup: Option<Backup>,
    #[serde(default)]
    pub waiting_packet: Option<WaitingPacket>,
    pub store_bytes: u64,
    pub watching: bool,
    pub warnings: Vec<String>,
}

/// Lists the repository's sessions. With words or paths, only those that match all the words and any of the paths.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListSessions {
    pub cwd: OsText,
    /// Each is looked for in the user's messages, whatever its case.
    #[serde(default)]
    pub words: Vec<String>,
    /// Files or folders that a step changed. A relative one starts at `cwd`.
    #[serde(default)]
    pub paths: Vec<OsText>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SessionList {
    /// The most recently active first.
    pub sessions: Vec<SessionSummary>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SessionSummary {
    pub id: String,
    #[serde(default, deserialize_with = "known_host")]
    pub host: Option<Host>,
    /// The start of its task's first message.
    pub title: Option<String>,
    pub turns: usize,
    #[schemars(with = "String")]
    pub updated: Timestamp,
    pub attempt: u32,
    /// The linked worktree's name. Null for the main worktree.
    pub worktree: Option<String>,
    /// That is the worktree of `cwd`.
    pub is_here: bool,
}
