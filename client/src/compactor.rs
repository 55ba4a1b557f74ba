//! Runs the user's compactor: a shell command with the prompt on its stdin and the reply on its stdout.

use std::io::{self, Read, Seek, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use pi_refactor_protocol::Error;

use crate::connection::Spinner;
use crate::context::Context;
use crate::interrupt::{self, OnInterrupt};

const MAX_REPLY_BYTES: usize = 1 << 20;

pub(crate) struct Compactor {
    command: String,
    timeout: Duration,
    pub(crate) max_prompt_chars: Option<usize>,
}

impl Compactor {
    /// The one named on the command line, else the configured one.
    pub(crate) fn choose(context: &Context, flag: Option<String>) -> Result<Option<Self>, Error> {
        let config = context.config()?.compactor;
        Ok(flag
            .or(config.command.clone())
            .filter(|command| !command.trim().is_empty())
            .map(|command| Self {
                command,
                timeout: config.timeout(),
                max_prompt_chars: config.max_prompt_chars,
            }))
    }

    /// Gives the reply, as yet unchecked.
    pub(crate) fn run(&self, prompt: &str) -> io::Result<String> {
        let _spinner = Spinner::start("Running the compactor");
        // Unnamed files, unlike pipes, never fill up while we wait on another.
        let (mut input, mut errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
        input.write_all(prompt.as_bytes())?;
        input.rewind()?;
        let mut child = shell(&self.command)
            .stdin(input)
            .stdout(Stdio::piped())
            .stderr(errors.try_clone()?)
            .spawn()?;
        let (pid, stdout) = (child.id(), child.stdout.take().expect("stdout is piped"));
        let _interrupt = OnInterrupt::new(move || {
            kill_tree(pid);
            interrupt::exit()
        });

        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            sender.send(read_reply(stdout).and_then(|reply| Ok((reply, child.wait()?))))
        });
        let (reply, status) = receiver
            .recv_timeout(self.timeout)
            .unwrap_or_else(|_: RecvTimeoutError| {
                Err(io::Error::other(format!("no reply in {:?}", self.timeout)))
            })
            .inspect_err(|_| kill_tree(pid))?;
        if !status.success() {
            errors.rewind()?;
            return Err(failure(status, errors));
        }
        Ok(String::from_utf8_lossy(&reply).into_owned())
    }
}

fn read_reply(stdout: impl Read) -> io::Result<Vec<u8>> {
    let mut reply = Vec::new();
    if stdout
        .take(MAX_REPLY_BYTES as u64 + 1)
        .read_to_end(&mut reply)?
        > MAX_REPLY_BYTES
    {
        return Err(io::Error::other(format!(
            "its reply is over {} MiB",
            MAX_REPLY_BYTES >> 20
        )));
    }
    Ok(reply)
}

fn failure(status: ExitStatus, stderr: impl Read) -> io::Error {
    let said = read_reply(stderr).unwrap_or_default();
    match String::from_utf8_lossy(&said).trim().lines().last() {
        Some(line) => io::Error::other(format!("{status}: {line:.300}")),
        None => io::Error::other(status.to_string()),
    }
}

/// In a process group of its own, so that a timeout ends all of a pipeline.
#[cfg(unix)]
fn shell(script: &str) -> Command {
    use std::os::unix::process::CommandExt;
    let mut command = Command::new("sh");
    command.args(["-c", script]).process_group(0);
    command
}

#[cfg(unix)]
fn kill_tree(leader: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};
    if let Some(group) = Pid::from_raw(leader.cast_signed()) {
        let _ = kill_process_group(group, Signal::KILL);
    }
}

#[cfg(windows)]
fn shell(script: &str) -> Command {
    use std::os::windows::process::CommandExt;
    let mut command = Command::new("cmd");
    command.arg("/C").raw_arg(script);
    command
}

#[cfg(windows)]
fn kill_tree(leader: u32) {
    let _ = Command::new("taskkill")
        .args(["/F", "/T", "/PID", &leader.to_string()])
        .output();
}
