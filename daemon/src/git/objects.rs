//! Content into and out of the repository, through its filters or past them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use sha1::Digest;

use super::names::{c_quoted, nul_separated};
use super::{Entry, Git, Index, ObjectId, RepoPath, unexpected_output};
use crate::error::{Attempted, Result};
use crate::system::{self, fail_point};

impl Git {
    /// The id that such an object has in this repository.
    pub(crate) fn hash_object(&self, kind: &str, content: &[u8]) -> ObjectId {
        let object = [format!("{kind} {}\0", content.len()).as_bytes(), content].concat();
        match self.id_length {
            20 => ObjectId::from_raw(&sha1::Sha1::digest(object)),
            _ => ObjectId::from_raw(&sha2::Sha256::digest(object)),
        }
    }

    /// Streams each blob with its size, unfiltered. One that the repository lacks is passed over.
    pub(crate) fn read_blobs<'a>(
        &self,
        ids: impl IntoIterator<Item = &'a ObjectId>,
        scratch: &Path,
        mut take: impl FnMut(ObjectId, u64, &mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        let request: String = ids.into_iter().map(|id| format!("{id}\n")).collect();
        if request.is_empty() {
            return Ok(());
        }
        let mut spool = tempfile::tempfile_in(scratch).attempted("write in", scratch)?;
        let sink = spool.try_clone().attempted("write in", scratch)?;
        self.command("cat-file")
            .args(["--batch", "--buffer"])
            .input(request)
            .output_to(sink)
            .run()?;
        spool.rewind().attempted("read in", scratch)?;
        let mut spool = BufReader::new(spool);
        loop {
            let mut header = String::new();
            if io::BufRead::read_line(&mut spool, &mut header).attempted("read in", scratch)? == 0 {
                return Ok(());
            }
            let blob = match header.split_whitespace().collect::<Vec<_>>()[..] {
                [_, "missing"] => continue,
                [id, _, size] => ObjectId::parse(id.as_bytes()).zip(size.parse().ok()),
                _ => None,
            };
            let (id, size) = blob.ok_or_else(|| unexpected_output("cat-file"))?;
            let mut content = (&mut spool).take(size);
            take(id, size, &mut content)?;
            // What was not read, and the newline after it.
            content.set_limit(content.limit() + 1);
            io::copy(&mut content, &mut io::sink()).attempted("read in", scratch)?;
        }
    }

    /// Adds the files' bytes as blobs, unfiltered.
    pub(crate) fn write_blobs(&self, files: &[PathBuf]) -> Result<Vec<ObjectId>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        fail_point("write-blobs")?;
        let paths: String = files
            .iter()
            .map(|file| c_quoted(file.as_os_str().as_encoded_bytes()) + "\n")
            .collect();
        let hash =
            self.command("hash-object")
                .durable()
                .args(["-w", "--no-filters", "--stdin-paths"]);
        let ids: Option<Vec<_>> = hash
            .input(paths)
            .run()?
            .lines()
            .map(ObjectId::parse)
            .collect();
        ids.ok_or_else(|| unexpected_output("hash-object"))
    }

    /// Adds the files in `work_tree` as `git add` would, and gives their entries. `known` is what the index holds for
    /// them and for their `.gitattributes`, which bears on modes and line endings. A name that git will not index
    /// gets no entry. The blobs are not synced: see `loose_files`.
    pub(crate) fn add_files(
        &self,
        paths: &[RepoPath],
        known: &BTreeMap<RepoPath, Entry>,
        work_tree: &Path,
        index: &Path,
    ) -> Result<BTreeMap<RepoPath, Entry>> {
        if paths.is_empty() {
            return Ok(BTreeMap::new());
        }
        fail_point("add-files")?;
        self.write_index_of(known, index)?;
        let add = self
            .command("update-index")
            .private_index(index)
            .work_tree(work_tree);
        let add = add
            .config("core.safecrlf=false")
            .config("core.ignoreCase=false")
            .config("core.sparseCheckout=false");
        add.args(["--add", "--remove", "--replace", "-z", "--stdin"])
            .input(nul_separated(paths))
            .run()?;
        let added = self.read_plain_index(index)?;
        Ok(paths
            .iter()
            .filter_map(|path| Some((path.clone(), added.slot(path)?.entry)))
            .collect())
    }

    /// A plain file's entry and bytes, with no process. `None` unless git would add it just as it is.
    pub(crate) fn read_unconverted(
        &self,
        path: &RepoPath,
        index: &Index,
        most_bytes: u64,
    ) -> Option<(Entry, Vec<u8>)> {
        let file = system::open_plain_file(&path.under(&self.root)).ok()?;
        let metadata = file.metadata().ok().filter(|it| it.is_file())?;
        let is_executable = system::permission_bits(&metadata) & 0o100 != 0;
        let mode = if is_executable { 0o100755 } else { 0o100644 };
        // Any other mode depends on git's settings.
        let expected = index.slot(path).map_or(0o100644, |slot| slot.entry.mode);
        if mode != expected || metadata.len() > most_bytes || self.may_convert(path, index) {
            return None;
        }
        let mut bytes = Vec::new();
        file.take(most_bytes + 1).read_to_end(&mut bytes).ok()?;
        let is_as_it_is = bytes.len() as u64 <= most_bytes && !bytes.contains(&b'\r');
        let id = is_as_it_is.then(|| self.hash_object("blob", &bytes))?;
        Some((Entry { mode, id }, bytes))
    }

    /// What to sync so that the object outlasts a power cut, if it is loose. Git would sync them one at a time.
    pub(crate) fn loose_files(&self, id: &ObjectId) -> [PathBuf; 3] {
        let objects = self.common_dir.join("objects");
        let (folder, name) = id.as_str().split_at(2);
        [
            objects.join(folder).join(name),
            objects.join(folder),
            objects,
        ]
    }

    /// Writes `paths` under `destination` as a checkout would, with the `.gitattributes` files of `work_tree`, or
    /// failing those of `entries`. Gives git's complaints, such as an optional filter that failed.
    pub(crate) fn check_out(
        &self,
        paths: &[RepoPath],
        entries: &BTreeMap<RepoPath, Entry>,
        work_tree: &Path,
        destination: &Path,
        index: &Path,
    ) -> Result<Vec<String>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        fail_point("check-out")?;
        let plain = |name| {
            self.command(name)
                .private_index(index)
                .config("core.sparseCheckout=false")
        };
        if entries.keys().all(is_safe_everywhere) {
            self.write_index_of(entries, index)?;
        } else {
            // Git makes this index itself, so that it passes over each name that is unsafe on this system.
            let mut lines = Vec::new();
            for (path, Entry { mode, id }) in entries {
                lines.extend(
                    [
                        format!("{mode:o} {id}\t").as_bytes(),
                        path.as_bytes(),
                        b"\0",
                    ]
                    .concat(),
                );
            }
            plain("update-index")
                .args(["-z", "--index-info"])
                .input(lines)
                .run()?;
        }

        let mut prefix = OsString::from("--prefix=");
        prefix.push(destination.join(""));
        let checkout = plain("checkout-index")
            .work_tree(work_tree)
            .arg(prefix)
            .args(["--force", "-z", "--stdin"]);
        let complaints = checkout.input(nul_separated(paths)).succeed()?.stderr;
        let errors = complaints
            .lines()
            .filter_map(|line| line.strip_prefix(b"error: "));
        Ok(errors
            .map(|error| format!("Git reported: {}", error.as_bstr()))
            .collect())
    }
}

/// No file system takes such a name for `.git` or `.gitmodules`.
pub(crate) fn is_safe_everywhere(path: &RepoPath) -> bool {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"/._-+@ ".contains(byte);
    let is_like_gits = |part: &[u8]| part.to_ascii_lowercase().starts_with(b".git");
    path.stays_inside()
        && path.as_bytes().iter().all(is_plain)
        && !path.as_bytes().split_str("/").any(is_like_gits)
}
