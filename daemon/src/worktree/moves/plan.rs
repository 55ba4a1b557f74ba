//! Works out a move, and changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use pi_refactor_protocol::{Change, LeftInPlace};

use super::Target;
use super::branches::Branches;
use super::obstacles::Obstacles;
use super::rule_files::{ATTRIBUTES, RuleChanges};
use super::stays::Stays;
use super::wanted::{OnDisk, Source, Wanted};
use crate::error::{Code, Result};
use crate::git::{RepoPath, Slot};
use crate::system::side_by_side;
use crate::worktree::Worktree;
use crate::worktree::snapshot::Content;
use crate::worktree::snapshot::disk::{Disk, Found};
use crate::worktree::snapshot::survey::Survey;

pub(crate) struct Plan {
    pub(crate) now: Survey,
    pub(crate) branches: Branches,
    pub(crate) target: Target,
    pub(super) steps: BTreeMap<RepoPath, Step>,
    /// The entries that change. `None` removes one.
    pub(super) slots: BTreeMap<RepoPath, Option<Slot>>,
    /// The folders that must exist afterwards, beside those above the files that are written.
    pub(super) needed_folders: BTreeSet<RepoPath>,
    /// The folders that a file replaces, with their permission bits.
    pub(super) replaced_folders: BTreeMap<RepoPath, u32>,
    pub(super) attribute_changes: RuleChanges,
    pub(super) stays: Stays,
}

pub(super) struct Step {
    /// `None` removes the file.
    pub(super) source: Option<Source>,
    pub(super) change: Change,
}

impl Plan {
    pub(crate) fn files(&self) -> impl Iterator<Item = (&RepoPath, Change)> {
        self.steps.iter().map(|(path, step)| (path, step.change))
    }

    pub(crate) fn index_changes(&self) -> usize {
        self.slots.len()
    }

    pub(crate) fn left_in_place(&self) -> Vec<LeftInPlace> {
        self.stays.left_in_place()
    }

    /// All that it passes over, seen or ignored.
    pub(crate) fn spared(&self) -> BTreeSet<RepoPath> {
        self.stays
            .roots
            .union(&self.target.spared)
            .cloned()
            .collect()
    }
}

impl Worktree<'_> {
    pub(crate) fn plan(&mut self, target: Target) -> Result<Plan> {
        let now = self.survey_for_move()?;
        self.plan_from(now, target)
    }

    pub(crate) fn plan_from(&self, now: Survey, target: Target) -> Result<Plan> {
        let (git, head) = (&self.git, &now.snapshot.head);
        let (wanted, branches) = side_by_side(
            || self.wanted(&now, &target),
            || Branches::plan(git, head, &target),
        );
        let (mut wanted, branches) = (wanted?, branches?);
        if !target.only.is_empty() {
            narrow(&mut wanted, &now, &target)?;
        }

        let mut disk = Disk::new(&self.git.root);
        let mut changes = BTreeMap::new();
        for (path, Wanted { on_disk, .. }) in &wanted {
            if needs_change(path, on_disk, &now, &mut disk)? {
                changes.insert(path.clone(), on_disk.clone());
            }
        }
        let attribute_changes = RuleChanges::among(&changes, ATTRIBUTES);
        for path in attribute_changes.files_written_since(target.taken, &now.index, &mut disk)? {
            // Git may call it clean by today's attributes, and changed by the target's.
            let Some(slot) = now.index.slot(&path).filter(|slot| !slot.skip_worktree) else {
                continue;
            };
            let on_disk = OnDisk::Leaf(Source::Checkout(slot.entry.clone()));
            let Wanted { on_disk, .. } = wanted.entry(path.clone()).or_insert(Wanted {
                slot: Some(slot),
                on_disk,
            });
            if let OnDisk::Leaf(Source::Checkout(_)) = on_disk {
                changes.insert(path, on_disk.clone());
            }
        }
        let mut stays = if target.only.is_empty() {
            self.stays(&mut changes, &wanted, &now, &target)?
        } else {
            Stays::default()
        };

        let mut obstacles = Obstacles::new(&self.git.root, &now, &target);
        let (mut steps, mut needed_folders) = (BTreeMap::new(), BTreeSet::new());
        for (path, wish) in changes {
            match wish {
                OnDisk::Leaf(source) => {
                    obstacles.clear_for_leaf(&path)?;
                    let change = if let Found::Leaf(_) = disk.look(&path)? {
                        Change::Replace
                    } else {
                        Change::Create
                    };
                    steps.insert(
                        path,
                        Step {
                            source: Some(source),
                            change,
                        },
                    );
                }
                OnDisk::Submodule => {
                    obstacles.clear_for_submodule(&path)?;
                    needed_folders.insert(path);
                }
                _ => drop(obstacles.leaves.insert(path)),
            }
        }
        let Obstacles {
            leaves,
            folders: replaced_folders,
            ..
        } = obstacles;
        steps.extend(leaves.into_iter().map(|path| {
            (
                path,
                Step {
                    source: None,
                    change: Change::Remove,
                },
            )
        }));
        stays
            .shown
            .retain(|path, _| !steps.contains_key(path) && !replaced_folders.contains_key(path));
        stays
            .roots
            .retain(|path| !steps.contains_key(path) && !replaced_folders.contains_key(path));

        let mut slots = BTreeMap::new();
        if target.only.is_empty() {
            for folder in target
                .snapshot
                .folders
                .keys()
                .filter(|folder| folder.stays_inside())
            {
                if !folder.is_within_any(&target.kept)
                    && is_open_to_a_folder(folder, &steps, &mut disk)?
                {
                    needed_folders.insert(folder.clone());
                }
            }
            let wanted_slots = wanted.into_iter().map(|(path, wanted)| (path, wanted.slot));
            slots.extend(wanted_slots.filter(|(path, slot)| now.index.slot(path) != *slot));
        }
        Ok(Plan {
            now,
            branches,
            target,
            steps,
            slots,
            needed_folders,
            replaced_folders,
            attribute_changes,
            stays,
        })
    }
}

fn needs_change(path: &RepoPath, wish: &OnDisk, now: &Survey, disk: &mut Disk) -> Result<bool> {
    let captured = now.snapshot.files.get(path);
    Ok(match wish {
        OnDisk::Untouched => false,
        OnDisk::Absent | OnDisk::Unknown => matches!(disk.look(path)?, Found::Leaf(_)),
        OnDisk::Submodule => disk.folder_mode(path)?.is_none(),
        OnDisk::Leaf(Source::Stored(content)) => match (captured, disk.look(path)?, content) {
            (Some(present), ..) => present != content,
            (None, Found::Leaf(file), Content::File { size, .. }) if file.len() != *size => true,
            _ => disk.read(path, None)? != *content,
        },
        OnDisk::Leaf(Source::Checkout(entry)) => {
            let is_clean = captured.is_none() && !now.snapshot.uncaptured.contains_key(path);
            !(is_clean
                && now
                    .index
                    .slot(path)
                    .is_some_and(|slot| slot.entry == *entry && !slot.skip_worktree))
        }
    })
}

/// Whether only folders, or nothing, will stand at the path and above it.
fn is_open_to_a_folder(
    folder: &RepoPath,
    steps: &BTreeMap<RepoPath, Step>,
    disk: &mut Disk,
) -> Result<bool> {
    for path in folder.ancestors().chain([folder.clone()]) {
        let is_blocked = match steps.get(&path) {
            Some(step) => step.source.is_some(),
            None => {
                disk.folder_mode(&path)?.is_none() && !matches!(disk.look(&path)?, Found::Nothing)
            }
        };
        if is_blocked {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Leaves only the paths that were asked for. A file that the target never had is not removed.
fn narrow(wanted: &mut BTreeMap<RepoPath, Wanted>, now: &Survey, target: &Target) -> Result<()> {
    let was_deleted = |path: &RepoPath, wanted: &Wanted| {
        wanted.on_disk == OnDisk::Unknown
            && (target.only.contains(path) && now.index.slot(path).is_some())
    };
    wanted.retain(|path, wanted| {
        path.is_within_any(&target.only)
            && (wanted.on_disk != OnDisk::Unknown || was_deleted(path, wanted))
    });
    let is_known = |root: &&RepoPath| {
        wanted.keys().any(|path| path.is_within(root))
            || now.index.slot(root).is_some()
            || now.index.has_entries_inside(root)
    };
    match target.only.iter().find(|root| !is_known(root)) {
        Some(unknown) => Err(Code::NotInBackup.refused(format!("That backup has no {unknown}."),
            "`pi-refactor recover show ID` lists its files. A path starts at the folder that you are in.",
        )),
        None => Ok(()),
    }
}
