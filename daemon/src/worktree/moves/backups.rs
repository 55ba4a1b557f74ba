//! Makes a worktree's backups, and reads them back.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;

use pi_refactor_protocol::Change;

use super::backup::{BackupId, BackupRecord, nest_suffix};
use super::lfs_content;
use super::plan::MovePlan;
use super::stash_moves::StashMove;
use super::target::{Origin, Target};
use crate::error::Result;
use crate::git::{Git, RepoPath};
use crate::store::{DocumentId, Shelf, Store};
use crate::system::{self, side_by_side};
use crate::worktree::disk::{self, Content};
use crate::worktree::folding::Speller;
use crate::worktree::identity::WorktreeId;
use crate::worktree::site::Site;
use crate::worktree::snapshot::{Snapshot, Uncaptured};

#[derive(Clone, Copy)]
pub(crate) struct Backups<'a> {
    pub(super) site: Site<'a>,
}

/// A backup that is on disk and synced. A swap takes one, so none can begin without.
pub(super) struct Synced {
    pub(super) backup: BackupRecord,
    pub(super) snapshot: Snapshot,
    _made_here: (),
}

impl<'a> Backups<'a> {
    pub(in crate::worktree) fn of(site: Site<'a>) -> Self {
        Self { site }
    }

    /// With all that has since been written to the files that were still open.
    pub(crate) fn snapshot_of(self, backup: &BackupRecord) -> Result<Snapshot> {
        let store = self.site.store;
        let mut snapshot = Snapshot::load(store, backup.snapshot)?;
        for (path, name) in &backup.still_open {
            let file = self.still_open_folder(&backup.id).join(name.to_string());
            let content = disk::read(&file, Some(store))?;
            if content.is_present() {
                backup.hold(&mut snapshot, path, content);
            }
        }
        Ok(snapshot)
    }

    /// The way back from its move.
    pub(crate) fn target_of(self, backup: &BackupRecord) -> Result<Target> {
        let mut target = Target::new(self.snapshot_of(backup)?);
        target.origin = Origin::Backup {
            ref_moves: backup.ref_moves.clone(),
        };
        let held = &target.snapshot.ignored;
        let displaced = |path: &RepoPath| Some((path.clone(), held.files.get(path)?.clone()));
        target.extras.ignored = backup.ignored.keys().filter_map(displaced).collect();
        target.extras.folders = (*held.folders).clone();
        target.extras.stashes = backup.stash_moves.iter().map(StashMove::reversed).collect();
        for (root, record) in backup.nested_records(self.site.store)? {
            target
                .nested
                .insert(root.clone(), self.inside(root).target_of(&record)?);
        }
        Ok(target)
    }

    /// Each path that its move wrote or removed, with what it got: the private ones and those of nested repositories too.
    pub(crate) fn all_moved(self, backup: &BackupRecord) -> Result<BTreeMap<RepoPath, Content>> {
        let mut moved = backup.files.clone();
        moved.extend(backup.ignored.clone());
        for (root, record) in backup.nested_records(self.site.store)? {
            let files = record.files.into_iter().chain(record.ignored);
            moved.extend(files.map(|(path, content)| (root.join(path.as_bytes()), content)));
        }
        Ok(moved)
    }

    /// For that nested repository's records. It cannot reach its git.
    pub(super) fn inside<'b>(self, root: &'b RepoPath) -> Backups<'b>
    where
        'a: 'b,
    {
        Backups::of(Site {
            nest: Some(root),
            ..self.site
        })
    }

    pub(super) fn shelf(self) -> Shelf {
        self.site.nest.map_or(Shelf::Backups, |_| Shelf::Nested)
    }

    pub(super) fn name_of(self, id: &BackupId) -> String {
        format!("{id}{}", nest_suffix(self.site.nest))
    }

    pub(super) fn record(self, id: &BackupId) -> Result<Option<BackupRecord>> {
        self.site.store.get(self.shelf(), &self.name_of(id))
    }

    pub(super) fn put_unsynced(self, backup: &BackupRecord) -> Result<()> {
        self.site
            .store
            .put_unsynced(self.shelf(), &self.name_of(&backup.id), backup)
    }

    /// Whether the path still holds what that backup's move put there. `None` if the move did not touch it.
    pub(crate) fn is_as_moved(self, backup: &BackupRecord, path: &RepoPath) -> Option<bool> {
        let moved;
        let written = match backup.files.get(path) {
            Some(written) => written,
            None if backup.nested.is_empty() => backup.ignored.get(path)?,
            None => {
                moved = self.all_moved(backup).ok()?;
                moved.get(path)?
            }
        };
        let present = self.site.disk().read(path, None);
        Some(present.is_ok_and(|content| content == *written))
    }

    /// Gives LFS whatever it has lost of any backup's content, as one backup's commits may stand on another's.
    pub(crate) fn return_lfs_content(self) -> Result<()> {
        lfs_content::give_back(self.site)
    }

    pub(super) fn still_open_folder(self, id: &BackupId) -> PathBuf {
        self.site
            .store
            .folder
            .join("still-open")
            .join(self.name_of(id))
    }

    /// The present snapshot, plus the raw bytes at each path that the plan touches. Those are read from the disk
    /// whatever git or the watcher said of them.
    pub(super) fn capture_displaced(self, plan: &MovePlan) -> Result<(Snapshot, DocumentId)> {
        let Site { git, store, .. } = self.site;
        let (mut snapshot, mut disk) = (plan.now.snapshot.clone(), self.site.disk());
        let paths: Vec<_> = plan.steps.keys().chain(unsettled(plan)).collect();
        // These copies will be the only ones, so each is checked byte by byte.
        store.distrust(paths.iter().filter_map(|path| snapshot.raw(path)?.blob()));
        for (done, path) in paths.iter().copied().enumerate() {
            git.caller.check_cancelled()?;
            git.caller.report("Backing up", done, paths.len());
            let step = plan.steps.get(path);
            // What answers to a new name is a file that has a step under its own, or a late change.
            let content = match step.map(|step| step.change) {
                Some(Change::Create) => Content::Absent,
                _ => disk.read(path, Some(store))?,
            };
            if plan.is_private(path) {
                snapshot.files.remove(path);
                snapshot.ignored.files.insert(path.clone(), content);
                disk.note_folders_above(path, &mut snapshot.ignored.folders)?;
            } else if content.is_present() || step.is_some() {
                snapshot.files.insert(path.clone(), content);
                disk.note_folders_above(path, &mut snapshot.folders)?;
            }
        }
        for folder in snapshot.folders.keys() {
            if disk.is_repository(folder)? {
                snapshot
                    .uncaptured
                    .insert(folder.join(".git"), Uncaptured::Nested);
            }
        }
        snapshot.folders.extend(plan.replaced_folders.clone());
        let named = paths
            .into_iter()
            .chain(&plan.spellings.wanted)
            .chain(snapshot.folders.keys());
        let spellings = Speller::new(&git.root, plan.now.folding).differences(named);
        snapshot.spellings.extend(spellings);
        snapshot.capture_content(self.site)?;
        let id = snapshot.save_whole(store)?;
        Ok((snapshot, id))
    }

    /// Writes the record, then the names by which plain git finds the backup.
    pub(super) fn publish(
        self,
        backup: BackupRecord,
        snapshot: Snapshot,
        id_lock: Option<File>,
        git: &Git,
    ) -> Result<Synced> {
        let store = self.site.store;
        self.put_unsynced(&backup)?;
        drop(id_lock);
        store.sync_along(lfs_content::keep(self.site, &backup, &snapshot)?);
        let (refs, unsynced) = (backup.refs(self.site.nest.is_some()), store.take_unsynced());
        let (named, written) = side_by_side(
            || git.set_refs(&refs, &backup.id.stash_title()),
            || system::write_out(&unsynced),
        );
        written.and(named)?;
        system::barrier(&git.drives())?;
        Ok(Synced {
            backup,
            snapshot,
            _made_here: (),
        })
    }

    pub(super) fn reopen(self, id: &BackupId) -> Result<Option<Synced>> {
        let Site { store, id: own, .. } = self.site;
        let backup = self.record(id)?;
        let Some(backup) = backup.filter(|backup| backup.worktree.as_ref() == own) else {
            return Ok(None);
        };
        let snapshot = Snapshot::load(store, backup.snapshot)?;
        Ok(Some(Synced {
            backup,
            snapshot,
            _made_here: (),
        }))
    }
}

/// An id that is later than every other, and stays unique until the lock is dropped.
pub(super) fn reserve_id(store: &Store) -> Result<(BackupId, File)> {
    let lock = system::wait_for_lock(
        &store.folder.join("ids.lock"),
        File::try_lock,
        &store.caller,
    )?;
    let mut names = store.names(Shelf::Backups)?.into_iter().rev();
    let newest = names.find_map(|name| BackupId::try_from(name).ok());
    Ok((BackupId::after(newest), lock))
}

/// Makes a backup of a snapshot that is in the store, with no move.
pub(crate) fn back_up_stored(
    git: &Git,
    store: &Store,
    worktree: &WorktreeId,
    id: DocumentId,
    note: DocumentId,
) -> Result<()> {
    let snapshot = Snapshot::load(store, id)?;
    let (backup_id, _id_lock) = reserve_id(store)?;
    let (ref_moves, left_in_place, spared, still_open) = Default::default();
    let (ignored, stash_moves, nested, ends_in_operation) = Default::default();
    let backup = BackupRecord {
        id: backup_id,
        worktree: Some(worktree.clone()),
        snapshot: snapshot.save_whole(store)?,
        from: snapshot.head.clone(),
        to: snapshot.head,
        ref_moves,
        stash: None,
        skips_stash: true,
        commits: 0,
        bytes: snapshot.files.values().map(Content::size).sum(),
        files: snapshot
            .files
            .into_keys()
            .map(|path| (path, Content::Absent))
            .collect(),
        left_in_place,
        spared,
        still_open,
        ignored,
        stash_moves,
        nested,
        ends_in_operation,
        note,
    };
    store.put(Shelf::Backups, &backup.id.to_string(), &backup)?;
    git.unstoppable()
        .set_refs(&backup.refs(false), &backup.id.stash_title())
}

/// Tracked files that stay, and that git may stop calling clean. They must not come back as a checkout, which a
/// filter may alter.
fn unsettled(plan: &MovePlan) -> impl Iterator<Item = &RepoPath> {
    let differing = plan.target.snapshot.files.keys();
    let differing = differing.filter(|path| !plan.now.snapshot.uncaptured.contains_key(*path));
    let paths = plan.slots.keys().chain(differing);
    paths.filter(|path| !plan.steps.contains_key(*path) && plan.now.index.slot(path).is_some())
}
