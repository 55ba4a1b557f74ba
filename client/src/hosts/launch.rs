//! Opens a host on a packet. An argument is limited in size and other users can read it, so the packet goes by file.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use pi_refactor_protocol::{Code, Error, Host, Moved};

use super::kit::{Account, Job, Program, Setup};
use super::{program, programs};
use crate::context::Context;
use crate::interrupt::OnInterrupt;
use crate::{output, render};

/// A host that is on `PATH`.
pub(crate) struct Installed {
    pub program: &'static dyn Program,
    executable: PathBuf,
}

impl Installed {
    /// `option` is the one that named it.
    pub(crate) fn find(host: Host, option: &str) -> Result<Self, Error> {
        let name = host.name();
        let executable = which::which(name).map_err(|_| {
            let hint = format!("Install it, or leave out {option}.");
            Code::HostNotFound.refused(format!("`{name}` is not on PATH."), hint)
        })?;
        let program = program(host);
        Ok(Self {
            program,
            executable,
        })
    }

    /// It reads its prompt from stdin, and writes to stdout the events that [`Program::account`] reads.
    pub(crate) fn unattended(&self, job: &Job) -> Command {
        let mut command = Command::new(&self.executable);
        start_afresh_in(&mut command, job.folder);
        self.program.unattended(&mut command, job);
        if let Some(model) = job.model {
            command.args(["--model", model]);
        }
        command
    }
}

/// A new session's shell must not pass for the old session's.
pub(crate) fn start_afresh_in(command: &mut Command, folder: &Path) {
    for program in programs() {
        command.env_remove(program.session_variable());
    }
    // OpenCode believes `PWD`, even if it names another folder.
    command.current_dir(folder).env("PWD", folder);
}

pub(crate) struct Launch {
    host: Installed,
    interactive: bool,
}

impl Launch {
    /// Refuses now what would otherwise fail after the worktree has moved.
    pub(crate) fn prepare(context: &Context, host: Host) -> Result<Self, Error> {
        let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
        let launch = Self {
            host: Installed::find(host, "--launch")?,
            interactive: has_terminal && !context.json,
        };
        let program = launch.host.program;
        if launch.leaves_packet_for().is_some()
            && !program.has_plugin(&context.cwd()?.to_path())
            && !Setup::install(program.adapter()?)?.was_installed()
        {
            let title = program.title();
            return Err(Code::AdapterMissing.refused(
                format!("{title} takes the packet through our hook, which is not installed."),
                format!("Run `pi-refactor install {}` first.", host.name()),
            ));
        }
        Ok(launch)
    }

    pub(crate) fn leaves_packet_for(&self) -> Option<Host> {
        let program = self.host.program;
        (self.interactive && program.opens_through_hook()).then(|| program.host())
    }

    /// Reports the restart, then runs the host until it exits.
    pub(crate) fn open(self, context: &Context, moved: &Moved) -> Result<(), Error> {
        if context.json {
            output::print_json(moved)?;
        } else {
            output::note(&render::moved(moved));
        }
        let packet_file = moved.packet_file.as_deref().unwrap_or_default();
        let folder = context.cwd()?.to_path();
        let _left_to_the_host = OnInterrupt::ignore();
        let ran = if self.interactive {
            self.run_on_screen(&folder, packet_file)
        } else {
            self.run_unattended(&folder, packet_file)
        };
        let (status, account) =
            ran.map_err(|error| self.failure(&format!("failed: {error}"), None, packet_file))?;
        if context.json && !account.answer.is_empty() {
            output::note(&output::escape_lines(&account.answer));
        } else {
            output::print_verbatim(&account.answer)?;
        }
        let trouble = match (&account.error, account.denied()) {
            (Some(error), _) => format!("failed: {}", error.trim_end_matches('.')),
            _ if !status.success() => format!("failed: {status}"),
            (None, Some(calls)) => format!("was denied {calls}, so the work may be unfinished"),
            (None, None) => return Ok(()),
        };
        Err(self.failure(&trouble, account.session.as_deref(), packet_file))
    }

    fn run_on_screen(&self, folder: &Path, packet_file: &str) -> io::Result<(ExitStatus, Account)> {
        let mut command = Command::new(&self.host.executable);
        start_afresh_in(&mut command, folder);
        self.host.program.open(&mut command, packet_file)?;
        Ok((command.status()?, Account::default()))
    }

    fn run_unattended(
        &self,
        folder: &Path,
        packet_file: &str,
    ) -> io::Result<(ExitStatus, Account)> {
        let reports = tempfile::tempdir()?;
        let events = reports.path().join("events.jsonl");
        let job = Job {
            folder,
            model: None,
            check: None,
            reports: reports.path(),
        };
        let mut command = self.host.unattended(&job);
        command.stdin(File::open(packet_file)?);
        let status = command.stdout(File::create(&events)?).status()?;
        Ok((status, self.host.program.account(&events, &job)))
    }

    fn failure(&self, trouble: &str, session: Option<&str>, packet_file: &str) -> Error {
        let program = self.host.program;
        let way_on = match session {
            Some(session) => format!("Resume its session, {session}, in a terminal"),
            None => format!("Open a session on {packet_file}"),
        };
        Code::LaunchFailed.failed(
            format!("The task was restarted, but {} {trouble}.", program.title()),
            format!("{way_on}, or run `pi-refactor undo`."),
        )
    }
}
