//! The packet that a restart leaves in a worktree, where no adapter can open the next session itself.

use jiff::{SignedDuration, Timestamp};
use pi_refactor_protocol::{Host, Moment, Start, WaitingPacket};

use super::packet_files::packet_file;
use crate::error::Result;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::host_name::HostName;
use crate::tasks::records::recorded::RecordedMove;
use crate::worktree::Worktree;

/// A session that opens later than this after a restart is about something else.
const PACKET_WAITS: SignedDuration = SignedDuration::from_hours(24);

/// How long a launched host may take to open its session. It may first ask about trust or hooks.
const LAUNCH_TAKES: SignedDuration = SignedDuration::from_mins(5);

/// The old conversation hears of the packet at its first prompt. Whoever sends a second has chosen to stay there.
const PROMPTS_THAT_DECLINE: usize = 2;

pub(crate) struct Waiting {
    pub(super) restart: RecordedMove,
    host: Host,
    is_launching: bool,
}

impl Waiting {
    /// Any later move withdraws the packet.
    pub(crate) fn find(worktree: &Worktree) -> Result<Option<Self>> {
        let Some(restart) = RecordedMove::newest_seen_from(worktree)? else {
            return Ok(None);
        };
        let Some(handover) = restart.handover() else {
            return Ok(None);
        };
        let id = &restart.backup.id;
        let age = Timestamp::now().duration_since(id.time());
        let host = handover.for_host.as_ref().and_then(HostName::known);
        let Some(host) = host.filter(|_| age < PACKET_WAITS) else {
            return Ok(None);
        };
        let attempts = Attempt::everywhere(&worktree.store)?;
        if attempts.iter().any(|it| it.opened_by.as_ref() == Some(id)) {
            return Ok(None);
        }
        if was_declined(worktree, &restart)? {
            return Ok(None);
        }
        Ok(Some(Self {
            host,
            is_launching: handover.is_launched && age < LAUNCH_TAKES,
            restart,
        }))
    }

    pub(super) fn is_for(&self, request: &Start) -> bool {
        let is_claimed = request.claim_packet || (request.claim_if_launched && self.is_launching);
        is_claimed && request.host == Some(self.host)
    }

    pub(crate) fn info(&self, worktree: &Worktree) -> WaitingPacket {
        let file = packet_file(worktree, &self.restart.backup.id);
        WaitingPacket {
            host: self.host,
            task: self.restart.note.first_words.clone(),
            packet_file: file.display().to_string(),
        }
    }
}

fn was_declined(worktree: &Worktree, restart: &RecordedMove) -> Result<bool> {
    let Some(session) = &restart.note.session else {
        return Ok(false);
    };
    let Some(old) = Attempt::named(worktree, &session.id)? else {
        return Ok(false);
    };
    let mut prompts = 0;
    for mark in old.marks(&worktree.store) {
        let mark = mark?;
        if mark.time <= restart.backup.id.time() {
            break;
        }
        prompts += usize::from(mark.moment == Moment::Prompt);
    }
    Ok(prompts >= PROMPTS_THAT_DECLINE)
}
