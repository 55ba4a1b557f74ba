//! Why a move was made. It is stored with the backup, so the two exist together or not at all.

use pi_refactor_protocol::{BackupCause, Host, OsText, SessionInfo};
use serde::{Deserialize, Serialize};

use super::{Lineage, Recorded, Session};
use crate::error::Result;
use crate::packet::{Recovery, recovery_section};
use crate::store::{BlobId, Document, DocumentId, Held, Store};
use crate::worktree::{Backup, BackupId, Worktree};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Note {
    pub(crate) cause: BackupCause,
    /// The session whose work the backup holds.
    pub(crate) session: Option<SessionInfo>,
    pub(crate) first_words: Option<String>,
    /// The last restart before this move that had not been undone.
    pub(crate) restart_before: Option<BackupId>,
    /// The same after this move, unless it is a restart itself.
    pub(crate) restart_after: Option<BackupId>,
    pub(crate) handover: Option<Handover>,
    /// The base of the work that the backup holds, unless `handover` has it.
    pub(crate) base: Option<DocumentId>,
    /// The move only took back some paths from another backup.
    pub(crate) is_partial: bool,
}

/// What a restart leaves for the next attempt.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Handover {
    pub(crate) lineage: Lineage,
    /// Without its Recovery section.
    pub(crate) packet: BlobId,
    /// The host whose next session may claim the packet.
    pub(crate) for_host: Option<Host>,
    /// The transcript that was read: its file, and the session that it names.
    pub(crate) transcript: Option<OsText>,
    pub(crate) traced_session: Option<String>,
    /// The task before that transcript, and the words given after it. A second restart of it starts from these.
    pub(crate) inherited: Option<BlobId>,
    pub(crate) words: String,
}

impl Handover {
    pub(super) fn holds(&self) -> Held {
        let blobs = [self.lineage.task, self.inherited, Some(self.packet)];
        Held {
            blobs: blobs.into_iter().flatten().collect(),
            documents: vec![self.lineage.base],
        }
    }
}

impl Document for Note {
    fn holds(&self) -> Held {
        let mut held = self
            .handover
            .as_ref()
            .map(Handover::holds)
            .unwrap_or_default();
        held.documents.extend(self.base);
        held
    }
}

impl Note {
    pub(crate) fn base(&self) -> Option<DocumentId> {
        self.handover
            .as_ref()
            .map(|handover| handover.lineage.base)
            .or(self.base)
    }

    /// The base of the work under way: that of the session or of the last restart, whichever began later.
    pub(crate) fn present_base(
        worktree: &Worktree,
        session: Option<&SessionInfo>,
        restart: Option<&Recorded>,
    ) -> Option<DocumentId> {
        let session =
            session.and_then(|session| Session::named(worktree, &session.id).ok().flatten());
        let restart = restart.filter(|it| {
            session
                .as_ref()
                .is_none_or(|session| session.started < it.backup.id.time())
        });
        restart
            .and_then(|restart| restart.note.base())
            .or(session.map(|session| session.lineage.base))
    }

    /// The whole packet, if the move was a restart.
    pub(crate) fn packet(&self, backup: &Backup, store: &Store) -> Result<Option<String>> {
        let read = |handover: &Handover| store.read_json::<String>(handover.packet);
        Ok(self
            .handover
            .as_ref()
            .map(read)
            .transpose()?
            .map(|packet| self.with_recovery(&packet, backup)))
    }

    pub(crate) fn with_recovery(&self, packet: &str, backup: &Backup) -> String {
        let recovery = recovery_section(Recovery {
            backup: &backup.id.to_string(),
            reference: &backup.id.reference().to_string(),
            stash: backup.stash.as_ref().map(|stash| stash.as_str()),
            left_in_place: &backup.left_in_place,
            session: self.session.as_ref().map(|session| &*session.id),
            patch: None,
        });
        format!(
            "{packet}{}{recovery}",
            if packet.ends_with('\n') { "" } else { "\n" }
        )
    }
}
