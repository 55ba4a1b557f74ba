//! The file in which a client keeps a session's transcript, where no host does. It lies in the store, so it is as
//! private as that, and goes with its session.

use std::fs;
use std::path::{Path, PathBuf};

use pi_refactor_protocol::OsText;

use crate::error::{Attempted, Result};
use crate::system;
use crate::tasks::records::attempt::Attempt;
use crate::worktree::Worktree;

/// `key` is the session's name in the store.
pub(crate) fn file(store_folder: &Path, key: &str) -> PathBuf {
    store_folder.join(format!("transcripts/{key}.jsonl"))
}

/// `None` once a host's adapter has reported the session, as that host has a better transcript.
pub(super) fn lend(worktree: &Worktree, attempt: &mut Attempt) -> Result<Option<OsText>> {
    let file = file(&worktree.store.folder, &attempt.key());
    let name = OsText::from(file.as_path());
    let mut wanted = Some(name.clone());
    if attempt.host.is_some() {
        let _ = fs::remove_file(&file);
        wanted = attempt.transcript.clone().filter(|it| *it != name);
    } else {
        let folder = file.parent().expect("it is in the store");
        system::ensure_private_folder(folder).attempted("write", folder)?;
    }
    if attempt.transcript != wanted {
        attempt.transcript = wanted;
        attempt.save(worktree)?;
    }
    Ok(attempt.host.is_none().then_some(name))
}
