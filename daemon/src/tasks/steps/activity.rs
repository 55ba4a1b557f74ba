//! When a session's calls were running. Hooks tell, and the transcript stands in where they did not.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use pi_refactor_protocol::Moment;

use super::calls::{SeenCall, Transcript};
use crate::tasks::records::call::{CallRecord, Claim};
use crate::tasks::records::turn::CheckpointRecord;

/// A transcript's times are cut to this.
const ROUNDING: SignedDuration = SignedDuration::from_millis(1);
/// A result that a transcript has this soon after a checkpoint is the one that the checkpoint came with.
const LAG: SignedDuration = SignedDuration::from_secs(1);

/// A time in which one call may have been writing.
#[derive(Clone, Debug)]
pub(super) struct Activity {
    /// It ends at `Timestamp::MAX` if it is not known to be over.
    pub(super) times: Range<Timestamp>,
    /// Between the checkpoints around its start. Its changes cannot be told from others of that time.
    pub(super) gap: Range<Timestamp>,
    pub(super) claim: Claim,
    /// A checkpoint stands at each of its ends, or at each end of its turn where the host reports no calls.
    pub(super) is_watched: bool,
    /// Its command moves HEAD, though maybe not in this time.
    pub(super) may_move_head: bool,
    pub(super) turn: u32,
    /// Those that share it are one step.
    pub(super) step: Timestamp,
    pub(super) label: Option<String>,
}

/// All that is known of one session.
#[derive(Clone, Copy)]
pub(super) struct Session<'a> {
    /// Oldest first, without those taken by hand.
    pub(super) records: &'a [&'a CheckpointRecord],
    pub(super) transcript: &'a Transcript,
    pub(super) reports_calls_since: Option<Timestamp>,
    /// When a checkpoint failed.
    pub(super) missed: &'a [Timestamp],
}

impl Session<'_> {
    /// By their starts.
    pub(super) fn activities(self) -> Vec<Activity> {
        let mut all = self.reported();
        all.extend(
            self.transcript
                .calls
                .iter()
                .flat_map(|call| self.unreported(call)),
        );
        all.extend((0..=self.records.len()).filter_map(|gap| self.unseen(gap)));
        all.sort_by_key(|activity| activity.times.start);
        all
    }

    /// The turns, each as far as it is known to have been running.
    pub(super) fn turns(self) -> Vec<Range<Timestamp>> {
        let (mut turns, mut is_running) = (Vec::new(), false);
        for record in self.records {
            match (record.moment, turns.last_mut()) {
                (Moment::Prompt, _) => turns.push(record.time..record.time),
                (_, Some(turn)) if is_running && !record.is_assumed => turn.end = record.time,
                _ => {}
            }
            is_running = record.moment == Moment::Prompt || (is_running && record.call.is_some());
        }
        turns
    }

    /// The time before the record at that place, since the one before.
    fn gap(self, next: usize) -> Range<Timestamp> {
        let start = next
            .checked_sub(1)
            .map_or(Timestamp::MIN, |last| self.records[last].time);
        start
            ..self
                .records
                .get(next)
                .map_or(Timestamp::MAX, |record| record.time)
    }

    fn activity(self, gap: usize, claim: &Claim) -> Activity {
        let times = self.gap(gap);
        Activity {
            step: times.start,
            gap: times.clone(),
            times,
            claim: claim.clone(),
            is_watched: false,
            may_move_head: false,
            turn: self.records[..gap].last().map_or(0, |record| record.number),
            label: None,
        }
    }

    /// The calls that hooks reported, at one end or both.
    fn reported(self) -> Vec<Activity> {
        let (mut all, mut open) = (Vec::new(), Vec::<(usize, &CallRecord)>::new());
        for (place, record) in self.records.iter().enumerate() {
            let Some(call) = &record.call else { continue };
            if record.moment == Moment::CallStart {
                open.push((place, call));
                continue;
            }
            let start = open
                .iter()
                .rposition(|(_, it)| it.key == call.key)
                .map(|at| open.remove(at));
            match start {
                _ if call.denied => {}
                Some((start, call)) => all.extend(self.with_both_ends(start, place, call)),
                None => all.push(self.with_one_end(place, call)),
            }
        }
        for (start, call) in open {
            let time = self.records[start].time;
            if !self
                .transcript
                .denials
                .iter()
                .any(|asked| asked.contains(&time))
            {
                let mut activity = self.with_one_end(start + 1, call);
                // It may never have run, so a commit may well be the user's.
                activity.doubt_head_moves();
                all.push(activity);
            }
        }
        join_overlapping(&mut all);
        all
    }

    fn with_one_end(self, gap: usize, call: &CallRecord) -> Activity {
        Activity {
            label: Some(call.label.clone()),
            ..self.activity(gap, &call.claim)
        }
    }

    /// One that outlasts its turn, or is sent to the background, is not watched from then on.
    fn with_both_ends(self, start: usize, end: usize, call: &CallRecord) -> Vec<Activity> {
        let mut watched = self.with_one_end(start + 1, call);
        let reported_end = self.records[end].time;
        let turns_end = self.records[start..end]
            .iter()
            .find(|record| record.call.is_none());
        watched.times.end = turns_end.map_or(reported_end, |record| record.time);
        watched.is_watched = true;
        let mut last = reported_end;
        if call.claim.runs_on {
            // The transcript has the launch as the last call to begin before the report of its end.
            let launch = self
                .transcript
                .calls
                .iter()
                .rfind(|seen| seen.is_reportable && seen.began <= reported_end);
            let result = launch.and_then(|seen| seen.ended);
            last = result
                .filter(|time| *time > reported_end + LAG)
                .unwrap_or(Timestamp::MAX);
        }
        watched.running_on_until(last)
    }

    /// Nothing for a call that a hook has reported.
    fn unreported(self, call: &SeenCall) -> Vec<Activity> {
        let gap = self.gap_at_start_of(call);
        let mut activity = self.activity(gap, &call.claim);
        let Range { start, end } = activity.times;
        let ended = call.ended.map_or(Timestamp::MAX, |time| time + ROUNDING);
        let follows_its_start = self.records[..gap]
            .last()
            .is_some_and(|it| it.moment == Moment::CallStart);
        let meets_a_report = self.records.get(gap).is_some_and(|next| {
            next.moment == Moment::CallEnd || (next.moment == Moment::CallStart && ended >= end)
        });
        if follows_its_start
            || meets_a_report
            || (self.reports_calls_in(gap) && !call.is_reportable)
        {
            return Vec::new();
        }
        activity.times = call.began.max(start)..ended.min(end);
        activity.is_watched = self.is_whole_turn(gap) && !self.reports_calls_in(gap);
        let last = match call.ended {
            _ if call.claim.runs_on => Timestamp::MAX,
            Some(time) if time.duration_since(end) > LAG => time,
            _ => activity.times.end,
        };
        activity.running_on_until(last)
    }

    /// Within the rounding it is taken to follow a checkpoint, unless that ended its turn.
    fn gap_at_start_of(self, call: &SeenCall) -> usize {
        let may_precede = |record: &&CheckpointRecord| record.time <= call.began + ROUNDING;
        let gap = self.records.partition_point(may_precede);
        let ends_its_turn = |last: &&CheckpointRecord| {
            last.moment == Moment::TurnEnd && !last.is_assumed && last.time > call.began
        };
        gap - usize::from(self.records[..gap].last().is_some_and(ends_its_turn))
    }

    /// A turn of which neither hooks nor the transcript tell anything is one step.
    fn unseen(self, gap: usize) -> Option<Activity> {
        let moment = self.records[..gap].last()?.moment;
        let is_in_a_turn = moment == Moment::Prompt
            || self
                .records
                .get(gap)
                .is_some_and(|next| next.moment == Moment::TurnEnd);
        if self.reports_calls_in(gap) || !(is_in_a_turn || self.was_missed_in(gap)) {
            return None;
        }
        // A host may write the prompt down before it calls the hook.
        let first = if moment == Moment::Prompt {
            gap - 1
        } else {
            gap
        };
        let (from, signs) = (self.gap(first).start, &self.transcript.signs_of_life);
        let next_sign = signs.get(signs.partition_point(|time| *time < from));
        if next_sign.is_some_and(|time| *time < self.gap(gap).end) {
            return None;
        }
        Some(Activity {
            is_watched: !self.was_missed_in(gap),
            ..self.activity(gap, &Claim::ANYTHING)
        })
    }

    fn reports_calls_in(self, gap: usize) -> bool {
        self.reports_calls_since
            .is_some_and(|since| since <= self.gap(gap).end)
    }

    fn was_missed_in(self, gap: usize) -> bool {
        self.missed.iter().any(|time| self.gap(gap).contains(time))
    }

    fn is_whole_turn(self, gap: usize) -> bool {
        let ends_turn =
            |next: &&CheckpointRecord| next.moment == Moment::TurnEnd && !next.is_assumed;
        self.records.get(gap).is_some_and(ends_turn) && !self.was_missed_in(gap)
    }
}

impl Activity {
    /// Itself, and what is left of it in the background.
    fn running_on_until(self, last: Timestamp) -> Vec<Self> {
        if last <= self.times.end {
            return vec![self];
        }
        let mut rest = self.clone();
        (rest.times, rest.is_watched) = (self.times.end..last, false);
        rest.doubt_head_moves();
        vec![self, rest]
    }

    fn doubt_head_moves(&mut self) {
        self.may_move_head |= std::mem::take(&mut self.claim.head_moves) > 0;
    }

    pub(super) fn overlaps(&self, times: &Range<Timestamp>) -> bool {
        self.times.start < times.end && times.start < self.times.end
    }
}

/// Calls that overlap are one step. What runs on in the background joins none.
fn join_overlapping(calls: &mut [Activity]) {
    calls.sort_by_key(|call| call.times.start);
    let mut step = Timestamp::MIN..Timestamp::MIN;
    for call in calls.iter_mut().filter(|call| call.is_watched) {
        if call.times.start >= step.end {
            step.start = call.times.start;
        }
        step.end = step.end.max(call.times.end);
        call.step = step.start;
    }
}
