//! Answers a typed command, and does what only the host can: cuts its conversation.

use pi_refactor_protocol::{Host, Start};

use super::input::Input;
use crate::context::Context;
use crate::hosts::{how_to_resume, program};
use crate::output::{escape, escape_lines};
use crate::typed::{Caller, Cut, Landing, Reply};

pub(super) fn caller(host: Host, input: &Input, landing: Landing) -> Caller {
    Caller {
        name: program(host).command_name(),
        cwd: input.cwd.as_path().into(),
        source: input.conversation(host),
        landing,
        has_dialogs: false,
        is_busy: false,
        how_to_resume,
    }
}

pub(super) fn reply(host: Host, input: &Input, typed: &str, landing: Landing) -> Reply {
    let mut reply = caller(host, input, landing).answer(typed);
    let Some(cut) = reply.cut.take() else {
        return reply;
    };
    match landing {
        Landing::ByAdapter => match for_adapter(host, input, cut) {
            Some(cut) => reply.cut = Some(cut),
            None => reply.add_line(Cut::IMPOSSIBLE),
        },
        Landing::ByUser => match fork(host, input, &cut) {
            Some(how_to_land) => reply.add_line(&how_to_land),
            None => reply.add_line(Cut::IMPOSSIBLE),
        },
    }
    reply
}

/// An adapter may know a prompt by another name than the hooks do.
fn for_adapter(host: Host, input: &Input, cut: Cut) -> Option<Cut> {
    let transcript = input.transcript_path.as_deref()?;
    let marker = program(host).row_of_prompt(transcript, &cut.marker)?;
    Some(Cut { marker, ..cut })
}

/// Makes a session that ends before the prompt, and says how to get there.
fn fork(host: Host, input: &Input, cut: &Cut) -> Option<String> {
    let fork = program(host).fork_before(&input.session_id, &cut.marker)?;
    let joins_the_task = Start {
        cwd: input.cwd.as_path().into(),
        session: Some(fork.clone()),
        host: Some(host),
        parent: Some(input.session_id.clone()),
        ..Start::default()
    };
    Context::new(true, None).ok()?.call(&joins_the_task).ok()?;
    Some(format!(
        "\nThat turn's prompt was: {}\nTo take the conversation back too, type:\n/resume {}",
        escape_lines(&cut.prompt),
        escape(&fork)
    ))
}
