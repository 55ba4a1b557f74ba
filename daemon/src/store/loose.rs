//! Writes an object as a file of its own. libgit2 would set zlib up and look for new packs each time.
//!
//! Each function takes the store's folder, as some run when the store is no longer open.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use bstr::ByteSlice;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use git2::{ObjectType, Oid};
use tempfile::{Builder, NamedTempFile};

use super::BlobId;
use super::objects::copy_hashing;
use crate::error::{Attempted, Result};
use crate::system;

const SAMPLE_BYTES: u64 = 1 << 20;
const SPARE_DRAFT: &str = "store/objects/tmp_spare";

/// As git hashes it: a header, then its content.
pub(super) struct RawObject {
    pub(super) id: Oid,
    pub(super) bytes: Vec<u8>,
}

impl RawObject {
    pub(super) fn new(id: Oid, kind: ObjectType, content: &[u8]) -> Self {
        let bytes = [header(kind, content.len() as u64).as_bytes(), content].concat();
        Self { id, bytes }
    }

    pub(super) fn write_loose(&self, store: &Path) -> Result<()> {
        let write = || {
            let mut draft = draft(store)?;
            draft.write_all(&deflate(&self.bytes)?)?;
            persist(draft, store, self.id)
        };
        write().attempted("write in", store)
    }
}

/// The next `size` bytes, of which little is in memory at a time. Fewer are an `UnexpectedEof`.
pub(super) fn draft_blob(
    store: &Path,
    size: u64,
    content: &mut dyn Read,
) -> io::Result<(Oid, NamedTempFile)> {
    let mut sample = Vec::new();
    content.take(SAMPLE_BYTES).read_to_end(&mut sample)?;
    // To try it on a video or an archive takes longer than a hook may wait.
    let shrinks = deflate(&sample)?.len() < sample.len() * 9 / 10;
    let level = if shrinks {
        Compression::fast()
    } else {
        Compression::none()
    };
    let mut deflater = ZlibEncoder::new(draft(store)?, level);
    deflater.write_all(header(ObjectType::Blob, size).as_bytes())?;
    let mut content = (&sample[..]).chain(content);
    let id = copy_hashing(ObjectType::Blob, size, &mut content, &mut deflater)?;
    Ok((id, deflater.finish()?))
}

pub(super) fn persist(draft: NamedTempFile, store: &Path, id: Oid) -> io::Result<()> {
    let file = file(store, id);
    system::ensure_private_folder(file.parent().expect("it is in the store"))?;
    Ok(draft.persist(file).map(drop)?)
}

/// The kind and content of raw objects that follow each other, up to any that is torn.
pub(super) fn split_raw(mut bytes: &[u8]) -> impl Iterator<Item = (ObjectType, &[u8])> {
    std::iter::from_fn(move || {
        let (header, rest) = bytes.split_once_str("\0")?;
        let (kind, size) = header.to_str().ok()?.split_once(' ')?;
        let (content, rest) = rest.split_at_checked(size.parse().ok()?)?;
        bytes = rest;
        Some((ObjectType::from_str(kind)?, content))
    })
}

pub(super) fn header(kind: ObjectType, size: u64) -> String {
    format!("{kind} {size}\0")
}

pub(super) fn file(store: &Path, id: Oid) -> PathBuf {
    let hex = String::from(BlobId(id));
    store.join(format!("store/objects/{}/{}", &hex[..2], &hex[2..]))
}

pub(super) fn to_sync(store: &Path, id: Oid) -> Vec<PathBuf> {
    let file = file(store, id);
    file.ancestors().take(3).map(PathBuf::from).collect()
}

/// If a kill leaves it, the collector deletes it.
pub(super) fn draft(store: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::with_prefix_in("tmp_", store.join("store/objects"))
}

/// To make a file is a fifth of a checkpoint's time, so each leaves an empty one for the next, after its reply.
pub(super) fn leave_spare_draft(store: &Path) -> io::Result<()> {
    Ok(draft(store)?.persist(store.join(SPARE_DRAFT)).map(drop)?)
}

/// The rename gives it to one request alone.
pub(super) fn spare_or_new_draft(store: &Path) -> io::Result<NamedTempFile> {
    let take = |path: &Path| {
        fs::rename(store.join(SPARE_DRAFT), path)?;
        let file = File::options().write(true).open(path)?;
        // A copy of the repository made of hard links has the same file.
        let metadata = file.metadata()?;
        let is_unused = metadata.len() == 0 && system::link_count(&metadata) == 1;
        is_unused
            .then_some(file)
            .ok_or(io::ErrorKind::InvalidData.into())
    };
    let taken = Builder::new()
        .prefix("tmp_")
        .make_in(store.join("store/objects"), take);
    taken.or_else(|_| draft(store))
}

fn deflate(bytes: &[u8]) -> io::Result<Vec<u8>> {
    /// To make one takes longer than to write several small objects.
    static SPARE: Mutex<Option<ZlibEncoder<Vec<u8>>>> = Mutex::new(None);
    let spare = || SPARE.lock().expect("nothing panics under this lock");

    let taken = spare().take();
    let mut deflater = taken.unwrap_or_else(|| ZlibEncoder::new(Vec::new(), Compression::fast()));
    deflater.write_all(bytes)?;
    let deflated = deflater.reset(Vec::new())?;
    *spare() = Some(deflater);
    Ok(deflated)
}
