//! Finds the git children that outlive a killed daemon, so that none writes after the rollback.
//!
//! A child's standard input is a locked file. The lock lasts for as long as the child does, whoever started it.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use crate::error::{Attempted, Code, Result};
use crate::system;

const PREFIX: &str = "git-input-";
const TIME_TO_END: Duration = Duration::from_secs(2);

pub(super) struct ChildLock(NamedTempFile);

impl ChildLock {
    pub(super) fn new(folder: &Path, input: &[u8]) -> Result<Self> {
        let mut file =
            NamedTempFile::with_prefix_in(PREFIX, folder).attempted("write in", folder)?;
        let filled = file
            .write_all(input)
            .and_then(|()| file.rewind())
            .and_then(|()| file.as_file().lock());
        filled.attempted("write", file.path())?;
        Ok(Self(file))
    }

    pub(super) fn stdin(&self) -> Result<File> {
        self.0
            .as_file()
            .try_clone()
            .attempted("open", self.0.path())
    }

    /// Without this note a survivor can still be waited for, though not ended.
    pub(super) fn note(&self, child: u32) {
        let _ = fs::write(note_of(self.0.path()), child.to_string());
    }
}

fn note_of(input: &Path) -> PathBuf {
    input.with_extension("pid")
}

/// Returns once no child with a lock in `folder` is running.
pub(crate) fn end_survivors(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder).attempted("read", folder)? {
        let entry = entry.attempted("read", folder)?;
        let path = entry.path();
        if !entry.file_name().to_string_lossy().starts_with(PREFIX) || path.extension().is_some() {
            continue;
        }
        let input = File::open(&path).attempted("open", &path)?;
        let leader = fs::read_to_string(note_of(&path))
            .ok()
            .and_then(|note| note.parse().ok());
        if input.try_lock().is_ok() {
            continue;
        }
        // Force comes either way, as a filter or a hook may outlast the git that ran it.
        let [_, ended] = [false, true].map(|force| {
            leader.inspect(|&leader| system::end_process_group(leader, force));
            is_released(&input)
        });
        if !ended {
            let message = "A git command from an interrupted move is still running.";
            return Err(
                Code::GitStillRunning.failed(message, "Wait for it or end it, then try again.")
            );
        }
    }
    Ok(())
}

fn is_released(input: &File) -> bool {
    let deadline = Instant::now() + TIME_TO_END;
    while input.try_lock().is_err() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    true
}
