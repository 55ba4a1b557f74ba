//! `pi -p`, which asks leave for nothing, and exits with 0 after an error.

use std::path::Path;
use std::process::Command;

use crate::hosts::kit::{Account, rows};

pub(super) fn prepare(command: &mut Command) {
    command.args(["-p", "--mode", "json"]);
}

pub(super) fn account(events: &Path) -> Account {
    let mut account = Account::default();
    for event in rows(events) {
        if event["type"] == "session" {
            account.note_session(&event["id"]);
        }
        let message = &event["message"];
        if event["type"] != "message_end" || message["role"] != "assistant" {
            continue;
        }
        account.add_tokens(&message["usage"], &["totalTokens"]);
        account.add_cost(&message["usage"]["cost"]["total"]);
        for block in message["content"].as_array().into_iter().flatten() {
            account.note_answer(&block["text"]);
        }
        // pi tries again after some errors, so only the last message counts.
        account.error = None;
        if matches!(message["stopReason"].as_str(), Some("error" | "aborted")) {
            account.note_error(&message["errorMessage"]);
        }
    }
    account
}
