//! Runs a check or a racer so that nothing of it outlives its time, or us.

mod ran;
mod supervisor;

use std::io::IsTerminal;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use pi_refactor_protocol::{Code, Error};
use rustix::process::{Pid, Signal, kill_process};

pub(crate) use self::ran::Ran;
pub(crate) use self::supervisor::supervise;
use self::supervisor::{POLL, shell_status};
use crate::interrupt::OnInterrupt;

pub(crate) enum Ending {
    /// As a shell gives it: 127 if it could not be started, and 128 more than a signal's number.
    Exited(i32),
    TimedOut,
    Stopped,
}

pub(crate) struct Streams {
    pub(crate) stdin: Stdio,
    pub(crate) stdout: Stdio,
    pub(crate) stderr: Stdio,
}

/// Whether the user has pressed Ctrl-C.
#[derive(Default)]
pub(crate) struct Stop(Arc<AtomicBool>);

impl Stop {
    /// While the result lives, Ctrl-C sets this instead of ending the process.
    pub(crate) fn listen(&self) -> OnInterrupt {
        let is_set = Arc::clone(&self.0);
        OnInterrupt::new(move || is_set.store(true, Ordering::SeqCst))
    }

    /// For work that must be wound up: from now on, no signal that asks the process to end does more than set this.
    pub(crate) fn outlast_signals(&self) -> io::Result<OnInterrupt> {
        let ignored = OnInterrupt::ignore();
        // Under `nohup` there is no terminal, and a hang-up is to change nothing.
        let hang_up = io::stderr().is_terminal().then_some(Signal::HUP);
        for signal in [Signal::INT, Signal::TERM].into_iter().chain(hang_up) {
            signal_hook::flag::register(signal.as_raw(), Arc::clone(&self.0))?;
        }
        Ok(ignored)
    }

    pub(crate) fn is_set(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

/// When this returns, none of the command's processes is left.
pub(crate) fn run(
    command: &Command,
    streams: Streams,
    limit: Option<Duration>,
    must_stop: impl Fn() -> bool,
) -> io::Result<Ending> {
    let began = Instant::now();
    let mut supervisor = under_supervisor(command)?
        .stdin(streams.stdin)
        .stdout(streams.stdout)
        .stderr(streams.stderr)
        .spawn()?;
    let ending = loop {
        if must_stop() {
            break Ending::Stopped;
        }
        if let Some(status) = supervisor.try_wait()? {
            return Ok(Ending::Exited(shell_status(status)));
        }
        if limit.is_some_and(|limit| began.elapsed() >= limit) {
            break Ending::TimedOut;
        }
        thread::sleep(POLL);
    };
    kill_process(Pid::from_child(&supervisor), Signal::TERM)?;
    supervisor.wait()?;
    Ok(ending)
}

pub(crate) fn cannot_run(error: io::Error) -> Error {
    let hint = "Check the disk, and the limit on processes.";
    Code::Io.failed(format!("A command cannot be run: {error}."), hint)
}

fn under_supervisor(command: &Command) -> io::Result<Command> {
    let mut wrapped = Command::new(env::current_exe()?);
    wrapped.args(["supervise", &std::process::id().to_string(), "--"]);
    wrapped.arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => wrapped.env(name, value),
            None => wrapped.env_remove(name),
        };
    }
    if let Some(folder) = command.get_current_dir() {
        wrapped.current_dir(folder);
    }
    Ok(wrapped)
}
