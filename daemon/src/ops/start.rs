//! Records a session's base, once.

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use pi_refactor_protocol::{OsText, Start, Started};

use super::records::{Lineage, Recorded, Session};
use super::{Job, real_path};
use crate::error::{Attempted, Code, Result};
use crate::git::{Head, RefName};
use crate::store::DocumentId;
use crate::system;
use crate::worktree::{BackupId, Snapshot, Worktree};

const LONGEST_ID: usize = 1024;

/// A session that opens later than this after a restart is about something else.
const PACKET_WAITS: SignedDuration = SignedDuration::from_hours(24);

impl Job<'_> {
    pub(super) fn start(self, request: Start) -> Result<Started> {
        let mut worktree = self.enter(&request.cwd)?;
        let known = request
            .session
            .as_deref()
            .map(|id| Session::named(&worktree, id))
            .transpose()?
            .flatten();
        let created = known.is_none();
        let (mut packet, mut packet_file) = (None, None);
        let session = match known {
            Some(mut session) => {
                if session.learn(&request) {
                    session.save(&worktree)?;
                }
                session
            }
            None => {
                let waiting = waiting_packet(&worktree, &request)?;
                if let Some(Recorded { backup, note }) = &waiting {
                    packet = note.packet(backup, &worktree.store)?;
                    packet_file = packet
                        .as_deref()
                        .map(|it| write_packet(&worktree, &backup.id, it))
                        .transpose()?;
                }
                begin(&mut worktree, &request, waiting)?
            }
        };
        self.tidy_if_due(&worktree, &session);
        Ok(Started {
            session: session.id,
            created,
            base: session.lineage.head.commit.to_string(),
            branch: session.lineage.head.branch.as_ref().map(RefName::short),
            packet,
            packet_file,
            warnings: worktree.take_warnings(),
        })
    }
}

impl Session {
    /// Takes in the host and the transcript. False if they were known.
    pub(super) fn learn(&mut self, request: &Start) -> bool {
        let transcript = request
            .transcript
            .as_ref()
            .map(|path| OsText::from(real_path(&request.cwd, path)));
        let learned = (
            request.host.or(self.host),
            transcript.or_else(|| self.transcript.clone()),
        );
        let is_new = (learned.0, &learned.1) != (self.host, &self.transcript);
        (self.host, self.transcript) = learned;
        is_new
    }
}

/// Makes and stores a session's record.
pub(super) fn begin(
    worktree: &mut Worktree,
    request: &Start,
    claimed: Option<Recorded>,
) -> Result<Session> {
    let now = Timestamp::now();
    let id = request
        .session
        .clone()
        .unwrap_or_else(|| format!("cli-{}", now.strftime("%Y%m%d-%H%M%S%3f")));
    if id.is_empty() || id.len() > LONGEST_ID {
        let hint = format!("Give one of 1 to {LONGEST_ID} bytes, or none.");
        return Err(Code::BadSessionId.usage("That session id is empty or too long.", hint));
    }
    let parent = request
        .parent
        .as_deref()
        .map(|id| Session::named(worktree, id))
        .transpose()?
        .flatten();
    let named = request
        .restart
        .as_deref()
        .map(|id| Recorded::with_id(worktree, id))
        .transpose()?
        .flatten();
    let restart = claimed
        .or(named)
        .filter(|it| it.backup.worktree == worktree.id);
    let inherited = restart
        .as_ref()
        .and_then(Recorded::handover)
        .map(|handover| handover.lineage.clone());
    let (lineage, first_snapshot, last_mark) = match (parent, inherited) {
        (Some(parent), _) => (parent.lineage, parent.first_snapshot, parent.last_mark),
        (None, Some(lineage)) => {
            // The task has its base, so a worktree that cannot be captured just now is no hindrance.
            let first_snapshot =
                snapshot_afresh(worktree).map_or(lineage.base, |(snapshot, _)| snapshot);
            (lineage, first_snapshot, None)
        }
        (None, None) => {
            let (base, head) = snapshot_afresh(worktree)?;
            (Lineage::new(base, head, now), base, None)
        }
    };
    let mut session = Session {
        id,
        worktree: worktree.id.clone(),
        host: None,
        transcript: None,
        started: now,
        active: now,
        lineage,
        opened_by: restart.map(|restart| restart.backup.id),
        first_snapshot,
        last_mark,
        pruned_restart: None,
    };
    session.learn(request);
    session.save(worktree)?;
    Ok(session)
}

/// A base is what every restart goes back to, so it takes no watcher's word.
fn snapshot_afresh(worktree: &mut Worktree) -> Result<(DocumentId, Head)> {
    worktree.keep_watching();
    worktree.distrust_watch();
    let mut snapshot: Snapshot = worktree.survey()?.snapshot;
    let id = worktree.capture(&mut snapshot)?;
    worktree.pin(&snapshot.head.commit)?;
    Ok((id, snapshot.head))
}

/// The restart whose packet this session may claim. Any later move withdraws it.
fn waiting_packet(worktree: &Worktree, request: &Start) -> Result<Option<Recorded>> {
    let Some(host) = request.host.filter(|_| request.claim_packet) else {
        return Ok(None);
    };
    let Some(newest) = Recorded::all(worktree)?.next() else {
        return Ok(None);
    };
    let is_waiting = newest
        .handover()
        .is_some_and(|handover| handover.for_host == Some(host))
        && Timestamp::now().duration_since(newest.backup.id.time()) < PACKET_WAITS
        && Session::all(worktree)?
            .iter()
            .all(|session| session.opened_by.as_ref() != Some(&newest.backup.id));
    Ok(is_waiting.then_some(newest))
}

pub(super) fn packet_file(worktree: &Worktree, id: &BackupId) -> PathBuf {
    worktree.store.folder.join(format!("packets/{id}.md"))
}

/// A copy for hosts to point their model at. The store has the packet itself.
pub(super) fn write_packet(worktree: &Worktree, id: &BackupId, packet: &str) -> Result<String> {
    let file = packet_file(worktree, id);
    let folder = system::ensure_private_folder(file.parent().expect("it is in the store"));
    folder
        .and_then(|()| std::fs::write(&file, packet))
        .attempted("write", &file)?;
    Ok(file.display().to_string())
}
