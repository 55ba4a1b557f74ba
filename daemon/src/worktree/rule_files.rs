//! Helps git to work in a scratch folder by the project's `.gitignore` and `.gitattributes` files.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::error::{Attempted, Result};
use crate::git::{ATTRIBUTES, RepoPath};
use crate::system;

/// Where the rule files that bear on `paths` would be.
pub(super) fn above<'a>(
    paths: impl IntoIterator<Item = &'a RepoPath>,
    name: &str,
) -> BTreeSet<RepoPath> {
    let mut folders = BTreeSet::from([RepoPath::ROOT]);
    folders.extend(paths.into_iter().flat_map(RepoPath::ancestors));
    folders.iter().map(|folder| folder.join(name)).collect()
}

/// Git runs a filter in the folder that it works in, and a filter's command may name any file of the project.
/// So `tree` gets a link to all else that the worktree at `root` has beside these rule files.
pub(super) fn link_neighbours(
    rule_files: &BTreeSet<RepoPath>,
    root: &Path,
    tree: &Path,
) -> Result<()> {
    let folders: Vec<_> = rule_files.iter().map(RepoPath::parent).collect();
    for folder in &folders {
        fs::create_dir_all(folder.under(tree)).attempted("write in", tree)?;
    }
    for folder in &folders {
        let Ok(neighbours) = fs::read_dir(folder.under(root)) else {
            continue;
        };
        for neighbour in neighbours
            .flatten()
            .filter(|it| it.file_name() != ATTRIBUTES)
        {
            // It fails where `tree` has something of that name.
            let _ = system::symlink(
                neighbour.path(),
                folder.under(tree).join(neighbour.file_name()),
            );
        }
    }
    Ok(())
}
