//! Writes packs. One is put in place only when it is whole and synced; a kill leaves at most the `incoming` folder.

use std::fs;
use std::path::Path;

use git2::Oid;
use tempfile::TempDir;

use super::inventory::Pack;
use super::{Store, damaged};
use crate::error::{Attempted, Result, if_present};
use crate::system::{self, fail_point};

impl Store {
    /// `None` if it would be larger than `at_most`.
    pub(super) fn write_pack(&self, ids: &[Oid], at_most: u64) -> Result<Option<Pack>> {
        fail_point("write-pack")?;
        let incoming = self.folder.join("incoming");
        if_present(fs::remove_dir_all(&incoming)).attempted("remove", &incoming)?;
        system::ensure_private_folder(&incoming).attempted("make", &incoming)?;
        // The git of a daemon that was killed may still be writing, so each pack has a folder of its own.
        let scratch = TempDir::new_in(&incoming).attempted("write in", &incoming)?;
        let made = halves(scratch.path(), "new");
        let hex_ids = ids.iter().map(Oid::to_string);
        let hash = self.git()?.write_pack(hex_ids, &made[0])?;

        let pack = self.read_pack(&made[1])?;
        if !ids.iter().all(|id| pack.objects.contains_key(id)) {
            return Err(damaged(&self.folder, "an object does not match its id"));
        }
        if pack.bytes > at_most {
            return Ok(None);
        }
        let folder = self.folder.join("store/objects/pack");
        let placed = halves(&folder, &format!("pack-{hash}"));
        system::ensure_private_folder(&folder).attempted("make", &folder)?;
        system::sync_paths(&made)?;
        for (from, to) in made.iter().zip(&placed) {
            fail_point("place-pack")?;
            fs::rename(from, to).attempted("write", to)?;
        }
        system::sync_paths(&[folder, self.folder.join("store/objects")])?;
        let [_, index] = placed;
        Ok(Some(Pack { index, ..pack }))
    }
}

/// In the order in which they are put in place.
fn halves(folder: &Path, name: &str) -> [std::path::PathBuf; 2] {
    ["pack", "idx"].map(|half| folder.join(format!("{name}.{half}")))
}
