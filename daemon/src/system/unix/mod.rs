//! Files and memory, with syncs and processes beside them.

mod processes;
mod syncs;

use std::ffi::CString;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

pub(crate) use self::processes::*;
pub(crate) use self::syncs::*;
use super::Stamp;

pub(crate) use std::os::unix::fs::symlink;

pub(crate) const NO_SUCH_FOLDER: &str = "/dev/null";

#[cfg(target_os = "linux")]
const EXT: u32 = 0xEF53;

impl Stamp {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            size: metadata.size(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
            owner: (metadata.uid(), metadata.gid()),
        }
    }
}

#[cfg(target_os = "linux")]
const TO_LOOK_INSIDE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

#[cfg(not(target_os = "linux"))]
const TO_LOOK_INSIDE: OFlags = OFlags::DIRECTORY.union(OFlags::CLOEXEC);

/// Looks at many files in path order. It holds each folder open in turn, which spares the system most of each path.
pub(crate) struct StampReader<'a> {
    root: Option<OwnedFd>,
    folder: Option<(&'a [u8], Option<OwnedFd>)>,
}

impl<'a> StampReader<'a> {
    pub(crate) fn new(root: &Path) -> Self {
        let root = rustix::fs::open(root, TO_LOOK_INSIDE, Mode::empty()).ok();
        Self { root, folder: None }
    }

    #[allow(
        clippy::unnecessary_cast,
        reason = "the fields' types differ between systems"
    )]
    pub(crate) fn stamp(&mut self, path: &'a [u8]) -> Option<Stamp> {
        let (folder, name) = match memchr::memrchr(b'/', path) {
            Some(slash) => (&path[..slash], &path[slash + 1..]),
            None => (&b"."[..], path),
        };
        self.folder.take_if(|(open, _)| *open != folder);
        let root = self.root.as_ref()?;
        let open = || rustix::fs::openat(root, folder, TO_LOOK_INSIDE, Mode::empty()).ok();
        let (_, open) = self.folder.get_or_insert_with(|| (folder, open()));
        let file = rustix::fs::statat(open.as_ref()?, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        Some(Stamp {
            device: file.st_dev as u64,
            inode: file.st_ino as u64,
            size: file.st_size as u64,
            modified: (file.st_mtime as i64, file.st_mtime_nsec as i64),
            changed: (file.st_ctime as i64, file.st_ctime_nsec as i64),
            owner: (file.st_uid, file.st_gid),
        })
    }
}

pub(crate) fn permission_bits(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o7777
}

pub(crate) fn set_permission_bits(path: &Path, bits: u32) -> io::Result<()> {
    let is_so = || {
        path.metadata()
            .is_ok_and(|found| permission_bits(&found) == bits)
    };
    match fs::set_permissions(path, Permissions::from_mode(bits)) {
        // A file system that keeps none may refuse even those that it shows.
        Err(_) if is_so() => Ok(()),
        set => set,
    }
}

/// Makes one level, and never its parents: a repository that was deleted stays deleted.
pub(crate) fn ensure_private_folder(path: &Path) -> io::Result<()> {
    match DirBuilder::new().mode(0o700).create(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        other => other,
    }
}

/// Or nearly so, as a write that failed has since given back what it took.
pub(crate) fn is_full(path: impl AsRef<Path>) -> bool {
    has_fewer_free_blocks(path, 64)
}

/// Or fewer free inodes.
pub(crate) fn has_fewer_free_blocks(path: impl AsRef<Path>, count: u64) -> bool {
    // Some file systems give no total, and have no such limit.
    let has_few = |total, free| total > 0 && free < count;
    rustix::fs::statvfs(path.as_ref()).is_ok_and(|disk| {
        has_few(disk.f_blocks, disk.f_bavail) || has_few(disk.f_files, disk.f_favail)
    })
}

/// Neither follows a link nor waits on a FIFO that has just taken the file's place.
pub(crate) fn open_plain_file(path: &Path) -> io::Result<File> {
    OpenOptions::new()
        .read(true)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
        .open(path)
}

/// Most of the time goes to getting memory for a large file, so two threads share that.
pub(crate) fn read_whole(file: &File, size: u64) -> io::Result<Vec<u8>> {
    const SHARED_OVER: u64 = 1 << 20;
    let mut bytes = vec![0; size as usize];
    if size <= SHARED_OVER {
        return file.read_exact_at(&mut bytes, 0).map(|()| bytes);
    }
    let (first, second) = bytes.split_at_mut(size as usize / 2);
    let (first, second) = super::side_by_side(
        || file.read_exact_at(first, 0),
        || file.read_exact_at(second, size / 2),
    );
    first.and(second).map(|()| bytes)
}

/// Fails with `AlreadyExists` where `rename` would destroy a file.
pub(crate) fn rename_without_replacing(from: &Path, to: &Path) -> io::Result<()> {
    match rename_exclusively(from, to) {
        // What appears between the look and the rename is replaced. Such a file system has no better way.
        None if to.symlink_metadata().is_ok() => Err(io::ErrorKind::AlreadyExists.into()),
        None => fs::rename(from, to),
        Some(renamed) => renamed,
    }
}

/// The same with no gap, for a lock. Where need be, `to` is an empty file for a moment.
pub(crate) fn rename_to_lock(from: &Path, to: &Path) -> io::Result<()> {
    rename_exclusively(from, to).unwrap_or_else(|| {
        File::create_new(to)?;
        fs::rename(from, to).inspect_err(|_| drop(fs::remove_file(to)))
    })
}

/// `None` where the file system has no such rename and no hard links, as exFAT may.
fn rename_exclusively(from: &Path, to: &Path) -> Option<io::Result<()>> {
    match rustix::fs::renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // NFS and some FUSE file systems lack the flag. A hard link never replaces either.
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
        renamed => return Some(renamed.map_err(io::Error::from)),
    }
    let no_links = [Errno::PERM, Errno::NOSYS, Errno::NOTSUP, Errno::OPNOTSUPP];
    match fs::hard_link(from, to) {
        Err(error) if Errno::from_io_error(&error).is_some_and(|it| no_links.contains(&it)) => None,
        linked => Some(linked.and_then(|()| fs::remove_file(from))),
    }
}

/// As a shell would, but that `*` takes a leading dot too.
#[allow(unsafe_code)]
pub(crate) fn matches_glob(pattern: &str, text: &[u8]) -> bool {
    let (Ok(pattern), Ok(text)) = (CString::new(pattern), CString::new(text)) else {
        return false;
    };
    // SAFETY: both end with a NUL, and outlive the call.
    unsafe { libc::fnmatch(pattern.as_ptr(), text.as_ptr(), 0) == 0 }
}

/// Otherwise glibc keeps the pages that a crowd or a long transcript once needed.
#[allow(unsafe_code)]
pub(crate) fn give_back_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it touches only memory that is free, under the allocator's own locks.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Once a process has threads, Linux stalls for about 10 ms each time that it doubles the table. So call this first.
pub(crate) fn widen_descriptor_table() {
    const AMPLE: i32 = 500;
    // Under a lower limit, the table grows as it is needed.
    let _ = rustix::io::fcntl_dupfd_cloexec(io::stdin(), AMPLE);
}

/// A file, or a folder and as much in it as descriptors can be spared for.
///
/// To free a block may wait on the drive, and happens only once its file is closed. Network and FUSE mounts cannot
/// delete what is open, so nothing is held there.
#[cfg(target_os = "linux")]
pub(crate) fn hold_open(path: &Path) -> Vec<OwnedFd> {
    const AT_MOST: u64 = 256;
    if !reports_every_change(path) {
        return Vec::new();
    }
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    let spare = limit.map_or(AT_MOST, |limit| AT_MOST.min(limit / 8));
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let entries = walkdir::WalkDir::new(path).into_iter().flatten();
    entries
        .take(spare as usize)
        .filter_map(|entry| rustix::fs::open(entry.path(), flags, Mode::empty()).ok())
        .collect()
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn hold_open(_: &Path) -> Vec<OwnedFd> {
    Vec::new()
}

/// Whether some process could still write to the file. False where the system will not say.
pub(crate) fn is_open_for_writing(path: &Path) -> bool {
    has_writer(path) == Some(true)
}

/// The same, but `None` where the system will not say.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
pub(crate) fn has_writer(path: &Path) -> Option<bool> {
    use std::os::fd::AsRawFd;
    const F_SETSIG: libc::c_int = 10;

    let file = open_plain_file(path).ok()?;
    // SAFETY: the descriptor is open, and both calls take an integer. Closing it ends the lease.
    let leased = unsafe {
        // A broken lease sends a signal. This one is ignored by default; SIGIO would end the daemon.
        libc::fcntl(file.as_raw_fd(), F_SETSIG, libc::SIGURG);
        libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK) == 0
    };
    if leased {
        return Some(false);
    }
    let is_held = io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock;
    (is_held && reports_every_change(path)).then_some(true)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn has_writer(_: &Path) -> Option<bool> {
    None
}

#[cfg(target_os = "linux")]
const XFS: u32 = 0x5846_5342;
#[cfg(target_os = "linux")]
const BTRFS: u32 = 0x9123_683E;

/// Whether the first write through a new memory map changes a file's times there. On tmpfs, for one, it does not.
#[cfg(target_os = "linux")]
pub(crate) fn stamps_mapped_writes(path: &Path) -> bool {
    rustix::fs::statfs(path).is_ok_and(|found| [EXT, XFS, BTRFS].contains(&(found.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn stamps_mapped_writes(_: &Path) -> bool {
    false
}

/// Whether this kernel sees every change there, in order. It does not on a network or FUSE mount.
#[cfg(target_os = "linux")]
pub(crate) fn reports_every_change(path: &Path) -> bool {
    const TMPFS: u32 = 0x0102_1994;
    const OVERLAY: u32 = 0x794C_7630;
    const F2FS: u32 = 0xF2F5_2010;
    const ZFS: u32 = 0x2FC1_2FC1;
    const BCACHEFS: u32 = 0xCA45_1A4E;
    rustix::fs::statfs(path).is_ok_and(|found| {
        [EXT, XFS, BTRFS, TMPFS, OVERLAY, F2FS, ZFS, BCACHEFS].contains(&(found.f_type as u32))
    })
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn reports_every_change(_: &Path) -> bool {
    false
}

pub(crate) fn read_at(file: &File, at: u64, size: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; size];
    file.read_exact_at(&mut bytes, at).map(|()| bytes)
}

pub(crate) fn write_at(file: &File, bytes: &[u8], at: u64) -> io::Result<()> {
    file.write_all_at(bytes, at)
}

pub(crate) fn link_count(file: &Metadata) -> u64 {
    file.nlink()
}

pub(crate) fn nameless_private_file(folder: &Path) -> io::Result<File> {
    let file = tempfile::tempfile_in(folder)?;
    file.set_permissions(Permissions::from_mode(0o600))?;
    Ok(file)
}

/// Gives a name to a file that was made without one. Only Linux can.
pub(crate) fn link_open_file(file: &File, path: &Path) -> io::Result<()> {
    let open = format!("/proc/self/fd/{}", file.as_raw_fd());
    let flags = AtFlags::SYMLINK_FOLLOW;
    Ok(rustix::fs::linkat(CWD, open, CWD, path, flags)?)
}
