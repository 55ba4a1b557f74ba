//! Starts, hears and ends child processes.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Output};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::Mode;
use rustix::io::Errno;
use rustix::process::{Pid, Signal};

/// Reading the umask means setting it, so the value in between is the strictest.
static OWN_UMASK: LazyLock<u32> = LazyLock::new(|| {
    let own = rustix::process::umask(Mode::RWXG | Mode::RWXO);
    rustix::process::umask(own);
    own.bits() as _
});

pub(crate) fn own_umask() -> u32 {
    *OWN_UMASK
}

/// Gives the child a process group of its own, so that its filters and hooks can be ended with it.
#[allow(unsafe_code)]
pub(crate) fn isolate(command: &mut Command, umask: Option<u32>) {
    command.process_group(0);
    // The closure costs a full fork, so it is added only where it changes something.
    if let Some(umask) = umask.filter(|umask| *umask != own_umask()) {
        // SAFETY: umask is async-signal-safe, and nothing is allocated.
        unsafe {
            command.pre_exec(move || {
                rustix::process::umask(Mode::from_bits_truncate(umask as _));
                Ok(())
            });
        }
    }
}

/// On macOS a new pipe can be inherited for a moment. A child that took another's would hold it open, so they take turns.
pub(crate) fn spawn(command: &mut Command) -> io::Result<Child> {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = cfg!(target_vendor = "apple").then(|| TURN.lock());
    command.spawn()
}

/// Git removes its lock files when it is asked to end, and not when it is forced to.
pub(crate) fn end_process_group(leader: u32, force: bool) {
    if let Some(leader) = i32::try_from(leader)
        .ok()
        .filter(|id| *id > 1)
        .and_then(Pid::from_raw)
    {
        // It may have ended already.
        let _ = rustix::process::kill_process_group(
            leader,
            if force { Signal::KILL } else { Signal::TERM },
        );
    }
}

/// Gathers a child's output on the caller's own thread. `wait_with_output` could not be given up.
pub(crate) struct Listener {
    child: Child,
    /// Those still open, each with its place in `heard`.
    pipes: Vec<(usize, File)>,
    /// Its standard output and its standard error.
    heard: [Vec<u8>; 2],
}

impl Listener {
    pub(crate) fn new(mut child: Child) -> Self {
        let stdout = child.stdout.take().map(OwnedFd::from);
        let stderr = child.stderr.take().map(OwnedFd::from);
        let pipes = [stdout, stderr].into_iter().enumerate();
        Self {
            child,
            pipes: pipes
                .filter_map(|(place, pipe)| Some((place, pipe?.into())))
                .collect(),
            heard: Default::default(),
        }
    }

    /// `None` if the child, or one that shares its pipes, is still running after that time.
    pub(crate) fn output_within(&mut self, time: Duration) -> io::Result<Option<Output>> {
        let deadline = Instant::now() + time;
        let mut pause = Duration::from_micros(20);
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            if !self.pipes.is_empty() {
                self.listen(left)?;
            } else if let Some(status) = self.child.try_wait()? {
                let [stdout, stderr] = std::mem::take(&mut self.heard);
                return Ok(Some(Output {
                    status,
                    stdout,
                    stderr,
                }));
            } else {
                // A process closes its pipes a moment before it ends.
                std::thread::sleep(pause.min(left));
                pause *= 2;
            }
        }
        Ok(None)
    }

    fn listen(&mut self, time: Duration) -> io::Result<()> {
        let pipes = self.pipes.iter();
        let mut polled: Vec<_> = pipes
            .map(|(_, pipe)| PollFd::new(pipe, PollFlags::IN))
            .collect();
        match rustix::event::poll(&mut polled, Timespec::try_from(time).ok().as_ref()) {
            Err(Errno::INTR) => return Ok(()),
            outcome => outcome?,
        };
        let ready: Vec<_> = polled.iter().map(|it| !it.revents().is_empty()).collect();
        let mut buffer = [0; 16 << 10];
        for nth in (0..ready.len()).rev().filter(|&nth| ready[nth]) {
            let (place, pipe) = &mut self.pipes[nth];
            match pipe.read(&mut buffer)? {
                0 => drop(self.pipes.remove(nth)),
                count => self.heard[*place].extend_from_slice(&buffer[..count]),
            }
        }
        Ok(())
    }
}

impl Drop for Listener {
    /// One that was given up leaves no zombie.
    fn drop(&mut self) {
        let _ = self.child.try_wait();
    }
}
