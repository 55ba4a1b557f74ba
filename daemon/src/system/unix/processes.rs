//! Starts and ends child processes.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{LazyLock, Mutex};

use rustix::fs::Mode;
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
