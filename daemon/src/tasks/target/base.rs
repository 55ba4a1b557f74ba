//! Where a task begins, and the worktree as it would be now without it.

use std::collections::BTreeSet;

use jiff::Timestamp;
use pi_refactor_protocol::Moment;

use super::extras;
use super::first_turn::{self, TurnFacts};
use super::nested::Nested;
use super::standing::{standing, standing_despite_rewinds, standing_times};
use super::subtraction::{Options, Outside, Subtraction, is_work};
use super::work::{Stretch, Undone, stretches};
use crate::error::{Code, Result};
use crate::git::RepoPath;
use crate::store::{DocumentId, Side, Store};
use crate::tasks::paths::PATH_HINT;
use crate::tasks::records::task::Task;
use crate::tasks::records::turn::CheckpointRecord;
use crate::tasks::steps::{Interval, Owner, Past, Place, Point, Witness};
use crate::worktree::{Extras, Snapshot, Survey};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    /// The first prompt, or a later one before which all the work was finished.
    Found,
    /// The first prompt, whatever came later.
    First,
    /// Where the session began.
    Session,
    /// That one of the attempt's checkpoints.
    At(usize),
}

/// What becomes of the rewinds and reverts since the start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EarlierMoves {
    /// For a restart: the user chose them.
    Stay,
    /// For a rewind, which may go forward again.
    Go,
}

pub(crate) struct Base {
    pub(crate) snapshot: Snapshot,
    /// The worktree as the task began, with no outside change.
    pub(crate) origin: DocumentId,
    /// When the task began. `None` for a commit that was named.
    pub(crate) taken: Option<Timestamp>,
    /// Set if earlier turns' work stays.
    pub(crate) first_turn: Option<CheckpointRecord>,
    /// Later prompts that may have opened a new task.
    pub(crate) likely_first_turns: Vec<CheckpointRecord>,
    /// The oldest checkpoint that is left, if earlier ones expired. All changes before it count as the task's.
    pub(crate) expired_before: Option<u32>,
    /// The user said that the task was done, and has not written since.
    pub(crate) is_done: bool,
    /// The turns of which some work goes. `None` if nothing was subtracted, so that all changes count as the task's.
    pub(crate) turns: Option<BTreeSet<u32>>,
    pub(crate) outside: Outside,
    /// What the steps changed, of all the turns since `steps_known_from`. Those that stay are among them.
    pub(crate) work: Vec<Stretch>,
    pub(crate) steps_known_from: Timestamp,
    pub(crate) extras: Extras,
    /// The ignored files that keep a change that was made during a step.
    pub(crate) ignored_staying: BTreeSet<RepoPath>,
    /// Where the checkpoints take over. All that differs there from the start is the task's.
    recorded_from: Option<(Timestamp, DocumentId)>,
    began: Timestamp,
}

impl Base {
    /// With nothing subtracted.
    pub(crate) fn of_task(task: &Task, store: &Store) -> Result<Self> {
        let began = task.since.or(task.taken).unwrap_or(Timestamp::MIN);
        Ok(Self {
            snapshot: task.base_snapshot(store)?,
            origin: task.origin.unwrap_or(task.base),
            taken: task.taken,
            first_turn: None,
            likely_first_turns: Vec::new(),
            expired_before: None,
            is_done: false,
            turns: None,
            work: Vec::new(),
            steps_known_from: Timestamp::MAX,
            extras: Extras::default(),
            ignored_staying: BTreeSet::new(),
            outside: Outside {
                conflicts: task.conflicts.clone(),
                ..Outside::default()
            },
            recorded_from: task.left_as.map(|left| (began, left)),
            began,
        })
    }

    /// The worktree as it was at that start.
    pub(crate) fn at(witness: Witness, start: Start) -> Result<Self> {
        let Witness {
            task,
            attempt,
            records,
            ..
        } = witness;
        let mut base = Self::of_task(task, &witness.worktree.store)?;
        let is_done = |it: &&CheckpointRecord| it.moment == Moment::Done && it.time > base.began;
        let done = records
            .iter()
            .rfind(is_done)
            .filter(|_| start == Start::Found);
        let done = match done {
            Some(done)
                if Undone::since(done.time, witness.worktree, &task.id)?.covers(done.time) =>
            {
                None
            }
            done => done,
        };
        let oldest = records
            .first()
            .filter(|oldest| attempt.has_lost_marks_before(oldest));

        let first = match (
            start,
            done,
            oldest.filter(|oldest| oldest.time > base.began),
        ) {
            (Start::At(place), ..) => Some(&records[place]),
            (_, Some(done), _) => {
                let next = records
                    .iter()
                    .find(|it| it.time > done.time && it.moment == Moment::Prompt);
                base.is_done = next.is_none();
                next.or(Some(done))
            }
            (.., Some(oldest)) => {
                base.expired_before = Some(oldest.number);
                base.recorded_from = Some((oldest.time, oldest.snapshot));
                None
            }
            (Start::Session, ..) => None,
            (Start::Found | Start::First, ..) => first_prompt(witness, base.began),
        };
        if let Some(record) = first {
            base.begin_at(record, witness)?;
        }
        Ok(base)
    }

    fn begin_at(
        &mut self,
        record: &CheckpointRecord,
        Witness {
            worktree,
            attempt,
            records,
            ..
        }: Witness,
    ) -> Result<()> {
        let first = records.iter().find(|it| it.moment == Moment::Prompt);
        let is_first = first.is_some_and(|first| {
            first.time == record.time && !attempt.has_lost_marks_before(&records[0])
        });
        self.snapshot = Snapshot::recall(&worktree.store, record.snapshot)?;
        self.first_turn = (!is_first && !self.is_done).then(|| record.clone());
        self.origin = record.snapshot;
        (self.taken, self.began) = (Some(record.time), record.time);
        (self.expired_before, self.recorded_from) = (None, None);
        self.outside.conflicts.clear();
        Ok(())
    }

    /// The present, minus the steps since that start. `take` are the paths whose changes go even if they are not the task's.
    pub(crate) fn find(
        witness: Witness,
        start: Start,
        earlier_moves: EarlierMoves,
        winner: Side,
        take: &BTreeSet<RepoPath>,
        now: &Survey,
    ) -> Result<Self> {
        let mut base = Self::at(witness, start)?;
        if !witness.records.iter().any(CheckpointRecord::is_of_a_turn) {
            return Ok(base);
        }
        let mut past = base.past(witness, now)?;
        base.steps_known_from = base.recorded_from.map_or(base.began, |(time, _)| time);
        let is_changed = |root: &&RepoPath| {
            past.intervals.iter().any(|it| {
                let ignored = it.span.ignored_changes().into_iter().map(|(path, _)| path);
                let nested = it.span.nested().flat_map(|(inner, span)| {
                    span.listed()
                        .into_iter()
                        .map(|path| inner.join(path.as_bytes()))
                });
                let mut paths = it.files.keys().cloned().chain(ignored).chain(nested);
                paths.any(|path| path.is_within(root))
            })
        };
        if let Some(path) = take.iter().find(|root| !is_changed(root)) {
            let message = format!(
                "{path} has not changed since the task began, so there is nothing to take back."
            );
            return Err(Code::NoSuchPath.usage(message, PATH_HINT));
        }
        let mut from = 0;
        loop {
            let known_from = base.began.max(base.steps_known_from);
            if earlier_moves == EarlierMoves::Stay {
                Past::disown_moves(&mut past.intervals[from..], known_from, witness.task);
            }
            let intervals = standing(&past.intervals[from..], known_from);
            let taken = Taken::among(&intervals, take);
            let options = Options {
                goes: &|_, path, owner| taken.goes(path, owner),
                ..Options::the_tasks(winner)
            };
            let ends = [&base.snapshot, &past.present];
            let mut result = Subtraction::settling(
                &witness.worktree.git,
                &mut past.merger,
                ends,
                &intervals,
                &options,
            )?;
            if start == Start::Found {
                let is_the_tasks =
                    |it: &&CheckpointRecord| it.is_the_users_prompt() && it.time >= base.began;
                let prompts: Vec<_> = witness.records.iter().filter(is_the_tasks).collect();
                let (inherited, turns) =
                    turn_facts(&prompts, &intervals, &result, &witness.worktree.store)?;
                if let Some(place) = first_turn::after_settled_work(&turns) {
                    base.begin_at(prompts[place], witness)?;
                    from = past
                        .intervals
                        .partition_point(|it| it.times.start < base.began);
                    continue;
                }
                let likely = first_turn::likely_starts(&turns, &inherited).into_iter();
                base.likely_first_turns = likely.map(|place| prompts[place].clone()).collect();
            }
            let undone = Undone::since(base.steps_known_from, witness.worktree, &witness.task.id)?;
            let stands = standing_times(&past.intervals, base.steps_known_from);
            let settled = result.settled(&intervals);
            base.work = stretches(
                &mut past.merger,
                &past.intervals.iter().collect::<Vec<_>>(),
                base.began,
                |it| undone.covers(it.times.start) || !stands.contains(&it.times),
                |it, path| {
                    it.times.start >= base.began && !settled.contains(&(it.times.start, path))
                },
            );
            let worktree = witness.worktree;
            let nested = Nested {
                worktree,
                now,
                intervals: &intervals,
                options: &options,
                keeps_commits: false,
            };
            base.turns = Some(&nested.subtract(&mut result)? | &result.turns(&intervals));
            let ends = [&base.snapshot, &past.present, &result.snapshot];
            let all = standing_despite_rewinds(&past.intervals[from..], known_from);
            (base.extras, base.ignored_staying) =
                extras::find(ends, &all, &|_| true, take, worktree)?;
            base.ignored_staying
                .retain(|path| !result.fates.contains_key(path));
            let goes_back = |branch: &_| base.extras.refs.iter().any(|it| it.name == *branch);
            result.outside.branches_left.retain(|it| !goes_back(it));
            let earlier = std::mem::replace(&mut base.outside, result.outside).conflicts;
            base.outside.conflicts.extend(earlier);
            base.snapshot = result.snapshot;
            return Ok(base);
        }
    }

    fn past<'a>(&self, witness: Witness<'a>, now: &'a Survey) -> Result<Past<'a>> {
        let Some((time, recorded)) = self.recorded_from else {
            let start = Point {
                time: self.began,
                snapshot: self.snapshot.clone(),
            };
            return Past::since(start, witness, now);
        };
        let start = Point {
            time,
            snapshot: Snapshot::load(&witness.worktree.store, recorded)?,
        };
        let mut past = Past::since(start.clone(), witness, now)?;
        let earlier = past.interval(self.snapshot.clone(), start, Owner::Task)?;
        past.intervals.insert(0, earlier);
        Ok(past)
    }
}

/// `None` if the task had begun before it: in an earlier attempt, or with edits that no prompt announced.
fn first_prompt<'a>(witness: Witness<'a>, began: Timestamp) -> Option<&'a CheckpointRecord> {
    let prompt = witness
        .records
        .iter()
        .find(|it| it.moment == Moment::Prompt)?;
    let mut edits = witness
        .transcript
        .edits
        .iter()
        .filter(|edit| matches!(edit.place, Place::Here(_)));
    let has_edited = edits.any(|edit| {
        edit.time
            .is_some_and(|time| (began..prompt.time).contains(&time))
    });
    (witness.task.since.is_none() && !has_edited).then_some(prompt)
}

/// What `--take` reaches.
struct Taken<'a> {
    in_doubt: &'a BTreeSet<RepoPath>,
    /// Nothing is in doubt there, so the user must mean their own changes.
    whole: BTreeSet<RepoPath>,
}

impl<'a> Taken<'a> {
    fn among(intervals: &[&Interval], named: &'a BTreeSet<RepoPath>) -> Self {
        let has_doubt = |root: &&RepoPath| {
            let mut files = intervals.iter().flat_map(|it| &it.files);
            files.any(|(path, (owner, _))| *owner == Owner::InDoubt && path.is_within(root))
        };
        let whole = named
            .iter()
            .filter(|root| !has_doubt(root))
            .cloned()
            .collect();
        Self {
            in_doubt: named,
            whole,
        }
    }

    fn goes(&self, path: &RepoPath, owner: Owner) -> bool {
        match owner {
            Owner::Task => true,
            Owner::InDoubt => path.is_within_any(self.in_doubt),
            Owner::Outside => path.is_within_any(&self.whole),
        }
    }
}

/// One for each prompt, and the files that the task had changed before the first.
fn turn_facts(
    prompts: &[&CheckpointRecord],
    intervals: &[&Interval],
    result: &Subtraction,
    store: &Store,
) -> Result<(BTreeSet<RepoPath>, Vec<TurnFacts>)> {
    // The first stands for all before the first prompt.
    let mut turns: Vec<TurnFacts> = (0..=prompts.len()).map(|_| TurnFacts::default()).collect();
    let turn_of =
        |place: usize| prompts.partition_point(|it| it.time <= intervals[place].times.start);
    for (place, interval) in intervals.iter().enumerate() {
        let turn = turn_of(place);
        if turn == 0 || interval.step.is_some() {
            let written = |path: &&RepoPath| {
                is_work(
                    interval,
                    path,
                    turn == 0 || result.committing.contains(&place),
                )
            };
            turns[turn]
                .files
                .extend(interval.files.keys().filter(written).cloned());
        }
    }
    let mut newly_unclear = vec![0; turns.len()];
    for fates in result.fates.values() {
        let mut was_clear = true;
        for (place, fate) in fates {
            turns[turn_of(*place)].is_committed |= fate.is_committed;
            newly_unclear[turn_of(*place)] +=
                i64::from(was_clear) - i64::from(fate.is_clear_so_far);
            was_clear = fate.is_clear_so_far;
        }
    }
    let committing: BTreeSet<_> = result
        .committing
        .iter()
        .map(|place| turn_of(*place))
        .collect();
    let (mut unclear, mut changed) = (0, BTreeSet::new());
    for (place, turn) in turns.iter_mut().enumerate() {
        if place > 0 && committing.contains(&(place - 1)) {
            let uncommitted = Snapshot::recall(store, prompts[place - 1].snapshot)?.files;
            turn.follows_own_commit = !uncommitted.keys().any(|path| changed.contains(path));
        }
        unclear += newly_unclear[place];
        turn.is_clear_so_far = unclear == 0;
        changed.extend(turn.files.iter().cloned());
    }
    Ok((turns.remove(0).files, turns))
}
