//! Room that is held back, as it takes a little to free a lot.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::collect::OWED;
use super::{FOLDER, Store};
use crate::error::{Code, Error, Result};
use crate::system;

pub(super) const RESERVE: &str = "reserve";

/// Enough to write the refs and some records again.
const LEAST_BYTES: u64 = 256 << 10;

/// Enough, too, for what stays of most packs.
const MOST_BYTES: u64 = 4 << 20;

const SMALLEST_PART: u64 = 16 << 10;

impl Store {
    /// As far as there is room.
    pub(crate) fn keep_reserve(&self) {
        self.reserve_for_pack(0);
    }

    pub(super) fn reserve_for_pack(&self, pack_bytes: u64) {
        let file = self.folder.join(RESERVE);
        let held = file.metadata().map_or(0, |metadata| metadata.len());
        // To delete a packed ref, git writes them all again.
        let packed_refs = self.folder.with_file_name("packed-refs").metadata();
        let ref_bytes = packed_refs.map_or(0, |metadata| metadata.len());
        let wanted = (LEAST_BYTES + pack_bytes.max(ref_bytes)).min(MOST_BYTES);
        if held >= wanted || system::is_full(&self.folder) {
            return;
        }
        if grow(&file, wanted).is_err() {
            // The last bytes of a disk are better left to others.
            let _ = shrink(&file, held);
        }
    }

    /// Lends it to a prune. However that ends, it takes back what it can, even the disk's last bytes: the next prune
    /// has nothing else.
    pub(crate) fn spending_reserve<T>(common_dir: &Path, prune: impl FnOnce() -> T) -> T {
        let folder = common_dir.join(FOLDER);
        let file = folder.join(RESERVE);
        let lent = file.metadata().map_or(0, |metadata| metadata.len());
        Self::release_reserve(common_dir);
        let outcome = prune();
        let is_unfinished = folder.join(OWED).exists();
        let still_needed = if is_unfinished { lent } else { 0 };
        let _ = grow(&file, LEAST_BYTES.max(still_needed));
        outcome
    }

    /// Gives up only as much as `work` turns out to need. Others may take what is freed, and the user has yet to agree
    /// to the prune that needs the rest.
    pub(crate) fn with_room<T>(common_dir: &Path, work: impl Fn() -> Result<T>) -> Result<T> {
        let file = common_dir.join(FOLDER).join(RESERVE);
        loop {
            let outcome = work();
            let is_short = outcome.as_ref().is_err_and(|it| it.is(Code::DiskFull));
            if !is_short {
                return outcome;
            }
            if give_up_a_part(&file).is_err() {
                let hint =
                    "Even a prune needs a little room. Free 1 MB on that disk, then run it again."
                        .into();
                return outcome.map_err(|error| Error { hint, ..error });
            }
        }
    }

    /// The next checkpoint or collection takes it again.
    pub(crate) fn release_reserve(common_dir: &Path) {
        let _ = fs::remove_file(common_dir.join(FOLDER).join(RESERVE));
    }
}

/// At last the file itself goes, for a disk that has run out of inodes.
fn give_up_a_part(file: &Path) -> io::Result<()> {
    match file.metadata()?.len() {
        0..=SMALLEST_PART => fs::remove_file(file),
        held => shrink(file, held - SMALLEST_PART.max(held / 8)),
    }
}

fn shrink(file: &Path, bytes: u64) -> io::Result<()> {
    File::options().write(true).open(file)?.set_len(bytes)
}

/// After an error, it holds as much as there was room for.
fn grow(file: &Path, bytes: u64) -> io::Result<()> {
    let mut reserve = File::options().create(true).append(true).open(file)?;
    // A file system that compresses would hold back no room for zeros.
    let offsets = (reserve.metadata()?.len()..bytes).step_by(32);
    let noise = offsets.flat_map(|offset| Sha256::digest(offset.to_le_bytes()));
    reserve.write_all(&noise.collect::<Vec<u8>>())
}
