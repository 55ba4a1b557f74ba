//! The move to a checkpoint. It goes to exactly that state, and asks first if outside changes would go too.

use std::collections::BTreeSet;

use pi_refactor_protocol::{OsText, Rewind};

use super::keep::plan_keeping;
use super::questions;
use super::route::Route;
use crate::error::Result;
use crate::store::Side;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::move_record::MoveKind;
use crate::tasks::records::turn::{self, Edge};
use crate::tasks::steps::{Past, SessionRecord, StepId};
use crate::tasks::target::{Base, Start};
use crate::worktree::{Look, MovePlan, Origin, Target, Worktree};

pub(super) fn rewind(
    worktree: &mut Worktree,
    cwd: &OsText,
    request: &Rewind,
) -> Result<(MovePlan, Route)> {
    let session = request.session.as_deref();
    let attempt = Attempt::meant(worktree, session)?.ok_or_else(|| Attempt::missing(session))?;
    let now = worktree.survey(Look::Move)?;
    let recorded = SessionRecord::load(worktree, attempt)?;
    let SessionRecord {
        attempt, records, ..
    } = &recorded;
    let witness = recorded.witness(worktree);

    let edge = if request.after {
        Edge::End
    } else {
        Edge::Start
    };
    let start = match (request.number, request.step) {
        (turn, Some(number)) => {
            let past = Past::of_session(witness, &now)?;
            Start::At(past.position(records, StepId { turn, number }, edge)?)
        }
        (0, None) => Start::Session,
        (turn, None) => Start::At(turn::position(records, turn, edge)?),
    };
    let exact = Base::at(witness, start)?;
    let subtracted = match Base::find(witness, start, Side::Ours, &BTreeSet::new(), &now) {
        // The checkpoint itself can be gone to all the same.
        Err(_) if !request.keep_between_turns => Base::at(witness, start)?,
        subtracted => subtracted?,
    };

    let mut route = Route::new(worktree, MoveKind::Rewind, Some(attempt.info()))?;
    route.note.task = attempt.task.id.clone();
    if attempt.task.attempt == 1 {
        let first_words = records.iter().find_map(|record| record.words.clone());
        route.note.first_words = first_words.or(route.note.first_words);
    }
    route.spare(&subtracted.outside, &subtracted.snapshot.head, worktree)?;
    route.name_turns(records, subtracted.turns.iter().flatten());
    let snapshot = if request.keep_between_turns {
        subtracted.snapshot
    } else {
        exact.snapshot
    };
    let mut target = Target::new(snapshot);
    target.spared = attempt.task.spared.clone();
    target.origin = Origin::Snapshot { taken: exact.taken };
    let plan = plan_keeping(worktree, now, target, cwd, &request.keep)?;

    if !request.keep_between_turns {
        let mut commits = std::mem::take(&mut route.spared).commits;
        commits.retain(|commit| {
            plan.branches
                .dropped
                .iter()
                .any(|dropped| dropped.id == commit.id)
        });
        route.between_turns = &subtracted.outside.paths() & &plan.paths();
        if !route.between_turns.is_empty() || !commits.is_empty() {
            route
                .questions
                .push(questions::outside_changes(&route.between_turns, &commits));
        }
    }
    Ok((plan, route))
}
