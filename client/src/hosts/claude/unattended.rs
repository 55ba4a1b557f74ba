//! `claude -p`.

use std::path::Path;
use std::process::Command;

use crate::hosts::kit::{Account, Job, rows};

const TOKEN_COUNTS: [&str; 4] = [
    "input_tokens",
    "cache_creation_input_tokens",
    "cache_read_input_tokens",
    "output_tokens",
];

pub(super) fn prepare(command: &mut Command, job: &Job) {
    command.args(["-p", "--output-format", "stream-json", "--verbose"]);
    command.args(["--permission-mode", "acceptEdits"]);
    for allowed in job.commands() {
        // A rule is written in brackets.
        let allowed = allowed
            .replace('\\', r"\\")
            .replace('(', r"\(")
            .replace(')', r"\)");
        command.arg("--allowedTools");
        command.args([format!("Bash({allowed})"), format!("Bash({allowed} *)")]);
    }
}

pub(super) fn account(events: &Path) -> Account {
    let mut account = Account::default();
    for event in rows(events) {
        account.note_session(&event["session_id"]);
        // A background command's end starts another turn, with a result of its own.
        if event["type"] != "result" {
            continue;
        }
        for denial in event["permission_denials"].as_array().into_iter().flatten() {
            account.note_denial(&denial["tool_name"], &denial["tool_input"]);
        }
        account.add_tokens(&event["usage"], &TOKEN_COUNTS);
        // The cost alone is a running total.
        account.cost = None;
        account.add_cost(&event["total_cost_usd"]);
        if event["is_error"] == true {
            account.note_error(event.get("result").unwrap_or(&event["subtype"]));
        } else {
            account.note_answer(&event["result"]);
        }
    }
    account
}
