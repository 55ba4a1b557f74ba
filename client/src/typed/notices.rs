//! Lines that we show unasked. Each names the command to type.

use pi_refactor_protocol::{
    Action, BackupCause, Host, MissedMove, PlanMove, Rewind, ShowTimeline, WaitingPacket,
};
use serde::Deserialize;
use serde_json::json;

use super::reply::Caller;
use crate::context::Context;
use crate::output::{escape, plain};
use crate::render::{count, first_words, position};

/// What the daemon's replies hold for a session to hear.
#[derive(Default, Deserialize)]
pub(crate) struct News {
    pub(crate) drift: Option<String>,
    pub(crate) missed_move: Option<MissedMove>,
    pub(crate) waiting_packet: Option<WaitingPacket>,
}

impl News {
    /// `name` is the typed command's in `host`.
    pub(crate) fn for_user(&self, host: Host, name: &str) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(finding) = &self.drift {
            let finding = escape(finding);
            lines.push(format!(
                "{finding} Type {name} to restart from the evidence."
            ));
        }
        if let Some(missed) = &self.missed_move {
            lines.push(format!(
                "The files went back in {} since this conversation's last turn, and the model is told so. {name} undo reverses that.",
                cause(missed)
            ));
        }
        if let Some(packet) = &self.waiting_packet {
            let task = first_words(packet.task.as_deref().unwrap_or("a task"), 50);
            let place = if packet.host == host {
                String::new()
            } else {
                format!(" in {}", packet.host.name())
            };
            lines.push(format!(
                "A packet waits to restart \"{task}\". To take it, type /clear{place}, then any message."
            ));
        }
        lines
    }

    /// Its opening tag keeps it from passing for the user's words. The paths are quoted, as anyone may have named them.
    pub(crate) fn for_model(&self) -> Option<String> {
        let missed = self.missed_move.as_ref()?;
        let more = match missed.file_count.saturating_sub(missed.files.len()) {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        Some(format!(
            "[pi-refactor] The files went back in {} that the user made since your last turn, so work that this conversation shows may be gone. \
             The worktree is on {}. {} changed: {}{more}. Read a file again before you rely on it, and redo nothing unasked.",
            cause(missed),
            plain(&position(&missed.to)),
            count(missed.file_count, "file"),
            json!(missed.files),
        ))
    }
}

fn cause(missed: &MissedMove) -> &'static str {
    match missed.cause {
        BackupCause::Rewind => "a rewind",
        BackupCause::Undo => "an undo",
        BackupCause::Restore => "a restore",
        _ => "a restart",
    }
}

/// After a host's own rewind has dropped the prompts with these markers. `None` if the files match already.
pub(crate) fn own_rewind(caller: &Caller, dropped: &[String]) -> Option<String> {
    if dropped.is_empty() {
        return None;
    }
    let mut daemon = Context::new(true, None).ok()?.connect().ok()?;
    let timeline = ShowTimeline {
        cwd: caller.cwd.clone(),
        source: caller.source.clone(),
        steps: false,
    };
    let mut turns = daemon.call(&timeline).ok()?.turns.into_iter();
    let first = turns.find(|turn| turn.marker.as_ref().is_some_and(|it| dropped.contains(it)))?;
    let number = first.number;
    let action = Action::Rewind(Rewind {
        number,
        session: caller.source.session.clone(),
        ..Rewind::default()
    });
    let cwd = caller.cwd.clone();
    let changes = daemon
        .call(&PlanMove {
            cwd,
            action,
            typed_in: None,
        })
        .ok()?
        .changes;
    let has_later_work =
        changes.commit_count > 0 || changes.files.iter().any(|file| !file.between_turns);
    let name = caller.name;
    has_later_work.then(|| {
        format!("The worktree still holds the dropped turns' work. {name} rewind {number} makes it match.")
    })
}
