//! A file for what is too long to keep in memory. It has no name, and so goes with the daemon, until a backup keeps it.

use std::collections::hash_map::{Entry, HashMap};
use std::fmt;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::system;

pub(crate) struct Annex {
    id: u64,
    pub(crate) file: File,
    length: AtomicU64,
    /// Where each value lies, and its size, by its hash. A sub-agent's transcript is read again whenever it grows.
    places: Mutex<HashMap<[u8; 32], (u64, usize)>>,
}

/// Where a value lies. This is stored, so no field may be renamed.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Annexed {
    pub(crate) annex: u64,
    at: u64,
    size: usize,
    /// `None` once it has been stored and loaded.
    #[serde(skip)]
    pub(crate) open: Option<Arc<Annex>>,
}

impl Annex {
    pub(crate) fn new_in(folder: &Path) -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            id: Timestamp::now().as_nanosecond() as u64,
            file: system::nameless_private_file(folder)?,
            length: AtomicU64::new(0),
            places: Mutex::default(),
        }))
    }

    pub(crate) fn add(self: &Arc<Self>, value: &impl Serialize) -> io::Result<Annexed> {
        let json = serde_json::to_vec(value)?;
        let mut places = self.places.lock().unwrap_or_else(PoisonError::into_inner);
        let (at, size) = match places.entry(Sha256::digest(&json).into()) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => *new.insert(self.append(&json)?),
        };
        Ok(Annexed {
            annex: self.id,
            at,
            size,
            open: Some(self.clone()),
        })
    }

    fn append(&self, json: &[u8]) -> io::Result<(u64, usize)> {
        let mut compressor = zstd::bulk::Compressor::new(1)?;
        compressor.include_checksum(true)?;
        let bytes = compressor.compress(json)?;
        let at = self.length.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        system::write_at(&self.file, &bytes, at)?;
        Ok((at, bytes.len()))
    }

    pub(crate) fn length(&self) -> u64 {
        self.length.load(Ordering::Relaxed)
    }
}

impl Annexed {
    pub(crate) fn read_from<T: DeserializeOwned>(&self, file: &File) -> io::Result<T> {
        let bytes = system::read_at(file, self.at, self.size)?;
        Ok(serde_json::from_slice(&zstd::decode_all(&bytes[..])?)?)
    }
}

impl PartialEq for Annexed {
    fn eq(&self, other: &Self) -> bool {
        (self.annex, self.at) == (other.annex, other.at)
    }
}

impl fmt::Debug for Annexed {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}@{}", self.annex, self.at)
    }
}

#[test]
fn a_value_that_is_added_again_takes_no_more_room() {
    let annex = Annex::new_in(&std::env::temp_dir()).unwrap();
    let (first, _) = (annex.add(&"one").unwrap(), annex.add(&"two").unwrap());
    let length = annex.length();
    assert_eq!(
        (annex.add(&"one").unwrap(), annex.length()),
        (first, length)
    );
}
