//! Becoming the one daemon at an address. One lock orders start-up, and another marks the winner alive.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use pi_refactor_protocol::{Address, Code, Error};

/// A daemon that no longer listens is a moment from its end.
const TIME_TO_EXIT: Duration = Duration::from_secs(5);

/// Held for the daemon's life. The file holds its process id, for people to read.
pub(super) struct Claim {
    _alive: File,
}

/// Held until the socket listens, so that whoever comes next finds it.
pub(super) struct Starting {
    _lock: File,
}

impl Claim {
    pub(super) fn take(address: &Address) -> Result<(Self, Starting), Error> {
        let failed = |error| {
            let message = format!(
                "Cannot take the daemon's locks in {}: {error}.",
                address.runtime.display()
            );
            Code::CannotListen.failed(
                message,
                "Set PI_REFACTOR_HOME to a folder of your own on a local disk.",
            )
        };
        address.create_folders()?;
        let starting = open(&address.runtime.join("start.lock")).map_err(failed)?;
        starting.lock().map_err(failed)?;
        if address.connect()?.is_some() {
            let message = "A daemon is running already.";
            return Err(
                Code::AlreadyRunning.refused(message, "Run `pi-refactor daemon stop` first.")
            );
        }

        let path = address.runtime.join("daemon.lock");
        let mut alive = open(&path)
            .and_then(lock_in_time)
            .map_err(failed)?
            .ok_or_else(|| unreachable_holder(&path))?;
        // A full disk is no reason not to serve.
        let _ = alive
            .set_len(0)
            .and_then(|()| writeln!(alive, "{}", std::process::id()));
        Ok((Self { _alive: alive }, Starting { _lock: starting }))
    }
}

fn open(path: &Path) -> io::Result<File> {
    File::options()
        .create(true)
        .truncate(false)
        .write(true)
        .open(path)
}

fn lock_in_time(file: File) -> io::Result<Option<File>> {
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::Error(error)) => Err(error),
        Err(TryLockError::WouldBlock) => {
            let (sender, receiver) = mpsc::channel();
            std::thread::spawn(move || sender.send(file.lock().map(|()| file)));
            receiver.recv_timeout(TIME_TO_EXIT).ok().transpose()
        }
    }
}

fn unreachable_holder(lock: &Path) -> Error {
    let pid = std::fs::read_to_string(lock).unwrap_or_default();
    Code::DaemonUnreachable.failed(
        format!(
            "Process {} holds {}, but its socket is gone.",
            pid.trim(),
            lock.display()
        ),
        "End that process, which loses nothing, and try again.",
    )
}
