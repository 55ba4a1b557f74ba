//! The move to a backup: an undo or a restore.

use pi_refactor_protocol::{OsText, Restore};

use super::later_work::{commits_made_since, outside_changes_since};
use super::picked::add_picked;
use super::questions;
use super::route::Route;
use crate::error::Result;
use crate::tasks::paths::{repo_path, standing_in};
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::catalog::Catalog;
use crate::tasks::records::move_record::{MoveKind, Return};
use crate::tasks::records::recorded::RecordedMove;
use crate::tasks::sessions::bisect_guard;
use crate::worktree::{MovePlan, Origin, Scope, Worktree};

/// With no `request`, an undo.
pub(super) fn restore(
    worktree: &mut Worktree,
    cwd: &OsText,
    request: Option<&Restore>,
) -> Result<(MovePlan, Route)> {
    let catalog = Catalog::read(&worktree.git, Some(worktree))?;
    let (listed, paths, picked) = match request {
        Some(request) => (
            catalog.find(&request.id)?,
            &request.paths[..],
            &request.picked[..],
        ),
        None => (catalog.newest()?, &[][..], &[][..]),
    };
    let is_own = catalog.own().any(|own| own.id == listed.id);
    let is_older = catalog
        .last_move()
        .is_some_and(|newest| newest.id != listed.id);

    let mut target = listed.target(worktree)?;
    target.standing_in = standing_in(worktree, cwd);
    let mut only = add_picked(worktree, &mut target.snapshot, picked)?;
    for path in paths {
        only.insert(repo_path(worktree, cwd, path)?);
    }
    let is_whole = only.is_empty();
    if !is_whole {
        target.scope = Scope::Only(only);
    }
    if !is_own && let Origin::Backup { ref_moves } = &mut target.origin {
        // Its move's refs are another worktree's business.
        ref_moves.clear();
        target.extras.stashes.clear();
    }
    if listed
        .recorded
        .as_ref()
        .is_some_and(|it| it.note.is_a_racers())
    {
        // A racer has no branch but for the time of its race.
        target.snapshot.head.branch = worktree.git.current_branch()?;
    }
    if is_older {
        let standing = RecordedMove::standing_restarts(worktree)?.next();
        let handover = standing.and_then(|restart| restart.handover().cloned());
        target.spared = handover.map(|it| it.task.spared).unwrap_or_default();
    }

    let present = Attempt::chosen(worktree, None)?.map(|attempt| attempt.info());
    let back = Return {
        to: Some(listed.id.clone()),
        is_partial: !is_whole,
        ends_bisect: is_whole && bisect_guard::is_way_back(worktree, &listed.id)?,
    };
    let kind = match request {
        Some(_) => MoveKind::Restore(back),
        None => MoveKind::Undo(back),
    };
    let mut route = Route::new(worktree, kind, present)?;
    let note = listed.recorded.as_ref().map(|recorded| &recorded.note);
    route.note.first_words = route
        .note
        .first_words
        .or(note.and_then(|note| note.first_words.clone()));
    route.note.task = note.and_then(|note| note.task.clone());
    route.note.also_in = note
        .filter(|_| is_own)
        .map(|note| note.also_in.clone())
        .unwrap_or_default();
    route.session = None;
    if is_whole {
        route.session = note.and_then(|note| note.session.clone());
        route.note.restart_after = note
            .filter(|_| is_own)
            .and_then(|note| note.restart_before.clone());
    }
    let plan = worktree.plan(target)?;
    let later = commits_made_since(listed, &plan, worktree)?;
    if !later.is_empty() {
        route.questions.push(questions::later_commits(&later));
    }
    route.between_turns = outside_changes_since(listed, &plan, worktree)?;
    if !route.between_turns.is_empty() {
        route
            .questions
            .push(questions::later_changes(&route.between_turns));
    }
    worktree.warnings.extend(catalog.warnings);
    Ok((plan, route))
}
