//! The move to a checkpoint. It goes to exactly that state, and asks first if outside changes would go too.

use pi_refactor_protocol::{OsText, Rewind};

use super::keep::plan_keeping;
use super::questions;
use super::route::Route;
use crate::error::Result;
use crate::store::Side;
use crate::tasks::owners::base::{Base, Start};
use crate::tasks::owners::footprint::Footprint;
use crate::tasks::owners::ownership::Witness;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::move_record::MoveKind;
use crate::tasks::records::turn::{self, Edge};
use crate::tasks::sessions::conversation::Conversation;
use crate::worktree::{Look, MovePlan, Origin, Target, Worktree};

pub(super) fn rewind(
    worktree: &mut Worktree,
    cwd: &OsText,
    request: &Rewind,
) -> Result<(MovePlan, Route)> {
    let session = request.session.as_deref();
    let attempt = Attempt::meant(worktree, session)?.ok_or_else(|| Attempt::missing(session))?;
    let marks = attempt.marks_in_order(&worktree.store)?;
    let edge = if request.after {
        Edge::End
    } else {
        Edge::Start
    };
    let start = match request.number {
        0 => Start::Session,
        number => Start::At(turn::position(&marks, number, edge)?),
    };
    let now = worktree.survey(Look::Move)?;
    let trace = Conversation::trace_of(worktree, &attempt.id);
    let footprint = Footprint::of(trace.as_ref(), &worktree.git.root);
    let witness = Witness {
        worktree,
        attempt: &attempt,
        task: &attempt.task,
        marks: &marks,
        footprint: &footprint,
    };
    let (exact, _) = Base::at(witness, start)?;
    let replayed = match Base::find(witness, start, Side::Theirs, &now) {
        // The checkpoint itself can be gone to all the same.
        Err(_) if !request.keep_between_turns => Base::at(witness, start)?.0,
        replayed => replayed?,
    };

    let mut route = Route::new(worktree, MoveKind::Rewind, Some(attempt.info()))?;
    route.note.task = attempt.task.id.clone();
    if attempt.task.attempt == 1 {
        let first_words = marks.iter().find_map(|mark| mark.words.clone());
        route.note.first_words = first_words.or(route.note.first_words);
    }
    route.spare(&replayed, worktree)?;
    let snapshot = if request.keep_between_turns {
        replayed.snapshot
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
        let outside = replayed.outside.paths();
        route.between_turns = plan
            .files()
            .map(|(path, _)| path.clone())
            .filter(|path| outside.contains(path))
            .collect();
        if !route.between_turns.is_empty() || !commits.is_empty() {
            route
                .questions
                .push(questions::outside_changes(&route.between_turns, &commits));
        }
    }
    Ok((plan, route))
}
