//! Lets git judge paths by the target's `.gitignore` or `.gitattributes` files before any is in place.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::wanted::{OnDisk, Source};
use crate::error::{Attempted, Result};
use crate::git::{Index, ObjectId, RepoPath};
use crate::system;
use crate::worktree::Worktree;
use crate::worktree::snapshot::disk::{Disk, Found};

pub(crate) const IGNORE: &str = ".gitignore";
pub(crate) const ATTRIBUTES: &str = ".gitattributes";

/// The rule files that the target has otherwise than the disk does.
#[derive(Default)]
pub(super) struct RuleChanges(BTreeMap<RepoPath, OnDisk>);

impl RuleChanges {
    pub(super) fn among(changes: &BTreeMap<RepoPath, OnDisk>, name: &str) -> Self {
        let rules = changes
            .iter()
            .filter(|(path, _)| path.file_name() == name.as_bytes());
        Self(
            rules
                .map(|(path, wanted)| (path.clone(), wanted.clone()))
                .collect(),
        )
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The tracked files that these rules bear on, and that were written after `time`.
    pub(super) fn files_written_since(
        &self,
        time: Option<Timestamp>,
        index: &Index,
        disk: &mut Disk,
    ) -> Result<BTreeSet<RepoPath>> {
        let mut written = BTreeSet::new();
        let Some(time) = time else { return Ok(written) };
        let is_later = |file: &Metadata| {
            file.modified()
                .ok()
                .and_then(|it| Timestamp::try_from(it).ok())
                > Some(time)
        };
        let folders: Vec<_> = self.0.keys().map(RepoPath::parent).collect();
        for path in folders.iter().flat_map(|folder| index.paths_inside(folder)) {
            if matches!(disk.look(&path)?, Found::Leaf(file) if is_later(&file)) {
                written.insert(path);
            }
        }
        Ok(written)
    }
}

/// Where the rule files that bear on `paths` would be.
pub(crate) fn above<'a>(
    paths: impl IntoIterator<Item = &'a RepoPath>,
    name: &str,
) -> BTreeSet<RepoPath> {
    let folders: BTreeSet<_> = paths
        .into_iter()
        .flat_map(RepoPath::ancestors)
        .chain([RepoPath::ROOT])
        .collect();
    folders.iter().map(|folder| folder.join(name)).collect()
}

impl Worktree<'_> {
    /// A folder that holds those rule files as the target has them: the worktree itself, if none changes.
    pub(super) fn rule_tree(
        &self,
        rule_files: &BTreeSet<RepoPath>,
        changes: &RuleChanges,
    ) -> Result<PathBuf> {
        if !rule_files.iter().any(|path| changes.0.contains_key(path)) {
            return Ok(self.git.root.clone());
        }
        let tree = self.scratch_folder()?;
        let create = |path: &RepoPath| {
            let file = path.under(&tree);
            fs::create_dir_all(path.parent().under(&tree))
                .and_then(|()| File::create(&file))
                .attempted("write", file)
        };
        let mut disk = Disk::new(&self.git.root);
        let mut from_git: BTreeMap<&ObjectId, Vec<&RepoPath>> = BTreeMap::new();
        for path in rule_files {
            match changes.0.get(path) {
                Some(OnDisk::Leaf(Source::Checkout(entry))) => {
                    from_git.entry(&entry.id).or_default().push(path)
                }
                Some(OnDisk::Leaf(Source::Stored(content))) => {
                    if let Some(blob) = content.blob() {
                        self.store
                            .copy_blob(blob, &mut create(path)?)?
                            .attempted("write in", &tree)?;
                    }
                }
                None if matches!(disk.look(path)?, Found::Leaf(file) if file.is_file()) => {
                    let (present, mut copy) = (path.under(&self.git.root), create(path)?);
                    File::open(&present)
                        .and_then(|mut file| io::copy(&mut file, &mut copy))
                        .attempted("copy", present)?;
                }
                _ => {}
            }
        }
        self.git.read_blobs(
            from_git.keys().copied(),
            self.scratch.path(),
            |id, _, content| {
                let mut rules = Vec::new();
                content
                    .read_to_end(&mut rules)
                    .attempted("read in", &self.scratch)?;
                let write = |path: &&RepoPath| {
                    io::Write::write_all(&mut create(path)?, &rules).attempted("write in", &tree)
                };
                from_git.get(&id).into_iter().flatten().try_for_each(write)
            },
        )?;
        Ok(tree)
    }

    /// Git runs a filter in the folder that it works in, and a filter's command may name any file of the project.
    /// So `tree` gets a link to all else that the worktree has in `folders`.
    pub(crate) fn link_neighbours(&self, folders: &BTreeSet<RepoPath>, tree: &Path) -> Result<()> {
        folders
            .iter()
            .try_for_each(|folder| fs::create_dir_all(folder.under(tree)))
            .attempted("write in", tree)?;
        for folder in folders {
            let neighbours = fs::read_dir(folder.under(&self.git.root))
                .into_iter()
                .flatten()
                .flatten();
            for neighbour in neighbours.filter(|neighbour| neighbour.file_name() != ATTRIBUTES) {
                // It fails where `tree` has something of that name.
                let _ = system::symlink(
                    neighbour.path(),
                    folder.under(tree).join(neighbour.file_name()),
                );
            }
        }
        Ok(())
    }
}
