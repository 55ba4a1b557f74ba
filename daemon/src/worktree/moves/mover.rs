//! The move, from lock to commit. The order of its steps is what keeps the promises.
//!
//! It passes five barriers, whatever its size, and more for each nested repository that moves too:
//!
//! | Before | What is safe by then |
//! |---|---|
//! | the journal appears | the new files, and the bytes of the old |
//! | the backup's record appears | the journal |
//! | the first swap | the record and its refs |
//! | the commit | the swaps, the refs and the new index |
//! | the displaced files are deleted | the commit |

use std::collections::BTreeMap;

use super::backup::{BackupId, BackupRecord};
use super::backups::{Backups, Synced, reserve_id};
use super::journal::Journal;
use super::move_folder::MoveFolder;
use super::operation_swap::OperationSwap;
use super::plan::MovePlan;
use super::rollback::Rollback;
use super::staging::{self, Checkouts, NewContents};
use super::stash::Stash;
use super::swap::{self, Stamps};
use super::target::Scope;
use super::wanted::Source;
use super::{blobs, index_lock, late_changes, nested, stash_moves, verify};
use crate::error::Result;
use crate::git::{IndexChange, Kind, RepoPath};
use crate::store::DocumentId;
use crate::system::{self, fail_point, side_by_side};
use crate::worktree::site::{Nest, Site};
use crate::worktree::snapshot::Snapshot;

pub(crate) struct Mover {
    folder: MoveFolder,
    pub(crate) warnings: Vec<String>,
}

/// All that can be made ready while nothing is touched.
struct Prepared {
    contents: NewContents,
    displaced: Snapshot,
    displaced_id: DocumentId,
    stash: Option<Stash>,
    skips_stash: bool,
}

impl Mover {
    /// Locks the index. `complete` must follow.
    pub(crate) fn begin(site: Site) -> Result<Self> {
        let folder = MoveFolder::at(site.folder, site.git);
        match folder
            .create()
            .and_then(|()| index_lock::take(site.git, &folder.path))
        {
            Ok(()) => Ok(Self {
                folder,
                warnings: Vec::new(),
            }),
            Err(error) => Err(Rollback::new(site, &folder, &mut Vec::new()).after(error)),
        }
    }

    /// Takes the plan with its backup's note, or the error that came instead. After an error, everything is as it was.
    pub(crate) fn complete(
        &mut self,
        site: Site,
        decision: Result<(MovePlan, DocumentId)>,
    ) -> Result<(MovePlan, BackupRecord)> {
        let outcome = decision.and_then(|(mut plan, note)| {
            let (journal, backup) = self.go_forward(site, &mut plan, note)?;
            self.tidy_up(site, &plan, &journal);
            Ok((plan, backup))
        });
        outcome.map_err(|error| Rollback::new(site, &self.folder, &mut self.warnings).after(error))
    }

    /// Frees the index and deletes the displaced files.
    fn tidy_up(&mut self, site: Site, plan: &MovePlan, journal: &Journal) {
        let folder = &self.folder;
        let mut remove = || {
            // Until the commit no index named them, so `git gc --prune=now` may have deleted them again.
            blobs::return_wanted(site, &folder.git.unstoppable(), plan)?;
            system::sync_paths(&[folder.git.git_dir.clone(), folder.path.clone()])?;
            nested::commit(site, journal, &mut self.warnings)?;
            system::free_after_reply(&folder.staging, &folder.git.caller);
            folder.remove()
        };
        match remove() {
            Ok(()) => site.store.keep_reserve(),
            Err(error) => self.warnings.push(format!(
                "{error} The move is done; `pi-refactor status` tidies up after it."
            )),
        }
    }

    fn go_forward(
        &mut self,
        site: Site,
        plan: &mut MovePlan,
        note: DocumentId,
    ) -> Result<(Journal, BackupRecord)> {
        let (journal, mut synced) = self.get_ready(site, plan, note, None)?;
        let mut parts = Vec::new();
        for (root, inner) in &mut plan.nested {
            let nest = Nest::at(site, root)?;
            let mut mover = Self {
                folder: nested::claim(nest.site(site))?,
                warnings: Vec::new(),
            };
            index_lock::take(&nest.git, &mover.folder.path)?;
            let ready = mover.get_ready(nest.site(site), inner, note, Some(&journal.backup))?;
            parts.push((nest, mover, ready));
        }

        self.apply(site, plan, &journal, &mut synced)?;
        for ((root, inner), (nest, mut mover, (journal, mut synced))) in
            plan.nested.iter().zip(parts)
        {
            mover.apply(nest.site(site), inner, &journal, &mut synced)?;
            self.warnings
                .extend(mover.warnings.iter().map(|it| format!("In {root}: {it}")));
        }
        plan.nested_files = nested::files(&plan.nested);

        site.git.caller.check_cancelled()?;
        fail_point("commit")?;
        system::free_after_reply(&site.git.index_file(), &site.git.caller);
        self.folder.commit(true)?;
        Ok((journal, synced.backup))
    }

    /// All that comes before the first swap. A nested repository's backup has the `outer` one's id.
    fn get_ready(
        &mut self,
        site: Site,
        plan: &mut MovePlan,
        note: DocumentId,
        outer: Option<&BackupId>,
    ) -> Result<(Journal, Synced)> {
        self.fetch(site, plan)?;
        self.folder.prepare_staging()?;
        let mut prepared = self.prepare(site, plan)?;
        drop_idle_steps(plan, &mut prepared);
        self.back_up(site, plan, prepared, note, outer)
    }

    /// A remote may be slow, so git is not kept waiting for its index meanwhile.
    fn fetch(&self, site: Site, plan: &MovePlan) -> Result<()> {
        let unfetched = blobs::unfetched(site.git, plan)?;
        if unfetched.is_empty() {
            return Ok(());
        }
        index_lock::release(site.git)?;
        self.folder.git.fetch_blobs(unfetched)?;
        index_lock::take(site.git, &self.folder.path)?;
        verify::verify_index(site.git, plan)
    }

    fn prepare(&mut self, site: Site, plan: &MovePlan) -> Result<Prepared> {
        let (folder, backups) = (&self.folder, Backups::of(site));
        blobs::return_wanted(site, &folder.git, plan)?;
        backups.return_lfs_content()?;
        let is_index_whole = blobs::return_lost(site, &folder.git, plan)?;
        // Git has no stash without a commit, and the user has no way to a stand-in's.
        let has_stashes = site.git.kind == Kind::Repository && !plan.branches.from.commit.is_null();
        let can_stash = site.settings.stash && is_index_whole && has_stashes;
        if site.settings.stash && !is_index_whole {
            self.warnings
                .push("The backup has no stash, as git lacks the content of a staged file.".into());
        }
        let scratch = site.scratch_folder()?;
        let mut contents = staging::stage_stored(site, plan, folder)?;
        let checkouts = Checkouts::of(site, plan)?;
        let copies = super::stash::private_copies(plan, site.store);
        let prepare_stash =
            || can_stash.then(|| Stash::prepare(plan, &copies, &folder.git, &scratch));
        let capture = || backups.capture_displaced(plan);
        // The stash takes longest, so its thread starts first.
        let ((displaced, checked_out), stash) = side_by_side(
            || side_by_side(capture, || checkouts.stage(folder)),
            prepare_stash,
        );
        let (checked_out, complaints) = checked_out?;
        contents.extend(checked_out);
        self.warnings.extend(complaints);
        let (displaced, displaced_id) = displaced?;
        let (stash, rejections) = stash.transpose()?.unwrap_or_default();
        for (path, why) in rejections {
            self.warnings.push(format!(
                "{path} is in the backup, and not in its stash. {why}"
            ));
        }
        Ok(Prepared {
            contents,
            displaced,
            displaced_id,
            stash,
            skips_stash: !can_stash,
        })
    }

    fn back_up(
        &self,
        site: Site,
        plan: &MovePlan,
        prepared: Prepared,
        note: DocumentId,
        outer: Option<&BackupId>,
    ) -> Result<(Journal, Synced)> {
        let Prepared {
            contents,
            displaced,
            displaced_id,
            stash,
            skips_stash,
        } = prepared;
        let (folder, store, backups) = (&self.folder, site.store, Backups::of(site));
        let files = contents
            .iter()
            .filter(|(_, content)| content.blob().is_some());
        store.sync_along(files.map(|(path, _)| folder.staged(path)));
        store.sync_along(stash.iter().flat_map(|stash| stash.unsynced(site.git)));
        store.sync_along([site.folder.to_owned(), folder.staging.clone()]);
        store.sync_along(store.shelves());

        let (id, id_lock) = match outer {
            Some(id) => (id.clone(), None),
            None => reserve_id(store).map(|(id, lock)| (id, Some(lock)))?,
        };
        let commit = |stash: Stash| stash.commit(&folder.git, &plan.branches.from, &id);
        let (written, stash) = side_by_side(
            || system::write_out(&store.take_unsynced()),
            || stash.map(commit).transpose(),
        );
        let mut journal = Journal::new(plan, contents, id, written.and(stash)?, &site.git.root)?;
        journal.operation = OperationSwap::stage(site, plan, folder)?;
        folder.write_journal(&journal)?;
        store.sync_along([folder.path.clone()]);

        let (ignored, files) = journal
            .steps
            .iter()
            .cloned()
            .partition(|(path, _)| plan.is_private(path));
        let mut ends = plan
            .nested
            .values()
            .chain([plan])
            .map(|it| &it.target.snapshot);
        let backup = BackupRecord {
            id: journal.backup.clone(),
            worktree: site.id.cloned(),
            snapshot: displaced_id,
            from: journal.from.clone(),
            to: journal.to.clone(),
            ref_moves: journal.ref_moves.clone(),
            stash: journal.stash.clone(),
            skips_stash,
            commits: plan.branches.dropped.len(),
            files,
            ignored,
            stash_moves: journal.stash_moves.clone(),
            nested: journal.nested.clone(),
            ends_in_operation: ends.any(|it| !it.is_at_rest()),
            bytes: displaced.files.values().map(|content| content.size()).sum(),
            left_in_place: plan.left_in_place(),
            spared: plan.spared(),
            still_open: BTreeMap::new(),
            note,
        };
        Ok((
            journal,
            backups.publish(backup, displaced, id_lock, &folder.git)?,
        ))
    }

    fn apply(
        &mut self,
        site: Site,
        plan: &MovePlan,
        journal: &Journal,
        synced: &mut Synced,
    ) -> Result<()> {
        let (folder, git) = (&self.folder, &self.folder.git);
        let stamps = swap::swap(journal, folder, synced, &mut self.warnings)?;
        let changes = match plan.target.scope {
            Scope::Files => BTreeMap::new(),
            _ => index_changes(plan, &stamps),
        };
        let write_index = || {
            if !changes.is_empty() {
                git.write_index(&plan.now.index, &changes, &folder.index())?;
                if !plan.target.snapshot.is_at_rest() {
                    git.refresh_index(&folder.index())?;
                }
            }
            let mut written = journal.touched_folders(&git.root)?;
            written.push(folder.index());
            system::write_out(&written)
        };
        let reason = format!("pi-refactor: move, with backup {}", journal.backup);
        let move_refs = || git.move_head(&journal.from, &journal.to, &journal.ref_moves, &reason);
        let (written, moved) = side_by_side(write_index, move_refs);
        written.and(moved)?;
        self.warnings
            .extend(stash_moves::apply(git, &journal.stash_moves)?);
        if let Some(operation) = &journal.operation {
            operation.apply(folder, &reason)?;
        }

        if late_changes::catch(site, synced, journal, folder, &mut self.warnings)? {
            system::write_out(&site.store.take_unsynced())?;
        }
        system::barrier(&git.drives())?;
        self.warnings
            .extend(verify::verify(site.git, plan, journal, &stamps)?);
        Ok(())
    }
}

/// A file that already holds what it would get keeps its mtime.
fn drop_idle_steps(plan: &mut MovePlan, prepared: &mut Prepared) {
    prepared.contents.retain(|path, content| {
        let is_idle = content.is_present() && prepared.displaced.raw(path) == Some(content);
        if is_idle {
            plan.steps.remove(path);
            plan.in_place.insert(path.clone());
        }
        !is_idle
    });
}

/// A tracked file that was touched gets a fresh record too, as git would take a new size for an edit.
fn index_changes(plan: &MovePlan, stamps: &Stamps) -> BTreeMap<RepoPath, IndexChange> {
    let mut slots = plan.slots.clone();
    for path in plan.steps.keys() {
        let is_merged = !plan.now.snapshot.unmerged.contains_key(path);
        if let Some(slot) = plan.now.index.slot(path).filter(|_| is_merged) {
            slots.entry(path.clone()).or_insert(Some(slot));
        }
    }
    let mut changes = BTreeMap::new();
    for (path, slot) in slots {
        let source = plan.steps.get(&path).and_then(|step| step.source.as_ref());
        let is_checkout = matches!((source, &slot), (Some(Source::Checkout(entry)), Some(slot)) if *entry == slot.entry);
        let checkout = stamps.get(&path).copied().filter(|_| is_checkout);
        let stages = plan
            .target
            .snapshot
            .stages(&path)
            .filter(|_| plan.target.moves_git());
        let change = match (stages, slot) {
            (Some(stages), _) => IndexChange::Unmerge(stages),
            (None, Some(slot)) => IndexChange::Set(slot, checkout),
            (None, None) => IndexChange::Remove,
        };
        changes.insert(path, change);
    }
    changes
}
