//! Paths as a user or a transcript gives them.

use std::path::{Component, Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use pi_refactor_protocol::OsText;

use crate::error::{Code, Result};
use crate::git::RepoPath;
use crate::worktree::Worktree;

pub(super) const PATH_HINT: &str =
    "Name a path in the worktree. A relative one starts at the folder that you are in.";

/// A file's time can lag the clock by this much.
pub(super) const CLOCK_TICK: SignedDuration = SignedDuration::from_millis(5);

/// With the links above it followed, so that two spellings of one file compare equal.
pub(super) fn real_path(cwd: &OsText, given: &OsText) -> PathBuf {
    let path = cwd.to_path().join(given.to_path());
    let in_real_folder =
        |path: &Path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    in_real_folder(&path).unwrap_or(path)
}

/// The caller's own folder.
pub(super) fn standing_in(worktree: &Worktree, cwd: &OsText) -> RepoPath {
    repo_path(worktree, cwd, &OsText::default()).unwrap_or(RepoPath::ROOT)
}

pub(super) fn repo_path(worktree: &Worktree, cwd: &OsText, given: &OsText) -> Result<RepoPath> {
    path_in(&worktree.git.root, cwd, given)
}

/// The last part is not followed, as it may be a link that is meant itself, or may not exist.
pub(super) fn path_in(root: &Path, cwd: &OsText, given: &OsText) -> Result<RepoPath> {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut path = PathBuf::new();
    for part in real(&cwd.to_path()).join(given.to_path()).components() {
        if !path.starts_with(root) {
            path = real(&path);
        }
        match part {
            Component::ParentDir => drop(path.pop()),
            part => path.push(part),
        }
    }
    match path.strip_prefix(root).map(RepoPath::from_relative) {
        Ok(inside) if inside.is_root() || inside.stays_inside() => Ok(inside),
        _ => {
            let message = format!("{} is not in this worktree.", given.to_path().display());
            Err(Code::OutsideWorktree.usage(message, PATH_HINT))
        }
    }
}

pub(super) fn last_written(file: &Path) -> Option<Timestamp> {
    let modified = file.metadata().ok()?.modified().ok()?;
    Timestamp::try_from(modified).ok()
}
