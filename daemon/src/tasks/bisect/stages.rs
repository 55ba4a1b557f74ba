//! The states that the worktree went through on its way to the present one.

use pi_refactor_protocol::{CheckResult, ListStages, Moment, Place, Stage, StageKind, Stages};

use crate::error::Result;
use crate::git::RepoPath;
use crate::packet::{Facts, History};
use crate::store::DocumentId;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::turn::{Mark, Turn};
use crate::tasks::sessions::away;
use crate::tasks::sessions::conversation::Conversation;
use crate::worktree::{Look, Snapshot, Worktree};

pub(crate) fn stages(worktree: &mut Worktree, request: &ListStages) -> Result<Stages> {
    away::refuse_if_busy(worktree)?;
    let session = request.session.as_deref();
    let attempt = Attempt::meant(worktree, session)?.ok_or_else(|| Attempt::missing(session))?;
    let now = worktree.survey(Look::Move)?.snapshot;

    let mut trail = Trail {
        worktree,
        stages: Vec::new(),
        last: None,
    };
    let mut open_turn = None;
    for attempt in with_forerunners(worktree, attempt.clone())? {
        open_turn = trail.follow(&attempt)?;
    }
    let present = open_turn.unwrap_or_else(|| trail.unnumbered(StageKind::BetweenTurns, &attempt));
    trail.add(present, now)?;
    let mut stages = trail.stages;
    stages.last_mut().expect("the present is one").place = None;
    Ok(Stages {
        stages,
        last_failed: last_failed(worktree, &attempt),
        session: attempt.id,
        worktree: worktree.git.root.as_path().into(),
        lock: away::lock_file(worktree).into(),
        warnings: worktree.take_warnings(),
    })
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
    History::build(None, trace, "", Facts::default()).last_failed_check()
}

/// The stages so far.
struct Trail<'a> {
    worktree: &'a Worktree<'a>,
    stages: Vec<Stage>,
    last: Option<Snapshot>,
}

impl Trail<'_> {
    /// Gives the stage of its last turn, if that has no end.
    fn follow(&mut self, attempt: &Attempt) -> Result<Option<Stage>> {
        let marks = attempt.marks_in_order(&self.worktree.store)?;
        match marks.first() {
            // Its prompt has expired.
            Some(mark) if mark.moment == Moment::TurnEnd => {
                self.add_stored(stage(StageKind::Turn, attempt, mark), mark.snapshot)?
            }
            Some(mark) if mark.moment == Moment::Prompt || mark.number > 1 => {}
            _ => {
                let mut start = self.unnumbered(StageKind::BetweenTurns, attempt);
                let session = attempt.id.clone();
                start.place = Some(Place {
                    session,
                    ..Place::default()
                });
                self.add_stored(start, attempt.first_snapshot)?
            }
        }
        let (mut open_turn, mut reached) = (None, None);
        for Turn { start, end } in Turn::all(&marks) {
            if !start.is_of_a_turn() {
                // One that was taken during a turn is part of that turn.
                if open_turn.is_none() && reached < Some(start.time) {
                    self.add_stored(stage(StageKind::Checkpoint, attempt, start), start.snapshot)?;
                }
                continue;
            }
            let mut before = stage(StageKind::BetweenTurns, attempt, start);
            before.through -= 1;
            self.add_stored(before, start.snapshot)?;

            let mut after = stage(StageKind::Turn, attempt, end.unwrap_or(start));
            after.words = start.words.clone();
            (open_turn, reached) = (None, end.map(|end| end.time));
            match end {
                Some(end) => self.add_stored(after, end.snapshot)?,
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
            through: self.stages.last().map_or(0, |last| last.through),
            place: None,
            words: None,
            files: Vec::new(),
        }
    }

    fn add_stored(&mut self, stage: Stage, snapshot: DocumentId) -> Result<()> {
        self.add(stage, Snapshot::load(&self.worktree.store, snapshot)?)
    }

    /// One that changed nothing joins the stage before it.
    fn add(&mut self, mut stage: Stage, snapshot: Snapshot) -> Result<()> {
        match self.last.as_ref().zip(self.stages.last_mut()) {
            None => stage.kind = StageKind::Start,
            Some((last, previous)) => {
                let files = self.worktree.changed_files(last, &snapshot)?;
                if files.is_empty() {
                    if previous.session == stage.session {
                        previous.through = stage.through;
                    }
                    return Ok(());
                }
                stage.files = files.iter().map(RepoPath::to_string).collect();
            }
        }
        self.stages.push(stage);
        self.last = Some(snapshot);
        Ok(())
    }
}

fn stage(kind: StageKind, attempt: &Attempt, mark: &Mark) -> Stage {
    let place = Place {
        session: attempt.id.clone(),
        number: mark.number,
        after: mark.moment == Moment::TurnEnd,
    };
    Stage {
        kind,
        session: attempt.id.clone(),
        number: Some(mark.number),
        through: mark.number,
        place: Some(place),
        words: None,
        files: Vec::new(),
    }
}
