//! Claude Code. Hooks record the turns, and a mod answers the command and changes the conversation.

mod doctor;
mod fork;
mod place;
mod unattended;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use pi_refactor_protocol::{Error, Host, SessionInfo};
use serde_json::{Map, Value};

use super::kit::{Account, Adapter, Check, Job, Program, Setup, folders, plugin, rival, rows};

/// The model sees only a preview of a hook's longer context. It counts UTF-16 units.
const CONTEXT_LIMIT: usize = 10_000;

const HOOKS_FILE: &str = "settings.json";

pub(super) struct Claude;

impl Program for Claude {
    fn host(&self) -> Host {
        Host::Claude
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn session_variable(&self) -> &'static str {
        "CLAUDE_CODE_SESSION_ID"
    }

    fn adapter(&self) -> Result<Adapter, Error> {
        let mut adapter = Adapter::new(self.host(), settings_folder()?)?;
        adapter.embed("claude/commands", "commands");
        adapter.embed("claude/plugin", "skills/pi-refactor");
        let patient = adapter.handler_with("timeout", Adapter::COMMAND_TIMEOUT_SECONDS);
        let per_call = adapter.handler_with("timeout", Adapter::CALL_TIMEOUT_SECONDS);
        let handlers = vec![
            ("SessionStart", adapter.handler()),
            ("UserPromptSubmit", patient),
            ("Stop", adapter.handler()),
            ("StopFailure", adapter.handler()),
            ("PreToolUse", per_call.clone()),
            ("PostToolUse", per_call.clone()),
            ("PostToolUseFailure", per_call.clone()),
            ("PermissionDenied", per_call),
        ];
        adapter.hook_into(HOOKS_FILE, handlers);
        Ok(adapter)
    }

    fn has_plugin(&self, cwd: &Path) -> bool {
        plugin::is_enabled(&settings_by_precedence(cwd))
    }

    fn hooks_file(&self) -> Option<PathBuf> {
        Some(settings_folder().ok()?.join(HOOKS_FILE))
    }

    fn examine(&self, setup: &Setup, cwd: &Path, checks: &mut Vec<Check>) -> Result<(), Error> {
        if setup.was_installed() || self.has_plugin(cwd) {
            let turned_off = Check::hooks_turned_off("claude", &settings_by_precedence(cwd))?;
            checks.extend(turned_off.or_else(doctor::lacks_mods));
        }
        Ok(())
    }

    fn other_command(&self, cwd: &Path) -> Option<PathBuf> {
        let mut folders = rival::in_project(cwd, &[".claude"]);
        folders.extend(settings_folder());
        rival::find(&folders, &[rival::SKILL, rival::COMMAND])
    }

    fn read_hook(&self, mut input: Value) -> Option<Value> {
        // Cursor runs the hooks in Claude Code's settings too.
        if input.get("cursor_version").is_some() {
            return None;
        }
        // Our mod names the project itself.
        let project = input["project_dir"].as_str().map(String::from);
        let project = project.or_else(|| env::var("CLAUDE_PROJECT_DIR").ok());
        if let Some((project, cwd)) = project.as_ref().zip(input["cwd"].as_str()) {
            let worktree = place::present_worktree(project.as_ref(), cwd.as_ref());
            input["cwd"] = worktree.to_str().into();
        }
        Some(input)
    }

    fn own_prompt_tag(&self) -> Option<&'static str> {
        Some("<task-notification>")
    }

    fn parent_of_fork(&self, transcript: &Path, seconds: Option<f64>) -> Option<String> {
        fork::named_parent(transcript).or_else(|| fork::parent_by_age(transcript, seconds?))
    }

    /// The whole packet if it fits; else as many lines as do, and where the whole one is.
    fn fit_context(&self, packet: String, file: &str) -> String {
        let length = |text: &str| text.encode_utf16().count();
        if length(&packet) <= CONTEXT_LIMIT {
            return packet;
        }
        let pointer = format!(
            "\n[The packet is cut short here. Before you do anything else, read all of {file}]"
        );
        let mut used = length(&pointer);
        let mut context = String::new();
        for line in packet.split_inclusive('\n') {
            used += length(line);
            if used > CONTEXT_LIMIT {
                break;
            }
            context += line;
        }
        context + &pointer
    }

    fn resume_command<'a>(&self, session: &'a SessionInfo) -> Option<[&'a str; 3]> {
        Some(["claude", "--resume", &session.id])
    }

    fn name_session(&self, _session: &str, title: &str, answer: &mut Map<String, Value>) {
        answer.insert("sessionTitle".into(), title.into());
    }

    /// A turn's tool results have its prompt's id too, and come later.
    fn row_of_prompt(&self, transcript: &Path, marker: &str) -> Option<String> {
        let row =
            rows(transcript).find(|row| row["type"] == "user" && row["promptId"] == marker)?;
        Some(row["uuid"].as_str()?.to_owned())
    }

    fn dropped_prompts(&self, transcript: &Path, first_row: Option<&str>) -> Vec<String> {
        let row = first_row.and_then(|uuid| rows(transcript).find(|row| row["uuid"] == uuid));
        Vec::from_iter(row.and_then(|row| Some(row["promptId"].as_str()?.to_owned())))
    }

    fn open(&self, command: &mut Command, packet_file: &str) -> io::Result<()> {
        command.stdin(File::open(packet_file)?);
        Ok(())
    }

    fn unattended(&self, command: &mut Command, job: &Job) {
        unattended::prepare(command, job);
    }

    fn account(&self, events: &Path, _job: &Job) -> Account {
        unattended::account(events)
    }

    fn resume_elsewhere(&self, session: &str) -> String {
        format!("claude --resume {session}")
    }
}

fn settings_by_precedence(cwd: &Path) -> Vec<PathBuf> {
    let mut files = vec![
        cwd.join(".claude/settings.local.json"),
        cwd.join(".claude/settings.json"),
    ];
    files.extend(settings_folder().map(|folder| folder.join("settings.json")));
    files
}

fn settings_folder() -> Result<PathBuf, Error> {
    folders::named_by("CLAUDE_CONFIG_DIR", ".claude")
}
