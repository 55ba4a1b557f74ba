//! Takes a snapshot as a turn or a tool call opens or ends, or when asked.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use pi_refactor_protocol::{Checkpoint, Moment, PromptOrigin, Start};

use super::begin::begin;
use crate::error::{Code, Result};
use crate::git::RepoPath;
use crate::store::DocumentId;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::call::CallRecord;
use crate::tasks::records::recorded::RecordedMove;
use crate::tasks::records::turn::CheckpointRecord;
use crate::tasks::steps;
use crate::worktree::{Look, Snapshot, Worktree};

/// The timeline shows a prompt's start. The transcript has the rest.
const LONGEST_WORDS: usize = 1000;

/// Gives the attempt, the checkpoint's number, and a notice of drift.
pub(crate) fn checkpoint(
    worktree: &mut Worktree,
    request: &Checkpoint,
) -> Result<(Attempt, u32, Option<String>)> {
    let identity = Start {
        cwd: request.cwd.clone(),
        session: request.session.clone(),
        host: request.host,
        transcript: request.transcript.clone(),
        ..Start::default()
    };
    let is_typed = request.moment == Moment::Manual && request.host.is_none();
    let find = if is_typed {
        Attempt::meant
    } else {
        Attempt::recalled
    };
    let mut attempt = match find(worktree, request.session.as_deref())? {
        Some(known) => known,
        None => begin(worktree, &identity, None)?,
    };
    let mut has_learned = attempt.learn(&identity);

    let last = attempt.marks(&worktree.store).next().transpose()?;
    let mut call = None;
    if matches!(request.moment, Moment::CallStart | Moment::CallEnd) {
        call = call_of(request, worktree)?;
        has_learned |= attempt.reports_calls_since.is_none();
        attempt
            .reports_calls_since
            .get_or_insert_with(Timestamp::now);
        if call.is_none() {
            if has_learned {
                attempt.save(worktree)?;
            }
            return Ok((attempt, last.map_or(0, |last| last.number), None));
        }
    }
    let previous_id = last
        .as_ref()
        .map_or(attempt.first_snapshot, |mark| mark.snapshot);
    let previous = Snapshot::load(&worktree.store, previous_id)?;
    let opens_task = request.moment == Moment::Prompt && last.is_none();
    let look = if opens_task {
        Look::Base
    } else {
        Look::Checkpoint
    };
    worktree.store.hold_back_objects();
    let (snapshot, id) = match snapshot_after(worktree, &previous, look) {
        Err(error) if matches!(request.moment, Moment::Prompt | Moment::TurnEnd) => {
            attempt.missed.push(Timestamp::now());
            attempt.save(worktree)?;
            return Err(error);
        }
        taken => taken?,
    };

    if request.moment == Moment::Manual
        && !has_learned
        && let Some(number) = number_already_given(&attempt, last.as_ref(), id)
    {
        return Ok((attempt, number, None));
    }
    let highest = last
        .as_ref()
        .map_or(attempt.turns_elsewhere, |mark| mark.highest);
    let mut writer = CheckpointWriter {
        worktree,
        attempt: &mut attempt,
        snapshot: &snapshot,
        id,
        highest,
    };
    let number = match call {
        Some(call) => writer.mark_call(request.moment, call, last, &previous)?,
        None => writer.mark(request, &previous)?,
    };
    let mut drift = None;
    if request.moment == Moment::TurnEnd && worktree.settings.drift_notices {
        let transcript = attempt.transcript.as_ref();
        drift = attempt
            .lookout
            .notice(worktree, &attempt.id, request.host, transcript);
    }
    attempt.active = Timestamp::now();
    // It has to be durable before a move rests on it, not before the prompt goes on.
    worktree
        .store
        .put_deferring_sync(&attempt.key(), attempt.clone())?;
    Ok((attempt, number, drift))
}

/// `None` if it can change nothing here, and so needs no checkpoint.
fn call_of(request: &Checkpoint, worktree: &Worktree) -> Result<Option<CallRecord>> {
    let Some(reported) = &request.call else {
        return Err(Code::Usage.usage(
            "That moment is a tool call's, and no call is given.",
            "Give it as `call`.",
        ));
    };
    Ok(steps::record_of(
        reported,
        request.host,
        &request.cwd.to_path(),
        &worktree.git.root,
    ))
}

fn snapshot_after(
    worktree: &mut Worktree,
    previous: &Snapshot,
    look: Look,
) -> Result<(Snapshot, DocumentId)> {
    worktree.store.trust(previous.blobs());
    let mut snapshot = worktree.survey(look)?.snapshot;
    let id = worktree.capture(&mut snapshot)?;
    if snapshot.head.commit != previous.head.commit {
        worktree.pin(&snapshot.head.commit)?;
    }
    Ok((snapshot, id))
}

/// The number that leads to that very snapshot, if nothing has changed since it was given.
fn number_already_given(
    attempt: &Attempt,
    last: Option<&CheckpointRecord>,
    snapshot: DocumentId,
) -> Option<u32> {
    match last {
        Some(last) if !matches!(last.moment, Moment::Prompt | Moment::Manual) => None,
        Some(last) => (last.snapshot == snapshot).then_some(last.number),
        None => (attempt.task.base == snapshot).then_some(0),
    }
}

/// Adds marks for one snapshot to an attempt.
struct CheckpointWriter<'a> {
    worktree: &'a Worktree<'a>,
    attempt: &'a mut Attempt,
    snapshot: &'a Snapshot,
    id: DocumentId,
    highest: u32,
}

impl CheckpointWriter<'_> {
    fn mark(&mut self, request: &Checkpoint, previous: &Snapshot) -> Result<u32> {
        let turn = match request.moment {
            Moment::Manual => None,
            _ => self.attempt.last_turn_mark(&self.worktree.store)?,
        };
        let mut mark = match (request.moment, turn) {
            (Moment::Prompt, Some(open)) if open.moment == Moment::Prompt => {
                // An interrupted turn has no end, so it runs to this prompt.
                let end = self.end_of(open)?;
                self.add(CheckpointRecord {
                    is_assumed: true,
                    ..end
                })?;
                self.numbered(Moment::Prompt, BTreeSet::new())
            }
            (Moment::Prompt, ended) => {
                let changed = changed_between_turns(
                    self.worktree,
                    self.attempt,
                    ended.as_ref(),
                    self.snapshot,
                )?;
                self.numbered(Moment::Prompt, changed)
            }
            (Moment::TurnEnd, Some(turn)) => self.end_of(turn)?,
            (Moment::TurnEnd, None) => {
                let prompt = self.unreported_prompt(previous)?;
                self.add(prompt.clone())?;
                self.end_of(prompt)?
            }
            (Moment::Done, turn) => CheckpointRecord {
                number: turn.map_or(0, |turn| turn.number),
                ..self.numbered(Moment::Done, BTreeSet::new())
            },
            _ => {
                let changed = self.worktree.all_changed_files(previous, self.snapshot)?;
                self.numbered(Moment::Manual, changed)
            }
        };
        if mark.moment != Moment::TurnEnd {
            let start_of = |words: &String| words.chars().take(LONGEST_WORDS).collect();
            mark.words = request.words.as_ref().map(start_of);
        }
        mark.origin = request.origin;
        mark.marker = request.marker.clone();
        self.add(mark)
    }

    /// A call belongs to the last turn, even if that has ended.
    fn mark_call(
        &mut self,
        moment: Moment,
        call: CallRecord,
        last: Option<CheckpointRecord>,
        previous: &Snapshot,
    ) -> Result<u32> {
        let in_turn = match last.filter(|last| last.call.is_some()) {
            Some(last) => Some(last),
            None => self.attempt.last_turn_mark(&self.worktree.store)?,
        };
        let number = match in_turn {
            Some(record) => record.number,
            None => self.add(self.unreported_prompt(previous)?)?,
        };
        self.add(CheckpointRecord {
            number,
            call: Some(call),
            ..self.numbered(moment, BTreeSet::new())
        })
    }

    /// A turn that no prompt announced reaches back to the last checkpoint.
    fn unreported_prompt(&self, previous: &Snapshot) -> Result<CheckpointRecord> {
        let last = self
            .attempt
            .marks(&self.worktree.store)
            .next()
            .transpose()?;
        let (snapshot, time) = match last {
            Some(last) => (last.snapshot, last.time),
            None => (self.attempt.first_snapshot, self.attempt.started),
        };
        Ok(CheckpointRecord {
            snapshot,
            commit: Some(previous.head.commit.clone()),
            time: time + SignedDuration::from_nanos(1),
            ..self.numbered(Moment::Prompt, BTreeSet::new())
        })
    }

    /// `last` is the turn's prompt, or an earlier end: a host may carry a turn on after that.
    fn end_of(&self, last: CheckpointRecord) -> Result<CheckpointRecord> {
        let earlier = Snapshot::recall(&self.worktree.store, last.snapshot)?;
        let mut changed = self.worktree.all_changed_files(&earlier, self.snapshot)?;
        if last.moment == Moment::TurnEnd {
            changed.extend(last.changed);
        }
        Ok(CheckpointRecord {
            number: last.number,
            ..self.numbered(Moment::TurnEnd, changed)
        })
    }

    /// With the next number.
    fn numbered(&self, moment: Moment, changed: BTreeSet<RepoPath>) -> CheckpointRecord {
        CheckpointRecord {
            previous: None,
            number: self.highest + 1,
            highest: self.highest,
            moment,
            is_assumed: false,
            time: Timestamp::now(),
            snapshot: self.id,
            commit: Some(self.snapshot.head.commit.clone()),
            words: None,
            origin: PromptOrigin::User,
            marker: None,
            changed,
            call: None,
        }
    }

    fn add(&mut self, mut mark: CheckpointRecord) -> Result<u32> {
        self.highest = self.highest.max(mark.number);
        mark.highest = self.highest;
        mark.previous = self.attempt.last_mark;
        let number = mark.number;
        self.attempt.last_mark = Some(self.worktree.store.save_for_recall(mark)?);
        Ok(number)
    }
}

/// What has changed since a turn ended, or since the session began, other than by a move of ours.
fn changed_between_turns(
    worktree: &Worktree,
    attempt: &Attempt,
    ended: Option<&CheckpointRecord>,
    now: &Snapshot,
) -> Result<BTreeSet<RepoPath>> {
    let (earlier, time) = match ended {
        Some(mark) => (mark.snapshot, mark.time),
        None => (attempt.first_snapshot, attempt.started),
    };
    let earlier = Snapshot::recall(&worktree.store, earlier)?;
    let mut changed = worktree.all_changed_files(&earlier, now)?;
    if changed.is_empty() {
        return Ok(changed);
    }
    let is_since = |moved: &RecordedMove| moved.backup.id.time() >= time;
    let moves: Vec<_> = RecordedMove::all(worktree)?.take_while(is_since).collect();
    changed.retain(|path| {
        let is_as_last_moved = moves
            .iter()
            .find_map(|moved| worktree.backups().is_as_moved(&moved.backup, path));
        is_as_last_moved != Some(true)
    });
    Ok(changed)
}
