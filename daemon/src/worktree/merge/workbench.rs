//! Where versions are laid out as files, to be merged. Only what ends up in the result goes into the store.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::PathBuf;

use super::version::Version;
use crate::error::{Attempted, Code, Result};
use crate::git::{Entry, Git, ObjectId, RepoPath};
use crate::store::{BlobId, Side, Store, merge_lines};
use crate::worktree::disk;
use crate::worktree::snapshot::{Content, Staged};

/// A larger file is not merged by its lines.
const LARGEST_MERGE: u64 = 8 << 20;

/// Most merges are only a step to the next, and a file for each would take longer than the merge.
const MERGED_BYTES_IN_MEMORY: usize = 16 << 20;

pub(super) struct Workbench<'a> {
    git: &'a Git,
    pub(super) store: &'a Store,
    folder: PathBuf,
    names_used: usize,
    /// Bytes that the store may not have.
    files: HashMap<BlobId, PathBuf>,
    in_memory: HashMap<BlobId, Vec<u8>>,
    room_in_memory: usize,
    checkouts: HashMap<RepoPath, Vec<(Entry, Content)>>,
    /// Checkouts that may be needed. They come along with the first that is, as git is slow to start.
    pub(super) likely: BTreeMap<RepoPath, Entry>,
    /// Our copies of staged blobs, which `git gc` may have deleted.
    pub(super) copies: HashMap<ObjectId, BlobId>,
}

pub(crate) struct Merged<V = Version> {
    pub(crate) version: V,
    pub(crate) has_conflict: bool,
}

impl Merged {
    fn cleanly(version: &Version) -> Self {
        Self {
            version: version.clone(),
            has_conflict: false,
        }
    }
}

impl<'a> Workbench<'a> {
    pub(super) fn new(git: &'a Git, store: &'a Store, folder: PathBuf) -> Self {
        let (files, in_memory, checkouts, likely, copies) = Default::default();
        Self {
            git,
            store,
            folder,
            names_used: 0,
            files,
            in_memory,
            room_in_memory: MERGED_BYTES_IN_MEMORY,
            checkouts,
            likely,
            copies,
        }
    }

    /// `ours`, with the change from `before` to `after`.
    pub(super) fn merge(
        &mut self,
        path: &RepoPath,
        ours: &Version,
        [before, after]: [&Version; 2],
        winner: Side,
    ) -> Result<Merged> {
        if before.is_like(after) {
            return Ok(Merged::cleanly(ours));
        }
        // Where the change cannot be read, the file as it was left is the safer guess.
        let is_unreadable = [before, after].contains(&&Version::Uncaptured);
        if ours.is_like(before) || ours.is_like(after) || is_unreadable {
            return Ok(Merged::cleanly(after));
        }
        if *ours == Version::Uncaptured {
            return Ok(Merged::cleanly(ours));
        }
        let conflict = Merged {
            version: if winner == Side::Ours { ours } else { after }.clone(),
            has_conflict: true,
        };
        let has_no_lines = |it: &Version| is_submodule(it) || matches!(it, Version::Intended(_));
        if [ours, before, after].into_iter().any(has_no_lines) {
            return Ok(conflict);
        }

        // Filters and line endings can make one file look like two.
        let (mine, old, new) = (
            self.content(path, ours)?,
            self.content(path, before)?,
            self.content(path, after)?,
        );
        if is_alike(&old, &new) && !matches!((before, after), (Version::Raw(_), Version::Raw(_))) {
            return Ok(Merged::cleanly(ours));
        }
        if is_alike(&mine, &old) || is_alike(&mine, &new) {
            return Ok(Merged::cleanly(after));
        }
        let Some((content, has_conflict)) = self.merge_files([&mine, &old, &new], winner)? else {
            return Ok(conflict);
        };
        let version = if content == mine {
            ours.clone()
        } else {
            Version::Raw(content)
        };
        Ok(Merged {
            version,
            has_conflict,
        })
    }

    /// `None` unless all three are files, and one side left the bytes alone or all are text.
    fn merge_files(
        &mut self,
        contents: [&Content; 3],
        winner: Side,
    ) -> Result<Option<(Content, bool)>> {
        let [Some(mine), Some(old), Some(new)] = contents.map(Plain::of) else {
            return Ok(None);
        };
        let mode = if old.mode == new.mode {
            mine.mode
        } else {
            new.mode
        };
        if old.blob == new.blob {
            return Ok(Some((Plain { mode, ..mine }.into(), false)));
        }
        if old.blob == mine.blob {
            return Ok(Some((Plain { mode, ..new }.into(), false)));
        }
        if mine.size.max(old.size).max(new.size) > LARGEST_MERGE {
            return Ok(None);
        }
        let texts = (
            self.bytes(old.blob)?,
            self.bytes(mine.blob)?,
            self.bytes(new.blob)?,
        );
        let Some(merged) = merge_lines(&texts.0, &texts.1, &texts.2, winner) else {
            return Ok(None);
        };
        let size = merged.bytes.len() as u64;
        let blob = self.hold(merged.bytes)?;
        Ok(Some((
            Plain { blob, mode, size }.into(),
            merged.has_conflict,
        )))
    }

    fn hold(&mut self, bytes: Vec<u8>) -> Result<BlobId> {
        let blob = BlobId::of(bytes.len() as u64, &mut &bytes[..]).expect("memory does not fail");
        if let Some(room) = self.room_in_memory.checked_sub(bytes.len()) {
            self.room_in_memory = room;
            self.in_memory.insert(blob, bytes);
            return Ok(blob);
        }
        let file = self.unused_name();
        fs::write(&file, bytes).attempted("write", &file)?;
        self.files.insert(blob, file);
        Ok(blob)
    }

    pub(super) fn are_alike(
        &mut self,
        path: &RepoPath,
        one: &Version,
        other: &Version,
    ) -> Result<bool> {
        Ok(is_alike(
            &self.content(path, one)?,
            &self.content(path, other)?,
        ))
    }

    /// As it would be on disk.
    pub(super) fn content(&mut self, path: &RepoPath, version: &Version) -> Result<Content> {
        let entry = match version {
            Version::Raw(content) => return Ok(content.clone()),
            Version::Uncaptured => return Ok(Content::Absent),
            Version::Checkout(entry) | Version::Intended(entry) => entry,
        };
        if self.checked_out(path, entry).is_none() {
            // A file that is not needed must not stop the one that is.
            let mut likely = std::mem::take(&mut self.likely);
            likely.insert(path.clone(), entry.clone());
            if self.check_out(&likely).is_err() || self.checked_out(path, entry).is_none() {
                self.check_out(&[(path.clone(), entry.clone())].into())?;
            }
        }
        self.checked_out(path, entry).ok_or_else(|| {
            let message = format!(
                "Git did not check out {path}, which holds changes of the task's and of others."
            );
            Code::GitFailed.failed(
                message,
                "See what `git checkout` says of that path. --all takes back both.",
            )
        })
    }

    fn checked_out(&self, path: &RepoPath, entry: &Entry) -> Option<Content> {
        let known = self
            .checkouts
            .get(path)?
            .iter()
            .find(|(known, _)| known == entry);
        known.map(|(_, content)| content.clone())
    }

    fn check_out(&mut self, entries: &BTreeMap<RepoPath, Entry>) -> Result<()> {
        let copies: Vec<_> = entries
            .values()
            .filter_map(|entry| self.copies.get(&entry.id).copied())
            .collect();
        let copies = copies
            .into_iter()
            .map(|copy| self.file(copy))
            .collect::<Result<Vec<_>>>()?;
        self.git.write_blobs(&copies)?;

        let (destination, index) = (self.unused_name(), self.unused_name());
        let paths: Vec<_> = entries.keys().cloned().collect();
        self.git
            .check_out(&paths, entries, &self.git.root, &destination, &index)?;
        for (path, entry) in entries {
            let file = path.under(&destination);
            let content = disk::read(&file, None)?;
            self.files.extend(content.blob().map(|blob| (blob, file)));
            if content.is_present() {
                self.checkouts
                    .entry(path.clone())
                    .or_default()
                    .push((entry.clone(), content));
            }
        }
        Ok(())
    }

    /// Sees that the store has it.
    pub(super) fn keep(&self, content: &Content) -> Result<()> {
        let Some(blob) = content.blob() else {
            return Ok(());
        };
        if let Some(bytes) = self.in_memory.get(&blob) {
            self.store.write_blob(bytes)?;
        } else if let Some(file) = self.files.get(&blob) {
            disk::read(file, Some(self.store))?;
        }
        Ok(())
    }

    /// As `git add` would put it in the index.
    pub(super) fn stage(&mut self, path: &RepoPath, version: &Version) -> Result<Option<Staged>> {
        let entry = match version {
            Version::Checkout(entry) | Version::Intended(entry) => entry.clone(),
            Version::Raw(Content::File { blob, mode, .. }) => {
                let file = self.file(*blob)?;
                let mode = if mode & 0o100 == 0 {
                    0o100644
                } else {
                    0o100755
                };
                self.with_copy(mode, self.git.write_blob_as(path, &file)?)?
            }
            Version::Raw(Content::Link { target }) => {
                let file = self.unused_name();
                let target = target.to_path();
                fs::write(&file, target.as_os_str().as_encoded_bytes())
                    .attempted("write", &file)?;
                self.with_copy(0o120000, self.git.write_blobs(&[file])?.remove(0))?
            }
            Version::Raw(Content::Absent) | Version::Uncaptured => return Ok(None),
        };
        let copy = self.copies.get(&entry.id).copied();
        Ok(Some(Staged {
            entry,
            intent_to_add: matches!(version, Version::Intended(_)),
            copy,
        }))
    }

    fn with_copy(&mut self, mode: u32, id: ObjectId) -> Result<Entry> {
        self.git
            .read_blobs([&id], &self.folder, |id, size, content| {
                self.copies.extend(
                    self.store
                        .write_stream(size, content)?
                        .map(|copy| (id, copy)),
                );
                Ok(())
            })?;
        Ok(Entry { mode, id })
    }

    pub(super) fn bytes(&self, blob: BlobId) -> Result<Vec<u8>> {
        match (self.in_memory.get(&blob), self.files.get(&blob)) {
            (Some(bytes), _) => Ok(bytes.clone()),
            (None, Some(file)) => fs::read(file).attempted("read", file),
            (None, None) => self.store.read_blob(blob),
        }
    }

    fn file(&mut self, blob: BlobId) -> Result<PathBuf> {
        if let Some(file) = self.files.get(&blob) {
            return Ok(file.clone());
        }
        let file = self.unused_name();
        match self.in_memory.get(&blob) {
            Some(bytes) => fs::write(&file, bytes).attempted("write", &file)?,
            None => disk::write_blob(self.store, blob, &file)?,
        }
        Ok(file)
    }

    fn unused_name(&mut self) -> PathBuf {
        self.names_used += 1;
        self.folder.join(self.names_used.to_string())
    }
}

/// An ordinary file.
#[derive(Clone, Copy)]
struct Plain {
    blob: BlobId,
    mode: u32,
    size: u64,
}

impl Plain {
    fn of(content: &Content) -> Option<Self> {
        match *content {
            Content::File { blob, mode, size } => Some(Self { blob, mode, size }),
            _ => None,
        }
    }
}

impl From<Plain> for Content {
    fn from(Plain { blob, mode, size }: Plain) -> Self {
        Self::File { blob, mode, size }
    }
}

/// Alike in all that git would record.
fn is_alike(one: &Content, other: &Content) -> bool {
    match (Plain::of(one), Plain::of(other)) {
        (Some(one), Some(other)) => one.blob == other.blob && (one.mode ^ other.mode) & 0o100 == 0,
        _ => one == other,
    }
}

pub(super) fn is_submodule(version: &Version) -> bool {
    matches!(version, Version::Checkout(entry) if entry.is_submodule())
}
