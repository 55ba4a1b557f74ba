//! Records an attempt, once.

use jiff::Timestamp;
use pi_refactor_protocol::{OsText, Start, Started};

use super::inheritance::Inheritance;
use super::lent_transcript;
use super::packet_files::write_packet;
use super::waiting::Waiting;
use crate::error::{Code, Result};
use crate::git::RefName;
use crate::tasks::paths::real_path;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::drift::DriftWatch;
use crate::tasks::records::host_name::HostName;
use crate::tasks::records::recorded::RecordedMove;
use crate::worktree::Worktree;

const LONGEST_ID: usize = 1024;

pub(crate) fn start(worktree: &mut Worktree, request: &Start) -> Result<(Attempt, Started)> {
    let known = match &request.session {
        Some(session) => Attempt::named(worktree, session)?,
        None => None,
    };
    // A host's own hook may have recorded the session a moment before it is told which restart opens it.
    let is_blank = |it: &Attempt| it.last_mark.is_none() && it.opened_by.is_none();
    let known = known.filter(|it| request.restart.is_none() || !is_blank(it));
    let created = known.is_none();
    let (mut packet, mut packet_file, mut unclaimed) = (None, None, None);
    let mut attempt = match known {
        Some(mut attempt) => {
            if attempt.learn(request) {
                attempt.save(worktree)?;
            }
            attempt
        }
        None => {
            unclaimed = Waiting::find(worktree)?;
            let claimed = unclaimed
                .take_if(|it| it.is_for(request))
                .map(|it| it.restart);
            if let Some(restart) = &claimed {
                packet = restart.packet(worktree)?;
                let write = |packet| write_packet(worktree, &restart.backup.id, packet);
                packet_file = packet.as_deref().map(write).transpose()?;
            }
            begin(worktree, request, claimed)?
        }
    };
    let mut transcript = None;
    if request.keeps_transcript {
        transcript = lent_transcript::lend(worktree, &mut attempt)?;
    }
    let unclaimed = unclaimed.filter(|_| attempt.parent.is_none());
    let started = Started {
        session: attempt.id.clone(),
        created,
        host: attempt.known_host(),
        transcript,
        base: attempt.task.head.commit.to_string(),
        branch: attempt.task.head.branch.as_ref().map(RefName::short),
        packet,
        packet_file,
        waiting_packet: unclaimed.map(|waiting| waiting.info(worktree)),
        warnings: worktree.take_warnings(),
    };
    Ok((attempt, started))
}

impl Attempt {
    /// Takes in the host and the transcript. False if they were known.
    pub(crate) fn learn(&mut self, request: &Start) -> bool {
        let named = request.transcript.as_ref();
        let named = named.map(|path| OsText::from(real_path(&request.cwd, path)));
        let host = request.host.map(HostName::Known).or(self.host.clone());
        let transcript = named.or_else(|| self.transcript.clone());
        let is_new = host != self.host || transcript != self.transcript;
        (self.host, self.transcript) = (host, transcript);
        is_new
    }
}

/// Makes and stores an attempt's record.
pub(crate) fn begin(
    worktree: &mut Worktree,
    request: &Start,
    claimed: Option<RecordedMove>,
) -> Result<Attempt> {
    let now = Timestamp::now();
    let id = session_id(request, now)?;
    let restart = match (claimed, &request.restart) {
        (None, Some(named)) => RecordedMove::with_id(worktree, named)?,
        (claimed, _) => claimed,
    };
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
        turns_elsewhere: inheritance.turns_elsewhere,
        missed: Vec::new(),
        reports_calls_since: inheritance.reports_calls_since,
        pruned_restart: None,
        lookout: DriftWatch::default(),
        findings: Vec::new(),
        race_words: Vec::new(),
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
    restart: Option<&RecordedMove>,
    now: Timestamp,
) -> Result<Inheritance> {
    if let Some(session) = &request.parent
        && let Some(forked) = Attempt::named(worktree, session)?
    {
        return Ok(Inheritance::of_fork(forked));
    }
    if let Some(restart) = restart
        && let Some(handover) = restart.handover()
    {
        return Inheritance::of_restart(worktree, restart, &handover.task, now);
    }
    if let Some(session) = request.session.as_ref().filter(|_| request.host.is_some())
        && let Some(earlier) = Attempt::elsewhere(worktree, session)?.first()
    {
        return Inheritance::of_arrival(worktree, earlier, now);
    }
    Inheritance::none(worktree, now)
}
