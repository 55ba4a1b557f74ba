//! `pi-refactor hook HOST`: a host's hook, whose JSON is on stdin, as a front end of the driver.
//!
//! It always exits with 0. To these hosts another status is an error to show, and 2 blocks a prompt or a tool call.

mod input;
mod reply;

use pi_refactor_protocol::Host;
use serde_json::{Value, json};

use self::input::Input;
use self::reply::Reply;
use super::kit::plugin;
use super::{host_session, program};
use crate::output;
use crate::session::{self, Abilities, Event, Landing, Request, grammar};

pub(crate) fn hook(host: Host, is_from_plugin: bool) {
    let answer = match Input::read(host, is_from_plugin) {
        Ok(input) => input.and_then(|input| answer(host, &input, is_from_plugin)),
        Err(error) => {
            let message = format!("pi-refactor recorded nothing. {}", session::explain(&error));
            Some(json!({ "systemMessage": message }))
        }
    };
    for line in answer
        .into_iter()
        .flat_map(|it| program(host).write_hook(it))
    {
        let _ = output::print_json(&line);
    }
}

fn answer(host: Host, input: &Input, is_from_plugin: bool) -> Option<Value> {
    let name = input.hook_event_name.as_str();
    let is_from_mod = name == "ModTyped";
    let abilities = Abilities {
        landing: if is_from_mod {
            Landing::ByFront
        } else {
            Landing::ByUser
        },
        ..Abilities::default()
    };
    let cwd = input.cwd.as_path().into();
    let mut session = host_session(host, cwd, input.conversation(host), abilities);
    if is_from_plugin {
        session.command_name = program(host).command_name_in_plugin();
    }
    let mut reply = Reply::new(host, input, abilities.landing);

    // The driver has shown each error that the user should know of.
    if let Some(text) = typed_command(host, input) {
        let outcome = session.answer(Request::Command { text }, &mut reply);
        return Some(if is_from_mod {
            reply.for_mod(outcome)
        } else {
            reply.blocking()
        });
    }
    let _ = session.record(events(host, input), &mut reply);
    let dropped = input.dropped_prompts(host);
    if !dropped.is_empty() {
        let _ = session.answer(Request::Rewound { dropped }, &mut reply);
    }
    reply.passing()
}

/// Of what happens in a sub-agent, only its calls count, and they count for its parent.
fn events(host: Host, input: &Input) -> Vec<Event> {
    let event = match input.hook_event_name.as_str() {
        "PreToolUse" => Event::CallStart(input.call(false)),
        "PostToolUse" | "PostToolUseFailure" => Event::CallEnd(input.call(false)),
        "PermissionDenied" => Event::CallEnd(input.call(true)),
        _ if input.agent_id.is_some() => return Vec::new(),
        "SessionStart" => Event::Start(input.opening(host)),
        "UserPromptSubmit" => {
            let followed = Vec::new();
            return vec![Event::Submit { followed }, input.prompt(host)];
        }
        "Stop" | "StopFailure" | "Interrupt" => Event::TurnEnd { marker: None },
        _ => return Vec::new(),
    };
    vec![event]
}

/// What follows our command's name, if that is what the user typed.
fn typed_command(host: Host, input: &Input) -> Option<String> {
    let program = program(host);
    let is_prompt = matches!(&*input.hook_event_name, "UserPromptSubmit" | "ModTyped");
    let is_typed = is_prompt && input.agent_id.is_none() && input.is_from_user(host);
    let prompt = input.prompt.as_deref().filter(|_| is_typed)?;
    let name = program.command_name();
    if let Some(typed) = grammar::after_name(&plugin::full_name(name), prompt) {
        return Some(typed.into());
    }
    let typed = grammar::after_name(name, prompt)?;
    let is_ours = program.other_command(&input.cwd).is_none();
    is_ours.then(|| typed.into())
}
