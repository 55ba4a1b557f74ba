//! Reads what is really at a path. It never goes through a link, which could lead out of the worktree.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::path::Path;

use super::Content;
use crate::error::{Attempted, Code, Result, if_present};
use crate::git::RepoPath;
use crate::store::{BlobId, Store};
use crate::system;

/// A file that shrinks as it is read is read again, this often.
const TRIES: usize = 5;

pub(crate) enum Found {
    Nothing,
    /// A file or a link.
    Leaf(Metadata),
    Folder(u32),
    /// A FIFO, a socket or a device.
    Special,
}

/// It remembers folders, so it serves only until they are changed.
pub(crate) struct Disk<'a> {
    root: &'a Path,
    folders: HashMap<RepoPath, Option<u32>>,
}

impl<'a> Disk<'a> {
    pub(crate) fn new(root: &'a Path) -> Self {
        Self {
            root,
            folders: HashMap::new(),
        }
    }

    pub(crate) fn look(&mut self, path: &RepoPath) -> Result<Found> {
        if self.has_parent(path)? {
            look(&path.under(self.root))
        } else {
            Ok(Found::Nothing)
        }
    }

    /// Whether all that is above it is real folders.
    pub(crate) fn has_parent(&mut self, path: &RepoPath) -> Result<bool> {
        let parent = path.parent();
        Ok(parent.is_root() || self.folder_mode(&parent)?.is_some())
    }

    /// `None` if it is no folder.
    pub(crate) fn folder_mode(&mut self, path: &RepoPath) -> Result<Option<u32>> {
        if let Some(known) = self.folders.get(path) {
            return Ok(*known);
        }
        let mode = if let Found::Folder(mode) = self.look(path)? {
            Some(mode)
        } else {
            None
        };
        self.folders.insert(path.clone(), mode);
        Ok(mode)
    }

    pub(crate) fn note_folders_above(
        &mut self,
        path: &RepoPath,
        modes: &mut BTreeMap<RepoPath, u32>,
    ) -> Result<()> {
        for folder in path.ancestors() {
            modes.extend(self.folder_mode(&folder)?.map(|mode| (folder, mode)));
        }
        Ok(())
    }

    pub(crate) fn is_repository(&mut self, folder: &RepoPath) -> Result<bool> {
        Ok(match self.look(&folder.join(".git"))? {
            Found::Nothing => false,
            Found::Folder(_) => !matches!(self.look(&folder.join(".git/HEAD")), Ok(Found::Nothing)),
            Found::Leaf(_) | Found::Special => true,
        })
    }

    /// With a store, the bytes are copied into it.
    pub(crate) fn read(&mut self, path: &RepoPath, store: Option<&Store>) -> Result<Content> {
        match self.look(path)? {
            Found::Leaf(_) => read(&path.under(self.root), store),
            _ => Ok(Content::Absent),
        }
    }
}

pub(crate) fn look(path: &Path) -> Result<Found> {
    Ok(
        match if_present(path.symlink_metadata()).attempted("look at", path)? {
            None => Found::Nothing,
            Some(metadata) if metadata.is_dir() => {
                Found::Folder(system::permission_bits(&metadata))
            }
            Some(metadata) if metadata.is_file() || metadata.is_symlink() => Found::Leaf(metadata),
            Some(_) => Found::Special,
        },
    )
}

pub(crate) fn read(path: &Path, store: Option<&Store>) -> Result<Content> {
    for _ in 0..TRIES {
        let content = match look(path)? {
            Found::Leaf(metadata) if metadata.is_symlink() => {
                let target = if_present(fs::read_link(path)).attempted("read", path)?;
                target.map(|target| Content::Link {
                    target: target.into(),
                })
            }
            Found::Leaf(_) => read_file(path, store)?,
            _ => Some(Content::Absent),
        };
        if let Some(content) = content {
            return Ok(content);
        }
    }
    let message = format!("{} keeps changing as it is read.", path.display());
    Err(Code::FileUnstable.failed(
        message,
        "Stop the program that writes it, then run the command again.",
    ))
}

/// `None` if it changed under us.
fn read_file(path: &Path, store: Option<&Store>) -> Result<Option<Content>> {
    let Some(mut file) = if_present(system::open_plain_file(path)).attempted("read", path)? else {
        return Ok(None);
    };
    let metadata = file.metadata().attempted("read", path)?;
    let (size, mode) = (metadata.len(), system::permission_bits(&metadata));
    let blob = match store {
        _ if !metadata.is_file() => None,
        Some(store) => store.write_stream(size, &mut file)?,
        None => match BlobId::of(size, &mut file) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => None,
            hashed => Some(hashed.attempted("read", path)?),
        },
    };
    Ok(blob.map(|blob| Content::File { blob, mode, size }))
}
