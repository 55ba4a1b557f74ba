//! The move to a checkpoint. It goes to exactly that state, and asks first if outside changes would go too.

use std::collections::BTreeSet;

use jiff::Timestamp;
use pi_refactor_protocol::{OsText, Rewind};

use super::facts::by_steps;
use super::keep::{paths_named, plan_keeping, standstill};
use super::lessons::note_lessons;
use super::questions;
use super::route::Route;
use crate::error::Result;
use crate::git::RepoPath;
use crate::packet::TurnChanges;
use crate::store::Side;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::move_record::MoveKind;
use crate::tasks::records::turn::{self, CheckpointRecord, Edge, Turn};
use crate::tasks::steps::{Past, SessionRecord, StepId};
use crate::tasks::target::{Base, EarlierMoves, Start, Stretch, Undone};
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
    let subtracted = match Base::find(
        witness,
        start,
        EarlierMoves::Go,
        Side::Ours,
        &BTreeSet::new(),
        &now,
    ) {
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
    route.keeps_files = request.keep_files;
    let target_time = exact.taken.unwrap_or(Timestamp::MIN);
    let kept = paths_named(worktree, cwd, &request.keep)?;
    if !request.forget {
        let undone = Undone::since(target_time, worktree, &attempt.task.id)?;
        let turns = rewound_turns(records, &subtracted.work, target_time, &undone, &kept);
        note_lessons(&mut route, worktree, records, &turns, target_time)?;
    }
    if request.keep_files {
        return Ok((standstill(worktree, cwd)?, route));
    }
    route.note.took_back = vec![target_time..Timestamp::now()];
    route.note.left_work_in = kept;
    if request.keep_between_turns {
        let outside = &subtracted.outside;
        route
            .note
            .left_work_in
            .extend(&outside.committed | &outside.conflicts);
    }
    route.spare(&subtracted.outside, &subtracted.snapshot.head, worktree)?;
    route.name_turns(records, subtracted.turns.iter().flatten());
    let snapshot = if request.keep_between_turns {
        subtracted.snapshot
    } else {
        exact.snapshot
    };
    let mut target = Target::new(snapshot);
    target.extras = subtracted.extras;
    target.spared = attempt.task.spared.clone();
    target.origin = Origin::Snapshot { taken: exact.taken };
    let plan = plan_keeping(worktree, now, target, cwd, &request.keep)?;

    if !request.keep_between_turns {
        route.note.is_exact = request.keep.is_empty() && leaves_nothing(&plan, &subtracted.work);
        let mut commits = std::mem::take(&mut route.spared).commits;
        commits.retain(|commit| {
            let leaves_the_branch = plan.branches.from.branch != plan.branches.to.branch;
            leaves_the_branch
                || plan
                    .branches
                    .dropped
                    .iter()
                    .any(|dropped| dropped.id == commit.id)
        });
        route.between_turns = subtracted.outside.taken_by(&plan);
        if !route.between_turns.is_empty() || !commits.is_empty() {
            route
                .questions
                .push(questions::outside_changes(&route.between_turns, &commits));
        }
    }
    worktree.warnings.extend(questions::aftermath(
        &(&subtracted.outside.aftermath & &plan.paths()),
    ));
    Ok((plan, route))
}

/// Whether it gets to the checkpoint's own branch, and moves each file that the steps changed.
fn leaves_nothing(plan: &MovePlan, work: &[Stretch]) -> bool {
    let spared = plan.spared();
    let mut files = work.iter().flat_map(|it| &it.files);
    plan.branches.to.branch == plan.target.snapshot.head.branch
        && !files.any(|it| it.path.is_within_any(&spared))
}

/// Those since that time which no earlier move has taken back. The first may have begun before it.
fn rewound_turns(
    records: &[CheckpointRecord],
    work: &[Stretch],
    since: Timestamp,
    undone: &Undone,
    kept: &BTreeSet<RepoPath>,
) -> Vec<TurnChanges> {
    let is_rewound = |turn: &Turn| {
        let is_later = turn.start.time >= since && !undone.covers(turn.start.time);
        turn.start.is_of_a_turn()
            && (is_later || work.iter().any(|it| it.turn == turn.start.number))
    };
    let turns = Turn::all(records).into_iter().filter(is_rewound);
    let parts = turns.flat_map(|turn| by_steps(turn, work, |file| !file.path.is_within_any(kept)));
    parts.filter(|part| !part.was_undone).collect()
}
