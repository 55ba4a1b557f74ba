//! `pi-refactor hook HOST`: answers a host's hook, whose JSON is on stdin.
//!
//! It always exits with 0. To these hosts another status is an error to show, and 2 blocks the user's prompt.

mod answer;
mod command;
mod input;
mod record;

use pi_refactor_protocol::{Code, Error, Host};
use serde_json::{Value, json};

use self::input::Input;
use super::program;
use crate::output;
use crate::typed::{self, Landing};

/// Where there is nothing to record, as is usual in some folders.
const EXPECTED: [Code; 3] = [Code::NotARepository, Code::NoCommit, Code::HomeFolder];

pub(crate) fn hook(host: Host) {
    let Some(answer) = answer(host).unwrap_or_else(|error| complain(&error)) else {
        return;
    };
    for line in program(host).write_hook(answer) {
        let _ = output::print_json(&line);
    }
}

fn complain(error: &Error) -> Option<Value> {
    let is_expected = EXPECTED.into_iter().any(|code| error.is(code));
    let message = format!("pi-refactor recorded nothing. {}", typed::explain(error));
    (!is_expected).then(|| json!({ "systemMessage": message }))
}

fn answer(host: Host) -> Result<Option<Value>, Error> {
    let Some(input) = Input::read(host)?.filter(|input| input.agent_id.is_none()) else {
        return Ok(None);
    };
    let event = input.hook_event_name.as_str();
    let answer = match (event, typed_command(host, &input)) {
        ("ModCommand", Some(typed)) => {
            let reply = command::reply(host, &input, typed, Landing::ByAdapter);
            return Ok(Some(json!(reply)));
        }
        ("UserPromptSubmit", Some(typed)) => {
            let reply = command::reply(host, &input, typed, Landing::ByUser);
            return Ok(Some(json!({ "decision": "block", "reason": reply.text })));
        }
        ("UserPromptSubmit", None) => record::prompt(host, &input)?,
        ("Stop" | "Interrupt", _) => record::turn_end(host, &input)?,
        ("SessionStart", _) => record::start(host, &input)?,
        ("ModRewind", _) => record::own_rewind(host, &input),
        _ => return Ok(None),
    };
    Ok(answer.into_json(event))
}

/// What follows our command's name, if that is what the user typed.
fn typed_command(host: Host, input: &Input) -> Option<&str> {
    let program = program(host);
    let prompt = input
        .prompt
        .as_deref()
        .filter(|_| input.is_from_user(host))?;
    let typed = typed::after_name(program.command_name(), prompt)?;
    program.other_command(&input.cwd).is_none().then_some(typed)
}
