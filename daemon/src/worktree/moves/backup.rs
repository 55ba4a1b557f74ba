//! The snapshot taken before a move, with everything that the move displaces.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use pi_refactor_protocol::LeftInPlace;
use serde::{Deserialize, Serialize};

use super::journal::{Journal, MoveFolder};
use super::{Plan, stash};
use crate::error::{Code, Error, Result};
use crate::git::{Git, Head, ObjectId, RefMove, RefName, RepoPath};
use crate::store::{Document, DocumentId, Held, Shelf};
use crate::system;
use crate::worktree::snapshot::disk::{self, Disk, Found};
use crate::worktree::snapshot::{self, Content, Snapshot, Uncaptured};
use crate::worktree::{Worktree, WorktreeId};

pub(crate) const BACKUP_REFS: &str = "refs/pi-refactor/backups";
const ID_FORMAT: &str = "%Y%m%d%H%M%S%3f";

/// How long a program that is just now writing to a displaced file gets to close it.
const TIME_TO_CLOSE: Duration = Duration::from_millis(200);

/// UTC, `YYYYMMDDhhmmssSSS`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct BackupId(Timestamp);

impl BackupId {
    pub(crate) fn time(&self) -> Timestamp {
        self.0
    }

    pub(crate) fn reference(&self) -> RefName {
        RefName::new(format!("{BACKUP_REFS}/{self}"))
    }

    /// The folder of the refs that keep the other branches' tips. They need no record, so they outlast the store.
    fn tips(&self) -> RefName {
        RefName::new(format!("{}/{self}", snapshot::PINS))
    }

    /// Says that a linked worktree made it, should its record be lost.
    pub(crate) fn owner_ref(&self, worktree: &WorktreeId) -> RefName {
        RefName::new(format!(
            "{}{}",
            self.owner_refs(),
            hex::encode(&worktree.tag)
        ))
    }

    /// What that ref's name begins with, whichever the worktree.
    pub(crate) fn owner_refs(&self) -> String {
        format!("{}/worktree-", self.tips())
    }

    /// What its entry in the stash list ends with.
    pub(crate) fn stash_title(&self) -> String {
        stash::title(self)
    }
}

impl TryFrom<String> for BackupId {
    type Error = String;

    fn try_from(text: String) -> std::result::Result<Self, String> {
        let time =
            DateTime::strptime(ID_FORMAT, &text).and_then(|time| TimeZone::UTC.to_timestamp(time));
        time.ok()
            .map(Self)
            .filter(|id| id.to_string() == text)
            .ok_or_else(|| format!("{text} is not a backup's id"))
    }
}

impl From<BackupId> for String {
    fn from(id: BackupId) -> Self {
        id.to_string()
    }
}

impl fmt::Display for BackupId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.strftime(ID_FORMAT).fmt(formatter)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Backup {
    pub(crate) id: BackupId,
    pub(crate) worktree: Option<WorktreeId>,
    pub(crate) snapshot: DocumentId,
    pub(crate) from: Head,
    pub(crate) to: Head,
    pub(crate) ref_moves: Vec<RefMove>,
    pub(crate) stash: Option<ObjectId>,
    /// How many commits left a branch.
    pub(crate) commits: usize,
    /// The paths that the move wrote or removed, each with what it got. The backup does not hold those blobs.
    pub(crate) files: BTreeMap<RepoPath, Content>,
    pub(crate) bytes: u64,
    pub(crate) left_in_place: Vec<LeftInPlace>,
    /// All that the move passed over, seen or ignored, but for those of `files` that lie inside.
    pub(crate) spared: BTreeSet<RepoPath>,
    /// Displaced files that a program still had open, each with its name in `still_open_folder`.
    pub(crate) still_open: BTreeMap<RepoPath, usize>,
    /// Why the move was made, in its caller's terms.
    pub(crate) note: DocumentId,
}

impl Document for Backup {
    fn holds(&self) -> Held {
        Held {
            documents: vec![self.snapshot, self.note],
            ..Held::default()
        }
    }
}

impl Backup {
    /// The commits that it stands on.
    pub(crate) fn pinned(&self) -> BTreeSet<&ObjectId> {
        [&self.from.commit, &self.to.commit].into()
    }

    /// Where its move found each branch that HEAD was not on.
    pub(crate) fn other_tips(&self) -> impl Iterator<Item = &ObjectId> {
        self.ref_moves
            .iter()
            .filter_map(|moved| moved.old.as_ref())
            .filter(|tip| **tip != self.from.commit)
    }
}

/// A backup that is on disk and synced. A swap takes one, so none can begin without.
pub(super) struct Synced {
    pub(super) backup: Backup,
    snapshot: Snapshot,
}

impl Synced {
    /// The files that its move was to displace, and that are not in the worktree now.
    pub(super) fn missing_from(&self, root: &Path) -> Result<Vec<RepoPath>> {
        let (mut disk, mut missing) = (Disk::new(root), Vec::new());
        for path in self.backup.files.keys() {
            let was_there = self
                .snapshot
                .files
                .get(path)
                .is_some_and(|content| *content != Content::Absent);
            if was_there && !matches!(disk.look(path)?, Found::Leaf(_)) {
                missing.push(path.clone());
            }
        }
        Ok(missing)
    }
}

impl Worktree<'_> {
    /// The present snapshot, plus the raw bytes at each path that the plan touches. Those are read from the disk
    /// whatever git or the watcher said of them.
    pub(super) fn capture_displaced(&self, plan: &Plan) -> Result<(Snapshot, DocumentId)> {
        let mut snapshot = plan.now.snapshot.clone();
        let mut disk = Disk::new(&self.git.root);
        // A file that stays, and that git stops calling clean, must not come back as a checkout: a filter may alter it.
        let differing = plan
            .target
            .snapshot
            .files
            .keys()
            .filter(|path| !snapshot.uncaptured.contains_key(*path));
        let unsettled = plan
            .slots
            .keys()
            .chain(differing)
            .filter(|path| !plan.steps.contains_key(*path));
        let unsettled: Vec<_> = unsettled
            .filter(|path| plan.now.index.slot(path).is_some())
            .collect();
        let total = plan.steps.len() + unsettled.len();
        for (done, path) in plan.steps.keys().chain(unsettled).enumerate() {
            self.git.caller.check_cancelled()?;
            self.git.caller.report("Backing up", done, total);
            let content = disk.read(path, Some(&self.store))?;
            if content != Content::Absent || plan.steps.contains_key(path) {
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
        let id = self.capture(&mut snapshot)?;
        Ok((snapshot, id))
    }

    /// An id that is later than every other, and stays unique until the lock is dropped.
    pub(super) fn reserve_backup_id(&self) -> Result<(BackupId, File)> {
        let lock = system::wait_for_lock(
            &self.store.folder.join("ids.lock"),
            File::try_lock,
            &self.git.caller,
        )?;
        let now =
            Timestamp::from_millisecond(Timestamp::now().as_millisecond()).expect("now is a time");
        let newest = self
            .store
            .names(Shelf::Backups)?
            .into_iter()
            .rev()
            .find_map(|name| BackupId::try_from(name).ok());
        let next = newest.and_then(|id| id.0.checked_add(SignedDuration::from_millis(1)).ok());
        Ok((BackupId(next.map_or(now, |next| next.max(now))), lock))
    }

    /// Writes the record, then the names by which plain git finds the backup.
    pub(super) fn publish(
        &self,
        backup: Backup,
        snapshot: Snapshot,
        id_lock: File,
        git: &Git,
    ) -> Result<Synced> {
        self.store
            .put(Shelf::Backups, &backup.id.to_string(), &backup)?;
        drop(id_lock);
        self.keep_lfs_content(&backup, &snapshot)?;
        let mut refs: BTreeMap<_, _> = backup.pinned().into_iter().map(snapshot::pin_of).collect();
        refs.extend(backup.other_tips().map(|tip| {
            (
                RefName::new(format!("{}/{tip}", backup.id.tips())),
                tip.clone(),
            )
        }));
        refs.insert(backup.id.reference(), backup.from.commit.clone());
        let owner = backup.worktree.as_ref();
        refs.extend(owner.map(|owner| (backup.id.owner_ref(owner), backup.from.commit.clone())));
        stash::set_refs_with_stash(refs, &backup, &self.store, git)?;
        Ok(Synced { backup, snapshot })
    }

    pub(super) fn reopen(&self, id: &BackupId) -> Result<Option<Synced>> {
        let backup = self.store.get::<Backup>(Shelf::Backups, &id.to_string())?;
        let Some(backup) = backup.filter(|backup| backup.worktree == self.id) else {
            return Ok(None);
        };
        Ok(Some(Synced {
            snapshot: Snapshot::load(&self.store, backup.snapshot)?,
            backup,
        }))
    }

    /// Reads each displaced file again, now that nothing can open it, and adds any late change to the backup.
    pub(super) fn catch_late_changes(
        &mut self,
        synced: &mut Synced,
        journal: &Journal,
        folder: &MoveFolder,
    ) -> Result<()> {
        let Synced { backup, snapshot } = synced;
        let (began, mut amended) = (Instant::now(), false);
        for (step, (path, _)) in journal.steps.iter().enumerate() {
            let aside = folder.aside(step);
            match disk::look(&aside)? {
                Found::Nothing => continue,
                Found::Leaf(_) => {}
                Found::Folder(_) | Found::Special => return Err(changed_meanwhile(path)),
            }
            while system::is_open_for_writing(&aside) {
                if began.elapsed() > TIME_TO_CLOSE {
                    amended |= self.keep_open_file(backup, path, step, folder);
                    break;
                }
                std::thread::sleep(Duration::from_millis(5));
            }
            if snapshot.files.get(path) != Some(&disk::read(&aside, None)?) {
                snapshot
                    .files
                    .insert(path.clone(), disk::read(&aside, Some(&self.store))?);
                amended = true;
            }
        }
        if amended {
            backup.snapshot = snapshot.save(&self.store)?;
            self.store
                .put(Shelf::Backups, &backup.id.to_string(), backup)?;
        }
        Ok(())
    }

    /// Keeps the file itself, so that what the program goes on writing is not lost. False if that is not possible.
    fn keep_open_file(
        &mut self,
        backup: &mut Backup,
        path: &RepoPath,
        step: usize,
        folder: &MoveFolder,
    ) -> bool {
        let kept = self.still_open_folder(&backup.id).join(step.to_string());
        let _ = fs::create_dir_all(self.still_open_folder(&backup.id));
        let is_kept = fs::hard_link(folder.aside(step), &kept).is_ok() || kept.exists();
        let fate = if is_kept {
            "joins the backup"
        } else {
            "is saved nowhere"
        };
        self.warnings.push(format!(
            "A program still has the old {path} open. What it writes from now on {fate}."
        ));
        backup
            .still_open
            .extend(is_kept.then(|| (path.clone(), step)));
        is_kept
    }

    pub(crate) fn still_open_folder(&self, id: &BackupId) -> PathBuf {
        self.store.folder.join("still-open").join(id.to_string())
    }

    /// With all that has since been written to the files that were still open.
    pub(crate) fn backup_snapshot(&self, backup: &Backup) -> Result<Snapshot> {
        let mut snapshot = Snapshot::load(&self.store, backup.snapshot)?;
        for (path, name) in &backup.still_open {
            let content = disk::read(
                &self.still_open_folder(&backup.id).join(name.to_string()),
                Some(&self.store),
            )?;
            snapshot
                .files
                .extend((content != Content::Absent).then(|| (path.clone(), content)));
        }
        Ok(snapshot)
    }

    /// Whether the path still holds what that backup's move put there. `None` if the move did not touch it.
    pub(crate) fn is_as_moved(&self, backup: &Backup, path: &RepoPath) -> Option<bool> {
        let written = backup.files.get(path)?;
        Some(
            Disk::new(&self.git.root)
                .read(path, None)
                .is_ok_and(|content| content == *written),
        )
    }
}

pub(super) fn changed_meanwhile(path: &RepoPath) -> Error {
    let message = format!("Another program changed {path} during the move.");
    Code::ChangedMeanwhile.failed(message, "Stop that program, then run the command again.")
}
