//! Gives a racer its own copies of what git leaves out of a new worktree: dependencies, build caches, submodules.
//!
//! A link would let one racer spoil another's. Where the file system has reflinks, `fs::copy` uses them.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};

use pi_refactor_protocol::{OsText, RaceBegun};
use walkdir::{DirEntry, WalkDir};

use crate::supervised::Stop;

pub(super) struct Copies {
    source: PathBuf,
    paths: Vec<PathBuf>,
    pub(super) bytes: u64,
    /// Those that do not fit in the limit.
    pub(super) left_out: Vec<PathBuf>,
}

impl Copies {
    /// All that is named in `.worktreeinclude`, and of the rest as much as `limit` allows, smallest first.
    pub(super) fn choose(race: &RaceBegun, limit: u64) -> Self {
        let source = race.worktree.to_path();
        let mut paths: Vec<_> = race.included.iter().map(OsText::to_path).collect();
        let sizes = paths.iter().map(|path| size(&source.join(path), u64::MAX));
        let named_bytes: u64 = sizes.sum();
        let others = race.lacking.iter().map(OsText::to_path);
        let mut others: Vec<_> = others
            .map(|path| (size(&source.join(&path), limit), path))
            .collect();
        others.sort();
        let (mut bytes, mut left_out) = (0, Vec::new());
        for (size, path) in others {
            if bytes + size <= limit {
                bytes += size;
                paths.push(path);
            } else {
                left_out.push(path);
            }
        }
        Self {
            source,
            paths,
            bytes: named_bytes + bytes,
            left_out,
        }
    }

    /// Replaces nothing that is there.
    pub(super) fn make(&self, worktree: &Path, stop: &Stop) -> io::Result<()> {
        for path in &self.paths {
            if !make_parents(worktree, path)? {
                continue;
            }
            let mut entries = walk(&self.source.join(path));
            while let Some(entry) = entries.next() {
                if stop.is_set() {
                    return Ok(());
                }
                let Ok(entry) = entry else { continue };
                if !self.copy(&entry, worktree)? && entry.file_type().is_dir() {
                    entries.skip_current_dir();
                }
            }
        }
        Ok(())
    }

    /// False if something else is in its place.
    fn copy(&self, entry: &DirEntry, worktree: &Path) -> io::Result<bool> {
        let path = entry
            .path()
            .strip_prefix(&self.source)
            .expect("it was found there");
        let destination = worktree.join(path);
        if let Ok(present) = destination.symlink_metadata() {
            return Ok(present.is_dir());
        }
        let copied = match entry.file_type() {
            kind if kind.is_dir() => fs::create_dir(&destination),
            kind if kind.is_symlink() => self.copy_link(entry.path(), &destination, worktree),
            kind if kind.is_file() => copy_file(entry, &destination),
            _ => Ok(()),
        };
        // The first worktree is in use, so files come and go there.
        let is_passed_over = |kind| {
            matches!(
                kind,
                io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied
            )
        };
        match copied {
            Err(error) if is_passed_over(error.kind()) => Ok(false),
            Err(error) => Err(io::Error::new(
                error.kind(),
                format!("{}: {error}", path.display()),
            )),
            Ok(()) => Ok(true),
        }
    }

    /// One that leads into the first worktree leads into the copy. One that leads elsewhere still does.
    fn copy_link(&self, link: &Path, destination: &Path, worktree: &Path) -> io::Result<()> {
        let target = fs::read_link(link)?;
        let place = without_dots(&link.with_file_name(&target));
        match place.strip_prefix(&self.source) {
            Ok(_) if target.is_relative() => symlink(target, destination),
            Ok(inside) => symlink(worktree.join(inside), destination),
            Err(_) => symlink(place, destination),
        }
    }
}

/// A `.git` file would tie the copy to the first worktree's index.
fn walk(root: &Path) -> walkdir::FilterEntry<fn(&DirEntry) -> bool> {
    let entries = WalkDir::new(root).follow_root_links(false).into_iter();
    entries.filter_entry(|entry| entry.file_name() != ".git" || entry.file_type().is_dir())
}

/// Stops counting once it is past `limit`.
fn size(root: &Path, limit: u64) -> u64 {
    let mut bytes = 0;
    for entry in walk(root)
        .flatten()
        .filter(|entry| entry.file_type().is_file())
    {
        bytes += entry.metadata().map_or(0, |file| file.len());
        if bytes > limit {
            break;
        }
    }
    bytes
}

/// False if the way is barred by a file, or by a link, which could lead out of the worktree.
fn make_parents(worktree: &Path, path: &Path) -> io::Result<bool> {
    let mut folder = worktree.to_owned();
    for name in path.parent().into_iter().flatten() {
        folder.push(name);
        match folder.symlink_metadata() {
            Ok(present) if present.is_dir() => {}
            Ok(_) => return Ok(false),
            Err(_) => fs::create_dir(&folder)?,
        }
    }
    Ok(true)
}

/// Build tools go by modification times.
fn copy_file(entry: &DirEntry, destination: &Path) -> io::Result<()> {
    let modified = entry.metadata()?.modified()?;
    fs::copy(entry.path(), destination)?;
    File::open(destination)?.set_modified(modified)
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(plain.pop()),
            other => plain.push(other),
        }
    }
    plain
}
