//! What stands where the target has a file or needs a folder. It is backed up and replaced, or it is a refusal.

use std::collections::{BTreeMap, BTreeSet};

use walkdir::WalkDir;

use super::Target;
use crate::error::{Attempted, Code, Error, Result};
use crate::git::RepoPath;
use crate::system;
use crate::worktree::snapshot::disk::{Disk, Found};
use crate::worktree::snapshot::survey::Survey;

pub(super) struct Obstacles<'a> {
    pub(super) leaves: BTreeSet<RepoPath>,
    /// With their permission bits.
    pub(super) folders: BTreeMap<RepoPath, u32>,
    root: &'a std::path::Path,
    disk: Disk<'a>,
    cleared: BTreeSet<RepoPath>,
    now: &'a Survey,
    target: &'a Target,
}

impl<'a> Obstacles<'a> {
    pub(super) fn new(root: &'a std::path::Path, now: &'a Survey, target: &'a Target) -> Self {
        let (leaves, folders, cleared) = Default::default();
        Self {
            leaves,
            folders,
            root,
            disk: Disk::new(root),
            cleared,
            now,
            target,
        }
    }

    pub(super) fn clear_for_leaf(&mut self, path: &RepoPath) -> Result<()> {
        self.clear_above(path)?;
        match self.disk.look(path)? {
            Found::Nothing | Found::Leaf(_) => Ok(()),
            Found::Special => Err(in_the_way(path, SPECIAL, path)),
            Found::Folder(_) => self.clear_contents(path),
        }
    }

    pub(super) fn clear_for_submodule(&mut self, path: &RepoPath) -> Result<()> {
        self.clear_above(path)?;
        self.clear_for_folder(path, path)
    }

    fn clear_above(&mut self, path: &RepoPath) -> Result<()> {
        for folder in path.ancestors() {
            if !self.cleared.insert(folder.clone()) {
                continue;
            }
            self.clear_for_folder(&folder, path)?;
            // A repository made inside a tracked folder does not take that folder's files from git.
            let is_ours = self.now.index.has_entries_inside(&folder)
                || self
                    .target
                    .snapshot
                    .uncaptured
                    .contains_key(&folder.join(".git"));
            if !is_ours && self.disk.is_repository(&folder)? {
                return Err(in_the_way(&folder, NESTED, path));
            }
        }
        Ok(())
    }

    fn clear_for_folder(&mut self, folder: &RepoPath, needed_by: &RepoPath) -> Result<()> {
        match self.disk.look(folder)? {
            Found::Nothing | Found::Folder(_) => Ok(()),
            Found::Special => Err(in_the_way(folder, SPECIAL, needed_by)),
            Found::Leaf(_) => self.displace(folder.clone(), needed_by),
        }
    }

    fn clear_contents(&mut self, folder: &RepoPath) -> Result<()> {
        if self.target.standing_in.is_within(folder) {
            let message =
                format!("You are in the folder {folder}, and a file has to take its place.");
            return Err(
                Code::InTheWay.refused(message, "Run the command from the worktree's root.")
            );
        }
        let top = folder.under(self.root);
        for entry in WalkDir::new(&top).follow_root_links(false) {
            let entry = entry
                .map_err(std::io::Error::from)
                .attempted("read", &top)?;
            let path = RepoPath::from_relative(
                entry
                    .path()
                    .strip_prefix(self.root)
                    .expect("the walk starts there"),
            );
            let kind = entry.file_type();
            if !path.stays_inside() {
                return Err(in_the_way(&path.parent(), NESTED, folder));
            } else if kind.is_dir() {
                self.refuse_if_kept(&path, folder)?;
                let metadata = entry
                    .path()
                    .symlink_metadata()
                    .attempted("look at", entry.path())?;
                self.folders
                    .insert(path, system::permission_bits(&metadata));
            } else if kind.is_file() || kind.is_symlink() {
                self.displace(path, folder)?;
            } else {
                return Err(in_the_way(&path, SPECIAL, folder));
            }
        }
        Ok(())
    }

    fn displace(&mut self, leaf: RepoPath, needed_by: &RepoPath) -> Result<()> {
        self.refuse_if_kept(&leaf, needed_by)?;
        self.leaves.insert(leaf);
        Ok(())
    }

    fn refuse_if_kept(&self, path: &RepoPath, needed_by: &RepoPath) -> Result<()> {
        if !path.is_within_any(&self.target.kept) {
            return Ok(());
        }
        let message = format!("{path} is to be kept, and it is in the way of {needed_by}.");
        Err(Code::InTheWay.refused(
            message,
            format!("Keep {needed_by} too, or move {path} elsewhere."),
        ))
    }
}

const NESTED: &str = "a nested repository";
const SPECIAL: &str = "a FIFO, socket or device";

fn in_the_way(obstacle: &RepoPath, what: &str, needed_by: &RepoPath) -> Error {
    Code::InTheWay.refused(format!(
            "{obstacle} is {what}, which cannot be backed up, and the file {needed_by} has to be written."
        ),
        format!("Move {obstacle} elsewhere, then run the command again."),
    )
}
