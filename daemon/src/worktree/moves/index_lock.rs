//! Locks the index as git does. A kill leaves the lock behind, and its text shows that it is ours to remove.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::error::{Attempted, Code, Result};
use crate::git::Git;
use crate::system::{self, fail_point};

const MARK: &[u8] =
    b"pi-refactor is moving this worktree. If it was killed, run `pi-refactor status`.\n";
const PATIENCE: Duration = Duration::from_secs(3);

fn lock_file(git: &Git) -> PathBuf {
    git.git_dir.join("index.lock")
}

/// The lock appears with its text already in it. `folder` is on the same device.
pub(super) fn take(git: &Git, folder: &Path) -> Result<()> {
    let (ours, lock) = (folder.join("lock"), lock_file(git));
    fs::write(&ours, MARK).attempted("write", &ours)?;
    system::write_out(std::slice::from_ref(&ours))?;
    fail_point("lock-index")?;
    let began = Instant::now();
    loop {
        match system::rename_to_lock(&ours, &lock) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                git.caller.check_cancelled()?
            }
            taken => return taken.attempted("make", &lock),
        }
        if began.elapsed() > PATIENCE {
            return Err(Code::IndexLocked.refused(
                format!("Another program holds git's lock, {}.", lock.display()),
                "Let that git command end. If none is running, delete the lock. Then try again.",
            ));
        }
        git.caller.report("Waiting for git's index lock", 0, 0);
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub(super) fn is_ours(git: &Git) -> bool {
    let mut text = Vec::new();
    let read = File::open(lock_file(git))
        .and_then(|file| file.take(MARK.len() as u64 + 1).read_to_end(&mut text));
    read.is_ok() && text == MARK
}

/// Leaves another's lock alone.
pub(super) fn release(git: &Git) -> Result<()> {
    if !is_ours(git) {
        return Ok(());
    }
    fail_point("unlock-index")?;
    fs::remove_file(lock_file(git)).attempted("remove", lock_file(git))
}
