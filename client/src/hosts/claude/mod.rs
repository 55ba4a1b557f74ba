//! Claude Code. Hooks record the turns, and a mod answers the command and changes the conversation.

mod doctor;
mod fork;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use pi_refactor_protocol::{Error, Host};
use serde_json::Value;

use super::kit::{Adapter, Check, Program, Setup, folders, rival};

/// The model sees only a preview of a hook's longer context. It counts UTF-16 units.
const CONTEXT_LIMIT: usize = 10_000;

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
        let handlers = vec![
            ("SessionStart", adapter.handler()),
            ("UserPromptSubmit", patient),
            ("Stop", adapter.handler()),
        ];
        adapter.hook_into("settings.json", handlers);
        Ok(adapter)
    }

    fn examine(&self, setup: &Setup, cwd: &Path, checks: &mut Vec<Check>) -> Result<(), Error> {
        if setup.was_installed() {
            let turned_off = doctor::hooks_turned_off(&setup.adapter, cwd)?;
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
        if let Some(project) = input["cwd"].as_str().and_then(enclosing_project) {
            input["cwd"] = project.into();
        }
        Some(input)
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

    fn open(&self, command: &mut Command, packet_file: &str) -> io::Result<()> {
        command.stdin(File::open(packet_file)?);
        Ok(())
    }

    fn unattended(&self, command: &mut Command) {
        command.arg("-p");
    }
}

fn settings_folder() -> Result<PathBuf, Error> {
    folders::named_by("CLAUDE_CONFIG_DIR", ".claude")
}

/// A hook's `cwd` follows the agent's `cd`, even into a submodule. Only a worktree of the host's making is a real move.
fn enclosing_project(cwd: &str) -> Option<String> {
    let project = env::var("CLAUDE_PROJECT_DIR").ok()?;
    let below = Path::new(cwd).strip_prefix(&project).ok()?;
    (!below.starts_with(".claude/worktrees")).then_some(project)
}
