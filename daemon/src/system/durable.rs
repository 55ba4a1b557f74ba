//! Writes that outlast a power cut, in two steps: write out each file, then pass one barrier.
//!
//! On macOS the first is cheap, and the second flushes the whole drive. On Linux the first does all the work.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{Stamp, fail_point};
use crate::error::{Attempted, Result, if_present};

/// A file system folds syncs that wait at the same time into one commit of its journal.
const SYNCS_AT_ONCE: usize = 16;

/// Hands files and folders to their drive. One that is gone needs nothing.
pub(crate) fn write_out(paths: &[PathBuf]) -> Result<()> {
    fail_point("sync")?;
    if super::write_out_in_bulk(paths) {
        return Ok(());
    }
    let mut shares = paths.chunks(paths.len().div_ceil(SYNCS_AT_ONCE).max(1));
    let own = shares.next().unwrap_or_default();
    std::thread::scope(|scope| {
        let workers: Vec<_> = shares
            .map(|paths| scope.spawn(|| write_out_each(paths)))
            .collect();
        write_out_each(own)?;
        workers
            .into_iter()
            .try_for_each(|it| it.join().expect("syncing does not panic"))
    })
}

fn write_out_each(paths: &[PathBuf]) -> Result<()> {
    for path in paths {
        match if_present(File::open(path)) {
            Ok(None) => {}
            // A folder may be writable and not readable.
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                super::write_out_everything()
            }
            Err(error) => return Err(error).attempted("sync", path),
            Ok(Some(file)) => super::write_out_file(&file).attempted("sync", path)?,
        }
    }
    Ok(())
}

/// Once this returns, all that was written out to these paths' drives outlasts a power cut.
pub(crate) fn barrier(paths: &[impl AsRef<Path>]) -> Result<()> {
    fail_point("barrier")?;
    if super::WRITING_OUT_FLUSHES {
        return Ok(());
    }
    let mut flushed = Vec::new();
    for path in paths {
        let device = Stamp::at(path.as_ref()).map(|stamp| stamp.device);
        if device.is_some() && !flushed.contains(&device) {
            File::open(path)
                .and_then(|file| super::flush_drive(&file))
                .attempted("sync", path)?;
            flushed.push(device);
        }
    }
    Ok(())
}

/// Both steps.
pub(crate) fn sync_paths(paths: &[PathBuf]) -> Result<()> {
    write_out(paths)?;
    barrier(paths)
}

pub(crate) fn sync_folder(path: &Path) -> Result<()> {
    sync_paths(&[path.to_owned()])
}

/// Replaces the file whole or not at all, and only once `first` is safe too. That takes one barrier. A power cut may
/// bring the old file back until its folder is synced. A kill may leave a `.tmp` file beside it.
pub(crate) fn replace_file(path: &Path, bytes: &[u8], mut first: Vec<PathBuf>) -> Result<()> {
    let folder = path.parent().expect("a file has a folder");
    let mut file = tempfile::NamedTempFile::new_in(folder).attempted("write in", folder)?;
    file.write_all(bytes).attempted("write", path)?;
    first.push(file.path().to_owned());
    sync_paths(&first)?;
    fail_point("replace-file")?;
    file.persist(path)
        .map(drop)
        .map_err(io::Error::from)
        .attempted("write", path)
}

/// Replaces the file whole or not at all, for good.
pub(crate) fn write_durably(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_file(path, bytes, Vec::new())?;
    sync_folder(path.parent().expect("a file has a folder"))
}
