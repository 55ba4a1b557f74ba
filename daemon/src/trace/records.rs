//! What a trace holds. Tasks store these types, so a field may be added, with a default, but never renamed.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use pi_refactor_protocol::{Host, Image, Outcome};
use serde::{Deserialize, Serialize};

use super::opening::Opening;
use super::{paths, shell};
use crate::annex::Annexed;

/// The name under which a command that the user ran with `!` is recorded.
pub(super) const USER_SHELL: &str = "user_shell";

/// One session. Its ids count from 1; a task renumbers them.
#[derive(Clone, Debug)]
pub(crate) struct Trace {
    /// `None` if our editors' proxy wrote the transcript.
    pub(crate) host: Option<Host>,
    pub(crate) session: Option<String>,
    /// The commit that the session began on, where the transcript records it. Always hexadecimal.
    pub(crate) base_commit: Option<String>,
    /// The folder that the session began in.
    pub(crate) folder: Option<String>,
    /// The packet that opened the session.
    pub(crate) opening: Option<Opening>,
    pub(crate) users: Vec<Message>,
    pub(crate) tools: Vec<Call>,
    /// From each call that the user rejected to its rejection.
    pub(crate) denials: Vec<RangeInclusive<Timestamp>>,
    /// When a sub-agent whose calls are out of sight was set to work.
    pub(crate) delegations: Vec<Timestamp>,
    /// The agent's last turn ran to its end.
    pub(crate) has_closed: bool,
    pub(crate) warnings: Vec<String>,
}

impl Trace {
    /// Gives its paths from another folder.
    pub(crate) fn move_to(&mut self, folder: &str) {
        for call in &mut self.tools {
            if let Some(own) = &self.folder {
                call.anchor(own);
            }
            call.map_paths(|path| paths::relative_to(folder, path));
        }
        self.folder = Some(folder.into());
    }

    /// For a folder whose files are now in another. Its paths are then given from that one.
    pub(crate) fn rename_folder(&mut self, old: &str, new: &str) {
        let own = self.folder.take();
        for call in &mut self.tools {
            if let Some(own) = &own {
                call.anchor(own);
            }
            call.map_paths(|path| path.replace(old, new));
            call.input = call.input.replace(old, new);
            call.output = call.output.replace(old, new);
        }
        self.move_to(new);
    }
}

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
    /// What the assistant had just said or asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) answers: Option<String>,
    /// The agent said that in the middle of its turn, and not at the end.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) interrupts: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) images: Vec<Image>,
    /// Files that came with it, which the transcript only names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) attached: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) offer: Option<Offer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) time: Option<Timestamp>,
    /// Where its images' content is, as a [`Whole`], if not here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) whole: Option<Annexed>,
}

/// An output and images.
pub(crate) type Whole = (String, Vec<Image>);

impl Message {
    pub(super) fn is_empty(&self) -> bool {
        let has_files = !self.images.is_empty() || !self.attached.is_empty();
        self.text.trim().is_empty()
            && !has_files
            && (self.offer.is_none() || self.origin != Origin::Approval)
    }
}

/// Text that the user did not type, but that a message needs beside it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Offer {
    pub(crate) kind: OfferKind,
    pub(crate) text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum OfferKind {
    Plan,
    Question,
    /// The body of the user's own command or skill.
    Command,
    /// The end of the agent's turn before the message.
    #[serde(other, rename = "proposal")]
    Context,
}

impl Offer {
    /// `None` for no text.
    pub(crate) fn new(kind: OfferKind, text: &str) -> Option<Self> {
        let text = text.trim();
        (!text.is_empty()).then(|| Self {
            kind,
            text: text.into(),
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    /// An answer to a question tool.
    Answer,
    /// The approval of a plan, which may have no words.
    Approval,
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
    /// When its latest result came.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ended: Option<Timestamp>,
    /// The files that it read or edited. Those under the session's folder are relative to it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) paths: Vec<String>,
    /// Where a command ran, if not in the session's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) folder: Option<String>,
    /// Since the call before, a sub-agent or a rewound turn may have changed files.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) after_unseen_work: bool,
    /// The host kept only the start of its output.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_cut: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) images: Vec<Image>,
    /// Where its result is, as a [`Whole`], if it is abridged here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) whole: Option<Annexed>,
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
            ended: None,
            paths: Vec::new(),
            folder: None,
            after_unseen_work: false,
            is_cut: false,
            images: Vec::new(),
            whole: None,
        }
    }
}

impl Call {
    /// A command that the user ran with `!`.
    pub(crate) fn is_the_users(&self) -> bool {
        self.name == USER_SHELL
    }

    pub(super) fn changes_files(&self) -> bool {
        let matters = |path: &str| !paths::looks_like_scratch(path);
        match self.kind {
            Kind::Edit => {
                self.outcome != Outcome::Failed && self.paths.iter().any(|path| matters(path))
            }
            Kind::Command => {
                let written = shell::written(&self.input, &shell::steps(&self.input));
                written.iter().any(|it| matters(&it.path))
            }
            _ => false,
        }
    }

    /// Rewrites its paths and its folder. Those that become empty are dropped.
    pub(crate) fn map_paths(&mut self, change: impl Fn(&str) -> String) {
        let changed = |path: &str| Some(change(path)).filter(|it| !matches!(it.as_str(), "" | "."));
        self.paths = self.paths.iter().filter_map(|path| changed(path)).collect();
        self.folder = self.folder.as_deref().and_then(changed);
    }

    /// Makes its paths absolute, as they were relative to `folder`.
    pub(crate) fn anchor(&mut self, folder: &str) {
        if self.kind == Kind::Command {
            self.folder.get_or_insert_default();
        }
        self.map_paths(|path| paths::join(folder, path));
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
