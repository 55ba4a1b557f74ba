//! What the daemon remembers of each worktree between requests. It is only a cache.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::snapshot::Surveyor;
use crate::git::Git;

const REMEMBERED_WORKTREES: usize = 24;
const REMEMBERED_FOR: Duration = Duration::from_secs(3600);

/// By git folder and root, with the time of their last use.
type Surveyors = HashMap<(PathBuf, PathBuf), (Instant, Surveyor)>;

#[derive(Default)]
pub(crate) struct SurveyCache(Mutex<Surveyors>);

impl SurveyCache {
    pub(super) fn take(&self, git: &Git) -> Surveyor {
        let remembered = self.lock().remove(&key(git));
        remembered.map(|(_, surveyor)| surveyor).unwrap_or_default()
    }

    pub(super) fn keep(&self, git: &Git, surveyor: Surveyor) {
        let mut surveyors = self.lock();
        surveyors.insert(key(git), (Instant::now(), surveyor));
        let mut uses: Vec<_> = surveyors.values().map(|(used, _)| *used).collect();
        uses.sort_by(|a, b| b.cmp(a));
        let too_old = uses.get(REMEMBERED_WORKTREES).copied();
        surveyors.retain(|_, (used, _)| used.elapsed() < REMEMBERED_FOR && Some(*used) > too_old);
    }

    /// Whether it knew that root with a git folder that is now gone.
    pub(super) fn forget_repository_at(&self, git: &Git) -> bool {
        let is_gone = |(git_dir, root): &(PathBuf, PathBuf), _: &mut _| {
            *root == git.root && *git_dir != git.git_dir && !git_dir.exists()
        };
        self.lock().extract_if(is_gone).count() > 0
    }

    fn lock(&self) -> MutexGuard<'_, Surveyors> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn key(git: &Git) -> (PathBuf, PathBuf) {
    (git.git_dir.clone(), git.root.clone())
}
