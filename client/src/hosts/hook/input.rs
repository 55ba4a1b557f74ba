//! A hook's input, in the form that all hosts share.

use std::io;
use std::path::PathBuf;

use pi_refactor_protocol::{Code, Error, Host, OsText, Source};
use serde::Deserialize;

use crate::hosts::program;

#[derive(Deserialize)]
pub(super) struct Input {
    pub hook_event_name: String,
    pub session_id: String,
    pub cwd: PathBuf,
    pub transcript_path: Option<PathBuf>,
    /// Why a session starts, or who wrote a prompt.
    pub source: Option<String>,
    pub prompt: Option<String>,
    prompt_id: Option<String>,
    turn_id: Option<String>,
    /// Set inside a sub-agent.
    pub agent_id: Option<String>,
    pub seconds_since_last_response: Option<f64>,
    /// From our adapter: the backup of the restart that opens this session.
    pub restart: Option<String>,
    /// From our adapter: the session that this one is cut from.
    pub parent: Option<String>,
    /// From our adapter: the first row that the host's own rewind has dropped.
    pub dropped_row: Option<String>,
}

impl Input {
    /// `None` if it is not for us to answer.
    pub(super) fn read(host: Host) -> Result<Option<Self>, Error> {
        let unreadable = |error| {
            let message = format!("The hook's input cannot be read: {error}.");
            Code::BadHookInput.usage(message, "Run `pi-refactor doctor`.")
        };
        let sent = serde_json::from_reader(io::stdin().lock()).map_err(unreadable)?;
        let input = program(host).read_hook(sent).map(serde_json::from_value);
        input.transpose().map_err(unreadable)
    }

    pub(super) fn transcript(&self) -> Option<OsText> {
        let path = self.transcript_path.clone();
        path.filter(|path| !path.as_os_str().is_empty())
            .map(OsText::from)
    }

    pub(super) fn conversation(&self, host: Host) -> Source {
        Source {
            session: Some(self.session_id.clone()),
            host: Some(host),
            transcript: self.transcript(),
            ..Source::default()
        }
    }

    /// The host's name for this prompt.
    pub(super) fn marker(&self) -> Option<String> {
        self.prompt_id.clone().or(self.turn_id.clone())
    }

    /// A host also submits prompts of its own.
    pub(super) fn is_from_user(&self, host: Host) -> bool {
        let prompt = self.prompt.as_deref().unwrap_or_default();
        let tag = program(host).own_prompt_tag();
        matches!(self.source.as_deref(), None | Some("user" | "sdk"))
            && !tag.is_some_and(|tag| prompt.starts_with(tag))
    }
}
