//! What a move does, written down before it begins, so that a rollback needs no plan.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::backup::BackupId;
use super::operation_swap::OperationSwap;
use super::plan::MovePlan;
use super::stash_moves::StashMove;
use super::target::Target;
use crate::error::Result;
use crate::git::{Head, ObjectId, RefMove, RepoPath};
use crate::worktree::disk::{Content, Disk};
use crate::worktree::folding::{Folding, Roots, Speller};

/// The permission bits with which a folder's owner may change what is in it.
pub(super) const OWNER_ACCESS: u32 = 0o700;

#[derive(Serialize, Deserialize)]
pub(super) struct Journal {
    pub(super) backup: BackupId,
    pub(super) stash: Option<ObjectId>,
    /// Each path with what it gets. `Absent` is a removal.
    pub(super) steps: Vec<(RepoPath, Content)>,
    /// With the permission bits that they get, where the target knows them.
    pub(super) made_folders: BTreeMap<RepoPath, Option<u32>>,
    /// Each is removed if it is empty by then.
    pub(super) emptied_folders: BTreeMap<RepoPath, u32>,
    /// Read-only folders, with their permission bits. They are writable for the length of the swap.
    #[serde(default)]
    pub(super) opened_folders: BTreeMap<RepoPath, u32>,
    #[serde(default)]
    pub(super) folding: Folding,
    /// Where the file system folds names: how it spelt all that the move touches.
    #[serde(default)]
    pub(super) old_spellings: BTreeSet<RepoPath>,
    #[serde(default)]
    pub(super) new_spellings: BTreeSet<RepoPath>,
    pub(super) from: Head,
    pub(super) to: Head,
    pub(super) ref_moves: Vec<RefMove>,
    #[serde(default)]
    pub(super) operation: Option<OperationSwap>,
    #[serde(default)]
    pub(super) stash_moves: Vec<StashMove>,
    /// The nested repositories that move too. Each has a journal of its own.
    #[serde(default)]
    pub(super) nested: BTreeSet<RepoPath>,
}

impl Journal {
    pub(super) fn new(
        plan: &MovePlan,
        contents: BTreeMap<RepoPath, Content>,
        backup: BackupId,
        stash: Option<ObjectId>,
        root: &Path,
    ) -> Result<Self> {
        let mut journal = Self {
            backup,
            stash,
            steps: contents.into_iter().collect(),
            made_folders: BTreeMap::new(),
            emptied_folders: plan.replaced_folders.clone(),
            opened_folders: BTreeMap::new(),
            folding: plan.now.folding,
            old_spellings: BTreeSet::new(),
            new_spellings: plan.spellings.wanted.clone(),
            from: plan.branches.from.clone(),
            to: plan.branches.to.clone(),
            ref_moves: plan.branches.moves.clone(),
            operation: None,
            stash_moves: plan.stash_moves.clone(),
            nested: plan.nested.keys().cloned().collect(),
        };
        let mut disk = Disk::new(root);
        let mut needed: BTreeSet<_> = journal.written().flat_map(RepoPath::ancestors).collect();
        needed.extend(
            plan.needed_folders
                .iter()
                .flat_map(RepoPath::with_ancestors),
        );
        for folder in &needed {
            if disk.folder_mode(folder)?.is_none() {
                let Target {
                    snapshot, extras, ..
                } = &plan.target;
                let bits = snapshot
                    .folders
                    .get(folder)
                    .or(extras.folders.get(folder))
                    .copied();
                journal.made_folders.insert(folder.clone(), bits);
            }
        }
        journal.note_emptied_folders(plan, &needed, &mut disk)?;
        // A move may have made them so, and must not stand in the way of its own undo.
        if plan.target.is_backup() {
            journal.opened_folders = journal.read_only_parents(&mut disk)?;
        }
        if journal.folding.folds() {
            let mut speller = Speller::new(root, journal.folding);
            let touched = journal.paths().chain(&journal.new_spellings);
            let touched: BTreeSet<_> = touched.flat_map(RepoPath::with_ancestors).collect();
            journal.old_spellings = touched
                .iter()
                .filter_map(|path| speller.spelt(path))
                .collect();
        }
        Ok(journal)
    }

    fn note_emptied_folders(
        &mut self,
        plan: &MovePlan,
        needed: &BTreeSet<RepoPath>,
        disk: &mut Disk,
    ) -> Result<()> {
        for (path, _) in self
            .steps
            .iter()
            .filter(|(_, content)| !content.is_present())
        {
            disk.note_folders_above(path, &mut self.emptied_folders)?;
        }
        for (path, _) in plan.now.index.submodules() {
            if plan.slots.get(&path) == Some(&None)
                && let Some(bits) = disk.folder_mode(&path)?
            {
                self.emptied_folders.insert(path, bits);
            }
        }
        let stood_in: Vec<_> = plan.target.standing_in.with_ancestors().collect();
        let needed = Roots::of(self.folding, needed.iter().chain(&stood_in));
        let kept = Roots::of(self.folding, &plan.target.kept);
        self.emptied_folders
            .retain(|folder, _| !needed.include(folder) && !kept.cover(folder));
        Ok(())
    }

    fn read_only_parents(&self, disk: &mut Disk) -> Result<BTreeMap<RepoPath, u32>> {
        let mut read_only = BTreeMap::new();
        for parent in self
            .paths()
            .map(RepoPath::parent)
            .filter(|it| !it.is_root())
        {
            if let Some(bits) = disk.folder_mode(&parent)?
                && bits & OWNER_ACCESS != OWNER_ACCESS
            {
                read_only.insert(parent, bits);
            }
        }
        Ok(read_only)
    }

    pub(super) fn written(&self) -> impl Iterator<Item = &RepoPath> {
        let writes = self
            .steps
            .iter()
            .filter(|(_, content)| content.is_present());
        writes.map(|(path, _)| path)
    }

    pub(super) fn stays_inside(&self) -> bool {
        let spelt = self.old_spellings.iter().chain(&self.new_spellings);
        self.paths()
            .chain(self.opened_folders.keys())
            .chain(spelt)
            .chain(&self.nested)
            .all(RepoPath::stays_inside)
    }

    /// The folders whose entries the move changes, and that are there now.
    pub(super) fn touched_folders(&self, root: &Path) -> Result<Vec<PathBuf>> {
        let touched = self.paths().chain(&self.new_spellings);
        let (mut disk, mut folders) = (Disk::new(root), Vec::new());
        for parent in touched.map(RepoPath::parent).collect::<BTreeSet<_>>() {
            if parent.is_root() || disk.folder_mode(&parent)?.is_some() {
                folders.push(parent.under(root));
            }
        }
        Ok(folders)
    }

    /// Each file and folder that the move writes, makes or removes.
    fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        let files = self.steps.iter().map(|(path, _)| path);
        files
            .chain(self.made_folders.keys())
            .chain(self.emptied_folders.keys())
    }
}
