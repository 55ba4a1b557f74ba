//! `opencode run`.

use std::env;
use std::io::{self, Seek};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Map, Value, json};

use crate::hosts::kit::{Account, Job, rows};

/// OpenCode merges it over the rules in its settings.
const RULES_VARIABLE: &str = "OPENCODE_PERMISSION";

const DENIALS: [&str; 2] = ["rejected permission", "specified a rule"];

pub(super) fn prepare(command: &mut Command, job: &Job) {
    command
        .args(["run", "--format", "json", "--dir"])
        .arg(job.folder);
    let given = env::var(RULES_VARIABLE).unwrap_or_default();
    let mut rules: Map<String, Value> = serde_json::from_str(&given).unwrap_or_default();
    if settings(command, job).is_ok_and(|settings| asks_before_edits(&settings["permission"])) {
        rules.insert("edit".into(), json!({ "*": "allow" }));
    }
    if job.check.is_some() {
        let mut shell = json!({ "*": "deny" });
        for allowed in job.commands() {
            shell[allowed] = "allow".into();
            shell[format!("{allowed} *")] = "allow".into();
        }
        rules.insert("bash".into(), shell);
        rules.insert("webfetch".into(), "deny".into());
        // By default it asks, and a question that nobody answers ends the run.
        rules.insert("external_directory".into(), "deny".into());
    }
    command.env(RULES_VARIABLE, Value::Object(rules).to_string());
}

/// As OpenCode puts them together. A pipe would get only their start.
fn settings(opencode: &Command, job: &Job) -> io::Result<Value> {
    let mut output = tempfile::tempfile()?;
    Command::new(opencode.get_program())
        .args(["debug", "config"])
        .current_dir(job.folder)
        .env("PWD", job.folder)
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(Stdio::null())
        .status()?;
    output.rewind()?;
    Ok(serde_json::from_reader(io::BufReader::new(output))?)
}

/// Only the rule for all files is looked at, and only that is replaced. Those for single files stay the user's.
fn asks_before_edits(rules: &Value) -> bool {
    match &rules["edit"] {
        Value::Null => *rules == "ask" || rules["*"] == "ask",
        rule => *rule == "ask" || rule["*"] == "ask",
    }
}

pub(super) fn account(events: &Path) -> Account {
    let mut account = Account::default();
    for event in rows(events) {
        account.note_session(&event["sessionID"]);
        let part = &event["part"];
        match event["type"].as_str() {
            Some("text") => account.note_answer(&part["text"]),
            Some("step_finish") => {
                account.add_tokens(&part["tokens"], &["input", "output", "reasoning"]);
                account.add_tokens(&part["tokens"]["cache"], &["read", "write"]);
                account.add_cost(&part["cost"]);
            }
            Some("tool_use") => {
                let error = part["state"]["error"].as_str().unwrap_or_default();
                if DENIALS.iter().any(|phrase| error.contains(phrase)) {
                    account.note_denial(&part["tool"], &part["state"]["input"]);
                }
            }
            Some("error") => {
                let error = &event["error"];
                account.note_error(error.pointer("/data/message").unwrap_or(&error["name"]));
            }
            _ => {}
        }
    }
    account
}
