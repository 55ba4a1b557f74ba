//! OpenCode. Its adapter is a plugin that talks to the daemon itself.

mod unattended;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use pi_refactor_protocol::{Error, Host, SessionInfo};

use super::kit::{Account, Adapter, Job, Program, folders, rival};

pub(super) struct OpenCode;

impl Program for OpenCode {
    fn host(&self) -> Host {
        Host::OpenCode
    }

    fn title(&self) -> &'static str {
        "OpenCode"
    }

    /// It has none of its own; our plugin sets this one.
    fn session_variable(&self) -> &'static str {
        "OPENCODE_SESSION_ID"
    }

    fn adapter(&self) -> Result<Adapter, Error> {
        let mut adapter = Adapter::new(self.host(), settings_folder()?)?;
        adapter.embed("opencode/commands", "commands");
        adapter.embed("opencode/plugin", "pi-refactor/opencode/plugin");
        adapter.embed("common", "pi-refactor/common");
        let plugin = "../pi-refactor/opencode/plugin/index.ts";
        adapter.entry_point("plugins/pi-refactor.ts", plugin);
        Ok(adapter)
    }

    fn other_command(&self, cwd: &Path) -> Option<PathBuf> {
        let mut folders = rival::in_project(cwd, &[".opencode"]);
        folders.extend(settings_folder());
        rival::find(&folders, &[rival::COMMAND, "command/refactor.md"])
    }

    fn takes_packet_at_clear(&self) -> bool {
        false
    }

    fn resume_command<'a>(&self, session: &'a SessionInfo) -> Option<[&'a str; 3]> {
        Some(["opencode", "--session", &session.id])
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
        // It would otherwise hang in the old folder. An export into a pipe is cut short.
        let copy =
            format!(r#"F=$(mktemp) && opencode export {session} >"$F" && opencode import "$F""#);
        format!(r#"{copy} && rm "$F" && opencode --session {session}"#)
    }
}

fn settings_folder() -> Result<PathBuf, Error> {
    Ok(folders::named_by("XDG_CONFIG_HOME", ".config")?.join("opencode"))
}
