//! Copilot runs a session's start hook and its first prompt hook at once. The start must come first, or the prompt
//! would record the session as a new task.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{io, mem, thread};

/// How long the start hook may take to appear.
const PATIENCE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(10);

/// Holds `gate` shut until this process exits.
pub(super) fn hold(gate: &Path) -> io::Result<()> {
    let folder = gate.parent().expect("it is in the session's folder");
    let staged = tempfile::NamedTempFile::new_in(folder)?;
    staged.as_file().lock()?;
    mem::forget(staged.persist(gate)?);
    Ok(())
}

pub(super) fn wait_at(gate: &Path) -> io::Result<()> {
    let began = Instant::now();
    let has_folder = gate.parent().is_some_and(Path::is_dir);
    while has_folder && !gate.exists() && began.elapsed() < PATIENCE {
        thread::sleep(POLL);
    }
    // Making it spares later prompts the wait for a start hook that never ran.
    File::options().append(true).create(true).open(gate)?.lock()
}
