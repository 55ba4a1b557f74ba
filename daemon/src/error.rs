//! Turns the system's errors into ones that name the cause and the way out.

use std::io::{self, ErrorKind};
use std::path::Path;

pub(crate) use pi_refactor_protocol::{Code, Error};

pub(crate) type Result<T> = std::result::Result<T, Error>;

pub(crate) const FREE_SPACE: &str = "Free some space on that disk, then run the command again. \
     `pi-refactor recover prune --checkpoints` frees what old checkpoints hold.";

pub(crate) trait Attempted<T> {
    /// `verb` completes "Could not … the path".
    fn attempted(self, verb: &str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> Attempted<T> for io::Result<T> {
    fn attempted(self, verb: &str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|error| {
            let (code, hint) = match error.kind() {
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded => (Code::DiskFull, FREE_SPACE),
                ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => (
                    Code::PermissionDenied,
                    "Give yourself access to it and its folder, then run the command again.",
                ),
                ErrorKind::CrossesDevices | ErrorKind::ResourceBusy => (
                    Code::OtherFileSystem,
                    "Something is mounted there. Unmount it, or leave it alone with --keep.",
                ),
                _ => (Code::Io, "Check that path, then run the command again."),
            };
            code.failed(
                format!("Could not {verb} {}: {error}.", path.as_ref().display()),
                hint,
            )
        })
    }
}

/// A path that is not there is an answer, not an error.
pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}
