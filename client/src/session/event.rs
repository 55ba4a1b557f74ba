//! What a front end tells the driver. `client/hosts/common/messages.ts` has the same types for adapters.

use pi_refactor_protocol::{PromptOrigin, ToolCall};
use serde::Deserialize;

/// Something that happened in a conversation. The host waits until it is recorded.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Event {
    Start(Opening),
    /// The user has sent a prompt, and the model can still be told something along with it.
    Submit {
        /// The backups of the moves that the conversation went along with.
        #[serde(default)]
        followed: Vec<String>,
    },
    /// A turn opens.
    Prompt {
        words: Option<String>,
        #[serde(default)]
        origin: PromptOrigin,
        marker: Option<String>,
    },
    CallStart(ToolCall),
    CallEnd(ToolCall),
    TurnEnd {
        marker: Option<String>,
    },
}

/// Where a session comes from.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Opening {
    /// The session that it was forked from.
    pub(crate) parent: Option<String>,
    /// The backup of the restart that opened it.
    pub(crate) restart: Option<String>,
    /// The user cleared another conversation to get it.
    pub(crate) is_cleared: bool,
    /// The host was started on it.
    pub(crate) is_launched: bool,
    /// The agent has worked in it already.
    pub(crate) is_underway: bool,
    /// The front end offers to keep the transcript, and hears where by [`super::Effect::Recorded`].
    pub(crate) keeps_transcript: bool,
    /// The commit that the npm package noted when it began.
    pub(crate) noted_base: Option<String>,
}

/// Something to do, or to offer.
#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Request {
    /// What follows our command's name.
    Command {
        text: String,
    },
    Rewind(RewindChoice),
    /// The host's own rewind has dropped the prompts with these markers.
    Rewound {
        dropped: Vec<String>,
    },
    /// The user has gone to just before or just after the last of these entries of the conversation.
    Navigated {
        path: Vec<String>,
        is_before: bool,
    },
    /// The model looks up an id that its packet cites.
    Evidence {
        id: String,
    },
}

/// A rewind, of which what is missing is picked from a list.
#[derive(Deserialize)]
pub(crate) struct RewindChoice {
    pub(super) number: Option<u32>,
    pub(super) scope: Option<Scope>,
    pub(super) yes: bool,
    /// The markers on the conversation's live branch.
    pub(super) live: Vec<String>,
}

/// What a rewind takes back.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Scope {
    Both,
    Files,
    Conversation,
}
