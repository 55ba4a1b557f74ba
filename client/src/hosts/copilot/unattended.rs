//! `copilot` with a prompt on its stdin.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::hosts::kit::{Account, Job, rows};

const USAGE_FILE: &str = "usage.json";

pub(super) fn prepare(command: &mut Command, job: &Job) {
    command.args([
        "--output-format",
        "json",
        "--no-ask-user",
        "--allow-tool=write",
    ]);
    command
        .arg("--usage-output-file")
        .arg(job.reports.join(USAGE_FILE));
    // It gives leave by program, and not by whole command.
    for allowed in job.commands() {
        let words = shlex::split(allowed).unwrap_or_default();
        if let Some(program) = words.iter().find(|word| !word.contains('=')) {
            command.arg(format!("--allow-tool=shell({program}:*)"));
        }
    }
}

pub(super) fn account(events: &Path, job: &Job) -> Account {
    let mut account = Account::default();
    let mut calls = HashMap::new();
    for event in rows(events) {
        account.note_session(&event["sessionId"]);
        let data = &event["data"];
        let call_id = data["toolCallId"].to_string();
        match event["type"].as_str() {
            Some("assistant.message") => account.note_answer(&data["content"]),
            Some("tool.execution_start") => drop(calls.insert(call_id, data.clone())),
            Some("tool.execution_complete") if data["error"]["code"] == "denied" => {
                let call = calls.remove(&call_id).unwrap_or_default();
                account.note_denial(&call["toolName"], &call["arguments"]);
            }
            Some("session.error") => account.note_error(&data["message"]),
            Some("result") if event["exitCode"] == 0 => account.error = None,
            _ => {}
        }
    }
    let usage = fs::read(job.reports.join(USAGE_FILE)).unwrap_or_default();
    let usage: Value = serde_json::from_slice(&usage).unwrap_or_default();
    for (_, model) in usage["modelMetrics"].as_object().into_iter().flatten() {
        account.add_tokens(&model["usage"], &["inputTokens", "outputTokens"]);
    }
    account
}
