//! What a restart took back, as a diff that the next attempt can read. It is masked, so nothing is ever restored from it.

use std::fs;
use std::path::Path;

use crate::error::{Attempted, Result};
use crate::store::{BlobId, diff_lines};
use crate::trace::scrub;
use crate::worktree::{BackupRecord, Content, Snapshot, Worktree};

const LARGEST_FILE: u64 = 1 << 20;
const LARGEST_PATCH: usize = 4 << 20;

/// Just after the move, while the worktree has the base's side. Empty if it changed no file.
pub(super) fn abandoned_patch(worktree: &Worktree, backup: &BackupRecord) -> Result<Vec<u8>> {
    let attempt = Snapshot::recall(&worktree.store, backup.snapshot)?;
    let (mut patch, mut left_out) = (Vec::new(), 0);
    for (path, at_base) in &backup.files {
        let abandoned = attempt.files.get(path).unwrap_or(&Content::Absent);
        // An ignored file may hold secrets.
        let is_ignored =
            path.root_among(&attempt.uncaptured).is_some() || abandoned.is_private(&worktree.store);
        if is_ignored
            || at_base.size().max(abandoned.size()) > LARGEST_FILE
            || patch.len() > LARGEST_PATCH
        {
            left_out += 1;
            continue;
        }
        let file = path.under(&worktree.git.root);
        let old = text_of(at_base, |_| fs::read(&file).attempted("read", &file))?;
        let new = text_of(abandoned, |blob| worktree.store.read_blob(blob))?;
        let name = scrub(path.to_string());
        patch
            .extend(diff_lines(Path::new(&name), &masked(&old), &masked(&new)).unwrap_or_default());
    }
    if left_out > 0 {
        let id = &backup.id;
        patch.extend(format!("\nLarge or ignored files left out: {left_out}. See `pi-refactor recover diff {id}`.\n").bytes());
    }
    Ok(patch)
}

/// Each side is masked whole, since a hunk may lie inside a private key and lack the line that says so.
fn masked(bytes: &[u8]) -> Vec<u8> {
    scrub(String::from_utf8_lossy(bytes).into_owned()).into_bytes()
}

fn text_of(content: &Content, read: impl FnOnce(BlobId) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    match content {
        Content::File { blob, .. } => read(*blob),
        Content::Link { target } => Ok(target.to_path().into_os_string().into_encoded_bytes()),
        Content::Absent => Ok(Vec::new()),
    }
}
