//! A move's own folder, `<git dir>/pi-refactor/move`, and what a kill leaves in it.
//!
//! | It holds | The move | The next command |
//! |---|---|---|
//! | no `journal` | has touched nothing | deletes the folder |
//! | `journal` and `index` | is half done | rolls it back |
//! | `journal` alone | is done, as renaming `index` into place is its last step | deletes the folder |
//!
//! Files wait in `new/<path>` to be swapped in, and those that they displace go to `old/<step>`.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::BackupId;
use super::index_lock;
use super::snapshot::Content;
use crate::error::{Attempted, Result, if_present};
use crate::git::{Git, Head, ObjectId, RefMove, RepoPath};
use crate::system::{self, Stamp, fail_point};

const STAGING_PREFIX: &str = ".pi-refactor-staging-";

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
    pub(super) from: Head,
    pub(super) to: Head,
    pub(super) ref_moves: Vec<RefMove>,
}

pub(super) enum Progress {
    Untouched,
    HalfDone(Box<Journal>),
    Done,
    Unreadable,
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
        let is_ours = name.strip_prefix(STAGING_PREFIX).is_some_and(|number| number.parse::<u128>().is_ok());
        Self { staging: if is_ours { git.root.join(name) } else { path.clone() }, git: git.leashed(&path), path }
    }

    pub(super) fn create(&self) -> Result<()> {
        fail_point("make-move-folder")?;
        system::ensure_private_folder(&self.path).attempted("make", &self.path)
    }

    pub(super) fn prepare_staging(&mut self) -> Result<()> {
        if !can_rename_between(&self.path, &self.git.root) {
            let name = format!("{STAGING_PREFIX}{}", Timestamp::now().as_nanosecond());
            system::write_durably(&self.path.join("staging"), name.as_bytes())?;
            self.staging = self.git.root.join(name);
            system::ensure_private_folder(&self.staging).attempted("make", &self.staging)?;
            fs::write(self.staging.join(".gitignore"), "*\n").attempted("write in", &self.staging)?;
        }
        let make = |folder: PathBuf| system::ensure_private_folder(&folder).attempted("make", &folder);
        [self.new_files(), self.old_files()].into_iter().try_for_each(make)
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

    pub(super) fn aside(&self, step: usize) -> PathBuf {
        self.old_files().join(step.to_string())
    }

    pub(super) fn index(&self) -> PathBuf {
        self.path.join("index")
    }

    fn journal(&self) -> PathBuf {
        self.path.join("journal")
    }

    pub(super) fn write_journal(&self, journal: &Journal) -> Result<()> {
        fs::write(self.index(), "").attempted("write", self.index())?;
        fail_point("write-journal")?;
        system::write_durably(&self.journal(), &serde_json::to_vec(journal).expect("a journal's keys are text"))
    }

    pub(super) fn progress(&self) -> Result<Progress> {
        let Some(text) = if_present(fs::read(self.journal())).attempted("read", self.journal())? else {
            return Ok(Progress::Untouched);
        };
        if !self.index().try_exists().attempted("look at", self.index())? {
            return Ok(Progress::Done);
        }
        let is_sound = |journal: &Journal| journal.steps.iter().all(|(path, _)| path.stays_inside());
        let journal = serde_json::from_slice(&text).ok().filter(is_sound);
        Ok(journal.map_or(Progress::Unreadable, |journal| Progress::HalfDone(Box::new(journal))))
    }

    /// Only once all that `old` holds is in a backup. The journal goes last, as it says so.
    pub(super) fn remove(&self) -> Result<()> {
        let remove = |folder: &Path| if_present(fs::remove_dir_all(folder)).map(drop).attempted("remove", folder);
        index_lock::release(&self.git)?;
        fail_point("remove-displaced")?;
        remove(&self.old_files())?;
        fail_point("remove-journal")?;
        if_present(fs::remove_file(self.journal())).attempted("remove", self.journal())?;
        fail_point("remove-move-folder")?;
        remove(&self.staging)?;
        remove(&self.path)
    }
}

/// Two mounts of one device refuse a rename too, and say so before they look for the file.
fn can_rename_between(ours: &Path, other: &Path) -> bool {
    let device = |path| Stamp::at(path).map(|stamp| stamp.device);
    let probe = || fs::rename(ours.join("no-such-file"), other.join(STAGING_PREFIX));
    device(ours) == device(other) && !probe().is_err_and(|error| error.kind() == ErrorKind::CrossesDevices)
}
