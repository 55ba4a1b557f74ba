//! A worktree's past since some point: the intervals between its checkpoints and moves, and whose each change is.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;

use jiff::Timestamp;

use super::cause::Cause;
use super::judge::Judge;
use super::owner::{HeadOwner, Owner};
use super::sessions::Witness;
use crate::error::{Code, Error, Result};
use crate::git::RepoPath;
use crate::store::{DocumentId, Store};
use crate::tasks::records::move_record::MoveKind;
use crate::tasks::records::recorded::RecordedMove;
use crate::tasks::records::task::Task;
use crate::tasks::records::turn::{CheckpointRecord, Edge};
use crate::worktree::{
    Merger, PathChange, Snapshot, SnapshotOutline, Span, Survey, Worktree, after_move,
};

/// A time, and the worktree as it was then.
#[derive(Clone)]
pub(crate) struct Point {
    pub(crate) time: Timestamp,
    pub(crate) snapshot: Snapshot,
}

pub(crate) struct Past<'a> {
    /// Oldest first. Those in which nothing changed are left out.
    pub(crate) intervals: Vec<Interval>,
    /// The worktree as it is. The store has its content.
    pub(crate) present: Snapshot,
    /// It has met every snapshot here.
    pub(crate) merger: Merger<'a>,
}

pub(crate) struct Interval {
    pub(crate) times: Range<Timestamp>,
    pub(crate) span: Span,
    pub(crate) files: BTreeMap<RepoPath, (Owner, PathChange)>,
    pub(crate) head: HeadOwner,
    /// What it did to flags, folders and uncaptured paths is the task's.
    pub(crate) owns_the_rest: bool,
    /// When the task's turn began that was running throughout.
    pub(crate) turn_began: Option<Timestamp>,
    /// Set if it is a step of the attempt's own, or a part of one.
    pub(crate) step: Option<Step>,
    /// For a move: the time of the state that it brought back whole.
    pub(crate) returns_to: Option<Timestamp>,
    /// For a rewind or a revert: when the work was done that it took back. Its own time, if it took only a part.
    pub(crate) takes_back: Option<Range<Timestamp>>,
    /// A move is known to have taken all of it back.
    pub(crate) is_taken_back: bool,
    pub(super) cause: Cause,
}

#[derive(Clone)]
pub(crate) struct Step {
    pub(crate) id: StepId,
    pub(crate) label: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StepId {
    pub(crate) turn: u32,
    pub(crate) number: u32,
}

impl fmt::Display for StepId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}.{}", self.turn, self.number)
    }
}

impl Point {
    pub(crate) fn of(record: &CheckpointRecord, store: &Store) -> Result<Self> {
        Ok(Self {
            time: record.time,
            snapshot: Snapshot::load(store, record.snapshot)?,
        })
    }
}

/// Where one interval ends and the next begins. At a move, the snapshot is that of its backup.
struct Cut<'a> {
    time: Timestamp,
    /// `None` for the present.
    snapshot: Option<DocumentId>,
    moved: Option<&'a RecordedMove>,
}

impl<'a> Past<'a> {
    /// With no interval. `last` is the newest checkpoint's snapshot.
    pub(crate) fn empty(
        worktree: &'a Worktree,
        last: Option<DocumentId>,
        now: &'a Survey,
    ) -> Result<Self> {
        let mut present = now.snapshot.clone();
        worktree.capture_after(last, &mut present)?;
        let mut merger = worktree.merger(now)?;
        merger.meet([&present])?;
        let intervals = Vec::new();
        Ok(Self {
            intervals,
            present,
            merger,
        })
    }

    /// All of the attempt's turns.
    pub(crate) fn of_session(witness: Witness<'a>, now: &'a Survey) -> Result<Self> {
        match witness.records.first() {
            Some(first) => Self::since(Point::of(first, &witness.worktree.store)?, witness, now),
            None => Self::empty(witness.worktree, None, now),
        }
    }

    pub(crate) fn since(start: Point, witness: Witness<'a>, now: &'a Survey) -> Result<Self> {
        let worktree = witness.worktree;
        let last = witness.records.last().map(|it| it.snapshot);
        let mut past = Self::empty(worktree, last, now)?;
        let sessions = witness.sessions_since(start.time)?;
        let moves = moves_since(worktree, start.time)?;

        let checkpoints = sessions
            .checkpoints
            .iter()
            .filter(|(time, _)| *time > start.time);
        let at_checkpoint = |&(time, snapshot): &(Timestamp, DocumentId)| Cut {
            time,
            snapshot: Some(snapshot),
            moved: None,
        };
        let mut cuts: Vec<_> = checkpoints.map(at_checkpoint).collect();
        cuts.extend(moves.iter().map(|moved| Cut {
            time: moved.backup.id.time(),
            snapshot: Some(moved.backup.snapshot),
            moved: Some(moved),
        }));
        cuts.sort_by_key(|cut| cut.time);
        cuts.push(Cut {
            time: Timestamp::MAX,
            snapshot: None,
            moved: None,
        });

        let first = start.snapshot.clone();
        let spans = spans_between(start, &cuts, &past.present, &worktree.store)?;
        let ends = spans
            .iter()
            .flat_map(|(it, _)| [&it.span.from, &it.span.to]);
        past.merger.meet(ends.chain([&first]))?;
        let mut judge = Judge::new(&sessions, worktree);
        for (mut interval, moved) in spans {
            let changes = past.merger.changes(&interval.span);
            match moved {
                Some(moved) => {
                    let note = &moved.note;
                    let is_the_tasks = witness.made(moved);
                    interval.give(
                        changes,
                        if is_the_tasks {
                            Owner::Task
                        } else {
                            Owner::Outside
                        },
                    );
                    let restored = note.restores().filter(|_| !note.is_partial());
                    let is_known = |id: &&_| moves.iter().any(|it| it.backup.id == **id);
                    let restored = restored.filter(is_known).map(|id| id.time());
                    interval.returns_to = restored.or(note.rewinds_to());
                    if matches!(note.kind, MoveKind::Rewind | MoveKind::Revert(_)) {
                        let ends = note.took_back.first().zip(note.took_back.last());
                        let times = ends.map(|(first, last)| first.start..last.end);
                        interval.takes_back = times.or(Some(interval.times.clone()));
                    }
                }
                None => judge.judge(&mut interval, changes),
            }
            past.intervals.push(interval);
        }
        judge.settle_checks(&mut past.intervals);
        Ok(past)
    }

    /// Of a rewind or a revert, only what takes back work since that time is the task's.
    pub(crate) fn disown_moves(intervals: &mut [Interval], began: Timestamp, task: &Task) {
        let mut changed = BTreeSet::new();
        for interval in intervals {
            // To go back past a restart brings back an earlier attempt's work.
            let is_of_this_attempt =
                |it: &&Range<_>| task.since.is_none_or(|since| it.start >= since);
            let until = interval
                .takes_back
                .as_ref()
                .filter(is_of_this_attempt)
                .map(|it| it.end);
            let goes_further = interval.returns_to.is_some_and(|it| it < began);
            let is_outside = until.is_some_and(|it| it <= began || goes_further);
            if is_outside {
                interval.give_the_rest(Owner::Outside);
            }
            for (path, (owner, _)) in &mut interval.files {
                if is_outside || (until.is_some() && !changed.contains(path)) {
                    *owner = Owner::Outside;
                } else if *owner != Owner::Outside {
                    changed.insert(path);
                }
            }
        }
    }

    /// An interval that is all one side's, for the caller to put in its place.
    pub(crate) fn interval(&mut self, from: Snapshot, to: Point, owner: Owner) -> Result<Interval> {
        self.merger.meet([&from, &to.snapshot])?;
        let mut interval = Interval::new(to.time..to.time, Span::new(from, to.snapshot));
        interval.give(self.merger.changes(&interval.span), owner);
        Ok(interval)
    }

    /// The intervals of that turn's steps, or of that one step.
    pub(crate) fn steps_of(
        intervals: &[Interval],
        turn: u32,
        number: Option<u32>,
    ) -> Result<Vec<&Interval>> {
        let is_wanted =
            |step: &Step| step.id.turn == turn && number.is_none_or(|it| it == step.id.number);
        let found: Vec<_> = intervals
            .iter()
            .filter(|it| it.step.as_ref().is_some_and(is_wanted))
            .collect();
        match number {
            Some(number) if found.is_empty() => {
                Err(unknown(format!("step {}", StepId { turn, number })))
            }
            _ => Ok(found),
        }
    }

    /// Where among the attempt's `records` that step starts or ends.
    pub(crate) fn position(
        &self,
        records: &[CheckpointRecord],
        step: StepId,
        edge: Edge,
    ) -> Result<usize> {
        let parts = Self::steps_of(&self.intervals, step.turn, Some(step.number))?;
        let (start, end) = (parts[0].times.start, parts[parts.len() - 1].times.end);
        let place = match edge {
            Edge::Start => records.iter().rposition(|record| record.time <= start),
            Edge::End => records.iter().position(|record| record.time >= end),
        };
        place.ok_or_else(|| unknown(format!("checkpoint at the end of step {step}")))
    }
}

fn unknown(what: String) -> Error {
    Code::UnknownCheckpoint.refused(
        format!("This session has no {what}."),
        "`pi-refactor timeline --steps` lists those that it has; old ones expire.",
    )
}

impl Interval {
    fn new(times: Range<Timestamp>, span: Span) -> Self {
        Self {
            times,
            span,
            files: BTreeMap::new(),
            head: HeadOwner::Outside,
            owns_the_rest: false,
            turn_began: None,
            step: None,
            returns_to: None,
            takes_back: None,
            is_taken_back: false,
            cause: Cause::Whole(Owner::Outside),
        }
    }

    fn give(&mut self, changes: BTreeMap<RepoPath, PathChange>, owner: Owner) {
        self.files = changes
            .into_iter()
            .map(|(path, change)| (path, (owner, change)))
            .collect();
        self.give_the_rest(owner);
    }

    fn give_the_rest(&mut self, owner: Owner) {
        self.cause = Cause::Whole(owner);
        self.owns_the_rest = owner == Owner::Task;
        self.head = match owner {
            Owner::Task => HeadOwner::Task,
            _ => HeadOwner::Outside,
        };
    }

    /// The files whose content the task changed.
    pub(crate) fn own_files(&self) -> impl Iterator<Item = &RepoPath> {
        let own = self
            .files
            .iter()
            .filter(|(_, (owner, change))| *owner == Owner::Task && change.is_seen_on_disk());
        own.map(|(path, _)| path)
    }
}

/// Without the restart that left the worktree as it was at that time.
fn moves_since(worktree: &Worktree, time: Timestamp) -> Result<Vec<RecordedMove>> {
    let later = RecordedMove::all(worktree)?.take_while(|moved| moved.backup.id.time() >= time);
    let is_the_start = |moved: &RecordedMove| {
        moved
            .handover()
            .is_some_and(|it| it.task.since == Some(time))
    };
    Ok(later.filter(|moved| !is_the_start(moved)).collect())
}

/// Each with the move that it is, if it is one.
fn spans_between<'a>(
    start: Point,
    cuts: &[Cut<'a>],
    present: &Snapshot,
    store: &Store,
) -> Result<Vec<(Interval, Option<&'a RecordedMove>)>> {
    let mut spans = Vec::new();
    let (mut time, mut before) = (start.time, SnapshotOutline::from(start.snapshot));
    let (mut id, mut moved): (_, Option<&RecordedMove>) = (None, None);
    for cut in cuts {
        if moved.is_some() || id.is_none() || id != cut.snapshot {
            let next = match cut.snapshot {
                Some(id) => SnapshotOutline::recall(store, id)?,
                None => present.clone().into(),
            };
            let between = moved.map(|RecordedMove { backup, .. }| {
                let paths = backup.files.keys().chain(backup.ignored.keys());
                (&backup.to.commit, paths.collect())
            });
            let [mut from, to] = before.beside(&next, between, store)?;
            if let Some(RecordedMove { backup, .. }) = moved {
                let left = after_move(from.clone(), backup, &to, store)?;
                let span = Span::new(std::mem::replace(&mut from, left.clone()), left);
                spans.push((Interval::new(time..time, span), moved));
            }
            spans.push((Interval::new(time..cut.time, Span::new(from, to)), None));
            before = next;
        }
        (time, id, moved) = (cut.time, cut.snapshot, cut.moved);
    }
    Ok(spans)
}
