//! Keeps recent records in memory. A restart reads all of a session's checkpoints, and an id says what a record holds.
//!
//! What comes from here proves nothing of the disk. So it serves to read the past, and never to skip a write.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use serde::de::DeserializeOwned;

use super::{BlobId, Document, DocumentId, Store};
use crate::error::Result;

/// Of JSON, for each of the two generations. A record takes about twice that.
const MOST_BYTES: usize = 8 << 20;
const LARGEST_RECORD: usize = 1 << 20;

static MEMORY: LazyLock<Mutex<Memory>> = LazyLock::new(Mutex::default);

/// With the size of its JSON.
type Record = (Arc<dyn Any + Send + Sync>, usize);

/// By the id of the document or blob. What is not used for a whole generation is forgotten.
#[derive(Default)]
struct Memory {
    young: HashMap<BlobId, Record>,
    old: HashMap<BlobId, Record>,
    young_bytes: usize,
}

fn memory() -> MutexGuard<'static, Memory> {
    MEMORY.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Memory {
    fn get<T: Any + Send + Sync>(&mut self, id: BlobId) -> Option<Arc<T>> {
        if let Some(record) = self.old.remove(&id) {
            self.put(id, record);
        }
        self.young.get(&id)?.0.clone().downcast().ok()
    }

    fn forget(&mut self, id: BlobId) {
        self.young_bytes -= self.young.remove(&id).map_or(0, |(_, size)| size);
    }

    fn put(&mut self, id: BlobId, record: Record) {
        let size = record.1;
        if self.young_bytes > MOST_BYTES {
            (self.old, self.young_bytes) = (std::mem::take(&mut self.young), 0);
        }
        if size <= LARGEST_RECORD && self.young.insert(id, record).is_none() {
            self.young_bytes += size;
        }
    }
}

impl Store {
    /// Saves a document that is likely to be recalled. It must hold nothing that its JSON lacks.
    pub(crate) fn save_for_recall<T>(&self, document: T) -> Result<DocumentId>
    where
        T: Document + Any + Send + Sync,
    {
        let (id, size) = self.save_with_size(&document)?;
        memory().put(id.0, (Arc::new(document), size));
        Ok(id)
    }

    /// The same, for one that takes the place of `old`.
    pub(super) fn save_in_place_of<T>(&self, old: DocumentId, document: T) -> Result<DocumentId>
    where
        T: Document + Any + Send + Sync,
    {
        memory().forget(old.0);
        self.save_for_recall(document)
    }

    pub(crate) fn recall<T: Document + Any + Send + Sync>(&self, id: DocumentId) -> Result<Arc<T>> {
        self.recall_from(id.0, || self.record_of(id), usize::MAX)
    }

    /// For what many records share. It is kept whatever its size, or each of them would get a copy.
    pub(crate) fn recall_json<T>(&self, id: BlobId) -> Result<Arc<T>>
    where
        T: DeserializeOwned + Any + Send + Sync,
    {
        self.recall_from(id, || Ok(id), LARGEST_RECORD)
    }

    fn recall_from<T>(
        &self,
        id: BlobId,
        blob: impl FnOnce() -> Result<BlobId>,
        counts_at_most: usize,
    ) -> Result<Arc<T>>
    where
        T: DeserializeOwned + Any + Send + Sync,
    {
        if let Some(known) = memory().get(id) {
            return Ok(known);
        }
        let json = self.read_blob(blob()?)?;
        let record = Arc::new(self.parse::<T>(id, &json)?);
        memory().put(id, (record.clone(), json.len().min(counts_at_most)));
        Ok(record)
    }
}
