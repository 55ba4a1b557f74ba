//! `pi-refactor hook HOST`: answers a hook of Codex or Claude Code, whose JSON is on stdin.
//!
//! It always exits with 0. To these hosts another status is an error to show, and 2 blocks the user's prompt.

mod command;
mod record;
mod reply;

use std::io;
use std::path::PathBuf;

use pi_refactor_protocol::{Code, Error, Host, OsText};
use serde::Deserialize;
use serde_json::{Value, json};

use self::reply::Landing;
use super::program;
use crate::context::Context;
use crate::output;

#[derive(Clone, Deserialize)]
struct Input {
    hook_event_name: String,
    session_id: String,
    cwd: PathBuf,
    transcript_path: Option<PathBuf>,
    /// Why a session starts, or who wrote a prompt.
    source: Option<String>,
    prompt: Option<String>,
    /// Set inside a sub-agent.
    agent_id: Option<String>,
    seconds_since_last_response: Option<f64>,
    /// From our mod: the backup of the restart that opens this session.
    restart: Option<String>,
}

impl Input {
    fn transcript(&self) -> Option<OsText> {
        self.transcript_path
            .clone()
            .filter(|path| !path.as_os_str().is_empty())
            .map(OsText::from)
    }

    /// Claude Code also submits prompts of its own. A background task's report may have only its tag to show for that.
    fn is_from_user(&self) -> bool {
        matches!(self.source.as_deref(), None | Some("user" | "sdk"))
            && !self
                .prompt
                .as_deref()
                .is_some_and(|prompt| prompt.starts_with("<task-notification>"))
    }
}

pub(crate) fn hook(host: Host) {
    let answer = read_input(host).and_then(|input| input.map_or(Ok(None), |input| answer(host, input))).unwrap_or_else(|error| {
        let is_expected = [Code::NotARepository, Code::NoCommit, Code::HomeFolder].into_iter().any(|code| error.is(code));
        (!is_expected).then(|| json!({ "systemMessage": format!("pi-refactor recorded nothing. {}", explain(&error)) }))
    });
    if let Some(answer) = answer {
        let _ = output::print_json(&answer);
    }
}

/// `None` if it is not for us to answer.
fn read_input(host: Host) -> Result<Option<Input>, Error> {
    let unreadable = |error| {
        let message = format!("The hook's input cannot be read: {error}.");
        Code::BadHookInput.usage(message, "Run `pi-refactor doctor`.")
    };
    let sent = serde_json::from_reader(io::stdin().lock()).map_err(unreadable)?;
    let input = program(host).read_hook(sent).map(serde_json::from_value);
    input.transpose().map_err(unreadable)
}

fn answer(host: Host, input: Input) -> Result<Option<Value>, Error> {
    if input.agent_id.is_some() {
        return Ok(None);
    }
    let typed = (input.prompt.as_deref().filter(|_| input.is_from_user()))
        .and_then(|prompt| command::arguments(host, prompt))
        .filter(|_| program(host).other_command(&input.cwd).is_none());
    Ok(match (&*input.hook_event_name, typed) {
        ("ModCommand", Some(typed)) => Some(json!(reply::to_command(
            host,
            &input,
            typed,
            Landing::ByMod
        ))),
        ("UserPromptSubmit", Some(typed)) => Some(
            json!({ "decision": "block", "reason": reply::to_command(host, &input, typed, Landing::ByUser).text }),
        ),
        ("UserPromptSubmit", None) => record::prompt(host, &input).map(|()| None)?,
        ("Stop" | "Interrupt", _) => record::turn_end(host, &input).map(|()| None)?,
        ("SessionStart", _) => record::start(host, &input)?,
        _ => None,
    })
}

fn context() -> Result<Context, Error> {
    Context::new(true, None)
}

fn explain(error: &Error) -> String {
    output::escape_lines(format!("{}\n{}", error.message, error.hint).trim())
}
