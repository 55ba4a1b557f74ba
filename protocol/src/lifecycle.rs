use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Limits, OsText};

/// Raised only by a change that an older client could not follow.
pub const PROTOCOL_VERSION: u32 = 1;

/// Opens a connection. Git runs with this environment and umask for the requests that follow.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Hello {
    pub protocol: u32,
    /// Name and value pairs. Never logged or stored.
    pub env: Vec<(OsText, OsText)>,
    #[serde(default)]
    pub umask: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Welcome {
    pub protocol: u32,
    pub version: String,
    pub pid: u32,
    /// It is exiting, or its program has been replaced on disk. Send `shutdown`, and start another.
    #[serde(default)]
    pub stale: bool,
    /// What it inherited from the client that started it. A client with looser ones replaces it.
    #[serde(default)]
    pub limits: Limits,
}

/// Asks the daemon to finish what it is doing and exit.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Shutdown {}

/// A notification that cancels one of this connection's requests. That request still gets its reply.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Cancel {
    pub id: serde_json::Value,
}

/// How far a request has come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub step: String,
    pub done: u64,
    /// Zero if it is not known.
    pub total: u64,
}
