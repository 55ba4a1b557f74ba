//! `opencode run`.

use std::env;
use std::io::{self, Seek};
use std::path::Path;
use std::process::{Command, Stdio};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;
use serde_json::{Map, Value, json};

use crate::hosts::kit::{Account, Job, rows};

/// OpenCode merges it over the rules in its settings.
const RULES_VARIABLE: &str = "OPENCODE_PERMISSION";

/// And this over all its settings files, which is the only way to reach an agent's own rules.
const SETTINGS_VARIABLE: &str = "OPENCODE_CONFIG_CONTENT";

/// A racer may use none of these. By default the last asks, and a question that nobody answers ends the run.
const OUT_OF_BOUNDS: [&str; 3] = ["webfetch", "websearch", "external_directory"];

const DENIALS: [&str; 2] = ["rejected permission", "specified a rule"];

pub(super) fn prepare(command: &mut Command, job: &Job) {
    command
        .args(["run", "--format", "json", "--dir"])
        .arg(job.folder);
    let theirs = settings(command, job).unwrap_or_default();
    let for_all = &theirs["permission"];
    let mut rules = given(RULES_VARIABLE);
    add_rules(&mut rules, &[for_all], job);
    command.env(RULES_VARIABLE, rules.to_string());

    let mut ours = given(SETTINGS_VARIABLE);
    for kind in ["agent", "mode"] {
        for (name, agent) in theirs[kind].as_object().into_iter().flatten() {
            let rules = &mut ours[kind][name]["permission"];
            add_rules(rules, &[for_all, &agent["permission"]], job);
        }
    }
    command.env(SETTINGS_VARIABLE, ours.to_string());
}

fn given(variable: &str) -> Value {
    let text = env::var(variable).unwrap_or_default();
    let parsed = CstRootNode::parse(&text, &ParseOptions::default()).ok();
    let value = parsed.and_then(|root| root.to_serde_value());
    value.filter(Value::is_object).unwrap_or(json!({}))
}

/// `theirs` are the user's rules, from the widest scope to the one that `rules` is for.
fn add_rules(rules: &mut Value, theirs: &[&Value], job: &Job) {
    if !rules.is_object() {
        *rules = json!({});
    }
    if theirs
        .last()
        .is_some_and(|theirs| asks_before_edits(theirs))
    {
        rules["edit"] = json!({ "*": "allow" });
    }
    if job.check.is_none() {
        return;
    }
    let mut shell = Map::from_iter([("*".into(), "deny".into())]);
    let by_command = theirs.iter().filter_map(|rules| rules["bash"].as_object());
    for (pattern, rule) in by_command.flatten().filter(|(pattern, _)| *pattern != "*") {
        let rule = if rule == "allow" { "allow" } else { "deny" };
        put_last(&mut shell, pattern.clone(), rule);
    }
    for allowed in job.commands() {
        put_last(&mut shell, allowed.into(), "allow");
        put_last(&mut shell, format!("{allowed} *"), "allow");
    }
    rules[winning_name("bash")] = shell.into();
    for name in OUT_OF_BOUNDS {
        rules[winning_name(name)] = "deny".into();
    }
}

/// Of the rules that match, the last counts.
fn put_last(rules: &mut Map<String, Value>, pattern: String, rule: &str) {
    rules.shift_remove(&pattern);
    rules.insert(pattern, rule.into());
}

/// A merge leaves a name in the place that the user gave it, perhaps before their `*`. A new pattern goes last.
fn winning_name(name: &str) -> String {
    format!("?{}", &name[1..])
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
