use std::fs::File;
use std::path::{Path, PathBuf};

use super::record::{Record, padded};
use super::{Index, Layout};
use crate::error::{Attempted, Code, Error, Result, if_present};
use crate::git::Git;
use crate::system::{self, Stamp};

/// No file system takes a path nearly this long, and a damaged version 4 file could otherwise fill the memory.
const LONGEST_PATH: usize = 1 << 16;

impl Git {
    pub(crate) fn index_file(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    /// The worktree's index.
    pub(crate) fn read_index(&self, scratch: &Path) -> Result<Index> {
        let mut index = self.read_plain_index(&self.index_file())?;
        if index.layout != Layout::Plain {
            let copy = scratch.join("unfolded-index");
            let mut file = File::create(&copy).attempted("write", &copy)?;
            let copied = File::open(self.index_file())
                .and_then(|mut real| std::io::copy(&mut real, &mut file));
            copied
                .and_then(|_| index.written.map_or(Ok(()), |time| file.set_modified(time)))
                .attempted("write", &copy)?;
            self.monitored_command("update-index")
                .private_index(&copy)
                .args(["--no-split-index", "--force-write-index"])
                .run()?;
            let unfolded = self.read_plain_index(&copy)?;
            if unfolded.layout != Layout::Plain {
                return Err(unreadable(&copy));
            }
            index = Index {
                layout: index.layout,
                stamp: index.stamp,
                written: index.written,
                ..unfolded
            };
        }
        Ok(index)
    }

    pub(in crate::git) fn read_plain_index(&self, path: &Path) -> Result<Index> {
        let Some(file) = if_present(File::open(path)).attempted("read", path)? else {
            return Ok(Index::empty(self.id_length));
        };
        let metadata = file.metadata().attempted("read", path)?;
        let bytes = system::read_whole(&file, metadata.len()).attempted("read", path)?;
        let index = Index::parse(bytes, self.id_length).ok_or_else(|| unreadable(path))?;
        Ok(Index {
            stamp: Some(Stamp::of(&metadata)),
            written: metadata.modified().ok(),
            ..index
        })
    }
}

fn unreadable(path: &Path) -> Error {
    let message = format!(
        "The index at {} is damaged, or in a format that is too new.",
        path.display()
    );
    Code::IndexUnreadable.failed(
        message,
        "If `git status` works, upgrade pi-refactor. If not, do as git says.",
    )
}

impl Index {
    pub(super) fn empty(id_length: usize) -> Self {
        Self {
            version: 2,
            id_length,
            ..Self::default()
        }
    }

    pub(in crate::git) fn parse(file: Vec<u8>, id_length: usize) -> Option<Self> {
        let body = file.get(..file.len().checked_sub(id_length)?)?;
        let mut rest = body.strip_prefix(b"DIRC")?;
        let version = take_number(&mut rest).filter(|version| (2..=4).contains(version))?;
        let count = take_number(&mut rest)?;
        let mut index = Self {
            version,
            ..Self::empty(id_length)
        };

        let mut path = Vec::new();
        for _ in 0..count {
            let (header, mut tail) = rest.split_at(Record::header_length(rest, id_length)?);
            let (start, length);
            if version == 4 {
                path.truncate(path.len().checked_sub(take_varint(&mut tail)?)?);
                path.extend(
                    tail.split_off(..memchr::memchr(0, tail)?)
                        .filter(|more| path.len() + more.len() < LONGEST_PATH)?,
                );
                (start, length) = (index.bytes.len(), path.len());
                index.bytes.extend_from_slice(header);
                index.bytes.extend_from_slice(&path);
                index.bytes.resize(start + padded(header.len() + length), 0);
                rest = &tail[1..];
            } else {
                (start, length) = (body.len() - rest.len(), memchr::memchr(0, tail)?);
                rest = rest.get(padded(header.len() + length)..)?;
            }
            let record = Record::at(header, id_length);
            if !record.states_length(length) {
                return None;
            }
            index.note_record(record, start);
        }
        while !rest.is_empty() {
            let name = rest.split_off(..4)?;
            let length = take_number(&mut rest)? as usize;
            let content = rest.split_off(..length)?;
            match name {
                b"TREE" => index.cache_tree = Some(content.to_vec()),
                b"REUC" => index.resolve_undo = Some(content.to_vec()),
                b"UNTR" => index.untracked_cache = Some(content.to_vec()),
                b"FSMN" => index.monitor_note = Some(content.to_vec()),
                b"link" => index.layout = Layout::Split,
                b"sdir" => index.layout = Layout::Sparse,
                // A capital marks an extension that may be dropped. Git rebuilds those that it wants.
                _ if name[0].is_ascii_uppercase() => {}
                _ => return None,
            }
        }
        if version != 4 {
            index.bytes = file;
        }
        Some(index)
    }

    /// It needs only the record's header.
    fn note_record(&mut self, record: Record, start: usize) {
        let position = self.starts.len();
        self.starts.push(start);
        if record.is_flagged() {
            self.flagged.push(position);
        }
        if record.is_submodule() {
            self.submodules.push(position);
        }
        if record.stage() != 0 {
            self.unmerged.push(position);
        }
    }
}

pub(super) fn take_number(bytes: &mut &[u8]) -> Option<u32> {
    Some(u32::from_be_bytes(bytes.split_off(..4)?.try_into().ok()?))
}

/// Git's offset encoding: seven bits a byte, and one added for each byte that follows.
pub(super) fn take_varint(bytes: &mut &[u8]) -> Option<usize> {
    let mut value = 0usize;
    loop {
        let byte = *bytes.split_off_first()?;
        value |= usize::from(byte & 0x7F);
        if byte < 0x80 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}
