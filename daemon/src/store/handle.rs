//! libgit2's hold on the store. To open it and its packs is a third of a checkpoint, so the next request may take it over.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use git2::Repository;

use super::soundness::fingerprint_of_packs;

/// The last one that was used.
static SPARE: Mutex<Option<(Identity, Repository)>> = Mutex::new(None);

/// The store's folder, and the fingerprint of its packs.
type Identity = (PathBuf, u64);

pub(super) struct Handle {
    identity: Identity,
    /// `None` only as it is dropped.
    repository: Option<Repository>,
}

fn spare() -> MutexGuard<'static, Option<(Identity, Repository)>> {
    SPARE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// An open pack keeps its room once it is deleted, and its disk from being unmounted.
pub(crate) fn close_spare_handle() {
    *spare() = None;
}

impl Handle {
    pub(super) fn open(folder: &Path) -> Result<Self, git2::Error> {
        let identity = (folder.to_owned(), fingerprint_of_packs(folder));
        let spare = spare().take().filter(|(its, _)| *its == identity);
        let repository = match spare {
            Some((_, repository)) => repository,
            None => Repository::open_bare(folder.join("store"))?,
        };
        Ok(Self {
            identity,
            repository: Some(repository),
        })
    }

    /// As they were when it was opened.
    pub(super) fn fingerprint_of_packs(&self) -> u64 {
        self.identity.1
    }
}

impl Deref for Handle {
    type Target = Repository;

    fn deref(&self) -> &Repository {
        self.repository.as_ref().expect("it has not been dropped")
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let identity = std::mem::take(&mut self.identity);
        *spare() = self.repository.take().map(|it| (identity, it));
    }
}
