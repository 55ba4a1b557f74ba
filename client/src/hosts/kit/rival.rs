//! Finds what else answers to our command's name.

use std::fs;
use std::path::{Path, PathBuf};

pub(crate) const SKILL: &str = "skills/refactor/SKILL.md";
pub(crate) const COMMAND: &str = "commands/refactor.md";

/// In the description of each command and skill that we install.
pub(crate) const OUR_MARK: &str = "(pi-refactor)";

/// The folders with these names in `cwd`, and above it as far as the worktree's root.
pub(crate) fn in_project(cwd: &Path, names: &[&str]) -> Vec<PathBuf> {
    let is_root = |folder: &Path| folder.join(".git").exists();
    let depth = cwd.ancestors().position(is_root).unwrap_or(0);
    let mut folders = Vec::new();
    for folder in cwd.ancestors().take(depth + 1) {
        folders.extend(names.iter().map(|name| folder.join(name)));
    }
    folders
}

/// The first file with one of these names that is not ours.
pub(crate) fn find(folders: &[PathBuf], names: &[&str]) -> Option<PathBuf> {
    let is_foreign =
        |path: &PathBuf| fs::read_to_string(path).is_ok_and(|text| !text.contains(OUR_MARK));
    folders
        .iter()
        .flat_map(|folder| names.iter().map(|name| folder.join(name)))
        .find(is_foreign)
}
