//! GitHub Copilot CLI. Hooks do the work, and a skill gives the command its name.
//!
//! An extension opens the next session, but loads only for a user who has turned on Copilot's experimental features.

mod hooks;
mod order;
mod unattended;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use pi_refactor_protocol::{Error, Host, SessionInfo};
use serde_json::{Value, json};

use super::kit::{Account, Adapter, Check, Job, Program, Setup, folders, plugin, rival};
use crate::session::first_message;

const HOOKS_FILE: &str = "hooks/pi-refactor.json";

pub(super) struct Copilot;

impl Program for Copilot {
    fn host(&self) -> Host {
        Host::Copilot
    }

    fn title(&self) -> &'static str {
        "Copilot CLI"
    }

    fn session_variable(&self) -> &'static str {
        "COPILOT_AGENT_SESSION_ID"
    }

    fn adapter(&self) -> Result<Adapter, Error> {
        let mut adapter = Adapter::new(self.host(), settings_folder()?)?;
        adapter.embed("copilot/skill", "skills/refactor");
        adapter.embed("copilot/extension", "extensions/pi-refactor");
        let handlers = |seconds: u32| json!([{ "type": "command", "bash": adapter.hook_command(), "timeoutSec": seconds }]);
        let mut events = json!({});
        for event in ["SessionStart", "UserPromptSubmit", "Stop"] {
            events[event] = handlers(Adapter::COMMAND_TIMEOUT_SECONDS);
        }
        for event in ["PreToolUse", "PostToolUse", "PostToolUseFailure"] {
            events[event] = handlers(Adapter::CALL_TIMEOUT_SECONDS);
        }
        let hooks = json!({ "version": 1, "hooks": events });
        let file = adapter.folder.join(HOOKS_FILE);
        adapter.files.insert(file, format!("{hooks:#}\n"));
        Ok(adapter)
    }

    fn has_plugin(&self, cwd: &Path) -> bool {
        plugin::is_enabled(&settings_by_precedence(cwd))
    }

    /// Copilot takes no shorter name for a plugin's skill.
    fn command_name_in_plugin(&self) -> &'static str {
        hooks::FULL_NAME
    }

    fn hooks_file(&self) -> Option<PathBuf> {
        Some(settings_folder().ok()?.join(HOOKS_FILE))
    }

    fn examine(&self, setup: &Setup, cwd: &Path, checks: &mut Vec<Check>) -> Result<(), Error> {
        if setup.was_installed() || self.has_plugin(cwd) {
            let files = settings_by_precedence(cwd);
            checks.extend(Check::hooks_turned_off("copilot", &files)?);
        }
        Ok(())
    }

    fn other_command(&self, cwd: &Path) -> Option<PathBuf> {
        let mut folders = rival::in_project(cwd, &[".github", ".agents", ".claude"]);
        folders.extend(settings_folder());
        rival::find(&folders, &[rival::SKILL])
    }

    fn read_hook(&self, input: Value) -> Option<Value> {
        Some(hooks::read(input, &settings_folder().ok()?))
    }

    fn write_hook(&self, answer: Value) -> Vec<Value> {
        hooks::write(&answer)
    }

    fn follow_up(&self, session: &str, effect: &Value) {
        if let Ok(folder) = settings_folder() {
            hooks::leave_follow_up(&folder, session, effect);
        }
    }

    fn own_prompt_tag(&self) -> Option<&'static str> {
        Some("<system_notification>")
    }

    fn parent_of_fork(&self, transcript: &Path, _: Option<f64>) -> Option<String> {
        hooks::parent_of_fork(transcript)
    }

    fn resume_command<'a>(&self, session: &'a SessionInfo) -> Option<[&'a str; 3]> {
        Some(["copilot", "--resume", &session.id])
    }

    fn open(&self, command: &mut Command, packet_file: &str) -> io::Result<()> {
        command.arg("--interactive").arg(first_message(packet_file));
        Ok(())
    }

    /// A prompt on its stdin would run with no screen.
    fn opens_through_hook(&self) -> bool {
        true
    }

    fn unattended(&self, command: &mut Command, job: &Job) {
        unattended::prepare(command, job);
    }

    fn account(&self, events: &Path, job: &Job) -> Account {
        unattended::account(events, job)
    }

    fn resume_elsewhere(&self, session: &str) -> String {
        format!("copilot -C . --resume={session}")
    }
}

fn settings_by_precedence(cwd: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for folder in rival::in_project(cwd, &[".github/copilot"]) {
        files.extend(["settings.local.json", "settings.json"].map(|it| folder.join(it)));
    }
    files.extend(settings_folder().map(|folder| folder.join("settings.json")));
    files
}

fn settings_folder() -> Result<PathBuf, Error> {
    folders::named_by("COPILOT_HOME", ".copilot")
}
