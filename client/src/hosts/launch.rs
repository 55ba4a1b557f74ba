//! Opens a host on a packet. An argument is limited in size and other users can read it, so the packet goes by file.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use pi_refactor_protocol::{Code, Error, Host, Moved};

use super::kit::Setup;
use super::{program, programs};
use crate::context::Context;
use crate::interrupt::OnInterrupt;
use crate::{output, render};

pub(crate) struct Launch {
    host: Host,
    executable: PathBuf,
    interactive: bool,
}

impl Launch {
    /// Refuses now what would otherwise fail after the worktree has moved.
    pub(crate) fn prepare(context: &Context, host: Host) -> Result<Self, Error> {
        let name = host.name();
        let executable = which::which(name).map_err(|_| {
            Code::HostNotFound.refused(
                format!("`{name}` is not on PATH."),
                "Install it, or leave out --launch.",
            )
        })?;
        let interactive = !context.json && io::stdin().is_terminal() && io::stdout().is_terminal();
        let launch = Self {
            host,
            executable,
            interactive,
        };
        if launch.leaves_packet_for().is_some()
            && !Setup::install(program(host).adapter()?)?.was_installed()
        {
            return Err(Code::AdapterMissing.refused(
                format!(
                    "{} takes the packet through our hook, which is not installed.",
                    program(host).title()
                ),
                format!("Run `pi-refactor install {name}` first."),
            ));
        }
        Ok(launch)
    }

    pub(crate) fn leaves_packet_for(&self) -> Option<Host> {
        (self.interactive && program(self.host).opens_through_hook()).then_some(self.host)
    }

    /// Reports the restart, then runs the host until it exits.
    pub(crate) fn open(self, context: &Context, moved: &Moved) -> Result<(), Error> {
        if context.json {
            output::print_json(moved)?;
        } else {
            output::note(&render::moved(moved));
        }
        let packet_file = moved.packet_file.as_deref().unwrap_or_default();
        let cause = match self.run(packet_file, context.json) {
            Ok(status) if status.success() => return Ok(()),
            Ok(status) => status.to_string(),
            Err(error) => error.to_string(),
        };
        Err(Code::LaunchFailed.failed(
            format!(
                "The task was restarted, but {} failed: {cause}.",
                program(self.host).title()
            ),
            format!("Open a session on {packet_file}, or run `pi-refactor undo`."),
        ))
    }

    fn run(&self, packet_file: &str, stdout_is_taken: bool) -> io::Result<ExitStatus> {
        let mut command = Command::new(&self.executable);
        if self.interactive {
            program(self.host).open(&mut command, packet_file)?;
        } else {
            program(self.host).unattended(&mut command);
            command.stdin(File::open(packet_file)?);
        }
        // The new session's shell must not pass for the old session's.
        for program in programs() {
            command.env_remove(program.session_variable());
        }
        // After -C this names the wrong folder, and OpenCode believes it.
        command.env("PWD", std::env::current_dir()?);
        if stdout_is_taken {
            command.stdout(io::stderr());
        }
        let _left_to_the_host = OnInterrupt::ignore();
        command.status()
    }
}
