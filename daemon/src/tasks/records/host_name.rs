//! A host as a record names it.

use pi_refactor_protocol::Host;
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum HostName {
    Known(Host),
    /// One of a later release. A record that is written again keeps it.
    Unknown(String),
}

impl HostName {
    pub(crate) fn known(&self) -> Option<Host> {
        match self {
            Self::Known(host) => Some(*host),
            Self::Unknown(_) => None,
        }
    }
}
