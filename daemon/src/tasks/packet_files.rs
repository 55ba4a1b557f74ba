//! A restart's whole packet, and the copy that hosts point their model at. The store has the packet itself.

use std::path::PathBuf;

use super::recorded::Recorded;
use crate::error::{Attempted, Result};
use crate::packet::{Recovery, recovery_section};
use crate::system;
use crate::worktree::{BackupId, Worktree};

pub(crate) fn packet_file(worktree: &Worktree, id: &BackupId) -> PathBuf {
    worktree.store.folder.join(format!("packets/{id}.md"))
}

/// Gives the file's path.
pub(super) fn write_packet(worktree: &Worktree, id: &BackupId, packet: &str) -> Result<String> {
    let file = packet_file(worktree, id);
    let folder = file.parent().expect("it is in the store");
    system::ensure_private_folder(folder).attempted("write", &file)?;
    std::fs::write(&file, packet).attempted("write", &file)?;
    Ok(file.display().to_string())
}

impl Recorded {
    /// The whole packet, if the move was a restart.
    pub(crate) fn packet(&self, worktree: &Worktree) -> Result<Option<String>> {
        let Some(handover) = self.handover() else {
            return Ok(None);
        };
        let packet: String = worktree.store.read_json(handover.packet)?;
        Ok(Some(self.with_recovery(&packet)))
    }

    pub(super) fn with_recovery(&self, packet: &str) -> String {
        let Self { backup, note } = self;
        let recovery = recovery_section(Recovery {
            backup: &backup.id.to_string(),
            reference: &backup.id.reference().to_string(),
            stash: backup.stash.as_ref().map(|stash| stash.as_str()),
            left_in_place: &backup.left_in_place,
            session: note.session.as_ref().map(|session| &*session.id),
            patch: None,
        });
        let gap = if packet.ends_with('\n') { "" } else { "\n" };
        format!("{packet}{gap}{recovery}")
    }
}
