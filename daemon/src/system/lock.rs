//! Locks that end with their process, so a kill leaves none behind.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use crate::caller::Caller;
use crate::error::{Attempted, Result};

const POLL: Duration = Duration::from_millis(2);

fn open_lock(path: &Path) -> Result<File> {
    File::options()
        .create(true)
        .truncate(false)
        .read(true)
        .write(true)
        .open(path)
        .attempted("open", path)
}

/// Polls, as a blocking wait could not be cancelled.
pub(crate) fn wait_for_lock(
    path: &Path,
    try_lock: fn(&File) -> std::result::Result<(), TryLockError>,
    caller: &Caller,
) -> Result<File> {
    let file = open_lock(path)?;
    wait_to_lock(&file, path, try_lock, caller)?;
    Ok(file)
}

/// The same, for a file that is open.
pub(crate) fn wait_to_lock(
    file: &File,
    path: &Path,
    try_lock: fn(&File) -> std::result::Result<(), TryLockError>,
    caller: &Caller,
) -> Result<()> {
    loop {
        match try_lock(file) {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error).attempted("lock", path),
            Err(TryLockError::WouldBlock) => {
                caller.check_cancelled()?;
                caller.report("Waiting for another command in this repository", 0, 0);
                std::thread::sleep(POLL);
            }
        }
    }
}
