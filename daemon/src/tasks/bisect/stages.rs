//! The states that the worktree went through on its way to the present one.

use jiff::Timestamp;
use pi_refactor_protocol::{CheckResult, ListStages, Moment, Place, Stage, StageKind, Stages};

use crate::error::Result;
use crate::git::RepoPath;
use crate::packet::{Facts, History};
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::recorded::RecordedMove;
use crate::tasks::records::turn::{self, CheckpointRecord, Edge, Turn};
use crate::tasks::sessions::bisect_guard;
use crate::tasks::sessions::conversation::Conversation;
use crate::tasks::steps::{Past, SessionRecord};
use crate::worktree::{Look, Snapshot, Survey, Worktree, after_move};

pub(crate) fn stages(worktree: &mut Worktree, request: &ListStages) -> Result<Stages> {
    bisect_guard::refuse_if_busy(worktree)?;
    worktree.refuse_unless_at_rest()?;
    let session = request.session.as_deref();
    let attempt = Attempt::meant(worktree, session)?.ok_or_else(|| Attempt::missing(session))?;
    let now = worktree.survey(Look::Move)?;
    let stages = match request.turn {
        Some(turn) => within_turn(worktree, attempt.clone(), turn, &now)?,
        None => by_turn(worktree, &attempt, now.snapshot)?,
    };
    Ok(Stages {
        stages,
        last_failed: last_failed(worktree, &attempt),
        session: attempt.id,
        worktree: worktree.git.root.as_path().into(),
        lock: bisect_guard::lock_file(&worktree.git).into(),
        warnings: worktree.take_warnings(),
    })
}

fn by_turn(worktree: &Worktree, attempt: &Attempt, now: Snapshot) -> Result<Vec<Stage>> {
    let mut trail = Trail::new(worktree, RecordedMove::all(worktree)?.collect());
    let mut open_turn = None;
    for attempt in with_forerunners(worktree, attempt.clone())? {
        open_turn = trail.follow(&attempt)?;
    }
    let present = open_turn.unwrap_or_else(|| trail.unnumbered(StageKind::BetweenTurns, attempt));
    trail.add(present, now, Timestamp::MAX)?;
    let mut stages = trail.stages();
    stages.last_mut().expect("the present is one").place = None;
    Ok(stages)
}

fn within_turn(
    worktree: &Worktree,
    attempt: Attempt,
    turn: u32,
    now: &Survey,
) -> Result<Vec<Stage>> {
    let recorded = SessionRecord::load(worktree, attempt)?;
    let (attempt, records) = (&recorded.attempt, &recorded.records);
    let past = Past::of_session(recorded.witness(worktree), now)?;
    let mut steps: Vec<_> = past
        .intervals
        .iter()
        .filter_map(|it| it.step.as_ref())
        .collect();
    steps.retain(|step| step.id.turn == turn);
    steps.dedup_by_key(|step| step.id);

    let mut trail = Trail::new(worktree, Vec::new());
    let prompt = &records[turn::position(records, turn, Edge::Start)?];
    trail.add_mark(stage(StageKind::Start, attempt, prompt), prompt)?;
    let end = turn::position(records, turn, Edge::End).ok();
    let mut last = trail.unnumbered(StageKind::BetweenSteps, attempt);
    for step in steps {
        for (edge, kind) in [
            (Edge::Start, StageKind::BetweenSteps),
            (Edge::End, StageKind::Step),
        ] {
            let mut stage = stage(kind, attempt, prompt);
            (stage.step, stage.words) = (Some(step.id.number), step.label.clone());
            if let Some(place) = &mut stage.place {
                (place.step, place.after) = (stage.step, edge == Edge::End);
            }
            match past.position(records, step.id, edge) {
                Ok(at) if end.is_none_or(|end| at <= end) => trail.add_mark(stage, &records[at])?,
                // It was still running when the turn ended, or now.
                _ if edge == Edge::End => last = stage,
                _ => {}
            }
        }
    }
    (last.number, last.place) = (Some(turn), None);
    match end.map(|end| &records[end]) {
        Some(end) => {
            last.place = stage(last.kind, attempt, end).place;
            trail.add_mark(last, end)?
        }
        None => trail.add(last, now.snapshot.clone(), Timestamp::MAX)?,
    }
    Ok(trail.stages())
}

/// Oldest first: each earlier attempt whose files the next one began with.
fn with_forerunners(worktree: &Worktree, attempt: Attempt) -> Result<Vec<Attempt>> {
    let mut attempts = Vec::new();
    let mut next = Some(attempt);
    while let Some(attempt) = next.take() {
        let kept_files = attempt.task.left_as.is_some();
        let is_new = |id: &&_| attempts.iter().all(|it: &Attempt| it.identity() != **id);
        if let Some(id) = attempt
            .parent
            .as_ref()
            .filter(|_| kept_files)
            .filter(is_new)
        {
            next = Attempt::with_id(&worktree.store, id)?.filter(|it| it.worktree == worktree.id);
        }
        // A fork has the turns of the session that it was forked from.
        let is_forked = |fork: &Attempt| fork.task.attempt == attempt.task.attempt;
        if !attempts.last().is_some_and(is_forked) {
            attempts.push(attempt);
        }
    }
    attempts.reverse();
    Ok(attempts)
}

fn last_failed(worktree: &Worktree, attempt: &Attempt) -> Option<CheckResult> {
    let trace = Conversation::trace_of(worktree, &attempt.id);
    let facts = Facts {
        root: Some(worktree.git.root.display().to_string()),
        ..Facts::default()
    };
    History::build(None, trace, "", facts).last_failed_check()
}

/// The states so far. After a rewind they branch, and only the way to the last one can have broken anything.
struct Trail<'a> {
    worktree: &'a Worktree<'a>,
    /// Newest first.
    moves: Vec<RecordedMove>,
    states: Vec<State>,
    /// The state that the worktree was in at `time`.
    last: Option<usize>,
    time: Timestamp,
}

struct State {
    stage: Stage,
    snapshot: Snapshot,
    previous: Option<usize>,
}

impl<'a> Trail<'a> {
    fn new(worktree: &'a Worktree<'a>, moves: Vec<RecordedMove>) -> Self {
        Self {
            worktree,
            moves,
            states: Vec::new(),
            last: None,
            time: Timestamp::MIN,
        }
    }

    /// Gives the stage of its last turn, if that has no end.
    fn follow(&mut self, attempt: &Attempt) -> Result<Option<Stage>> {
        let marks = attempt.marks_in_order(&self.worktree.store)?;
        match marks.first() {
            // Its prompt has expired.
            Some(mark) if mark.moment == Moment::TurnEnd => {
                self.add_mark(stage(StageKind::Turn, attempt, mark), mark)?
            }
            Some(mark) if mark.moment == Moment::Prompt || mark.number > 1 => {}
            _ => {
                let mut start = self.unnumbered(StageKind::BetweenTurns, attempt);
                let session = attempt.id.clone();
                start.place = Some(Place {
                    session,
                    ..Place::default()
                });
                let snapshot = Snapshot::load(&self.worktree.store, attempt.first_snapshot)?;
                self.add(start, snapshot, attempt.started)?
            }
        }
        let (mut open_turn, mut reached) = (None, None);
        for Turn { start, end } in Turn::all(&marks) {
            if !start.is_of_a_turn() {
                // One that was taken during a turn is part of that turn.
                if open_turn.is_none() && reached < Some(start.time) {
                    self.add_mark(stage(StageKind::Checkpoint, attempt, start), start)?;
                }
                continue;
            }
            let mut before = stage(StageKind::BetweenTurns, attempt, start);
            before.through -= 1;
            self.add_mark(before, start)?;

            let mut after = stage(StageKind::Turn, attempt, end.unwrap_or(start));
            after.words = start.words.clone();
            (open_turn, reached) = (None, end.map(|end| end.time));
            match end {
                Some(end) => self.add_mark(after, end)?,
                None => open_turn = Some(after),
            }
        }
        Ok(open_turn)
    }

    fn unnumbered(&self, kind: StageKind, attempt: &Attempt) -> Stage {
        Stage {
            kind,
            session: attempt.id.clone(),
            number: None,
            step: None,
            through: self.last.map_or(0, |last| self.states[last].stage.through),
            place: None,
            words: None,
            files: Vec::new(),
        }
    }

    fn add_mark(&mut self, stage: Stage, mark: &CheckpointRecord) -> Result<()> {
        let snapshot = Snapshot::load(&self.worktree.store, mark.snapshot)?;
        self.add(stage, snapshot, mark.time)
    }

    /// One that changed nothing joins the stage before it.
    fn add(&mut self, mut stage: Stage, snapshot: Snapshot, time: Timestamp) -> Result<()> {
        let returned_to = self.returned_to(&snapshot, time)?;
        (self.last, self.time) = (returned_to.or(self.last), time);
        match self.last.map(|last| &mut self.states[last]) {
            None => stage.kind = StageKind::Start,
            Some(last) => {
                let files = self.worktree.all_changed_files(&last.snapshot, &snapshot)?;
                if files.is_empty() {
                    if last.stage.session == stage.session && returned_to.is_none() {
                        last.stage.through = stage.through;
                    }
                    return Ok(());
                }
                stage.files = files.iter().map(RepoPath::to_string).collect();
            }
        }
        let previous = self.last.replace(self.states.len());
        self.states.push(State {
            stage,
            snapshot,
            previous,
        });
        Ok(())
    }

    /// The earlier state that a move went back to, on the way to `next`.
    fn returned_to(&self, next: &Snapshot, time: Timestamp) -> Result<Option<usize>> {
        let mut backups = self.moves.iter().map(|moved| &moved.backup);
        let Some(backup) = backups.find(|it| (self.time..time).contains(&it.id.time())) else {
            return Ok(None);
        };
        let store = &self.worktree.store;
        let landed = after_move(Snapshot::load(store, backup.snapshot)?, backup, next, store)?;
        for (number, State { snapshot, .. }) in self.states.iter().enumerate().rev() {
            if snapshot.head.commit == landed.head.commit
                && self
                    .worktree
                    .all_changed_files(snapshot, &landed)?
                    .is_empty()
            {
                return Ok(Some(number));
            }
        }
        Ok(None)
    }

    /// Oldest first.
    fn stages(&self) -> Vec<Stage> {
        let way_back = std::iter::successors(self.last, |state| self.states[*state].previous);
        let mut stages: Vec<_> = way_back
            .map(|state| self.states[state].stage.clone())
            .collect();
        stages.reverse();
        stages
    }
}

fn stage(kind: StageKind, attempt: &Attempt, mark: &CheckpointRecord) -> Stage {
    let place = Place {
        session: attempt.id.clone(),
        number: mark.number,
        step: None,
        after: mark.moment == Moment::TurnEnd,
    };
    Stage {
        kind,
        session: attempt.id.clone(),
        number: Some(mark.number),
        step: None,
        through: mark.number,
        place: Some(place),
        words: None,
        files: Vec::new(),
    }
}
