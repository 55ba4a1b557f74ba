//! Raw bytes in and out. No filter touches them.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use git2::{ErrorCode, ObjectType, Odb, OdbLookupFlags, Oid};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha1::{Digest, Sha1};
use tempfile::NamedTempFile;

use super::loose::{self, RawObject, header};
use super::{Store, is_damage};
use crate::error::{Attempted, Result};
use crate::system::{self, fail_point};

/// A larger blob is never held in memory as it is written.
const STREAMED_OVER: u64 = 16 << 20;

/// Reading has a lower limit, as a delta takes room for its base too.
const READ_WHOLE_UP_TO: u64 = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct BlobId(pub(super) Oid);

impl Serialize for BlobId {
    fn serialize<S: Serializer>(&self, output: S) -> std::result::Result<S::Ok, S::Error> {
        output.serialize_str(&String::from(*self))
    }
}

impl<'de> Deserialize<'de> for BlobId {
    fn deserialize<D: Deserializer<'de>>(input: D) -> std::result::Result<Self, D::Error> {
        let bytes: [u8; 20] = hex::deserialize(input)?;
        Ok(Self(Oid::from_bytes(&bytes).expect("an id is 20 bytes")))
    }
}

impl TryFrom<String> for BlobId {
    type Error = git2::Error;

    fn try_from(hex: String) -> std::result::Result<Self, git2::Error> {
        Oid::from_bytes(&hex::decode(hex).unwrap_or_default()).map(Self)
    }
}

impl From<BlobId> for String {
    fn from(id: BlobId) -> Self {
        let mut digits = vec![0; 40];
        hex::encode_to_slice(id.0.as_bytes(), &mut digits).expect("an id is 20 bytes");
        Self::from_utf8(digits).expect("digits are text")
    }
}

impl BlobId {
    /// The id that the next `size` bytes would have. Fewer are an `UnexpectedEof`.
    pub(crate) fn of(size: u64, content: &mut dyn Read) -> io::Result<Self> {
        copy_hashing(ObjectType::Blob, size, content, &mut io::sink()).map(Self)
    }
}

impl Store {
    pub(crate) fn write_blob(&self, bytes: &[u8]) -> Result<BlobId> {
        self.write_object(ObjectType::Blob, bytes).map(BlobId)
    }

    /// Stores the next `size` bytes. `None` if there were fewer.
    pub(crate) fn write_stream(&self, size: u64, content: &mut dyn Read) -> Result<Option<BlobId>> {
        let mut content = content.take(size);
        if size <= STREAMED_OVER {
            let mut bytes = Vec::with_capacity(size as usize);
            content
                .read_to_end(&mut bytes)
                .attempted("copy a file into", &self.folder)?;
            return (content.limit() == 0)
                .then(|| self.write_blob(&bytes))
                .transpose();
        }
        fail_point("write-object")?;
        let (id, draft) = match loose::draft_blob(&self.folder, size, &mut content) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(None),
            drafted => drafted.attempted("copy a file into", &self.folder)?,
        };
        if !self.holds(BlobId(id))? {
            loose::persist(draft, &self.folder, id).attempted("write in", &self.folder)?;
            self.note_added(ObjectType::Blob, size);
            self.note_whole(id);
        }
        Ok(Some(BlobId(id)))
    }

    pub(crate) fn read_blob(&self, id: BlobId) -> Result<Vec<u8>> {
        self.write_if_held_back(id.0)?;
        let odb = self.odb()?;
        let object = odb.read(id.0).map_err(|error| self.failure(&error))?;
        Ok(object.data().to_vec())
    }

    /// Checks the bytes against their id. The inner error is the sink's.
    pub(crate) fn copy_blob(&self, id: BlobId, sink: &mut dyn Write) -> Result<io::Result<()>> {
        self.write_if_held_back(id.0)?;
        self.copy_object(id.0, sink)
            .map_err(|error| self.failure(&error))
    }

    /// Whether the blob is here and whole. If so, the next name that is written covers it.
    pub(crate) fn holds(&self, BlobId(id): BlobId) -> Result<bool> {
        if self.whole.borrow().contains(&id) {
            return Ok(true);
        }
        if let Some(is_checked) = self.named.borrow_mut().get_mut(&id) {
            *is_checked = *is_checked || self.is_still_whole(id);
            if *is_checked {
                return Ok(true);
            }
        }
        // No object moves while a request has the store open, so there is no need to look for new packs.
        if !self.odb()?.exists_ext(id, OdbLookupFlags::NO_REFRESH) {
            self.named.borrow_mut().remove(&id);
            return Ok(false);
        }
        let found = self.copy_object(id, &mut io::sink());
        if found.is_err() {
            // If it is stored again, it must be synced again.
            self.named.borrow_mut().remove(&id);
        }
        match found {
            Ok(_) => self.note_whole(id),
            Err(error) if error.code() == ErrorCode::NotFound => return Ok(false),
            // A power cut or a bad disk leaves such an object. It must make way for a whole one.
            Err(error)
                if is_damage(&error) && std::fs::remove_file(self.loose_file(id)).is_ok() =>
            {
                // That must not wait for a name, which this request may never write.
                self.write_held_back()?;
                return Ok(false);
            }
            Err(error) => return Err(self.failure(&error)),
        }
        Ok(true)
    }

    pub(crate) fn distrust(&self, ids: impl IntoIterator<Item = BlobId>) {
        for BlobId(id) in ids {
            self.named.borrow_mut().remove(&id);
        }
    }

    /// For blobs that a name leads to already. One that was found whole is not read again until its file changes.
    pub(crate) fn trust(&self, ids: impl IntoIterator<Item = BlobId>) {
        let mut named = self.named.borrow_mut();
        for BlobId(id) in ids {
            named.entry(id).or_default();
        }
    }

    pub(super) fn write_object(&self, kind: ObjectType, bytes: &[u8]) -> Result<Oid> {
        let id = copy_hashing(kind, bytes.len() as u64, &mut &*bytes, &mut io::sink())
            .expect("memory does not fail");
        if !self.holds(BlobId(id))? {
            fail_point("write-object")?;
            let object = RawObject::new(id, kind, bytes);
            self.note_added(kind, bytes.len() as u64);
            if let Some(object) = self.hold_back(object) {
                self.write_now(&object)?;
            }
        }
        Ok(id)
    }

    pub(super) fn write_now(&self, object: &RawObject) -> Result<()> {
        object.write_loose(&self.folder)?;
        self.note_whole(object.id);
        Ok(())
    }

    pub(super) fn draft(&self) -> io::Result<NamedTempFile> {
        loose::draft(&self.folder)
    }

    /// Makes all that was written so far outlast a power cut.
    pub(crate) fn sync(&self) -> Result<()> {
        self.write_held_back()?;
        system::sync_paths(&self.take_unsynced())
    }

    /// Has these synced along with its own files, before the next name is written.
    pub(crate) fn sync_along(&self, paths: impl IntoIterator<Item = PathBuf>) {
        self.unsynced.borrow_mut().extend(paths);
    }

    /// The caller must write them out before any name is written.
    pub(crate) fn take_unsynced(&self) -> Vec<PathBuf> {
        self.unsynced.take().into_iter().collect()
    }

    fn copy_object(
        &self,
        id: Oid,
        sink: &mut dyn Write,
    ) -> std::result::Result<io::Result<()>, git2::Error> {
        let odb = self.repository.odb()?;
        let (size, kind) = odb.read_header(id)?;
        let size = size as u64;
        if size <= READ_WHOLE_UP_TO {
            return Ok(sink.write_all(odb.read(id)?.data()));
        }
        let mut copy = |content: &mut dyn Read| copy_hashing(kind, size, content, sink);
        let copied = if self.loose_file(id).exists() {
            copy(&mut odb.reader(id)?.0)
        } else {
            // libgit2 streams only loose objects.
            let streamed = self
                .git()
                .and_then(|git| git.stream_blob(&id.to_string(), copy));
            let (code, class) = (ErrorCode::GenericError, git2::ErrorClass::Os);
            streamed.map_err(|error| git2::Error::new(code, class, error.message))?
        };
        match copied {
            Ok(found) if found == id => Ok(Ok(())),
            Err(error) if error.raw_os_error().is_some() => Ok(Err(error)),
            _ => Err(git2::Error::from_str(&format!(
                "object {id} does not match its id"
            ))),
        }
    }

    pub(super) fn raw_size(&self, id: Oid) -> Result<u64> {
        let header = self.odb()?.read_header(id);
        let (size, _) = header.map_err(|error| self.failure(&error))?;
        Ok(size as u64)
    }

    /// When its loose file was.
    pub(super) fn written(&self, id: Oid) -> SystemTime {
        let time = self
            .loose_file(id)
            .metadata()
            .and_then(|file| file.modified());
        time.unwrap_or(SystemTime::UNIX_EPOCH)
    }

    fn note_whole(&self, id: Oid) {
        self.whole.borrow_mut().insert(id);
        self.remember_whole(id);
        if self.named.borrow().contains_key(&id) {
            return;
        }
        self.unsynced
            .borrow_mut()
            .extend(loose::to_sync(&self.folder, id));
    }

    pub(super) fn loose_file(&self, id: Oid) -> PathBuf {
        loose::file(&self.folder, id)
    }

    pub(super) fn odb(&self) -> Result<Odb<'_>> {
        self.repository.odb().map_err(|error| self.failure(&error))
    }
}

pub(super) fn copy_hashing(
    kind: ObjectType,
    size: u64,
    content: &mut dyn Read,
    sink: &mut dyn Write,
) -> io::Result<Oid> {
    let mut hasher = Sha1::new_with_prefix(header(kind, size));
    let mut buffer = vec![0; size.min(1 << 16) as usize];
    let mut left = size;
    while left > 0 {
        let piece = &mut buffer[..left.min(1 << 16) as usize];
        content.read_exact(piece)?;
        hasher.update(&piece);
        sink.write_all(piece)?;
        left -= piece.len() as u64;
    }
    Ok(Oid::from_bytes(&hasher.finalize()).expect("an id is a SHA-1"))
}
