//! Writes that outlast a power cut.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::fail_point;
use crate::error::{Attempted, Result, if_present};

/// A file system folds syncs that wait at the same time into one commit of its journal.
const SYNCS_AT_ONCE: usize = 16;

pub(crate) fn sync_folder(path: &Path) -> Result<()> {
    sync(path).attempted("sync", path)
}

/// Syncs files and folders. One that is gone needs none.
pub(crate) fn sync_paths(paths: &[PathBuf]) -> Result<()> {
    fail_point("sync")?;
    if super::sync_in_bulk(paths) {
        return Ok(());
    }
    let share = paths.len().div_ceil(SYNCS_AT_ONCE).max(1);
    std::thread::scope(|scope| {
        let sync_all = |paths: &[PathBuf]| {
            paths
                .iter()
                .try_for_each(|path| sync(path).attempted("sync", path))
        };
        let workers: Vec<_> = paths
            .chunks(share)
            .map(|paths| scope.spawn(move || sync_all(paths)))
            .collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().expect("syncing does not panic"))
    })
}

fn sync(path: &Path) -> io::Result<()> {
    match if_present(File::open(path)) {
        // A folder may be writable and not readable.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => super::sync_everything(),
        opened => opened?.map_or(Ok(()), |file| file.sync_all()),
    }
}

/// Replaces the file whole or not at all. A kill may leave a `.tmp` file beside it.
pub(crate) fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    let folder = path.parent().expect("a file has a folder");
    let mut file = tempfile::NamedTempFile::new_in(folder).attempted("write in", folder)?;
    file.write_all(bytes)
        .and_then(|()| file.as_file().sync_all())
        .attempted("write", path)?;
    fail_point("replace-file")?;
    file.persist(path)
        .map_err(io::Error::from)
        .attempted("write", path)?;
    sync_folder(folder)
}
