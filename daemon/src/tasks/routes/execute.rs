//! Finds the route for what the user asked, and shows it or follows it.

use jiff::Timestamp;
use pi_refactor_protocol::{
    self as protocol, Action, Apply, Moved, PlanMove, Revert, Rewind, Versions,
};

use super::last_check::last_check;
use super::next_attempt::NextAttempt;
use super::picked;
use super::restart::restart;
use super::restore::restore;
use super::revert::revert;
use super::rewind::rewind;
use super::route::Route;
use super::shown::{Plans, ShownPlan};
use super::{operation, questions};
use crate::error::Result;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::catalog::Listed;
use crate::tasks::records::move_record::MoveKind;
use crate::tasks::records::recorded::RecordedMove;
use crate::tasks::sessions::bisect_guard::refuse_during_bisect;
use crate::tasks::sessions::packet_files::{write_packet, write_patch};
use crate::tasks::sessions::running::sessions_in_a_turn;
use crate::worktree::{MovePlan, Worktree};

pub(crate) fn plan(
    worktree: &mut Worktree,
    mut request: PlanMove,
    plans: &Plans,
) -> Result<protocol::Plan> {
    let (plan, route) = find_route(worktree, &request)?;
    // Whichever session is the most recent by then, the plan is this one's.
    if let Action::Rewind(Rewind { session, .. }) | Action::Revert(Revert { session, .. }) =
        &mut request.action
    {
        *session = route.session.as_ref().map(|session| session.id.clone());
    }
    let shown = ShownPlan::new(request, &plan, &route);
    let reply = protocol::Plan {
        id: shown.id.clone(),
        changes: route.changes(&plan, worktree),
        packet: shown.packet.clone(),
    };
    plans.remember(shown);
    Ok(reply)
}

pub(crate) fn apply(worktree: &mut Worktree, shown: &ShownPlan, request: &Apply) -> Result<Moved> {
    // Applies of one plan share a worktree, so they come one at a time.
    if let Some(first) = shown.result().clone() {
        return Ok(first);
    }
    let mut planned = shown.request.clone();
    if let (Action::Restart(restart), Some(source)) = (&mut planned.action, &request.source) {
        restart.source = source.clone();
    }
    let moved = follow(worktree, &planned, Some(Agreed { shown, request }))?;
    *shown.result() = Some(moved.clone());
    Ok(moved)
}

pub(crate) fn versions(worktree: &mut Worktree, shown: &ShownPlan) -> Result<Versions> {
    let (plan, route) = find_route(worktree, &shown.request)?;
    shown.refuse_if_outdated(&plan, &route)?;
    picked::versions(worktree, &plan)
}

/// Plans and moves in one step.
pub(crate) fn carry_out(worktree: &mut Worktree, request: &PlanMove) -> Result<Moved> {
    follow(worktree, request, None)
}

#[derive(Clone, Copy)]
struct Agreed<'a> {
    shown: &'a ShownPlan,
    request: &'a Apply,
}

fn find_route(
    worktree: &mut Worktree,
    PlanMove {
        cwd,
        action,
        typed_in,
    }: &PlanMove,
) -> Result<(MovePlan, Route)> {
    operation::refuse_unless_allowed(worktree, action)?;
    refuse_during_bisect(worktree)?;
    let (plan, mut route) = match action {
        Action::Restart(request) => restart(worktree, cwd, request),
        Action::Undo => restore(worktree, cwd, None),
        Action::Restore(request) => restore(worktree, cwd, Some(request)),
        Action::Revert(request) => revert(worktree, cwd, request),
        Action::Rewind(request) => rewind(worktree, cwd, request),
    }?;
    operation::refuse_if_nested_is_busy(&plan, worktree, action)?;
    worktree.warnings.extend(plan.caveats.clone());
    if !plan.changes_nothing() {
        let mut running = sessions_in_a_turn(worktree)?.into_iter();
        let other = running.find(|session| typed_in.as_ref() != Some(session));
        route
            .questions
            .extend(other.as_deref().map(questions::turn_running));
    }
    Ok((plan, route))
}

fn follow(worktree: &mut Worktree, request: &PlanMove, agreed: Option<Agreed>) -> Result<Moved> {
    let PlanMove { cwd, action, .. } = request;
    let mut decided = None;
    let decide = |worktree: &mut Worktree| {
        let (plan, mut route) = find_route(worktree, request)?;
        if let Some(agreed) = agreed {
            agreed.shown.refuse_if_outdated(&plan, &route)?;
        }
        route.note.last_check = last_check(worktree, cwd, &route);
        let mut packet = None;
        if let Some(mut next) = route.next_attempt.take() {
            let settled = settle_packet(&mut next, agreed, worktree);
            let handover = next.hand_over(&settled, &worktree.store)?;
            route.note.kind = MoveKind::Restart(Some(Box::new(handover)));
            packet = Some(settled);
        }
        let note = worktree.store.save(&route.note)?;
        decided = Some((route, packet));
        Ok((plan, note))
    };
    let (plan, backup) = worktree.carry_out(decide)?;

    // The move is made, so what fails from here on is only a warning.
    let (route, packet) = decided.expect("a move that was made was decided");
    if let Err(error) = resume_attempt(&route, worktree) {
        worktree.warnings.push(error.message);
    }
    let recorded = RecordedMove {
        backup,
        note: route.note.clone(),
    };
    if matches!(action, Action::Restart(_))
        && let Err(error) = write_patch(worktree, &recorded.backup)
    {
        worktree.warnings.push(error.message);
    }
    let packet = packet.map(|packet| recorded.with_recovery(&packet, worktree));
    let mut packet_file = None;
    if let Some(packet) = &packet {
        match write_packet(worktree, &recorded.backup.id, packet) {
            Ok(file) => packet_file = Some(file),
            Err(error) => worktree.warnings.push(error.message),
        }
    }
    Ok(Moved {
        backup: Listed::names_of(recorded.backup),
        changes: route.changes(&plan, worktree),
        packet,
        packet_file,
        restored: route.note.restores().map(ToString::to_string),
    })
}

/// The user's edit wins over a compactor's reply, and that over the plain packet.
fn settle_packet(
    next: &mut NextAttempt,
    agreed: Option<Agreed>,
    worktree: &mut Worktree,
) -> String {
    let Some(Agreed { shown, request }) = agreed else {
        return next.history.render(next.budget);
    };
    let compacted = request.compaction.as_deref().map(|reply| {
        let (packet, warnings) = next.history.check(reply, next.budget);
        worktree.warnings.extend(warnings);
        packet
    });
    let Some(edited) = &request.packet else {
        return compacted.unwrap_or_else(|| next.history.render(next.budget));
    };
    let unedited = compacted.or_else(|| shown.packet.clone());
    next.history
        .note_edits(&unedited.unwrap_or_default(), edited);
    edited.clone()
}

/// The attempt whose work has come back is the most recent again, so the next backup is filed under it.
fn resume_attempt(route: &Route, worktree: &Worktree) -> Result<()> {
    let (Some(session), Some(_)) = (&route.session, route.note.restores()) else {
        return Ok(());
    };
    let Some(mut attempt) = Attempt::named(worktree, &session.id)? else {
        return Ok(());
    };
    attempt.active = Timestamp::now();
    attempt.save(worktree)
}
