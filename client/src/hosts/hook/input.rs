//! A hook's input, in the form that all hosts share.

use std::io;
use std::path::PathBuf;

use pi_refactor_protocol::{Code, Error, Host, OsText, PromptOrigin, Source, ToolCall};
use serde::Deserialize;
use serde_json::Value;

use crate::hosts::kit::plugin;
use crate::hosts::program;
use crate::session::{Event, Opening};

#[derive(Deserialize)]
pub(super) struct Input {
    pub hook_event_name: String,
    pub session_id: String,
    pub cwd: PathBuf,
    pub transcript_path: Option<PathBuf>,
    /// Why a session starts, or who wrote a prompt.
    source: Option<String>,
    pub prompt: Option<String>,
    prompt_id: Option<String>,
    turn_id: Option<String>,
    tool_name: Option<String>,
    #[serde(default)]
    tool_input: Value,
    tool_use_id: Option<String>,
    /// Set inside a sub-agent.
    pub agent_id: Option<String>,
    seconds_since_last_response: Option<f64>,
    /// From our adapter: the backup of the restart that opens this session.
    restart: Option<String>,
    /// From our adapter: the session that this one is cut from.
    parent: Option<String>,
    /// From our adapter: the first row that the host's own rewind has dropped.
    dropped_row: Option<String>,
}

impl Input {
    /// `None` if it is not for us to answer.
    pub(super) fn read(host: Host, is_from_plugin: bool) -> Result<Option<Self>, Error> {
        let unreadable = |error| {
            let message = format!("The hook's input cannot be read: {error}.");
            Code::BadHookInput.usage(message, "Run `pi-refactor doctor`.")
        };
        let sent: Value = serde_json::from_reader(io::stdin().lock()).map_err(unreadable)?;
        if is_from_plugin
            && let Some(file) = program(host).hooks_file()
            && let Some(event) = sent["hook_event_name"].as_str()
            && plugin::is_redundant(&file, host, event)
        {
            return Ok(None);
        }
        let input = program(host).read_hook(sent).map(serde_json::from_value);
        input.transpose().map_err(unreadable)
    }

    fn transcript(&self) -> Option<OsText> {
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

    pub(super) fn opening(&self, host: Host) -> Opening {
        let source = self.source.as_deref().unwrap_or_default();
        let parent_of_fork = || {
            let transcript = self
                .transcript_path
                .as_deref()
                .filter(|_| source == "fork")?;
            program(host).parent_of_fork(transcript, self.seconds_since_last_response)
        };
        Opening {
            parent: self.parent.clone().or_else(parent_of_fork),
            restart: self.restart.clone(),
            is_cleared: source == "clear",
            is_launched: source == "startup",
            ..Opening::default()
        }
    }

    pub(super) fn prompt(&self, host: Host) -> Event {
        let (origin, words) = if self.is_from_user(host) {
            (
                PromptOrigin::User,
                Some(self.prompt.clone().unwrap_or_default()),
            )
        } else {
            (PromptOrigin::Host, None)
        };
        Event::Prompt {
            words,
            origin,
            marker: self.prompt_id.clone().or(self.turn_id.clone()),
        }
    }

    pub(super) fn call(&self, denied: bool) -> ToolCall {
        ToolCall {
            id: self.tool_use_id.clone(),
            tool: self.tool_name.clone().unwrap_or_default(),
            input: self.tool_input.clone(),
            denied,
        }
    }

    /// The markers of the prompts that the host's own rewind has just dropped. Some hosts show one as a resume.
    pub(super) fn dropped_prompts(&self, host: Host) -> Vec<String> {
        let is_resumed = self.source.as_deref() == Some("resume");
        match &self.transcript_path {
            Some(transcript) if is_resumed || self.dropped_row.is_some() => {
                program(host).dropped_prompts(transcript, self.dropped_row.as_deref())
            }
            _ => Vec::new(),
        }
    }

    /// A host also submits prompts of its own.
    pub(super) fn is_from_user(&self, host: Host) -> bool {
        let prompt = self.prompt.as_deref().unwrap_or_default();
        let tag = program(host).own_prompt_tag();
        matches!(self.source.as_deref(), None | Some("user" | "sdk"))
            && !tag.is_some_and(|tag| prompt.starts_with(tag))
    }
}
