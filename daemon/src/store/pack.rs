//! Writes packs. One is put in place only when it is whole and synced; a kill leaves at most the `incoming` folder.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use git2::Oid;

use super::inventory::Pack;
use super::{Store, damaged};
use crate::caller::Caller;
use crate::error::{Attempted, Result, if_present};
use crate::system::{self, fail_point};

/// The raw bytes that go into one pack. This bounds the memory it takes, and the work of rewriting it later.
const PACK_BYTES: u64 = 32 << 20;

impl Store {
    /// Each object comes with its raw size.
    pub(super) fn write_packs(
        &self,
        mut objects: Vec<(u64, Oid)>,
        caller: &Caller,
    ) -> Result<Vec<Pack>> {
        let incoming = self.folder.join("incoming");
        let clear = || if_present(fs::remove_dir_all(&incoming)).attempted("remove", &incoming);
        clear()?;
        // Versions of one file are of about one size, and only objects of one pack can be deltas of each other.
        objects.sort();
        let (mut packs, mut ids, mut bytes) = (Vec::new(), BTreeSet::new(), 0);
        for (done, (size, id)) in objects.iter().enumerate() {
            ids.insert(*id);
            bytes += size;
            if bytes >= PACK_BYTES || done + 1 == objects.len() {
                caller.check_cancelled()?;
                caller.report("Packing the store", done + 1 - ids.len(), objects.len());
                let written = self.write_pack(&std::mem::take(&mut ids), &incoming);
                clear()?;
                packs.push(written?);
                bytes = 0;
            }
        }
        Ok(packs)
    }

    fn write_pack(&self, ids: &BTreeSet<Oid>, incoming: &Path) -> Result<Pack> {
        fail_point("write-pack")?;
        system::ensure_private_folder(incoming).attempted("make", incoming)?;
        let build = || {
            let mut builder = self.repository.packbuilder()?;
            ids.iter()
                .try_for_each(|id| builder.insert_object(*id, None))?;
            builder.write(incoming, 0o400)?;
            Ok(format!("pack-{}", builder.name()?.unwrap_or_default()))
        };
        let name = build().map_err(|error| self.failure(&error))?;
        let halves =
            |folder: &Path| ["pack", "idx"].map(|half| folder.join(format!("{name}.{half}")));
        let folder = self.folder.join("store/objects/pack");
        let (made, placed) = (halves(incoming), halves(&folder));

        // The index's ids were computed from the bytes that went into the pack.
        let pack = self.read_pack(&made[1])?;
        if !ids.iter().all(|id| pack.objects.contains_key(id)) {
            return Err(damaged(&self.folder, "an object does not match its id"));
        }
        system::ensure_private_folder(&folder).attempted("make", &folder)?;
        system::sync_paths(&made)?;
        for (from, to) in made.iter().zip(&placed) {
            fail_point("place-pack")?;
            fs::rename(from, to).attempted("write", to)?;
        }
        system::sync_paths(&[folder, self.folder.join("store/objects")])?;
        let [_, index] = placed;
        Ok(Pack { index, ..pack })
    }
}
