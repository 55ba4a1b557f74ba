//! Room that is held back, as it takes a little to free a lot.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::{FOLDER, Store};
use crate::system;

pub(super) const RESERVE: &str = "reserve";

/// Enough to write the stash list, the refs and some records again.
const LEAST_BYTES: u64 = 256 << 10;

/// Enough, too, for what stays of most packs.
const MOST_BYTES: u64 = 4 << 20;

impl Store {
    /// As far as there is room.
    pub(crate) fn keep_reserve(&self) {
        self.reserve_for_pack(0);
    }

    pub(super) fn reserve_for_pack(&self, pack_bytes: u64) {
        let file = self.folder.join(RESERVE);
        let held = file.metadata().map_or(0, |metadata| metadata.len());
        let wanted = (LEAST_BYTES + pack_bytes).min(MOST_BYTES);
        if held >= wanted || system::is_full(&self.folder) {
            return;
        }
        // A file system that compresses would hold back no room for zeros.
        let noise = (held..wanted).step_by(32);
        let noise: Vec<u8> = noise
            .flat_map(|offset| Sha256::digest(offset.to_le_bytes()))
            .collect();
        let Ok(mut reserve) = File::options().create(true).append(true).open(file) else {
            return;
        };
        if reserve.write_all(&noise).is_err() {
            // The last bytes of a disk are better left to others.
            let _ = reserve.set_len(held);
        }
    }

    pub(crate) fn make_room_if_full(common_dir: &Path) {
        if system::is_full(common_dir) {
            Self::release_reserve(common_dir);
        }
    }

    /// The next checkpoint or collection takes it again.
    pub(crate) fn release_reserve(common_dir: &Path) {
        let _ = fs::remove_file(common_dir.join(FOLDER).join(RESERVE));
    }
}
