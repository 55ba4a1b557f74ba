//! Works out a move, and changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use pi_refactor_protocol::Change;

use super::branches::Branches;
use super::losses::Losses;
use super::obstacles::Obstacles;
use super::plan::{MovePlan, Step};
use super::rule_changes::RuleChanges;
use super::spellings::Spellings;
use super::stays::Stays;
use super::target::{Scope, Target};
use super::twins::Twins;
use super::wanted::{self, OnDisk, Source, Wanted, Wishes};
use super::{caveats, nested, stash_moves};
use crate::error::{Code, Result};
use crate::git::{ATTRIBUTES, RepoPath, Slot};
use crate::worktree::disk::{Content, Disk, Found};
use crate::worktree::folding::Roots;
use crate::worktree::plain_folder;
use crate::worktree::site::Site;
use crate::worktree::snapshot::Survey;

type Changes = BTreeMap<RepoPath, OnDisk>;

pub(crate) fn plan(site: Site, now: Survey, mut target: Target) -> Result<MovePlan> {
    let git = site.git;
    if target.is_whole() && git.is_jjs() {
        target.scope = Scope::Files;
    }
    let mut skipped = Vec::new();
    let nested = nested::plan(site, &now, &mut target, &mut skipped)?;
    let mut wanted = wanted::wishes(git, &now, &target)?;
    let mut twins = Twins::settle(&mut wanted, &now, &git.root)?;
    if let Scope::Only(paths) = &target.scope {
        narrow(&mut wanted, &now, paths, &nested)?;
    }

    let mut planner = Planner {
        now: &now,
        target: &target,
        disk: site.disk(),
    };
    let mut changes = planner.changes(&wanted, &mut twins)?;
    let attribute_changes = RuleChanges::among(&changes, ATTRIBUTES);
    planner.check_out_again(&attribute_changes, &mut wanted, &mut changes)?;
    let in_place = planner.in_place(&wanted, &changes)?;
    let mut stays = match target.scope {
        Scope::Whole | Scope::Files => {
            Stays::take_out_of(&mut changes, site, &wanted, &now, &target)?
        }
        Scope::Only(_) => Stays::default(),
    };

    let mut obstacles = Obstacles::new(&git.root, &now, &target, &mut twins);
    let (steps, mut needed_folders) = planner.steps(changes, &mut obstacles)?;
    let replaced_folders = obstacles.folders;
    let displaced = Roots::of(now.folding, steps.keys().chain(replaced_folders.keys()));
    stays.forget(|path| displaced.include(path));
    stays.roots_moved(nested.keys());
    needed_folders.extend(planner.recorded_folders(&steps)?);

    let spellings = Spellings::plan(&git.root, &now, &target, &wanted, &needed_folders);
    let slots = planner.slots(wanted);
    let losses = Losses::find(&git.root, &now, &target)?;
    let mut caveats = losses.warnings();
    caveats.extend(plain_folder::warning_of_lost_repository(git));
    caveats.extend(twins.collisions);
    if target.moves_git() && now.snapshot.is_at_rest() && !target.snapshot.is_at_rest() {
        caveats.push("This goes back into the middle of a merge, a rebase or the like. `git status` says how to go on.".into());
    }
    caveats.extend(spellings.warnings(|path| displaced.include(path)));
    caveats.extend(caveats::of_index(git, &now.index, &slots)?);
    caveats.extend(skipped);
    caveats.extend(nested::caveats(&now, &target, &nested));
    let stash_moves = match target.moves_git() {
        true => stash_moves::needed(git, &target.extras.stashes)?,
        false => Vec::new(),
    };
    caveats.extend(stash_moves.iter().map(stash_moves::StashMove::describe));
    let branches = Branches::plan(git, &now.snapshot.head, &target)?;
    if target.moves_git() && target.snapshot.operation != now.snapshot.operation {
        let began_on = target.snapshot.operation.began_on(site.store)?;
        caveats.extend(branches.warning_for_rebase(git, began_on)?);
    }
    Ok(MovePlan {
        nested_files: nested::files(&nested),
        nested,
        stash_moves,
        branches,
        now,
        target,
        caveats,
        steps,
        in_place,
        slots,
        needed_folders,
        replaced_folders,
        spellings,
        attribute_changes,
        stays,
        lost: losses.paths(),
    })
}

struct Planner<'a> {
    now: &'a Survey,
    target: &'a Target,
    disk: Disk<'a>,
}

impl Planner<'_> {
    /// The wishes that the disk does not meet yet.
    fn changes(&mut self, wanted: &Wishes, twins: &mut Twins) -> Result<Changes> {
        let mut changes = Changes::new();
        for (path, Wanted { on_disk, .. }) in wanted {
            let is_renamed =
                matches!(on_disk, OnDisk::Leaf(_)) && twins.present_name(path) != *path;
            if is_renamed || self.needs_change(path, on_disk)? {
                changes.insert(path.clone(), on_disk.clone());
            }
        }
        Ok(changes)
    }

    fn needs_change(&mut self, path: &RepoPath, wish: &OnDisk) -> Result<bool> {
        let snapshot = &self.now.snapshot;
        let captured = snapshot.files.get(path);
        Ok(match wish {
            OnDisk::Untouched => false,
            OnDisk::Absent | OnDisk::Unknown => self.disk.is_leaf(path)?,
            OnDisk::Submodule => self.disk.folder_mode(path)?.is_none(),
            OnDisk::Leaf(Source::Stored(content)) => {
                match (captured, self.disk.look(path)?, content) {
                    (Some(present), ..) => present != content,
                    (None, Found::Leaf(file), Content::File { size, .. })
                        if file.len() != *size =>
                    {
                        true
                    }
                    _ => self.disk.read(path, None)? != *content,
                }
            }
            OnDisk::Leaf(Source::Checkout(entry)) => {
                let is_clean = (captured.is_none() || self.now.clean_filtered.contains(path))
                    && !snapshot.uncaptured.contains_key(path);
                let slot = self.now.index.slot(path);
                let is_indexed =
                    slot.is_some_and(|slot| slot.entry == *entry && !slot.skip_worktree);
                !(is_clean && is_indexed)
            }
        })
    }

    /// Git may call a file clean by today's attributes, and changed by the target's.
    fn check_out_again(
        &mut self,
        rules: &RuleChanges,
        wanted: &mut Wishes,
        changes: &mut Changes,
    ) -> Result<()> {
        let index = &self.now.index;
        for path in rules.files_written_since(self.target.taken(), index, &mut self.disk)? {
            let Some(slot) = index.slot(&path).filter(|slot| !slot.skip_worktree) else {
                continue;
            };
            let as_indexed = Wanted {
                on_disk: OnDisk::Leaf(Source::Checkout(slot.entry.clone())),
                slot: Some(slot),
            };
            let wish = &wanted.entry(path.clone()).or_insert(as_indexed).on_disk;
            if let OnDisk::Leaf(Source::Checkout(_)) = wish {
                changes.insert(path, wish.clone());
            }
        }
        Ok(())
    }

    fn in_place(&mut self, wanted: &Wishes, changes: &Changes) -> Result<BTreeSet<RepoPath>> {
        let mut in_place = BTreeSet::new();
        for (path, Wanted { on_disk, .. }) in wanted {
            if matches!(on_disk, OnDisk::Leaf(_))
                && !changes.contains_key(path)
                && self.disk.is_leaf(path)?
            {
                in_place.insert(path.clone());
            }
        }
        Ok(in_place)
    }

    /// Gives the submodules' folders too.
    fn steps(
        &mut self,
        changes: Changes,
        obstacles: &mut Obstacles,
    ) -> Result<(BTreeMap<RepoPath, Step>, BTreeSet<RepoPath>)> {
        let (mut steps, mut submodules) = (BTreeMap::new(), BTreeSet::new());
        let mut written = BTreeSet::new();
        for (path, wish) in changes {
            match wish {
                OnDisk::Leaf(_) if !written.insert(self.now.folding.identity(&path)) => {}
                OnDisk::Leaf(source) => {
                    let change = obstacles.clear_for_leaf(&path)?;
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
                    submodules.insert(path);
                }
                _ => obstacles.remove(&path),
            }
        }
        for path in std::mem::take(&mut obstacles.leaves) {
            steps.insert(
                path,
                Step {
                    source: None,
                    change: Change::Remove,
                },
            );
        }
        Ok((steps, submodules))
    }

    /// The target's own folders, where only folders or nothing will stand at the path and above it.
    fn recorded_folders(&mut self, steps: &BTreeMap<RepoPath, Step>) -> Result<Vec<RepoPath>> {
        let folding = self.now.folding;
        let writes = steps.iter().filter(|(_, step)| step.source.is_some());
        let written = Roots::of(folding, writes.map(|(path, _)| path));
        let (touched, kept) = (
            Roots::of(folding, steps.keys()),
            Roots::of(folding, &self.target.kept),
        );
        let mut open = Vec::new();
        'folders: for folder in self
            .target
            .snapshot
            .folders
            .keys()
            .filter(|_| self.target.is_whole())
        {
            if !folder.stays_inside() || kept.cover(folder) || written.cover(folder) {
                continue;
            }
            for path in folder
                .with_ancestors()
                .filter(|path| !touched.include(path))
            {
                if self.disk.folder_mode(&path)?.is_none() && !self.disk.is_vacant(&path)? {
                    continue 'folders;
                }
            }
            open.push(folder.clone());
        }
        Ok(open)
    }

    fn slots(&self, wanted: Wishes) -> BTreeMap<RepoPath, Option<Slot>> {
        let slots = wanted.into_iter().map(|(path, wanted)| (path, wanted.slot));
        let differs = |(path, slot): &(RepoPath, Option<Slot>)| {
            let sides = [&self.now.snapshot, &self.target.snapshot];
            match sides.map(|side| side.stages(path)) {
                [None, None] => self.now.index.slot(path) != *slot,
                [present, wanted] => present != wanted,
            }
        };
        slots
            .filter(|it| self.target.moves_git() && differs(it))
            .collect()
    }
}

/// Leaves only the paths that were asked for. A file that the target never had is not removed.
fn narrow(
    wanted: &mut Wishes,
    now: &Survey,
    paths: &BTreeSet<RepoPath>,
    nested: &BTreeMap<RepoPath, MovePlan>,
) -> Result<()> {
    let named = Roots::of(now.folding, paths);
    wanted.retain(|path, wanted| {
        let was_deleted = named.include(path) && now.index.slot(path).is_some();
        named.cover(path) && (wanted.on_disk != OnDisk::Unknown || was_deleted)
    });
    for root in paths {
        let within = Roots::of(now.folding, [root]);
        let mut known = wanted
            .keys()
            .cloned()
            .chain(now.index.paths_inside(&RepoPath::ROOT));
        let is_nested = nested
            .keys()
            .any(|it| it.is_within(root) || root.is_within(it));
        if !is_nested && !known.any(|path| within.cover(&path)) {
            return Err(Code::NotInBackup.refused(
                format!("That backup has no {root}."),
                "`pi-refactor recover show ID` lists its files. A path starts at the folder that you are in.",
            ));
        }
    }
    Ok(())
}
