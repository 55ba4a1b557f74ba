//! What stands where the target has a file or needs a folder. It is backed up and replaced, or it is a refusal.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use pi_refactor_protocol::Change;
use walkdir::WalkDir;

use super::target::Target;
use super::twins::Twins;
use crate::error::{Attempted, Code, Error, Result};
use crate::git::RepoPath;
use crate::system;
use crate::worktree::disk::{Disk, Found};
use crate::worktree::folding::Roots;
use crate::worktree::snapshot::Survey;

pub(super) struct Obstacles<'a, 'b> {
    /// Under their present names.
    pub(super) leaves: BTreeSet<RepoPath>,
    /// With their permission bits.
    pub(super) folders: BTreeMap<RepoPath, u32>,
    root: &'a Path,
    disk: Disk<'a>,
    cleared: BTreeSet<RepoPath>,
    kept: Roots,
    now: &'a Survey,
    target: &'a Target,
    twins: &'a mut Twins<'b>,
}

impl<'a, 'b> Obstacles<'a, 'b> {
    pub(super) fn new(
        root: &'a Path,
        now: &'a Survey,
        target: &'a Target,
        twins: &'a mut Twins<'b>,
    ) -> Self {
        let (leaves, folders, cleared) = Default::default();
        let kept = Roots::of(now.folding, &target.kept);
        Self {
            leaves,
            folders,
            root,
            disk: Disk::new(root),
            cleared,
            kept,
            now,
            target,
            twins,
        }
    }

    pub(super) fn remove(&mut self, leaf: &RepoPath) {
        self.leaves.insert(self.twins.present_name(leaf));
    }

    /// Says what writing the file then amounts to.
    pub(super) fn clear_for_leaf(&mut self, path: &RepoPath) -> Result<Change> {
        self.clear_above(path)?;
        match self.disk.look(path)? {
            Found::Leaf(_) if self.twins.present_name(path) == *path => return Ok(Change::Replace),
            Found::Leaf(_) => self.remove(path),
            Found::Special => return Err(in_the_way(path, SPECIAL, path)),
            Found::Folder(_) => self.clear_contents(path)?,
            Found::Nothing => {}
        }
        Ok(Change::Create)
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
            if self.disk.is_repository(&folder)? && !self.is_ours(&folder) {
                return Err(in_the_way(&folder, NESTED, path));
            }
        }
        Ok(())
    }

    /// A repository made inside a tracked folder does not take that folder's files from git.
    fn is_ours(&self, folder: &RepoPath) -> bool {
        let folding = self.now.folding;
        let recorded = Roots::of(folding, self.target.snapshot.uncaptured.keys());
        let tracked = self.now.index.folders();
        Roots::of(folding, &tracked).include(folder) || recorded.include(&folder.join(".git"))
    }

    fn clear_for_folder(&mut self, folder: &RepoPath, needed_by: &RepoPath) -> Result<()> {
        match self.disk.look(folder)? {
            Found::Nothing | Found::Folder(_) => Ok(()),
            Found::Special => Err(in_the_way(folder, SPECIAL, needed_by)),
            Found::Leaf(_) => self.displace(folder, needed_by),
        }
    }

    fn clear_contents(&mut self, folder: &RepoPath) -> Result<()> {
        if Roots::of(self.now.folding, [folder]).cover(&self.target.standing_in) {
            let message =
                format!("You are in the folder {folder}, and a file has to take its place.");
            return Err(
                Code::InTheWay.refused(message, "Run the command from the worktree's root.")
            );
        }
        let top = folder.under(self.root);
        for entry in WalkDir::new(&top).follow_root_links(false) {
            let entry = entry.map_err(std::io::Error::from);
            let entry = entry.attempted("read", &top)?;
            let relative = entry.path().strip_prefix(self.root);
            let path = RepoPath::from_relative(relative.expect("the walk starts there"));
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
                self.displace(&path, folder)?;
            } else {
                return Err(in_the_way(&path, SPECIAL, folder));
            }
        }
        Ok(())
    }

    fn displace(&mut self, leaf: &RepoPath, needed_by: &RepoPath) -> Result<()> {
        self.refuse_if_kept(leaf, needed_by)?;
        self.remove(leaf);
        Ok(())
    }

    fn refuse_if_kept(&self, path: &RepoPath, needed_by: &RepoPath) -> Result<()> {
        if !self.kept.cover(path) {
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
    let message = format!(
        "{obstacle} is {what}, which cannot be backed up, and the file {needed_by} has to be written."
    );
    let hint = format!("Move {obstacle} elsewhere, then run the command again.");
    Code::InTheWay.refused(message, hint)
}
