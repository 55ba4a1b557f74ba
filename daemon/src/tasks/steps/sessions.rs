//! Loads the task's attempts, and the other sessions that were at work in the same worktree.

use std::collections::HashSet;
use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use pi_refactor_protocol::{BackupCause, Moment};

use super::activity::{Activity, Session};
use super::calls::Transcript;
use crate::error::Result;
use crate::store::DocumentId;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::recorded::RecordedMove;
use crate::tasks::records::task::Task;
use crate::tasks::records::turn::CheckpointRecord;
use crate::tasks::sessions::conversation::Conversation;
use crate::worktree::Worktree;

/// Another session's call whose end was never reported is taken to be over after this long.
const LONGEST_SILENCE: SignedDuration = SignedDuration::from_mins(10);

/// An attempt, with all that tells its changes from others'.
#[derive(Clone, Copy)]
pub(crate) struct Witness<'a> {
    pub(crate) worktree: &'a Worktree<'a>,
    pub(crate) attempt: &'a Attempt,
    pub(crate) task: &'a Task,
    /// All of the attempt's, oldest first.
    pub(crate) records: &'a [CheckpointRecord],
    pub(crate) transcript: &'a Transcript,
}

/// What a [`Witness`] borrows, for an attempt that stands for its own task.
pub(crate) struct SessionRecord {
    pub(crate) attempt: Attempt,
    pub(crate) records: Vec<CheckpointRecord>,
    pub(crate) transcript: Transcript,
}

impl SessionRecord {
    pub(crate) fn load(worktree: &Worktree, attempt: Attempt) -> Result<Self> {
        Self::load_since(worktree, attempt, Timestamp::MIN)
    }

    /// Only as much as tells what it did since that time.
    pub(crate) fn load_since(
        worktree: &Worktree,
        attempt: Attempt,
        time: Timestamp,
    ) -> Result<Self> {
        let mut records = Vec::new();
        for record in attempt.marks(&worktree.store) {
            let record = record?;
            let is_early_enough = record.time < time && record.moment == Moment::Prompt;
            records.push(record);
            if is_early_enough {
                break;
            }
        }
        records.reverse();
        Ok(Self {
            transcript: transcript_of(worktree, &attempt, &records, time),
            attempt,
            records,
        })
    }

    pub(crate) fn witness<'a>(&'a self, worktree: &'a Worktree) -> Witness<'a> {
        Witness {
            worktree,
            attempt: &self.attempt,
            task: &self.attempt.task,
            records: &self.records,
            transcript: &self.transcript,
        }
    }
}

/// It is not read if the session has had no turn since that time.
fn transcript_of(
    worktree: &Worktree,
    attempt: &Attempt,
    records: &[CheckpointRecord],
    since: Timestamp,
) -> Transcript {
    let last = records.iter().rfind(|record| record.is_of_a_turn());
    let has_worked = last.is_some_and(|it| it.time >= since || it.moment == Moment::Prompt);
    let trace = has_worked
        .then(|| Conversation::trace_of(worktree, &attempt.id))
        .flatten();
    Transcript::of(trace.as_ref(), &worktree.git.root)
}

/// What the sessions did.
#[derive(Default)]
pub(super) struct Sessions {
    /// Each list is ordered by the starts.
    pub(super) own: Vec<Activity>,
    /// Those of the task's other attempts.
    pub(super) kins: Vec<Activity>,
    pub(super) rivals: Vec<Activity>,
    /// The task's turns, as far as they are known to have been running.
    pub(super) turns: Vec<Range<Timestamp>>,
    /// The checkpoints that have a bearing on the task.
    pub(super) checkpoints: Vec<(Timestamp, DocumentId)>,
}

impl Witness<'_> {
    pub(super) fn sessions_since(self, time: Timestamp) -> Result<Sessions> {
        let mut sessions = Sessions::default();
        sessions.own = sessions.add(self.attempt, self.records, self.transcript);

        let mut others = Attempt::all(self.worktree)?;
        others.retain(|other| {
            other.id != self.attempt.id && time.duration_since(other.active) < LONGEST_SILENCE
        });
        // A fork has its parent's earlier checkpoints too.
        let shared = self.records.iter().map(|record| record.time).collect();
        let (kin, rivals): (Vec<_>, Vec<_>) = others.iter().partition(|other| self.is_kin(other));
        for other in kin {
            let records = self.records_of(other, time, &shared);
            if records.last().is_some_and(|last| last.time > time) {
                let activities = sessions.add(
                    other,
                    &records,
                    &transcript_of(self.worktree, other, &records, time),
                );
                sessions
                    .kins
                    .extend(activities.into_iter().map(|it| cut_short(it, other)));
            }
        }
        for other in rivals {
            self.add_rival(&mut sessions, other, &self.records_of(other, time, &shared));
        }
        sessions.kins.sort_by_key(|activity| activity.times.start);
        sessions.rivals.sort_by_key(|activity| activity.times.start);
        sessions.turns.sort_by_key(|turn| turn.start);
        Ok(sessions)
    }

    /// An earlier or a later attempt at our own task. A fork is not: it may be about something else.
    fn is_kin(self, other: &Attempt) -> bool {
        self.task.id.is_some()
            && other.task.id == self.task.id
            && other.task.attempt != self.attempt.task.attempt
    }

    /// From the last prompt before that time, oldest first.
    fn records_of(
        self,
        other: &Attempt,
        time: Timestamp,
        shared: &HashSet<Timestamp>,
    ) -> Vec<CheckpointRecord> {
        let mut records = Vec::new();
        for record in other.marks(&self.worktree.store).map_while(Result::ok) {
            if shared.contains(&record.time) {
                break;
            }
            let is_early_enough = record.time < time && record.moment == Moment::Prompt;
            records.push(record);
            if is_early_enough {
                break;
            }
        }
        records.reverse();
        records
    }

    /// Its transcript is read only if it may have been writing while the task was.
    fn add_rival(self, sessions: &mut Sessions, rival: &Attempt, records: &[CheckpointRecord]) {
        let ours = || sessions.own.iter().chain(&sessions.kins);
        let meets_ours = |times: &Range<Timestamp>| ours().any(|it| it.overlaps(times));
        let may_pass_for_ours = |theirs: &Activity| {
            meets_ours(&theirs.times) || ours().any(|it| it.is_watched && theirs.overlaps(&it.gap))
        };
        let meeting_ours = |transcript: &Transcript| -> Vec<Activity> {
            let (activities, _) = read(rival, records, transcript);
            let watched_first = |it: &Activity| !it.claim.runs_on || it.is_watched;
            let activities = activities
                .into_iter()
                .filter(watched_first)
                .map(|it| cut_short(it, rival));
            activities.filter(may_pass_for_ours).collect()
        };
        if meeting_ours(&Transcript::default()).is_empty() {
            return;
        }
        let activities = meeting_ours(&transcript_of(
            self.worktree,
            rival,
            records,
            Timestamp::MIN,
        ));
        let during_ours = records.iter().filter(|it| meets_ours(&(it.time..it.time)));
        let checkpoints: Vec<_> = during_ours.map(|it| (it.time, it.snapshot)).collect();
        sessions.checkpoints.extend(checkpoints);
        sessions.rivals.extend(activities);
    }

    pub(super) fn made(self, moved: &RecordedMove) -> bool {
        let note = &moved.note;
        if note.task.is_some() && [&self.task.id, &self.attempt.task.id].contains(&&note.task) {
            return true;
        }
        // An undo or a restore is filed under the latest session, whichever task's backup it goes to.
        let names_its_maker = note.task.is_none()
            || !matches!(note.cause(), BackupCause::Undo | BackupCause::Restore);
        names_its_maker
            && note
                .session
                .as_ref()
                .is_some_and(|session| session.id == self.attempt.id)
    }
}

impl Sessions {
    /// Takes in one of the task's attempts, and gives its activities.
    fn add(
        &mut self,
        attempt: &Attempt,
        records: &[CheckpointRecord],
        transcript: &Transcript,
    ) -> Vec<Activity> {
        let (activities, turns) = read(attempt, records, transcript);
        self.turns.extend(turns);
        self.checkpoints
            .extend(records.iter().map(|it| (it.time, it.snapshot)));
        activities
    }
}

fn read(
    attempt: &Attempt,
    records: &[CheckpointRecord],
    transcript: &Transcript,
) -> (Vec<Activity>, Vec<Range<Timestamp>>) {
    let by_hooks = records
        .iter()
        .filter(|it| it.is_of_a_turn() || it.call.is_some());
    let session = Session {
        records: &by_hooks.collect::<Vec<_>>(),
        transcript,
        reports_calls_since: attempt.reports_calls_since,
        missed: &attempt.missed,
    };
    (session.activities(), session.turns())
}

fn cut_short(mut activity: Activity, session: &Attempt) -> Activity {
    let last_sign = session.active.max(activity.times.start);
    activity.times.end = activity.times.end.min(last_sign + LONGEST_SILENCE);
    activity
}
