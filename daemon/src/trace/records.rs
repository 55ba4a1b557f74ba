//! What a trace holds. Tasks store these types, so a field may be added, with a default, but never renamed.

use jiff::Timestamp;
use pi_refactor_protocol::{Image, Outcome};
use serde::{Deserialize, Serialize};

use super::shell;

/// Something that the user said.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Message {
    /// The 7 of `U7`.
    pub(crate) number: u32,
    pub(crate) text: String,
    pub(crate) origin: Origin,
    /// The number of the last call before it, or 0.
    pub(crate) after_call: u32,
    /// What the assistant had just said or asked. It never enters a packet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) answers: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) images: Vec<Image>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    /// An answer to a question tool.
    Answer,
    /// The reason given for rejecting a call.
    Rejection,
    /// The words given to `/refactor`.
    Restart,
    /// Lines added to a packet.
    PacketEdit,
    #[default]
    #[serde(other)]
    Prompt,
}

/// A tool call with its result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Call {
    /// The 12 of `T12`.
    pub(crate) number: u32,
    pub(crate) name: String,
    pub(crate) kind: Kind,
    /// A command's text, a patch, or the arguments as `name: value` lines.
    pub(crate) input: String,
    pub(crate) output: String,
    pub(crate) outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) time: Option<Timestamp>,
    /// The files that it read or edited. Those under the session's folder are relative to it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) paths: Vec<String>,
    /// Where a command ran, if not in the session's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) folder: Option<String>,
    /// Since the call before, a sub-agent or a rewound turn may have changed files.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) after_unseen_work: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) images: Vec<Image>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Command,
    Read,
    Edit,
    /// Known only from what a packet said of it.
    Recalled,
    #[default]
    #[serde(other)]
    Other,
}

impl Default for Call {
    fn default() -> Self {
        Self {
            number: 0,
            name: String::new(),
            kind: Kind::Other,
            input: String::new(),
            output: String::new(),
            outcome: Outcome::Unknown,
            exit_code: None,
            time: None,
            paths: Vec::new(),
            folder: None,
            after_unseen_work: false,
            images: Vec::new(),
        }
    }
}

impl Call {
    /// A command that the user ran with `!`.
    pub(crate) fn is_the_users(&self) -> bool {
        self.name == super::recorder::USER_SHELL
    }

    pub(crate) fn changes_files(&self) -> bool {
        match self.kind {
            Kind::Edit => {
                self.outcome != Outcome::Failed
                    && !self.paths.iter().all(|path| shell::is_scratch(path))
            }
            Kind::Command => shell::changes_files(&self.input, &shell::steps(&self.input)),
            _ => false,
        }
    }

    pub(super) fn exited(&mut self, code: i32) {
        self.exit_code = Some(code);
        self.outcome = if code == 0 {
            Outcome::Ok
        } else {
            Outcome::Failed
        };
    }
}
