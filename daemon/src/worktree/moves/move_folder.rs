//! A move's own folder, `<git dir>/pi-refactor/move`, and what a kill leaves in it.
//!
//! | It holds | The move | The next command |
//! |---|---|---|
//! | no `journal` | has touched nothing | deletes the folder |
//! | `journal` and `index` | is half done | rolls it back |
//! | `journal` and `undone` | is wholly rolled back | deletes its backup, then the folder |
//! | `journal` alone | is over: renaming `index` into place is its last step | deletes the folder |
//!
//! Files wait in `new/<path>` to be swapped in, and those that they displace go to `old/<step>`.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::index_lock;
use super::journal::Journal;
use crate::error::{Attempted, Result, if_present};
use crate::git::{Git, RepoPath};
use crate::system::{self, Stamp, fail_point};
use crate::worktree::disk::{self, Found};
use crate::worktree::identity::WorktreeId;

const STAGING_PREFIX: &str = ".pi-refactor-staging-";

/// Enough for git to move the refs back: its input, its lock files and the reflogs.
const RESERVED_FILES: usize = 4;
const RESERVED_BYTES_EACH: usize = 8 << 10;

pub(super) enum MoveState {
    Untouched,
    HalfDone(Box<Journal>),
    Undone(Box<Journal>),
    /// With the journal, if that can be read.
    Done(Option<Box<Journal>>),
    /// The journal cannot be read, or the staging folder is gone.
    Damaged,
}

pub(super) struct MoveFolder {
    pub(super) path: PathBuf,
    /// Holds `new` and `old`. It is in the worktree if the git folder is on another device.
    pub(super) staging: PathBuf,
    /// Its children are found again after a kill.
    pub(super) git: Git,
}

impl MoveFolder {
    pub(super) fn at(parent: &Path, git: &Git) -> Self {
        let path = parent.join("move");
        let name = fs::read_to_string(path.join("staging")).unwrap_or_default();
        let is_ours = name
            .strip_prefix(STAGING_PREFIX)
            .is_some_and(|number| number.parse::<u128>().is_ok());
        Self {
            staging: if is_ours {
                git.root.join(name)
            } else {
                path.clone()
            },
            git: git.locking_children_in(&path),
            path,
        }
    }

    pub(super) fn create(&self) -> Result<()> {
        fail_point("make-move-folder")?;
        system::ensure_private_folder(&self.path).attempted("make", &self.path)
    }

    pub(super) fn prepare_staging(&mut self) -> Result<()> {
        if !can_rename_between(&self.path, &self.git.root) {
            let name = format!("{STAGING_PREFIX}{}", Timestamp::now().as_nanosecond());
            let note = self.path.join("staging");
            // Whole or not at all matters only once the journal names files in there, and that is after a barrier.
            fs::write(&note, &name).attempted("write", &note)?;
            system::write_out(&[note])?;
            self.staging = self.git.root.join(name);
            system::ensure_private_folder(&self.staging).attempted("make", &self.staging)?;
            fs::write(self.staging.join(".gitignore"), "*\n")
                .attempted("write in", &self.staging)?;
        }
        make_folder(&self.new_files())?;
        make_folder(&self.old_files())
    }

    pub(super) fn new_files(&self) -> PathBuf {
        self.staging.join("new")
    }

    pub(super) fn old_files(&self) -> PathBuf {
        self.staging.join("old")
    }

    pub(super) fn staged(&self, path: &RepoPath) -> PathBuf {
        path.under(&self.new_files())
    }

    /// Makes the folders above a staged file, and none higher: a repository that was deleted stays deleted.
    pub(super) fn make_room_for(&self, path: &RepoPath) -> Result<()> {
        if self.staged(&path.parent()).is_dir() {
            return Ok(());
        }
        for folder in [RepoPath::ROOT].into_iter().chain(path.ancestors()) {
            make_folder(&self.staged(&folder))?;
        }
        Ok(())
    }

    pub(super) fn holds_only_leaves(&self, journal: &Journal) -> Result<bool> {
        for step in 0..journal.steps.len() {
            if let Found::Folder(_) | Found::Special = disk::look(&self.aside(step))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(super) fn holds_displaced_files(&self) -> bool {
        self.old_files()
            .read_dir()
            .is_ok_and(|mut files| files.next().is_some())
    }

    pub(super) fn aside(&self, step: usize) -> PathBuf {
        self.old_files().join(step.to_string())
    }

    pub(super) fn index(&self) -> PathBuf {
        self.path.join("index")
    }

    fn undone(&self) -> PathBuf {
        self.path.join("undone")
    }

    fn journal(&self) -> PathBuf {
        self.path.join("journal")
    }

    fn reserve(&self) -> impl Iterator<Item = PathBuf> {
        (0..RESERVED_FILES).map(|number| self.path.join(format!("reserve-{number}")))
    }

    /// Gives a rollback the room that it needs on a full disk.
    pub(super) fn free_reserve(&self) {
        self.reserve().for_each(|file| drop(fs::remove_file(file)));
    }

    /// It outlasts a power cut once this folder is synced.
    pub(super) fn write_journal(&self, journal: &Journal) -> Result<()> {
        if journal.from != journal.to
            || !journal.ref_moves.is_empty()
            || journal.operation.is_some()
            || !journal.stash_moves.is_empty()
        {
            self.reserve().try_for_each(|file| {
                fs::write(&file, [1; RESERVED_BYTES_EACH]).attempted("write", file)
            })?;
        }
        fs::write(self.index(), "").attempted("write", self.index())?;
        fail_point("write-journal")?;
        let text = serde_json::to_vec(journal).expect("a journal's keys are text");
        system::replace_file(&self.journal(), &text, vec![self.staging.clone()])
    }

    pub(super) fn progress(&self) -> Result<MoveState> {
        let Some(text) = if_present(fs::read(self.journal())).attempted("read", self.journal())?
        else {
            return Ok(MoveState::Untouched);
        };
        let exists = |path: PathBuf| path.try_exists().attempted("look at", &path);
        let journal = serde_json::from_slice(&text)
            .ok()
            .filter(Journal::stays_inside)
            .map(Box::new);
        Ok(match journal {
            Some(journal) if exists(self.undone())? => MoveState::Undone(journal),
            journal if !exists(self.index())? => MoveState::Done(journal),
            Some(journal) if exists(self.old_files())? => MoveState::HalfDone(journal),
            _ => MoveState::Damaged,
        })
    }

    /// The last step of a move. An empty index is none: the move changes no entry.
    pub(super) fn commit(&self, replaces_index: bool) -> Result<()> {
        let (new, index) = (self.index(), self.git.index_file());
        let committed = new
            .metadata()
            .and_then(|file| match replaces_index && file.len() > 0 {
                true => fs::rename(&new, &index),
                false => fs::remove_file(&new),
            });
        committed.attempted("write", index)
    }

    /// After this, no later command rolls back again, whatever the user has done by then.
    pub(super) fn end_rollback(&self, keeps_backup: bool) -> Result<()> {
        fail_point("end-rollback")?;
        let ended = if keeps_backup {
            fs::remove_file(self.index())
        } else {
            fs::rename(self.index(), self.undone())
        };
        ended.attempted("remove", self.index())?;
        system::sync_folder(&self.path)
    }

    /// Frees git and the disk. Only once all that `old` holds is in a backup.
    pub(super) fn release(&self) -> Result<()> {
        index_lock::release(&self.git)?;
        fail_point("remove-displaced")?;
        [self.old_files(), self.new_files()]
            .iter()
            .try_for_each(|folder| remove_whole(folder))
    }

    /// The journal outlasts `old`, as it says that those files may go.
    pub(super) fn remove(&self) -> Result<()> {
        self.release()?;
        fail_point("remove-journal")?;
        if_present(fs::remove_file(self.journal())).attempted("remove", self.journal())?;
        fail_point("remove-move-folder")?;
        remove_whole(&self.staging)?;
        remove_whole(&self.path)
    }
}

fn make_folder(folder: &Path) -> Result<()> {
    system::ensure_private_folder(folder).attempted("make", folder)
}

fn remove_whole(folder: &Path) -> Result<()> {
    if_present(fs::remove_dir_all(folder))
        .map(drop)
        .attempted("remove", folder)
}

/// Whether a move in that worktree is under way, or was killed. Its rollback needs its backup.
pub(crate) fn has_unsettled_move(git: &Git, worktree: Option<&WorktreeId>) -> bool {
    let git_dir = git.git_dir_of(worktree.map(|id| &*id.name));
    MoveFolder::at(&git_dir.join(crate::store::FOLDER), git)
        .journal()
        .exists()
}

/// Two mounts of one device refuse a rename too, and say so before they look for the file.
fn can_rename_between(ours: &Path, other: &Path) -> bool {
    let device = |path| Stamp::at(path).map(|stamp| stamp.device);
    let probe = || fs::rename(ours.join("no-such-file"), other.join(STAGING_PREFIX));
    device(ours) == device(other)
        && !probe().is_err_and(|error| error.kind() == ErrorKind::CrossesDevices)
}
