//! Carries out a typed command. Typing it is the consent, so the reply says what changed and how to undo it.

use pi_refactor_protocol::{Error, Host, Move, Moved, PlanMove, Restart, Source};
use serde::Serialize;

use super::command::{self, Command};
use super::{Input, context, explain};
use crate::hosts::program;
use crate::output::{escape, plain};
use crate::render;

/// Who changes to the next session.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Landing {
    ByUser,
    ByMod,
}

/// Our Claude Code mod reads these fields.
#[derive(Default, Serialize)]
pub(super) struct Reply {
    pub text: String,
    exit_code: u8,
    restart: Option<NextAttempt>,
    /// After an undo, the session whose work came back.
    resume: Option<String>,
}

#[derive(Serialize)]
struct NextAttempt {
    backup: String,
    packet: String,
    packet_file: String,
}

pub(super) fn to_command(host: Host, input: &Input, typed: &str, landing: Landing) -> Reply {
    carry_out(host, input, typed, landing).unwrap_or_else(|error| Reply {
        text: explain(&error),
        exit_code: error.kind.exit_status(),
        ..Reply::default()
    })
}

fn carry_out(host: Host, input: &Input, typed: &str, landing: Landing) -> Result<Reply, Error> {
    let session = Some(input.session_id.clone());
    let restart = Restart {
        source: Source {
            session,
            host: Some(host),
            transcript: input.transcript(),
            ..Source::default()
        },
        leave_packet_for: (landing == Landing::ByUser).then_some(host),
        ..Restart::default()
    };
    let Command::Move { action, dry_run } = command::parse(host, typed, restart)? else {
        return Ok(Reply {
            text: command::usage(host),
            ..Reply::default()
        });
    };
    let context = context()?;
    let (cwd, action) = (input.cwd.as_path().into(), *action);
    if dry_run {
        let plan = plain(&render::plan(&context.call(&PlanMove { cwd, action })?));
        return Ok(Reply {
            text: format!("{plan}\n\nThis was a dry run: nothing changed."),
            ..Reply::default()
        });
    }
    Ok(describe(
        host,
        input,
        context.call(&Move { cwd, action })?,
        landing,
    ))
}

fn describe(host: Host, input: &Input, moved: Moved, landing: Landing) -> Reply {
    let mut text = plain(&render::moved_with_undo(
        &moved,
        &format!("{} undo", program(host).command_name()),
    ));
    let restart = (moved.packet.zip(moved.packet_file)).map(|(packet, packet_file)| NextAttempt {
        backup: moved.backup.id,
        packet,
        packet_file,
    });
    let resume = (moved.changes.session)
        .filter(|session| {
            restart.is_none() && session.host == Some(host) && session.id != input.session_id
        })
        .map(|session| session.id);
    if landing == Landing::ByUser {
        if restart.is_some() {
            text += "\nNow type /clear, then any message, such as \"go\". The new session opens on the packet.";
        } else if let Some(session) = &resume {
            text += &format!(
                "\nTo go back to that conversation: /resume {}",
                escape(session)
            );
        }
    }
    Reply {
        text,
        exit_code: 0,
        restart,
        resume,
    }
}
