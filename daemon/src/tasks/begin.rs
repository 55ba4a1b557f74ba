//! Records an attempt, once.

use jiff::{SignedDuration, Timestamp};
use pi_refactor_protocol::{OsText, Start, Started};

use super::attempt::{Attempt, AttemptId};
use super::packet_files::write_packet;
use super::paths::real_path;
use super::recorded::Recorded;
use super::task::Task;
use crate::error::{Code, Result};
use crate::git::{Head, RefName};
use crate::store::DocumentId;
use crate::worktree::Worktree;

const LONGEST_ID: usize = 1024;

/// A session that opens later than this after a restart is about something else.
const PACKET_WAITS: SignedDuration = SignedDuration::from_hours(24);

pub(crate) fn start(worktree: &mut Worktree, request: &Start) -> Result<(Attempt, Started)> {
    let known = match &request.session {
        Some(session) => Attempt::named(worktree, session)?,
        None => None,
    };
    let created = known.is_none();
    let (mut packet, mut packet_file) = (None, None);
    let attempt = match known {
        Some(mut attempt) => {
            if attempt.learn(request) {
                attempt.save(worktree)?;
            }
            attempt
        }
        None => {
            let waiting = waiting_packet(worktree, request)?;
            if let Some(restart) = &waiting {
                packet = restart.packet(worktree)?;
                let write = |packet| write_packet(worktree, &restart.backup.id, packet);
                packet_file = packet.as_deref().map(write).transpose()?;
            }
            begin(worktree, request, waiting)?
        }
    };
    let started = Started {
        session: attempt.id.clone(),
        created,
        base: attempt.task.head.commit.to_string(),
        branch: attempt.task.head.branch.as_ref().map(RefName::short),
        packet,
        packet_file,
        warnings: worktree.take_warnings(),
    };
    Ok((attempt, started))
}

impl Attempt {
    /// Takes in the host and the transcript. False if they were known.
    pub(super) fn learn(&mut self, request: &Start) -> bool {
        let named = request.transcript.as_ref();
        let named = named.map(|path| OsText::from(real_path(&request.cwd, path)));
        let host = request.host.or(self.host);
        let transcript = named.or_else(|| self.transcript.clone());
        let is_new = host != self.host || transcript != self.transcript;
        (self.host, self.transcript) = (host, transcript);
        is_new
    }
}

/// What an attempt begins with.
struct Inheritance {
    task: Task,
    parent: Option<AttemptId>,
    first_snapshot: DocumentId,
    last_mark: Option<DocumentId>,
}

/// Makes and stores an attempt's record.
pub(super) fn begin(
    worktree: &mut Worktree,
    request: &Start,
    claimed: Option<Recorded>,
) -> Result<Attempt> {
    let now = Timestamp::now();
    let id = session_id(request, now)?;
    let restart = match (claimed, &request.restart) {
        (None, Some(named)) => Recorded::with_id(worktree, named)?,
        (claimed, _) => claimed,
    };
    let restart = restart.filter(|it| it.backup.worktree == worktree.id);
    let inheritance = inheritance(worktree, request, restart.as_ref(), now)?;
    let mut attempt = Attempt {
        id,
        worktree: worktree.id.clone(),
        host: None,
        transcript: None,
        started: now,
        active: now,
        task: inheritance.task,
        parent: inheritance.parent,
        opened_by: restart.map(|restart| restart.backup.id),
        first_snapshot: inheritance.first_snapshot,
        last_mark: inheritance.last_mark,
        pruned_restart: None,
    };
    attempt.learn(request);
    attempt.save(worktree)?;
    Ok(attempt)
}

fn session_id(request: &Start, now: Timestamp) -> Result<String> {
    let made_up = || format!("cli-{}", now.strftime("%Y%m%d-%H%M%S%3f"));
    let id = request.session.clone().unwrap_or_else(made_up);
    if id.is_empty() || id.len() > LONGEST_ID {
        let hint = format!("Give one of 1 to {LONGEST_ID} bytes, or none.");
        return Err(Code::BadSessionId.usage("That session id is empty or too long.", hint));
    }
    Ok(id)
}

fn inheritance(
    worktree: &mut Worktree,
    request: &Start,
    restart: Option<&Recorded>,
    now: Timestamp,
) -> Result<Inheritance> {
    if let Some(session) = &request.parent
        && let Some(forked) = Attempt::named(worktree, session)?
    {
        return Ok(Inheritance {
            parent: Some(forked.identity()),
            task: forked.task,
            first_snapshot: forked.first_snapshot,
            last_mark: forked.last_mark,
        });
    }
    if let Some(restart) = restart
        && let Some(handover) = restart.handover()
    {
        let parent = restart.note.session.as_ref().map(|session| AttemptId {
            session: session.id.clone(),
            worktree: restart.backup.worktree.clone(),
        });
        let task = handover.task.clone();
        // The task has its base, so a worktree that cannot be captured just now is no hindrance.
        let first_snapshot = snapshot_afresh(worktree).map_or(task.base, |(snapshot, _)| snapshot);
        return Ok(Inheritance {
            task,
            parent,
            first_snapshot,
            last_mark: None,
        });
    }
    let (base, head) = snapshot_afresh(worktree)?;
    Ok(Inheritance {
        task: Task::new(base, head, now),
        parent: None,
        first_snapshot: base,
        last_mark: None,
    })
}

/// A base is what every restart goes back to, so it takes no watcher's word.
fn snapshot_afresh(worktree: &mut Worktree) -> Result<(DocumentId, Head)> {
    worktree.keep_watching();
    worktree.distrust_watch();
    let mut snapshot = worktree.survey()?.snapshot;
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
    let id = &newest.backup.id;
    let is_for_host = newest
        .handover()
        .is_some_and(|handover| handover.for_host == Some(host));
    if !is_for_host || Timestamp::now().duration_since(id.time()) >= PACKET_WAITS {
        return Ok(None);
    }
    let is_claimed = Attempt::all(worktree)?
        .iter()
        .any(|attempt| attempt.opened_by.as_ref() == Some(id));
    Ok((!is_claimed).then_some(newest))
}
