//! The move that takes out some turns or steps, and keeps all that came after.

use std::collections::BTreeSet;

use jiff::Timestamp;
use pi_refactor_protocol::{OsText, Revert};

use super::facts::by_steps;
use super::keep::{paths_named, plan_keeping};
use super::lessons::note_lessons;
use super::picked::add_picked;
use super::questions;
use super::route::Route;
use crate::error::{Code, Result};
use crate::git::RepoPath;
use crate::store::Side;
use crate::tasks::paths::PATH_HINT;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::move_record::MoveKind;
use crate::tasks::records::turn::{self, Edge, Turn};
use crate::tasks::steps::{Interval, Owner, Past, SessionRecord};
use crate::tasks::target::{
    Nested, Options, Subtraction, Undone, find_extras, leave_out_checkouts, stretches,
};
use crate::worktree::{Look, MovePlan, Target, Worktree};

pub(super) fn revert(
    worktree: &mut Worktree,
    cwd: &OsText,
    request: &Revert,
) -> Result<(MovePlan, Route)> {
    let session = request.session.as_deref();
    let attempt = Attempt::meant(worktree, session)?.ok_or_else(|| Attempt::missing(session))?;
    let now = worktree.survey(Look::Move)?;
    let recorded = SessionRecord::load(worktree, attempt)?;
    let only = paths_named(worktree, cwd, &request.paths)?;
    let (mut extras, mut ignored_staying) = Default::default();
    let (
        Subtraction {
            snapshot, outside, ..
        },
        work,
        times,
    ) = {
        let mut past = Past::of_session(recorded.witness(worktree), &now)?;
        let commits = leave_out_checkouts(&worktree.git, &mut past)?;
        let attempt = &recorded.attempt;
        Undone::since(attempt.started, worktree, &attempt.task.id)?.mark(&mut past.intervals);
        let chosen = chosen(&past.intervals, &recorded, request, &only)?;
        // Half a commit cannot leave the branch.
        let head = match only.is_empty() {
            true => commits.head_without(&past.present.head, &chosen),
            false => past.present.head.clone(),
        };
        let steps: BTreeSet<_> = chosen
            .iter()
            .filter_map(|it| Some(it.step.as_ref()?.id))
            .collect();
        let is_chosen = |interval: &Interval| {
            interval
                .step
                .as_ref()
                .is_some_and(|step| steps.contains(&step.id))
        };
        let options = Options {
            goes: &|interval, path, owner| match owner {
                _ if !is_chosen(interval) => false,
                Owner::Task => only.is_empty() || path.is_within_any(&only),
                Owner::InDoubt => path.is_within_any(&only),
                Owner::Outside => false,
            },
            rest_goes: &|interval| is_chosen(interval) && interval.owns_the_rest && only.is_empty(),
            winner: if request.keep_between_turns {
                Side::Ours
            } else {
                Side::Theirs
            },
        };
        let since: Vec<_> = past
            .intervals
            .iter()
            .skip_while(|it| !is_chosen(it))
            .collect();
        let mut result = Subtraction::on(head, &mut past.merger, &past.present, &since, &options)?;
        if only.is_empty() {
            let nested = Nested {
                worktree,
                now: &now,
                intervals: &since,
                options: &options,
                keeps_commits: true,
            };
            nested.subtract(&mut result)?;
            let ends = [&chosen[0].span.from, &past.present, &result.snapshot];
            (extras, ignored_staying) = find_extras(ends, &since, &is_chosen, &only, worktree)?;
        }
        let is_of_those = |path: &RepoPath| {
            only.is_empty() && chosen.iter().any(|it| it.files.contains_key(path))
        };
        result.outside.in_doubt.retain(is_of_those);
        let is_named = |_: &Interval, path: &RepoPath| only.is_empty() || path.is_within_any(&only);
        let work = stretches(
            &mut past.merger,
            &chosen,
            Timestamp::MIN,
            |_| false,
            is_named,
        );
        let times: Vec<_> = chosen.iter().map(|it| it.times.clone()).collect();
        (result, work, times)
    };

    let SessionRecord {
        attempt, records, ..
    } = &recorded;
    let mut route = Route::new(
        worktree,
        MoveKind::Revert(request.steps.clone()),
        Some(attempt.info()),
    )?;
    route.note.task = attempt.task.id.clone();
    route.note.first_words = route
        .note
        .first_words
        .or(records.iter().find_map(|it| it.words.clone()));
    route.name_turns(records, request.steps.iter().map(|it| &it.number));
    if only.is_empty() && request.picked.is_empty() {
        route.note.took_back = times;
        if request.keep_between_turns {
            route.note.left_work_in = outside.conflicts.clone();
        }
    }
    let is_reverted = |turn: &Turn| work.iter().any(|it| it.turn == turn.start.number);
    let turns = Turn::all(records).into_iter().filter(is_reverted);
    let turns: Vec<_> = turns
        .flat_map(|turn| by_steps(turn, &work, |file| file.goes))
        .collect();
    note_lessons(&mut route, worktree, records, &turns, Timestamp::MAX)?;
    let mut target = Target::new(snapshot);
    target.extras = extras;
    let picked = add_picked(worktree, &mut target.snapshot, &request.picked)?;
    let plan = plan_keeping(worktree, now, target, cwd, &[])?;

    worktree.warnings.extend(questions::ignored_staying(
        &(&ignored_staying - &plan.paths()),
    ));
    worktree.warnings.extend(outside.warnings);
    route.between_turns = &outside.conflicts - &picked;
    if route.between_turns.is_empty() {
        route
            .questions
            .extend(plan.changes_nothing().then(questions::gone_already));
    } else if request.keep_between_turns {
        let warning = questions::stays_under_later_work(&route.between_turns);
        worktree.warnings.push(warning);
    } else {
        let question = questions::later_work_rests_on_it(&route.between_turns);
        route.questions.push(question);
    }
    if !outside.in_doubt.is_empty() {
        route
            .questions
            .push(questions::doubt_in_reverted(&outside.in_doubt));
    }
    worktree
        .warnings
        .extend(questions::aftermath(&outside.aftermath));
    Ok((plan, route))
}

/// Oldest first. Each turn and each path that was named must have something to take out.
fn chosen<'a>(
    intervals: &'a [Interval],
    recorded: &SessionRecord,
    request: &Revert,
    only: &BTreeSet<RepoPath>,
) -> Result<Vec<&'a Interval>> {
    const HINT: &str = "`pi-refactor timeline --steps` lists what each turn and step changed.";
    let mut chosen = Vec::new();
    for named in &request.steps {
        let place = turn::position(&recorded.records, named.number, Edge::Start)?;
        if !recorded.records[place].is_of_a_turn() {
            return Err(Code::NothingToRevert.refused(
                format!(
                    "{} is a checkpoint that was taken by hand, and has no steps.",
                    named.number
                ),
                "`pi-refactor rewind N` goes back to a checkpoint.",
            ));
        }
        let steps = Past::steps_of(intervals, named.number, named.step)?;
        if steps.is_empty() {
            let message = format!("The agent changed nothing in turn {named}.");
            return Err(Code::NothingToRevert.refused(message, HINT));
        }
        chosen.extend(steps);
    }
    if chosen.is_empty() {
        return Err(Code::Usage.usage("No turn or step is named.", HINT));
    }
    chosen.sort_by_key(|interval| interval.times.start);
    chosen.dedup_by_key(|interval| interval.times.start);
    let changed = || {
        chosen
            .iter()
            .flat_map(|it| &it.files)
            .filter(|(_, (owner, _))| *owner != Owner::Outside)
    };
    match only
        .iter()
        .find(|root| !changed().any(|(path, _)| path.is_within(root)))
    {
        Some(path) => {
            Err(Code::NoSuchPath
                .usage(format!("The agent did not change {path} there."), PATH_HINT))
        }
        None => Ok(chosen),
    }
}
