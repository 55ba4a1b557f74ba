//! Marks the blobs that the store first met in an ignored file, so that a copy under another name is not shown either.

use std::fs::{self, File};
use std::path::PathBuf;

use super::{BlobId, Store};
use crate::error::{Attempted, Result};
use crate::system;

const MARKS: &str = "private";

impl Store {
    pub(crate) fn mark_private(&self, blob: BlobId) -> Result<()> {
        let (folder, mark) = (self.folder.join(MARKS), self.mark_of(blob));
        system::ensure_private_folder(&folder).attempted("make", &folder)?;
        File::create(&mark).map(drop).attempted("write", &mark)
    }

    pub(crate) fn is_private(&self, blob: BlobId) -> bool {
        self.mark_of(blob).exists()
    }

    /// Only while no request has the store open, as a mark is made before its blob.
    pub(super) fn drop_marks_unless(&self, is_live: impl Fn(BlobId) -> bool) {
        for mark in self
            .folder
            .join(MARKS)
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
        {
            let blob = BlobId::try_from(mark.file_name().to_string_lossy().into_owned());
            if !blob.is_ok_and(&is_live) {
                let _ = fs::remove_file(mark.path());
            }
        }
    }

    fn mark_of(&self, blob: BlobId) -> PathBuf {
        self.folder.join(MARKS).join(String::from(blob))
    }
}
