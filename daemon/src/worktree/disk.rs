//! Reads what is really at a path. It never goes through a link, which could lead out of the worktree.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File, Metadata};
use std::io::ErrorKind;
use std::path::Path;

use pi_refactor_protocol::OsText;
use serde::{Deserialize, Serialize};

use crate::error::{Attempted, Code, Result, if_present};
use crate::git::RepoPath;
use crate::store::{BlobId, Store};
use crate::system::{self, Stamp, fail_point};

/// A file that shrinks as it is read is read again, this often.
const TRIES: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", try_from = "ContentFields")]
pub(crate) enum Content {
    File {
        blob: BlobId,
        mode: u32,
        size: u64,
    },
    Link {
        target: OsText,
    },
    /// Neither a file nor a link. There may be a folder.
    Absent,
}

/// A snapshot may have thousands, and serde reads a tagged enum through a buffer.
#[derive(Deserialize)]
struct ContentFields {
    kind: ContentKind,
    blob: Option<BlobId>,
    mode: Option<u32>,
    size: Option<u64>,
    target: Option<OsText>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum ContentKind {
    File,
    Link,
    Absent,
}

impl TryFrom<ContentFields> for Content {
    type Error = &'static str;

    fn try_from(it: ContentFields) -> std::result::Result<Self, Self::Error> {
        match (it.kind, it.blob.zip(it.mode).zip(it.size), it.target) {
            (ContentKind::File, Some(((blob, mode), size)), _) => {
                Ok(Self::File { blob, mode, size })
            }
            (ContentKind::Link, _, Some(target)) => Ok(Self::Link { target }),
            (ContentKind::Absent, ..) => Ok(Self::Absent),
            _ => Err("a file or a link lacks a field"),
        }
    }
}

impl Content {
    /// Makes a new file or link from the store.
    pub(super) fn write(&self, store: &Store, file: &Path) -> Result<()> {
        fail_point("stage-file")?;
        match self {
            Self::File { blob, mode, .. } => {
                write_blob(store, *blob, file)?;
                system::set_permission_bits(file, *mode).attempted("write", file)
            }
            Self::Link { target } => {
                system::symlink(target.to_path(), file).attempted("write", file)
            }
            Self::Absent => Ok(()),
        }
    }

    pub(crate) fn blob(&self) -> Option<BlobId> {
        if let Self::File { blob, .. } = self {
            Some(*blob)
        } else {
            None
        }
    }

    pub(super) fn is_stored(&self, store: &Store) -> Result<bool> {
        self.blob().map_or(Ok(true), |blob| store.holds(blob))
    }

    /// Whether these are an ignored file's bytes, under whatever name.
    pub(crate) fn is_private(&self, store: &Store) -> bool {
        self.blob().is_some_and(|blob| store.is_private(blob))
    }

    pub(crate) fn is_present(&self) -> bool {
        *self != Self::Absent
    }

    pub(crate) fn size(&self) -> u64 {
        if let Self::File { size, .. } = self {
            *size
        } else {
            0
        }
    }
}

pub(super) enum Found {
    Nothing,
    /// A file or a link.
    Leaf(Metadata),
    Folder(u32),
    /// A FIFO, a socket or a device.
    Special,
}

/// It remembers folders, so it serves only until they are changed.
pub(super) struct Disk<'a> {
    root: &'a Path,
    folders: HashMap<RepoPath, Option<u32>>,
}

impl<'a> Disk<'a> {
    pub(super) fn new(root: &'a Path) -> Self {
        Self {
            root,
            folders: HashMap::new(),
        }
    }

    pub(super) fn look(&mut self, path: &RepoPath) -> Result<Found> {
        if self.has_parent(path)? {
            look(&path.under(self.root))
        } else {
            Ok(Found::Nothing)
        }
    }

    /// `None` unless it is a file or a link.
    pub(super) fn stamp(&mut self, path: &RepoPath) -> Result<Option<Stamp>> {
        Ok(match self.look(path)? {
            Found::Leaf(file) => Some(Stamp::of(&file)),
            _ => None,
        })
    }

    pub(super) fn is_leaf(&mut self, path: &RepoPath) -> Result<bool> {
        Ok(self.stamp(path)?.is_some())
    }

    pub(super) fn is_plain_file(&mut self, path: &RepoPath) -> bool {
        matches!(self.look(path), Ok(Found::Leaf(file)) if file.is_file())
    }

    pub(super) fn is_vacant(&mut self, path: &RepoPath) -> Result<bool> {
        Ok(matches!(self.look(path)?, Found::Nothing))
    }

    /// Whether all that is above it is real folders.
    pub(super) fn has_parent(&mut self, path: &RepoPath) -> Result<bool> {
        let parent = path.parent();
        Ok(parent.is_root() || self.folder_mode(&parent)?.is_some())
    }

    /// `None` if it is no folder.
    pub(super) fn folder_mode(&mut self, path: &RepoPath) -> Result<Option<u32>> {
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

    pub(super) fn note_folders_above(
        &mut self,
        path: &RepoPath,
        modes: &mut BTreeMap<RepoPath, u32>,
    ) -> Result<()> {
        for folder in path.ancestors() {
            modes.extend(self.folder_mode(&folder)?.map(|mode| (folder, mode)));
        }
        Ok(())
    }

    pub(super) fn is_repository(&mut self, folder: &RepoPath) -> Result<bool> {
        Ok(match self.look(&folder.join(".git"))? {
            Found::Nothing => false,
            Found::Folder(_) => !matches!(self.look(&folder.join(".git/HEAD")), Ok(Found::Nothing)),
            Found::Leaf(_) | Found::Special => true,
        })
    }

    /// With a store, the bytes are copied into it.
    pub(super) fn read(&mut self, path: &RepoPath, store: Option<&Store>) -> Result<Content> {
        match self.look(path)? {
            Found::Leaf(_) => read(&path.under(self.root), store),
            _ => Ok(Content::Absent),
        }
    }
}

pub(super) fn look(path: &Path) -> Result<Found> {
    let metadata = if_present(path.symlink_metadata()).attempted("look at", path)?;
    Ok(match metadata {
        None => Found::Nothing,
        Some(found) if found.is_dir() => Found::Folder(system::permission_bits(&found)),
        Some(found) if found.is_file() || found.is_symlink() => Found::Leaf(found),
        Some(_) => Found::Special,
    })
}

pub(super) fn read(path: &Path, store: Option<&Store>) -> Result<Content> {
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

pub(super) fn write_blob(store: &Store, blob: BlobId, file: &Path) -> Result<()> {
    let mut sink = File::create_new(file).attempted("write", file)?;
    store.copy_blob(blob, &mut sink)?.attempted("write", file)
}
