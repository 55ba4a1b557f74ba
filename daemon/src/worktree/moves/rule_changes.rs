//! Lets git judge paths by the target's `.gitignore` or `.gitattributes` files before any is in place.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::wanted::{OnDisk, Source};
use crate::error::{Attempted, Result};
use crate::git::{Index, ObjectId, RepoPath};
use crate::worktree::disk::{Disk, Found};
use crate::worktree::site::Site;

/// The rule files that the target has otherwise than the disk does.
#[derive(Default)]
pub(super) struct RuleChanges(BTreeMap<RepoPath, OnDisk>);

impl RuleChanges {
    pub(super) fn among(changes: &BTreeMap<RepoPath, OnDisk>, name: &str) -> Self {
        let mut rules = BTreeMap::new();
        for (path, wish) in changes {
            if path.file_name() == name.as_bytes() {
                rules.insert(path.clone(), wish.clone());
            }
        }
        Self(rules)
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
        let modified = |file: &Metadata| Timestamp::try_from(file.modified().ok()?).ok();
        let folders: Vec<_> = self.0.keys().map(RepoPath::parent).collect();
        for path in folders.iter().flat_map(|folder| index.paths_inside(folder)) {
            if matches!(disk.look(&path)?, Found::Leaf(file) if modified(&file) > Some(time)) {
                written.insert(path);
            }
        }
        Ok(written)
    }

    /// A folder that holds those rule files as the target has them: the worktree itself, if none changes.
    pub(super) fn tree(&self, site: Site, rule_files: &BTreeSet<RepoPath>) -> Result<PathBuf> {
        let root = &site.git.root;
        if !rule_files.iter().any(|path| self.0.contains_key(path)) {
            return Ok(root.clone());
        }
        let (tree, mut disk) = (site.scratch_folder()?, site.disk());
        let mut from_git: BTreeMap<&ObjectId, Vec<&RepoPath>> = BTreeMap::new();
        for path in rule_files {
            match self.0.get(path) {
                Some(OnDisk::Leaf(Source::Checkout(entry))) => {
                    from_git.entry(&entry.id).or_default().push(path)
                }
                Some(OnDisk::Leaf(Source::Stored(content))) => {
                    if let Some(blob) = content.blob() {
                        let copied = site.store.copy_blob(blob, &mut create(path, &tree)?)?;
                        copied.attempted("write in", &tree)?;
                    }
                }
                None if disk.is_plain_file(path) => {
                    let (present, mut copy) = (path.under(root), create(path, &tree)?);
                    let mut file = File::open(&present).attempted("copy", &present)?;
                    io::copy(&mut file, &mut copy).attempted("copy", &present)?;
                }
                _ => {}
            }
        }
        site.git.read_blobs(
            from_git.keys().copied(),
            site.scratch.path()?,
            |id, _, content| {
                let mut rules = Vec::new();
                content
                    .read_to_end(&mut rules)
                    .attempted("read in", site.scratch.path()?)?;
                for path in from_git.get(&id).into_iter().flatten() {
                    create(path, &tree)?
                        .write_all(&rules)
                        .attempted("write in", &tree)?;
                }
                Ok(())
            },
        )?;
        Ok(tree)
    }
}

fn create(path: &RepoPath, tree: &Path) -> Result<File> {
    fs::create_dir_all(path.parent().under(tree)).attempted("write in", tree)?;
    File::create(path.under(tree)).attempted("write", path.under(tree))
}
