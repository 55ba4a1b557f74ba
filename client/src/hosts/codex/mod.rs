//! Codex. Hooks do the work, and a skill gives the command its name.

mod app_server;
mod doctor;
mod rewind;
mod unattended;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use pi_refactor_protocol::{Error, Host, SessionInfo};
use serde_json::{Map, Value};

use super::kit::{
    Account, Adapter, Check, Confinement, Job, Program, Setup, folders, plugin, rival, rows,
};
use crate::session::first_message;

const HOOKS_FILE: &str = "hooks.json";

pub(super) struct Codex;

impl Program for Codex {
    fn host(&self) -> Host {
        Host::Codex
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn command_name(&self) -> &'static str {
        "$refactor"
    }

    fn session_variable(&self) -> &'static str {
        "CODEX_THREAD_ID"
    }

    fn adapter(&self) -> Result<Adapter, Error> {
        let mut adapter = Adapter::new(self.host(), settings_folder()?)?;
        adapter.embed("codex/skill", shared_folder()?.join("skills/refactor"));
        let uncut = adapter.handler_with("additionalContextLimit", 0);
        let patient = adapter.handler_with("timeout", Adapter::COMMAND_TIMEOUT_SECONDS);
        // Three seconds is the most that Codex gives this event.
        let brief = adapter.handler_with("timeout", 3);
        // No matcher: any tool may write, and a changed matcher would need approval again.
        let per_call = adapter.handler_with("timeout", Adapter::CALL_TIMEOUT_SECONDS);
        // Users have approved the first four as they are, and Codex would skip a changed one.
        let handlers = vec![
            ("SessionStart", adapter.bare_handler(uncut)),
            ("UserPromptSubmit", adapter.bare_handler(patient)),
            ("Stop", adapter.bare_handler(adapter.handler())),
            ("Interrupt", adapter.bare_handler(brief)),
            ("PreToolUse", per_call.clone()),
            ("PostToolUse", per_call),
        ];
        let hooks = adapter.hook_into(HOOKS_FILE, handlers);
        hooks.positions_matter = true;
        hooks.needs_plain_utf8 = true;
        Ok(adapter)
    }

    fn after_install(&self) -> Option<&'static str> {
        Some(
            "Codex runs no hook until you approve it: accept its question at start-up, or use /hooks. \
             After an upgrade, PreToolUse and PostToolUse are new; until you approve them, a whole turn counts as one step.",
        )
    }

    fn has_plugin(&self, _cwd: &Path) -> bool {
        config().is_some_and(|config| config["plugins"][plugin::ID]["enabled"] == true)
    }

    fn hooks_file(&self) -> Option<PathBuf> {
        Some(settings_folder().ok()?.join(HOOKS_FILE))
    }

    fn examine(&self, setup: &Setup, cwd: &Path, checks: &mut Vec<Check>) -> Result<(), Error> {
        if setup.was_installed() {
            checks.extend(doctor::approval_of_installed(setup));
        } else if self.has_plugin(cwd) {
            checks.push(doctor::approval_of_plugin());
        }
        checks.extend(doctor::old_prompt(&setup.adapter));
        Ok(())
    }

    fn other_command(&self, cwd: &Path) -> Option<PathBuf> {
        let mut folders = rival::in_project(cwd, &[".agents", ".codex"]);
        folders.extend(settings_folder());
        folders.extend(shared_folder());
        rival::find(&folders, &[rival::SKILL])
    }

    /// A thread with no transcript is Codex's own, such as the one in which an editor has it make a title.
    fn read_hook(&self, input: Value) -> Option<Value> {
        (input.get("transcript_path") != Some(&Value::Null)).then_some(input)
    }

    fn parent_of_fork(&self, transcript: &Path, _: Option<f64>) -> Option<String> {
        let opening = rows(transcript).next()?;
        Some(opening["payload"]["forked_from_id"].as_str()?.to_owned())
    }

    fn resume_command<'a>(&self, session: &'a SessionInfo) -> Option<[&'a str; 3]> {
        Some(["codex", "resume", &session.id])
    }

    fn name_session(&self, session: &str, title: &str, _answer: &mut Map<String, Value>) {
        if let Ok(codex) = which::which("codex") {
            // A session with no title is none the worse.
            let _ = app_server::name(&codex, session, title);
        }
    }

    fn fork_before(&self, session: &str, marker: &str) -> Option<String> {
        app_server::fork(&which::which("codex").ok()?, session, marker).ok()
    }

    fn dropped_prompts(&self, transcript: &Path, _: Option<&str>) -> Vec<String> {
        rewind::dropped_turns(transcript).unwrap_or_default()
    }

    fn open(&self, command: &mut Command, packet_file: &str) -> io::Result<()> {
        command.arg(first_message(packet_file));
        Ok(())
    }

    /// Its screen reads no prompt from a file.
    fn opens_through_hook(&self) -> bool {
        true
    }

    fn unattended(&self, command: &mut Command, job: &Job) {
        unattended::prepare(command, job);
    }

    fn confinement(&self) -> Confinement {
        Confinement::Sandbox
    }

    fn account(&self, events: &Path, _job: &Job) -> Account {
        unattended::account(events, settings_folder().ok())
    }

    fn resume_elsewhere(&self, session: &str) -> String {
        format!("codex resume --cd . {session}")
    }
}

fn settings_folder() -> Result<PathBuf, Error> {
    folders::named_by("CODEX_HOME", ".codex")
}

fn config() -> Option<Value> {
    let file = settings_folder().ok()?.join("config.toml");
    toml::from_str(&fs::read_to_string(file).ok()?).ok()
}

/// Other hosts read the skills in it too.
fn shared_folder() -> Result<PathBuf, Error> {
    Ok(folders::home()?.join(".agents"))
}
