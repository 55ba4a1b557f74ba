//! Where a task begins, and the worktree as it would be now without the task: that snapshot, with each outside change
//! replayed on it.

use std::collections::BTreeSet;

use jiff::Timestamp;
use pi_refactor_protocol::Moment;

use super::ownership::{Event, Point, Witness};
use crate::error::Result;
use crate::git::{ObjectId, RefName, RepoPath};
use crate::store::{DocumentId, Side, Store};
use crate::tasks::records::task::Task;
use crate::tasks::records::turn::CheckpointRecord;
use crate::worktree::{Replay, Snapshot, Survey};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    /// The first prompt, or a later one before which the user committed all the work.
    Found,
    /// The first prompt, whatever came later.
    First,
    /// Where the session began.
    Session,
    /// That one of the attempt's marks.
    At(usize),
}

pub(crate) struct Base {
    pub(crate) snapshot: Snapshot,
    /// The worktree as the task began, with no outside change.
    pub(crate) origin: DocumentId,
    /// When the task began. `None` for a commit that was named.
    pub(crate) taken: Option<Timestamp>,
    /// Set if earlier turns' work stays.
    pub(crate) first_turn: Option<CheckpointRecord>,
    /// Later prompts before which work was committed, and which may therefore have opened a new task.
    pub(crate) likely_first_turns: Vec<CheckpointRecord>,
    /// The oldest checkpoint that is left, if earlier ones expired. All changes before it count as the task's.
    pub(crate) expired_before: Option<u32>,
    pub(crate) outside: Outside,
}

/// What the replay brought.
#[derive(Default)]
pub(crate) struct Outside {
    pub(crate) files: BTreeSet<RepoPath>,
    /// The commit that outside commits were made on, if HEAD followed them.
    pub(crate) commits_after: Option<ObjectId>,
    pub(crate) conflicts: BTreeSet<RepoPath>,
    pub(crate) in_doubt: BTreeSet<RepoPath>,
    /// The task's changes that someone else committed.
    pub(crate) absorbed: BTreeSet<RepoPath>,
    /// Other branches than the base's, with commits of the task's on them.
    pub(crate) branches_left: BTreeSet<RefName>,
}

impl Outside {
    pub(crate) fn paths(&self) -> BTreeSet<RepoPath> {
        &self.files | &self.conflicts
    }
}

impl Base {
    /// With nothing replayed.
    pub(crate) fn of_task(task: &Task, store: &Store) -> Result<Self> {
        Ok(Self {
            snapshot: task.base_snapshot(store)?,
            origin: task.origin.unwrap_or(task.base),
            taken: task.taken,
            first_turn: None,
            likely_first_turns: Vec::new(),
            expired_before: None,
            outside: Outside {
                conflicts: task.conflicts.clone(),
                ..Outside::default()
            },
        })
    }

    /// With nothing replayed, and the point from which to replay.
    pub(crate) fn at(witness: Witness, start: Start) -> Result<(Self, Point)> {
        let Witness {
            task,
            attempt,
            marks,
            ..
        } = witness;
        let store = &witness.worktree.store;
        let mut base = Self::of_task(task, store)?;
        let point = Point {
            time: task.since.or(task.taken).unwrap_or(attempt.started),
            snapshot: task.left_as.unwrap_or(task.base),
        };
        let oldest = marks
            .first()
            .filter(|oldest| attempt.has_lost_marks_before(oldest));
        let expired = oldest.filter(|oldest| oldest.time > point.time);

        let mark = match start {
            Start::At(place) => &marks[place],
            _ if expired.is_some() => {
                base.expired_before = expired.map(|oldest| oldest.number);
                return Ok((base, expired.map_or(point, Point::from)));
            }
            Start::Session => return Ok((base, point)),
            Start::Found | Start::First => match first_prompt(witness, point) {
                Some(prompt) => prompt,
                None => return Ok((base, point)),
            },
        };
        base.snapshot = Snapshot::load(store, mark.snapshot)?;
        base.begin_at(mark, witness);
        Ok((base, mark.into()))
    }

    /// `winner` is `Ours` if the base's side of a conflict stays.
    pub(crate) fn find(witness: Witness, start: Start, winner: Side, now: &Survey) -> Result<Self> {
        let (mut base, point) = Self::at(witness, start)?;
        if !witness.marks.iter().any(CheckpointRecord::is_of_a_turn) {
            return Ok(base);
        }
        let worktree = witness.worktree;
        let until = Point {
            time: Timestamp::MAX,
            snapshot: worktree.capture(&mut now.snapshot.clone())?,
        };
        let past = witness.read(point, is_in_turn(witness, point), until)?;
        let mut spans = Vec::new();
        let mut has_commits = false;
        for event in &past.events {
            match event {
                Event::Outside(span) => spans.push(&**span),
                Event::Prompt(mark) => {
                    has_commits |= mark.commit.as_ref() != Some(&base.snapshot.head.commit)
                }
            }
        }
        if spans.is_empty() && !(has_commits && start == Start::Found) {
            return Ok(base);
        }

        let mut replay = worktree.replay(now, base.snapshot.clone(), &spans, winner)?;
        let mut seeker = Seeker {
            first_commit: base.snapshot.head.commit.clone(),
            last_commit: base.snapshot.head.commit.clone(),
            was_committed_outside: false,
            were_commits_left: false,
        };
        for event in &past.events {
            match event {
                Event::Outside(span) => {
                    let effect = replay.apply(span)?;
                    seeker.was_committed_outside |= effect.commits_rests_work;
                    seeker.were_commits_left |= effect.leaves_rests_commits;
                }
                Event::Prompt(mark) if start == Start::Found => {
                    seeker.consider(mark, &mut replay, &mut base, witness)?
                }
                Event::Prompt(_) => {}
            }
        }
        let replayed = replay.finish()?;
        let outside = &mut base.outside;
        outside.commits_after =
            Some(seeker.first_commit).filter(|it| *it != replayed.snapshot.head.commit);
        outside.conflicts.extend(replayed.conflicts);
        outside.in_doubt = &past.in_doubt & &replayed.changed;
        outside.files = replayed.changed;
        outside.absorbed = replayed.absorbed;
        outside.branches_left = replayed.branches_left;
        base.snapshot = replayed.snapshot;
        Ok(base)
    }

    fn begin_at(&mut self, mark: &CheckpointRecord, witness: Witness) {
        let first = witness
            .marks
            .iter()
            .find(|mark| mark.moment == Moment::Prompt);
        let is_first = first.is_some_and(|first| {
            first.time == mark.time && !witness.attempt.has_lost_marks_before(&witness.marks[0])
        });
        self.first_turn = (!is_first).then(|| mark.clone());
        self.origin = mark.snapshot;
        self.taken = Some(mark.time);
        self.likely_first_turns.clear();
        self.expired_before = None;
        self.outside.conflicts.clear();
    }
}

/// `None` if the task had begun before it: in an earlier attempt, or with edits that no prompt announced.
fn first_prompt<'a>(witness: Witness<'a>, session_start: Point) -> Option<&'a CheckpointRecord> {
    let prompt = witness
        .marks
        .iter()
        .find(|mark| mark.moment == Moment::Prompt)?;
    let before = witness.footprint.between(session_start.time, prompt.time);
    (witness.task.since.is_none() && before.edited.is_empty()).then_some(prompt)
}

/// A restart ends the turn that it finds open.
fn is_in_turn(witness: Witness, point: Point) -> bool {
    let last = witness
        .marks
        .iter()
        .rfind(|mark| mark.is_of_a_turn() && mark.time <= point.time);
    witness.task.since != Some(point.time) && last.is_some_and(|mark| mark.moment == Moment::Prompt)
}

/// Looks at each prompt for signs that the work before it was finished.
struct Seeker {
    /// That of the task's start, as far as it is known.
    first_commit: ObjectId,
    /// That of the prompt before.
    last_commit: ObjectId,
    /// Someone else has committed work of the task's since the prompt before.
    was_committed_outside: bool,
    /// HEAD has since been moved on from the agent's commits.
    were_commits_left: bool,
}

impl Seeker {
    fn consider(
        &mut self,
        prompt: &CheckpointRecord,
        replay: &mut Replay,
        base: &mut Base,
        witness: Witness,
    ) -> Result<()> {
        let has_same_commit = prompt.commit.as_ref() == Some(&self.last_commit);
        if !prompt.is_the_users_prompt()
            || (has_same_commit && !self.was_committed_outside && !self.were_commits_left)
        {
            return Ok(());
        }
        let actual = Snapshot::load(&witness.worktree.store, prompt.snapshot)?;
        let commit = actual.head.commit.clone();
        let was_committed_by_agent =
            self.were_commits_left || (commit != self.last_commit && commit != *replay.commit());
        let is_all_committed = !replay.has_uncommitted_rest(&actual);

        if self.was_committed_outside && is_all_committed && commit == *replay.commit() {
            base.begin_at(prompt, witness);
            replay.begin_again();
            self.first_commit = commit.clone();
        } else if self.was_committed_outside || (was_committed_by_agent && is_all_committed) {
            base.likely_first_turns.push(prompt.clone());
        }
        self.last_commit = commit;
        self.was_committed_outside = false;
        self.were_commits_left = false;
        Ok(())
    }
}
