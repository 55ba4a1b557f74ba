//! `codex exec`, in the sandbox that lets it write in the worktree alone.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::hosts::kit::{Account, Job, rows};

/// What a command is told when the sandbox stops it, on Linux and on macOS.
const STOPPED: [&str; 2] = ["Read-only file system", "Operation not permitted"];

const NO_MORE_ROOM: [&str; 4] = [
    "writable_roots=[]",
    "network_access=false",
    "exclude_slash_tmp=true",
    "exclude_tmpdir_env_var=false",
];

/// Rollouts lie in `sessions/YEAR/MONTH/DAY/`.
const ROLLOUT_DEPTH: u32 = 3;

pub(super) fn prepare(command: &mut Command, job: &Job) {
    command.args(["exec", "--json", "--sandbox", "workspace-write"]);
    command.args(["--config", "approval_policy=\"never\""]);
    if job.check.is_some() {
        confine(command, job);
    }
    command.arg("--cd").arg(job.folder).arg("-");
}

/// A racer gets none of the room that the user's settings give, as that may hold their worktree or another racer's.
fn confine(command: &mut Command, job: &Job) {
    for setting in NO_MORE_ROOM {
        command.args(["--config", &format!("sandbox_workspace_write.{setting}")]);
    }
    // A command that a rule allows would run outside the sandbox.
    command.arg("--ignore-rules");
    // Compilers and test runners need somewhere to write. If this fails, they will say so.
    let temporary = job.reports.join("tmp");
    let _ = fs::create_dir(&temporary);
    command.env("TMPDIR", temporary);
}

pub(super) fn account(events: &Path, settings_folder: Option<PathBuf>) -> Account {
    let mut account = Account::default();
    for event in rows(events) {
        account.note_session(&event["thread_id"]);
        match event["type"].as_str() {
            Some("item.completed") => note_item(&mut account, &event["item"]),
            Some("turn.completed") => {
                account.add_tokens(&event["usage"], &["input_tokens", "output_tokens"]);
            }
            Some("turn.failed") => account.note_error(&event["error"]["message"]),
            _ => {}
        }
    }
    if let (Some(folder), Some(thread)) = (settings_folder, &account.session)
        && let Some(rollout) = find_rollout(&folder.join("sessions"), thread, ROLLOUT_DEPTH)
    {
        note_stopped_commands(&mut account, &rollout);
    }
    account
}

fn note_item(account: &mut Account, item: &Value) {
    let has_failed = matches!(item["status"].as_str(), Some("failed" | "declined"));
    match item["type"].as_str() {
        Some("agent_message") => account.note_answer(&item["text"]),
        Some("command_execution") if has_failed && item["exit_code"].is_null() => {
            account.note_denial(&"exec_command".into(), item);
        }
        Some("file_change") if has_failed => {
            account.note_denial(&"apply_patch".into(), &item["changes"][0]);
        }
        _ => {}
    }
}

/// A command that the sandbox stops leaves no event. Only the transcript has it.
fn note_stopped_commands(account: &mut Account, rollout: &Path) {
    let mut calls = HashMap::new();
    for mut row in rows(rollout) {
        let Some(item) = row.get_mut("payload").map(Value::take) else {
            continue;
        };
        let id = item["call_id"].as_str().unwrap_or_default().to_owned();
        match item["type"].as_str() {
            Some("function_call" | "custom_tool_call") => drop(calls.insert(id, item)),
            Some("function_call_output" | "custom_tool_call_output") => {
                if let Some(call) = calls.remove(&id)
                    && was_stopped(&item["output"].to_string())
                {
                    let arguments = call["arguments"].as_str().unwrap_or_default();
                    let arguments = serde_json::from_str(arguments).unwrap_or_default();
                    account.note_denial(&call["name"], &arguments);
                }
            }
            _ => {}
        }
    }
}

/// A command that succeeded may have merely shown those words.
fn was_stopped(output: &str) -> bool {
    let has_succeeded = output.contains("Process exited with code 0");
    !has_succeeded && STOPPED.iter().any(|phrase| output.contains(phrase))
}

/// Newest first.
fn find_rollout(folder: &Path, thread: &str, depth: u32) -> Option<PathBuf> {
    let entries = fs::read_dir(folder).ok()?.flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort_by(|a, b| b.cmp(a));
    if depth > 0 {
        return paths
            .iter()
            .find_map(|path| find_rollout(path, thread, depth - 1));
    }
    let ending = format!("-{thread}.jsonl");
    paths
        .into_iter()
        .find(|path| path.to_string_lossy().ends_with(&ending))
}
