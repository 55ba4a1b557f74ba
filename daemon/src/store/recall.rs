//! Keeps recent records in memory. A restart reads all of a session's checkpoints, and an id says what a record holds.
//!
//! What comes from here proves nothing of the disk. So it serves to read the past, and never to skip a write.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use serde::de::DeserializeOwned;

use super::{BlobId, Document, DocumentId, Store};
use crate::error::Result;

/// For each of the two generations.
const MOST_BYTES: usize = 8 << 20;
const LARGEST_RECORD: usize = 64 << 10;

static MEMORY: LazyLock<Mutex<Memory>> = LazyLock::new(Mutex::default);

/// Each record's JSON, by the id of its document or blob. What is not used for a whole generation is forgotten.
#[derive(Default)]
struct Memory {
    young: HashMap<BlobId, Arc<[u8]>>,
    old: HashMap<BlobId, Arc<[u8]>>,
    young_bytes: usize,
}

fn memory() -> MutexGuard<'static, Memory> {
    MEMORY.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Memory {
    fn get(&mut self, id: BlobId) -> Option<Arc<[u8]>> {
        if let Some(json) = self.old.remove(&id) {
            self.put(id, json);
        }
        self.young.get(&id).cloned()
    }

    fn put(&mut self, id: BlobId, json: Arc<[u8]>) {
        if self.young_bytes > MOST_BYTES {
            (self.old, self.young_bytes) = (std::mem::take(&mut self.young), 0);
        }
        let size = json.len();
        if self.young.insert(id, json).is_none() {
            self.young_bytes += size;
        }
    }
}

pub(super) fn remember(id: BlobId, json: &[u8]) {
    if json.len() <= LARGEST_RECORD {
        memory().put(id, json.into());
    }
}

impl Store {
    pub(crate) fn recall<T: Document>(&self, id: DocumentId) -> Result<T> {
        self.recall_from(id.0, || self.record_of(id))
    }

    pub(crate) fn recall_json<T: DeserializeOwned>(&self, id: BlobId) -> Result<T> {
        self.recall_from(id, || Ok(id))
    }

    fn recall_from<T: DeserializeOwned>(
        &self,
        id: BlobId,
        blob: impl FnOnce() -> Result<BlobId>,
    ) -> Result<T> {
        let known = memory().get(id);
        if let Some(json) = known {
            return self.parse(id, &json);
        }
        let json = self.read_blob(blob()?)?;
        remember(id, &json);
        self.parse(id, &json)
    }
}
