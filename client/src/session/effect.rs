//! What the driver has a front end do. `client/hosts/common/messages.ts` has the same types for adapters.

use pi_refactor_protocol::{Evidence, Host, OsText, SessionInfo, Source};
use serde::{Deserialize, Serialize, Serializer};

use crate::output::plain;

pub(crate) trait Front {
    /// An effect that needs one of the [`Abilities`] comes only to a front end that has it.
    fn perform(&mut self, effect: Effect) -> Answer;

    fn show(&mut self, text: String, tone: Tone) {
        let text = Styled(text);
        self.perform(Effect::Show { text, tone });
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Abilities {
    /// It has dialogs. Otherwise each choice of a question is a command to type.
    pub(crate) asks: bool,
    /// A plan is shown and agreed to first. Otherwise typing the command is the consent.
    pub(crate) confirms: bool,
    pub(crate) edits: bool,
    pub(crate) picks_hunks: bool,
    pub(crate) compacts: bool,
    /// The most characters that its compactor takes.
    pub(crate) prompt_limit: Option<usize>,
    /// A turn is running, which it ends on [`Effect::Moving`].
    pub(crate) interrupts: bool,
    pub(crate) landing: Landing,
}

/// Who changes the conversation after a move.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Landing {
    #[default]
    ByFront,
    ByUser,
    /// The user would see neither a reply nor the next session for certain, so no file may move.
    Unseen,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Effect {
    /// For the user alone.
    Show {
        text: Styled,
        tone: Tone,
    },
    /// Goes to the model along with the prompt.
    TellModel {
        text: String,
    },
    /// The session has claimed a packet that waited.
    HandOver {
        packet: String,
        packet_file: String,
    },
    /// The file to keep the transcript in, unless a host's adapter has reported the session.
    Recorded {
        host: Option<Host>,
        transcript: Option<OsText>,
    },
    Title {
        title: String,
    },
    Evidence {
        evidence: Evidence,
    },

    /// A move is about to be planned: let it be the only one, and let the agent finish if that is the host's way.
    Claim,
    /// A plan's question.
    Ask {
        text: Styled,
        choices: Vec<String>,
        default: Option<usize>,
    },
    /// A plan or a diff, above what can be done with it.
    Confirm {
        title: String,
        body: Styled,
        is_diff: bool,
        choices: Vec<&'static str>,
        decline: &'static str,
    },
    Pick {
        title: &'static str,
        rows: Vec<String>,
    },
    /// The answer has each file's content with the picked hunks alone.
    PickHunks {
        title: &'static str,
        files: Vec<super::Versions>,
    },
    /// Has a model answer the prompt.
    Compact {
        prompt: String,
    },
    /// [`Answer::Done`] if the user changed nothing.
    Edit {
        packet: String,
    },
    /// Files change next, unless the answer declines.
    Moving,

    /// Opens a fresh session on the packet, and shows the report there. If that fails, the files are put back.
    Open {
        backup: String,
        packet: String,
        packet_file: String,
        report: Styled,
    },
    /// Goes to the conversation whose work came back, which may be this one, and shows the report there.
    Resume {
        session: Option<SessionInfo>,
        backup: String,
        /// The backup that the files came from.
        restored: Option<String>,
        report: Styled,
    },
    /// Cuts the conversation before a prompt, and shows the report and `done` there. Where the user changes the
    /// conversation, the answer is the id of a session that ends before that prompt.
    Cut {
        marker: String,
        /// Its start.
        prompt: String,
        backup: String,
        report: Styled,
        done: String,
        /// For a front end that finds out only later that it cannot.
        failed: &'static str,
    },
    /// What the reply tells the user to type, for whoever can type it for them.
    FollowUp {
        command: String,
        /// To send in the session that it opens.
        message: Option<String>,
        report: Styled,
    },
}

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Answer {
    Done,
    /// With the conversation as it is now.
    Ready {
        source: Source,
    },
    Chosen {
        index: usize,
    },
    Text {
        text: String,
    },
    Contents {
        contents: Vec<Option<OsText>>,
    },
    Declined,
    Failed {
        cause: String,
    },
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Tone {
    Info,
    Warning,
    Error,
}

/// Rendered text, whose colours only a terminal gets.
#[derive(Clone)]
pub(crate) struct Styled(pub(crate) String);

impl Serialize for Styled {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        plain(&self.0).serialize(serializer)
    }
}
