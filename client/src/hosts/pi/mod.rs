//! pi. Its adapter is an extension that talks to the daemon itself, so it has no hooks.

mod packages;
mod unattended;

use std::io;
use std::path::Path;
use std::process::Command;

use pi_refactor_protocol::{Error, Host, SessionInfo};

use super::kit::{Account, Adapter, Check, Confinement, Job, Program, Setup, folders};

pub(super) struct Pi;

impl Program for Pi {
    fn host(&self) -> Host {
        Host::Pi
    }

    fn title(&self) -> &'static str {
        "pi"
    }

    fn session_variable(&self) -> &'static str {
        "PI_SESSION_ID"
    }

    fn transcript_variable(&self) -> Option<&'static str> {
        Some("PI_SESSION_FILE")
    }

    fn adapter(&self) -> Result<Adapter, Error> {
        let folder = folders::named_by("PI_CODING_AGENT_DIR", ".pi/agent")?;
        let mut adapter = Adapter::new(self.host(), folder)?;
        adapter.embed("pi", "extensions/pi-refactor/pi");
        adapter.embed("common", "extensions/pi-refactor/common");
        adapter.entry_point("extensions/pi-refactor/index.ts", "./pi/index.ts");
        Ok(adapter)
    }

    fn examine(&self, setup: &Setup, cwd: &Path, checks: &mut Vec<Check>) -> Result<(), Error> {
        packages::examine(setup, cwd, checks)
    }

    fn takes_packet_at_clear(&self) -> bool {
        false
    }

    fn resume_command<'a>(&self, session: &'a SessionInfo) -> Option<[&'a str; 3]> {
        Some(["pi", "--session", session.transcript.as_deref()?])
    }

    fn open(&self, command: &mut Command, packet_file: &str) -> io::Result<()> {
        command.arg(format!("@{packet_file}"));
        Ok(())
    }

    fn unattended(&self, command: &mut Command, _job: &Job) {
        unattended::prepare(command);
    }

    fn confinement(&self) -> Confinement {
        Confinement::Nothing
    }

    fn account(&self, events: &Path, _job: &Job) -> Account {
        unattended::account(events)
    }

    fn resume_elsewhere(&self, session: &str) -> String {
        format!("pi --fork {session}")
    }
}
