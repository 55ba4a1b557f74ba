//! Remembers which objects were found whole, for as long as their files do not change.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use git2::Oid;

use super::Store;
use crate::system::Stamp;

const REMEMBERED: usize = 50_000;

/// Each with the fingerprint that its files had. One that is forgotten is read again.
static FOUND_WHOLE: LazyLock<Mutex<HashMap<Oid, u64>>> = LazyLock::new(Mutex::default);

fn found_whole() -> MutexGuard<'static, HashMap<Oid, u64>> {
    FOUND_WHOLE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Store {
    pub(super) fn is_still_whole(&self, id: Oid) -> bool {
        let fingerprint = self.fingerprint(id);
        found_whole().get(&id) == Some(&fingerprint)
    }

    pub(super) fn remember_whole(&self, id: Oid) {
        let fingerprint = self.fingerprint(id);
        let mut found = found_whole();
        if found.len() >= REMEMBERED {
            found.clear();
        }
        found.insert(id, fingerprint);
    }

    /// Of its own file, or else of all the packs.
    fn fingerprint(&self, id: Oid) -> u64 {
        fingerprint(&self.loose_file(id)).unwrap_or(self.repository.fingerprint_of_packs())
    }
}

pub(super) fn fingerprint_of_packs(store: &Path) -> u64 {
    let folder = store.join("store/objects/pack");
    let files = folder.read_dir().into_iter().flatten().flatten();
    let paths = files.map(|file| file.path()).chain([folder]);
    paths
        .filter_map(|it| fingerprint(&it))
        .fold(0, u64::wrapping_add)
}

fn fingerprint(file: &Path) -> Option<u64> {
    let stamp = Stamp::at(file)?;
    let mut hasher = DefaultHasher::new();
    (stamp.device, stamp.inode, stamp.size, stamp.changed).hash(&mut hasher);
    Some(hasher.finish())
}
