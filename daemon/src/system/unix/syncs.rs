//! What each system offers to make a write last.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use rustix::io::Errno;

/// Syncs the paths' whole file system, where that is the quicker way. False if it is not, or if it failed.
///
/// On ext4 it is several times quicker than many syncs of single files, unless other programs have much to write.
#[cfg(target_os = "linux")]
pub(in crate::system) fn write_out_in_bulk(paths: &[PathBuf]) -> bool {
    use crate::system::{Stamp, side_by_side};
    use std::os::unix::fs::MetadataExt;

    const FEWEST_PATHS: usize = 8;
    const KIB_IN_THE_TIME_OF_ONE_SYNC: usize = 200;
    let is_quicker = |kib| kib <= paths.len() * KIB_IN_THE_TIME_OF_ONE_SYNC;
    if paths.len() < FEWEST_PATHS || !unwritten_kib().is_some_and(is_quicker) {
        return false;
    }
    let Some(any) = paths.iter().find_map(|path| File::open(path).ok()) else {
        return false;
    };
    let device = any.metadata().ok().map(|metadata| metadata.dev());
    if !rustix::fs::fstatfs(&any).is_ok_and(|found| found.f_type as u32 == super::EXT) {
        return false;
    }
    let holds_all = || {
        let mut stamps = paths.iter().filter_map(|path| Stamp::at(path));
        stamps.all(|stamp| Some(stamp.device) == device)
    };
    let (synced, holds_all) = side_by_side(|| rustix::fs::syncfs(&any), holds_all);
    synced.is_ok() && holds_all
}

/// What all programs have yet to write out.
#[cfg(target_os = "linux")]
fn unwritten_kib() -> Option<usize> {
    let mut total = 0;
    for line in std::fs::read_to_string("/proc/meminfo").ok()?.lines() {
        if line.starts_with("Dirty:") || line.starts_with("Writeback:") {
            total += line.split_whitespace().nth(1)?.parse::<usize>().ok()?;
        }
    }
    Some(total)
}

#[cfg(not(target_os = "linux"))]
pub(in crate::system) fn write_out_in_bulk(_: &[PathBuf]) -> bool {
    false
}

pub(in crate::system) fn write_out_everything() {
    rustix::fs::sync();
}

/// Whether `fsync` also empties the drive's own cache.
pub(crate) const WRITING_OUT_FLUSHES: bool = !cfg!(target_vendor = "apple");

/// Not `sync_all`, which on macOS flushes the whole drive.
pub(crate) fn write_out_file(file: &File) -> io::Result<()> {
    Ok(rustix::io::retry_on_intr(|| rustix::fs::fsync(file))?)
}

/// Network file systems may reject the full flush. Writing out is then all that there is.
pub(in crate::system) fn flush_drive(file: &File) -> io::Result<()> {
    let rejections = [Errno::NOTSUP, Errno::OPNOTSUPP, Errno::INVAL, Errno::NOTTY];
    match file.sync_all() {
        Err(error) if Errno::from_io_error(&error).is_some_and(|it| rejections.contains(&it)) => {
            write_out_file(file)
        }
        flushed => flushed,
    }
}
