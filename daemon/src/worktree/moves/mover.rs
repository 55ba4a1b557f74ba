//! The move, from lock to verification. The order of its steps is what keeps the promises.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use super::backup::{Backup, Synced};
use super::journal::{Journal, MoveFolder};
use super::stash::Stash;
use super::wanted::Source;
use super::{BackupId, Plan, index_lock, swap};
use crate::error::{Attempted, Code, Result};
use crate::git::{Git, Head, IndexChange, ObjectId, RefMove, RepoPath};
use crate::store::DocumentId;
use crate::system::{self, Stamp, fail_point};
use crate::worktree::Worktree;
use crate::worktree::snapshot::disk::{Disk, Found};
use crate::worktree::snapshot::{Content, Snapshot};

impl Worktree<'_> {
    /// Locks the index, has `decide` plan under that lock, and carries its plan out. `decide` also gives the note
    /// that the backup keeps. After an error, everything is as it was.
    pub(crate) fn carry_out(
        &mut self,
        decide: impl FnOnce(&mut Self) -> Result<(Plan, DocumentId)>,
    ) -> Result<(Plan, Backup)> {
        self.git.refuse_during_operation()?;
        let mut folder = MoveFolder::at(&self.folder, &self.git);
        let outcome = folder.create().and_then(|()| {
            index_lock::take(&self.git, &folder.path)?;
            let (mut plan, note) = decide(self)?;
            let backup = self.go_forward(&mut plan, note, &mut folder)?;
            Ok((plan, backup))
        });
        match outcome {
            Err(error) => Err(self.fail(error, &folder)),
            Ok(moved) => {
                if let Err(error) =
                    system::sync_folder(&self.git.git_dir).and_then(|()| folder.remove())
                {
                    self.warnings.push(format!(
                        "{error} The move is done; `pi-refactor status` tidies up after it."
                    ));
                }
                Ok(moved)
            }
        }
    }

    fn go_forward(
        &mut self,
        plan: &mut Plan,
        note: DocumentId,
        folder: &mut MoveFolder,
    ) -> Result<Backup> {
        folder.prepare_staging()?;
        let scratch = self.scratch_folder()?;
        let is_stash_wanted = self.settings.stash;
        let prepare = || Ok((self.stage(plan, folder)?, self.capture_displaced(plan)?));
        let prepare_stash = || match is_stash_wanted {
            true => Stash::prepare(plan, &folder.git, &scratch),
            false => Ok(Default::default()),
        };
        let (prepared, stash) = system::side_by_side(prepare, prepare_stash);
        let ((mut contents, (snapshot, snapshot_id)), (stash, rejections)) = (prepared?, stash?);
        let warning = |(path, why)| format!("{path} is in the backup, and not in its stash. {why}");
        self.warnings.extend(rejections.into_iter().map(warning));
        self.drop_idle_steps(plan, &mut contents, &snapshot)?;
        let staged = contents
            .iter()
            .filter(|(_, content)| content.blob().is_some())
            .map(|(path, _)| folder.staged(path));
        let stashed = stash.iter().flat_map(|stash| stash.unsynced(&self.git));
        let unsynced: Vec<_> = staged
            .chain(stashed)
            .chain([self.folder.clone(), folder.staging.clone()])
            .collect();

        let (id, id_lock) = self.reserve_backup_id()?;
        let commit = || {
            stash
                .map(|stash| stash.commit(&folder.git, &plan.branches.from, &id))
                .transpose()
        };
        let (synced, stash) = system::side_by_side(
            || system::sync_paths(&unsynced).and_then(|()| self.store.sync()),
            commit,
        );
        let stash = synced.and(stash)?;
        let journal = self.journal_of(plan, contents, &id, stash.clone())?;
        folder.write_journal(&journal)?;
        let backup = Backup {
            id,
            worktree: self.id.clone(),
            snapshot: snapshot_id,
            from: journal.from.clone(),
            to: journal.to.clone(),
            ref_moves: journal.ref_moves.clone(),
            stash,
            commits: plan.branches.dropped.len(),
            files: journal.steps.iter().cloned().collect(),
            bytes: snapshot.files.values().map(Content::size).sum(),
            left_in_place: plan.left_in_place(),
            spared: plan.spared(),
            still_open: BTreeMap::new(),
            note,
        };
        let mut synced = self.publish(backup, snapshot, id_lock, &folder.git)?;
        self.apply(plan, &journal, folder, &mut synced)?;
        Ok(synced.backup)
    }

    fn apply(
        &mut self,
        plan: &Plan,
        journal: &Journal,
        folder: &MoveFolder,
        synced: &mut Synced,
    ) -> Result<()> {
        let stamps = swap::swap(journal, folder, synced)?;
        let changes = index_changes(plan, &stamps);
        if !changes.is_empty() {
            folder
                .git
                .write_index(&plan.now.index, &changes, &folder.index())?;
        }
        let reason = format!("pi-refactor: move, with backup {}", journal.backup);
        move_head(
            &folder.git,
            &journal.from,
            &journal.to,
            &journal.ref_moves,
            &reason,
        )?;
        self.catch_late_changes(synced, journal, folder)?;
        self.verify(plan, journal, &stamps)?;

        self.git.caller.check_cancelled()?;
        fail_point("commit")?;
        if changes.is_empty() {
            fs::remove_file(folder.index()).and_then(|()| fs::File::open(&folder.path)?.sync_all())
        } else {
            fs::rename(folder.index(), self.git.index_file())
        }
        .attempted("write", self.git.index_file())
    }

    /// A file that already holds what it would get keeps its mtime.
    fn drop_idle_steps(
        &self,
        plan: &mut Plan,
        contents: &mut BTreeMap<RepoPath, Content>,
        now: &Snapshot,
    ) -> Result<()> {
        let mut disk = Disk::new(&self.git.root);
        let mut inode = |path| {
            Ok(if let Found::Leaf(file) = disk.look(path)? {
                Some(Stamp::of(&file).inode)
            } else {
                None
            })
        };
        // Where case does not count, a file that is being removed also answers to its new name.
        let removals = contents
            .iter()
            .filter(|(_, content)| **content == Content::Absent);
        let removed = removals
            .map(|(path, _)| inode(path))
            .collect::<Result<BTreeSet<_>>>()?;
        for (path, content) in contents
            .iter()
            .filter(|(_, content)| **content != Content::Absent)
        {
            if now.files.get(path) == Some(content) && !removed.contains(&inode(path)?) {
                plan.steps.remove(path);
            }
        }
        contents.retain(|path, _| plan.steps.contains_key(path));
        Ok(())
    }

    fn journal_of(
        &self,
        plan: &Plan,
        contents: BTreeMap<RepoPath, Content>,
        id: &BackupId,
        stash: Option<ObjectId>,
    ) -> Result<Journal> {
        let mut disk = Disk::new(&self.git.root);
        let paths = |removed: bool| {
            contents
                .iter()
                .filter(move |it| (*it.1 == Content::Absent) == removed)
                .map(|it| it.0)
        };
        let mut needed: BTreeSet<_> = paths(false)
            .chain(&plan.needed_folders)
            .flat_map(RepoPath::ancestors)
            .collect();
        needed.extend(plan.needed_folders.iter().cloned());
        let mut made_folders = BTreeMap::new();
        for folder in &needed {
            if disk.folder_mode(folder)?.is_none() {
                made_folders.insert(
                    folder.clone(),
                    plan.target.snapshot.folders.get(folder).copied(),
                );
            }
        }
        let mut emptied_folders = plan.replaced_folders.clone();
        paths(true).try_for_each(|path| disk.note_folders_above(path, &mut emptied_folders))?;
        for (path, _) in plan.slots.iter().filter(|(_, slot)| slot.is_none()) {
            if plan
                .now
                .index
                .slot(path)
                .is_some_and(|slot| slot.entry.is_submodule())
            {
                emptied_folders.extend(disk.folder_mode(path)?.map(|mode| (path.clone(), mode)));
            }
        }
        emptied_folders.retain(|folder, _| {
            !needed.contains(folder)
                && !plan.target.standing_in.is_within(folder)
                && !folder.is_within_any(&plan.target.kept)
        });
        Ok(Journal {
            backup: id.clone(),
            stash,
            steps: contents.into_iter().collect(),
            made_folders,
            emptied_folders,
            from: plan.branches.from.clone(),
            to: plan.branches.to.clone(),
            ref_moves: plan.branches.moves.clone(),
        })
    }

    fn verify(
        &mut self,
        plan: &Plan,
        journal: &Journal,
        stamps: &BTreeMap<RepoPath, Stamp>,
    ) -> Result<()> {
        let meddled = |what: &str| {
            let message = format!("Another program changed {what} during the move.");
            Code::ChangedMeanwhile.failed(
                message,
                "Let other git commands end, then run this one again.",
            )
        };
        if self.git.head()?.as_ref() != Some(&journal.to) {
            return Err(meddled("HEAD"));
        }
        if !index_lock::is_ours(&self.git)
            || Stamp::at(&self.git.index_file()) != plan.now.index.stamp
        {
            return Err(meddled("the index"));
        }
        // Whoever wrote to such a path did so after us, so nothing is lost.
        let mut disk = Disk::new(&self.git.root);
        for (path, content) in &journal.steps {
            let stamp = if let Found::Leaf(file) = disk.look(path)? {
                Some(Stamp::of(&file))
            } else {
                None
            };
            if stamp.as_ref() != stamps.get(path)
                && disk.read(path, None).ok().as_ref() != Some(content)
            {
                self.warnings
                    .push(format!("Another program has already changed {path} again."));
            }
        }
        Ok(())
    }
}

/// A tracked file that was touched gets a fresh record too, as git would take a new size for an edit.
fn index_changes(
    plan: &Plan,
    stamps: &BTreeMap<RepoPath, Stamp>,
) -> BTreeMap<RepoPath, IndexChange> {
    let touched = plan
        .steps
        .keys()
        .filter_map(|path| Some((path.clone(), Some(plan.now.index.slot(path)?))));
    let change = |(path, slot): (RepoPath, Option<crate::git::Slot>)| {
        let source = plan.steps.get(&path).and_then(|step| step.source.as_ref());
        let is_checkout = slot
            .as_ref()
            .is_some_and(|slot| source == Some(&Source::Checkout(slot.entry.clone())));
        let checkout = stamps.get(&path).copied().filter(|_| is_checkout);
        (path, IndexChange { slot, checkout })
    };
    touched.chain(plan.slots.clone()).map(change).collect()
}

/// HEAD never names a branch that does not exist.
pub(super) fn move_head(
    git: &Git,
    from: &Head,
    to: &Head,
    moves: &[RefMove],
    reason: &str,
) -> Result<()> {
    git.move_refs(moves.iter().filter(|moved| moved.new.is_some()), reason)?;
    if from.branch != to.branch || (to.branch.is_none() && from.commit != to.commit) {
        git.point_head(to, reason)?;
    }
    git.move_refs(moves.iter().filter(|moved| moved.new.is_none()), reason)
}
