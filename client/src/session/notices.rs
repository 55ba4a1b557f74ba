//! Lines that we show unasked. Each names the command to type.

use pi_refactor_protocol::{BackupCause, MissedMove, WaitingPacket};
use serde_json::json;

use super::HostSession;
use crate::output::{escape, plain};
use crate::render::{count, first_words, position};

pub(super) fn drift(session: &HostSession, finding: &str) -> String {
    let (finding, name) = (escape(finding), session.command_name);
    format!("{finding} Type {name} to restart from the evidence.")
}

pub(super) fn late_base(session: &HostSession, base: &str, noted: Option<&str>) -> String {
    format!(
        "pi-refactor did not see this session begin. Its base is {base:.10}; {} BASE={} goes further back.",
        session.command_name,
        escape(noted.unwrap_or("<rev>"))
    )
}

pub(super) fn waiting_packet(session: &HostSession, packet: &WaitingPacket) -> String {
    let task = first_words(packet.task.as_deref().unwrap_or("a task"), 50);
    let place = if session.source.host == Some(packet.host) {
        String::new()
    } else {
        format!(" in {}", packet.host.name())
    };
    format!(
        "A packet waits to restart \"{task}\". To take it, type /clear{place}, then any message."
    )
}

pub(super) fn missed_move(session: &HostSession, missed: &MissedMove) -> String {
    format!(
        "The files went back in {} since this conversation's last turn, and the model is told so. {} undo reverses that.",
        cause(missed),
        session.command_name
    )
}

/// Its opening tag keeps it from passing for the user's words. The paths are quoted, as anyone may have named them.
pub(super) fn missed_move_for_model(missed: &MissedMove) -> String {
    let more = match missed.file_count.saturating_sub(missed.files.len()) {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    format!(
        "[pi-refactor] The files went back in {} that the user made since your last turn, so work that this conversation shows may be gone. \
         The worktree is on {}. {} changed: {}{more}. Read a file again before you rely on it, and redo nothing unasked.",
        cause(missed),
        plain(&position(&missed.to)),
        count(missed.file_count, "file"),
        json!(missed.files),
    )
}

fn cause(missed: &MissedMove) -> &'static str {
    match missed.cause {
        BackupCause::Rewind => "a rewind",
        BackupCause::Revert => "a revert",
        BackupCause::Undo => "an undo",
        BackupCause::Restore => "a restore",
        _ => "a restart",
    }
}
