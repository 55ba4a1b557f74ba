//! Snapshots of a worktree, and the move that takes it to one. It knows no host or packet.
//!
//! | Folder | Its job |
//! |---|---|
//! | `watch` | Says which paths may have changed |
//! | `snapshot` | Looks at the worktree, and stores what it saw |
//! | `moves` | Plans a move, makes it, and rolls it back |

mod identity;
mod moves;
mod replay;
mod snapshot;
mod watch;

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub(crate) use identity::WorktreeId;
pub(crate) use moves::{BACKUP_REFS, Backup, BackupId, Plan, Target, has_unsettled_move};
pub(crate) use replay::{Replay, Span, after_move};
pub(crate) use snapshot::survey::Survey;
pub(crate) use snapshot::{PINS, Snapshot, Staged, Uncaptured};

use crate::Settings;
use crate::error::{Attempted, Code, Result};
use crate::git::{Git, Index, RepoPath};
use crate::store::{self, Store};
use crate::system::{self, Stamp};

const REMEMBERED_WORKTREES: usize = 24;
const REMEMBERED_FOR: Duration = Duration::from_secs(3600);

/// One request's turn in a worktree. Others wait until it is dropped, in this daemon or any other.
pub(crate) struct Worktree<'a> {
    pub(crate) git: Git,
    pub(crate) id: Option<WorktreeId>,
    pub(crate) store: Store,
    pub(crate) settings: &'a Settings,
    /// What the user should hear along with the result.
    pub(crate) warnings: Vec<String>,
    /// `<git dir>/pi-refactor`.
    folder: PathBuf,
    scratch: TempDir,
    starts_watch: bool,
    memory: Memory,
    memories: &'a Memories,
    _turn: File,
}

/// What makes the next look at a worktree quicker. It can be dropped at any time.
#[derive(Default)]
struct Memory {
    contents: HashMap<RepoPath, (Stamp, snapshot::Content)>,
    index: Option<Arc<Index>>,
    watch: Option<watch::Watch>,
    cannot_watch: bool,
}

#[derive(Default)]
pub(crate) struct Memories(Mutex<HashMap<(PathBuf, PathBuf), (Instant, Memory)>>);

impl Memories {
    fn lock(&self) -> MutexGuard<'_, HashMap<(PathBuf, PathBuf), (Instant, Memory)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<'a> Worktree<'a> {
    /// Waits for its turn, then rolls back any move that was killed here.
    pub(crate) fn enter(git: Git, settings: &'a Settings, memories: &'a Memories) -> Result<Self> {
        refuse_home_folder(&git)?;
        let folder = git.git_dir.join(store::FOLDER);
        system::ensure_private_folder(&folder).attempted("make", &folder)?;
        let turn = system::wait_for_lock(&folder.join("turn.lock"), File::try_lock, &git.caller)?;
        let store = Store::open(&git.common_dir, &git.caller)?;
        let scratch = fresh_scratch(&folder.join("scratch"))?;
        let remembered = memories
            .lock()
            .remove(&(git.git_dir.clone(), git.root.clone()));
        let memory = remembered.map(|(_, memory)| memory).unwrap_or_default();
        let mut worktree = Self {
            id: WorktreeId::of(&git)?,
            git,
            store,
            settings,
            warnings: Vec::new(),
            folder,
            scratch,
            starts_watch: false,
            memory,
            memories,
            _turn: turn,
        };
        worktree.settle_killed_move()?;
        Ok(worktree)
    }

    /// A path that nothing else uses, and that is gone after this turn.
    pub(crate) fn scratch_folder(&self) -> Result<PathBuf> {
        TempDir::new_in(&self.scratch)
            .map(TempDir::keep)
            .attempted("write in", &self.scratch)
    }

    /// `spans` are all that will be applied. `winner` is `Ours` if the base's side of a conflict stays.
    pub(crate) fn replay<'b>(
        &'b self,
        now: &'b Survey,
        base: Snapshot,
        spans: &[&Span],
        winner: store::Side,
    ) -> Result<Replay<'b>> {
        Replay::new(
            &self.git,
            &self.store,
            self.scratch_folder()?,
            now,
            base,
            spans,
            winner,
        )
    }

    pub(crate) fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }
}

impl Drop for Worktree<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        let mut memories = self.memories.lock();
        let key = (self.git.git_dir.clone(), self.git.root.clone());
        memories.insert(key, (Instant::now(), std::mem::take(&mut self.memory)));
        let mut ages: Vec<_> = memories.values().map(|(used, _)| *used).collect();
        ages.sort_by(|a, b| b.cmp(a));
        let too_old = ages.get(REMEMBERED_WORKTREES).copied();
        memories.retain(|_, (used, _)| used.elapsed() < REMEMBERED_FOR && Some(*used) > too_old);
    }
}

fn fresh_scratch(parent: &Path) -> Result<TempDir> {
    system::ensure_private_folder(parent).attempted("make", parent)?;
    for left_by_a_kill in fs::read_dir(parent).attempted("read", parent)?.flatten() {
        let _ = fs::remove_dir_all(left_by_a_kill.path());
    }
    TempDir::new_in(parent).attempted("write in", parent)
}

fn refuse_home_folder(git: &Git) -> Result<()> {
    let home = git
        .caller
        .environment
        .get("HOME")
        .and_then(|home| Path::new(home).canonicalize().ok());
    if home.is_some_and(|home| home == git.root) {
        return Err(Code::HomeFolder.refused(
            format!(
                "This repository's root is your home folder, {}.",
                git.root.display()
            ),
            "Give the project a repository of its own: run `git init` in its folder, and commit.",
        ));
    }
    Ok(())
}
