//! Git LFS keeps a file's content beside git's objects, and commits only a pointer to it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::{Git, ObjectId};
use crate::error::{Attempted, Result};

const LONGEST_POINTER: u64 = 1024;

impl Git {
    pub(crate) fn has_lfs_content(&self) -> bool {
        self.lfs_objects().exists()
    }

    fn lfs_objects(&self) -> PathBuf {
        let storage = self.config.value("lfs.storage").unwrap_or(b"lfs");
        let storage = self.common_dir.join(storage.to_path_lossy());
        storage.join("objects")
    }

    /// `None` if `hash` is not a content's name.
    pub(crate) fn lfs_file(&self, hash: &str) -> Option<PathBuf> {
        let is_hash = hash.len() == 64 && hash.bytes().all(|digit| digit.is_ascii_hexdigit());
        is_hash.then(|| {
            self.lfs_objects()
                .join(&hash[..2])
                .join(&hash[2..4])
                .join(hash)
        })
    }

    /// The content that `objects` point to, through any commits and trees that `base` lacks.
    pub(crate) fn lfs_files<'a>(
        &self,
        objects: impl Iterator<Item = &'a ObjectId>,
        base: &ObjectId,
        scratch: &Path,
    ) -> Result<BTreeSet<PathBuf>> {
        let list = self.command("rev-list").args([
            "--objects",
            "--no-object-names",
            "--missing=allow-any",
        ]);
        let list = list.args([
            "--filter=object:type=blob",
            &format!("--filter=blob:limit={LONGEST_POINTER}"),
        ]);
        let list = list.args(["--filter-provided-objects", "--ignore-missing", "--stdin"]);
        let revisions: String = objects
            .filter(|id| !id.is_null())
            .map(|id| format!("{id}\n"))
            .chain([format!("^{}\n", self.tree_ish(base))])
            .collect();
        let small: Vec<_> = list
            .input(revisions)
            .run()?
            .lines()
            .filter_map(ObjectId::parse)
            .collect();
        let mut files = BTreeSet::new();
        self.read_blobs(&small, scratch, |_, _, content| {
            let mut pointer = Vec::new();
            content
                .read_to_end(&mut pointer)
                .attempted("read in", scratch)?;
            let hashes = pointer
                .lines()
                .filter_map(|line| line.strip_prefix(b"oid sha256:")?.to_str().ok());
            files.extend(
                hashes
                    .filter_map(|hash| self.lfs_file(hash))
                    .filter(|file| file.exists()),
            );
            Ok(())
        })?;
        Ok(files)
    }
}
