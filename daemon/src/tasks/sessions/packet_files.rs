//! A restart's whole packet, and the files that a model is pointed at. They are copies of what the store has.

use std::path::{Path, PathBuf};

use super::patch::abandoned_patch;
use crate::error::{Attempted, Result};
use crate::packet::{Recovery, recovery_section};
use crate::system;
use crate::tasks::records::recorded::RecordedMove;
use crate::worktree::{BackupId, BackupRecord, Worktree};

/// All that may have been written for that backup.
pub(crate) fn packet_files(worktree: &Worktree, id: &BackupId) -> [PathBuf; 2] {
    [packet_file(worktree, id), patch_file(worktree, id)]
}

fn patch_file(worktree: &Worktree, id: &BackupId) -> PathBuf {
    packet_file(worktree, id).with_extension("patch")
}

pub(crate) fn packet_file(worktree: &Worktree, id: &BackupId) -> PathBuf {
    worktree.store.folder.join(format!("packets/{id}.md"))
}

/// Gives the file's path.
pub(crate) fn write_packet(worktree: &Worktree, id: &BackupId, packet: &str) -> Result<String> {
    let file = packet_file(worktree, id);
    write(&file, packet.as_bytes())?;
    Ok(file.display().to_string())
}

pub(crate) fn write_patch(worktree: &Worktree, backup: &BackupRecord) -> Result<()> {
    let patch = abandoned_patch(worktree, backup)?;
    if patch.is_empty() {
        return Ok(());
    }
    write(&patch_file(worktree, &backup.id), &patch)
}

/// A model is pointed at whatever is there, so a part is not left.
fn write(file: &Path, bytes: &[u8]) -> Result<()> {
    let folder = file.parent().expect("it is in the store");
    system::ensure_private_folder(folder).attempted("write", file)?;
    let written = std::fs::write(file, bytes).attempted("write", file);
    written.inspect_err(|_| drop(std::fs::remove_file(file)))
}

impl RecordedMove {
    /// The whole packet, if the move was a restart.
    pub(crate) fn packet(&self, worktree: &Worktree) -> Result<Option<String>> {
        let Some(handover) = self.handover() else {
            return Ok(None);
        };
        let packet: String = worktree.store.read_json(handover.packet)?;
        Ok(Some(self.with_recovery(&packet, worktree)))
    }

    pub(crate) fn with_recovery(&self, packet: &str, worktree: &Worktree) -> String {
        let Self { backup, note } = self;
        let patch = Some(patch_file(worktree, &backup.id)).filter(|file| file.exists());
        let patch = patch.map(|file| file.display().to_string());
        let recovery = recovery_section(Recovery {
            backup: &backup.id.to_string(),
            reference: &backup.id.reference().to_string(),
            stash: backup.stash.as_ref().map(|stash| stash.as_str()),
            left_in_place: &backup.left_in_place,
            session: note.session.as_ref().map(|session| &*session.id),
            patch: patch.as_deref(),
        });
        let gap = if packet.ends_with('\n') { "" } else { "\n" };
        format!("{packet}{gap}{recovery}")
    }
}
