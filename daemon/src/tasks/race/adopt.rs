//! The one move that a race makes in the first worktree.

use std::collections::BTreeSet;

use jiff::Timestamp;
use pi_refactor_protocol::{AdoptRacer, Moved};

use super::record::{Race, Racer};
use crate::error::{Code, Result};
use crate::git::RepoPath;
use crate::store::{DocumentId, Side};
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::attempt_id::AttemptId;
use crate::tasks::records::catalog::Listed;
use crate::tasks::records::drift::DriftWatch;
use crate::tasks::records::host_name::HostName;
use crate::tasks::records::move_record::{MoveKind, Return};
use crate::tasks::records::task::Task;
use crate::tasks::routes::route::Route;
use crate::tasks::steps::{Owner, Past, Point};
use crate::tasks::target::{Options, Subtraction};
use crate::worktree::{Look, MovePlan, Snapshot, Survey, Target, Worktree};

/// The restart's target with all that has changed here since, and the racer's work on top of that.
struct Blend {
    base: Snapshot,
    with_work: Snapshot,
    changed_meanwhile: BTreeSet<RepoPath>,
    warnings: Vec<String>,
}

pub(crate) fn adopt(worktree: &mut Worktree, request: &AdoptRacer) -> Result<Moved> {
    worktree.refuse_unless_at_rest()?;
    let race = Race::find(worktree, &request.race, Some(request.racer))?;
    let racer = &race.racers[request.racer];
    let Some(work) = racer.start.zip(racer.result) else {
        return Err(Code::Usage.usage("That racer has no result.", "Adopt one that has stopped."));
    };
    let mut route = Route::new(
        worktree,
        MoveKind::Restore(Return::default()),
        race.note.session.clone(),
    )?;
    route.note.task = race.note.task.clone();
    route.note.also_in = race.note.also_in.clone();
    route.note.first_words = race.note.first_words.clone();

    let mut blended = None;
    let (plan, backup) = worktree.carry_out(|worktree| {
        let now = worktree.survey(Look::Move)?;
        let blend = blend(worktree, &race, work, &now)?;
        let task = &race.handover.task;
        let mut target = Target::new(blend.with_work.clone());
        target.standing_in = race.standing_in.clone();
        target.spared = task.spared.clone();
        let plan = worktree.plan_from(now, target)?;
        blended = Some(blend);
        Ok((plan, worktree.store.save(&route.note)?))
    })?;

    // The move is made, so what fails from here on is only a warning.
    let mut blend = blended.expect("a move that was made was planned");
    worktree.warnings.append(&mut blend.warnings);
    route.spared.files = blend
        .changed_meanwhile
        .iter()
        .map(RepoPath::to_string)
        .collect();
    if let Err(error) = record_attempt(worktree, &race, racer, request, &blend.base, &plan) {
        worktree.warnings.push(error.message);
    }
    Ok(Moved {
        backup: Listed::names_of(backup),
        changes: route.changes(&plan, worktree),
        packet: None,
        packet_file: None,
        restored: None,
    })
}

/// In a conflict, the user's side stays.
fn blend(
    worktree: &Worktree,
    race: &Race,
    (start, result): (DocumentId, DocumentId),
    now: &Survey,
) -> Result<Blend> {
    let load = |id| Snapshot::load(&worktree.store, id);
    let mut past = Past::empty(worktree, Some(race.origin), now)?;
    let (target, origin) = (load(race.target)?, load(race.origin)?);
    let at = |snapshot: &Snapshot| Point {
        time: Timestamp::now(),
        snapshot: snapshot.clone(),
    };
    let abandoned = past.interval(target.clone(), at(&origin), Owner::Task)?;
    let meanwhile = past.interval(origin, at(&past.present), Owner::Outside)?;
    let options = Options::the_tasks(Side::Ours);
    let ends = [&target, &past.present];
    let base = Subtraction::settling(
        &worktree.git,
        &mut past.merger,
        ends,
        &[&abandoned, &meanwhile],
        &options,
    )?;

    // To add the racer's work is to subtract the way back from it.
    let (start, result) = (load(start)?, load(result)?);
    let (mut head, mut warnings) = (base.snapshot.head.clone(), Vec::new());
    if head.commit == start.head.commit {
        // Whichever branch the racer was on, its commits go on the user's.
        head.commit = result.head.commit.clone();
    } else if start.head.commit != result.head.commit {
        warnings.push("HEAD moved during the race, so the winner's work is here uncommitted. Its backup has its commits.".into());
    }
    let way_back = past.interval(result, at(&start), Owner::Task)?;
    let users = past.interval(start, at(&base.snapshot), Owner::Outside)?;
    let with_work = Subtraction::on(
        head,
        &mut past.merger,
        &base.snapshot,
        &[&way_back, &users],
        &options,
    )?;
    for path in &base.outside.conflicts | &with_work.outside.conflicts {
        warnings.push(format!("{path} has lines that conflict with the winner's. Those lines stay yours, and the winner's are in its backup."));
    }
    Ok(Blend {
        base: base.snapshot,
        with_work: with_work.snapshot,
        changed_meanwhile: base.outside.files,
        warnings,
    })
}

/// When the winner's conversation is resumed here, it is the task's next attempt, with its work in place.
fn record_attempt(
    worktree: &mut Worktree,
    race: &Race,
    racer: &Racer,
    request: &AdoptRacer,
    base: &Snapshot,
    plan: &MovePlan,
) -> Result<()> {
    let Some(session) = request.session.clone() else {
        return Ok(());
    };
    let mut adopted = worktree.survey(Look::Move)?.snapshot;
    let adopted = worktree.capture(&mut adopted)?;
    let mut base = base.clone();
    base.head.branch = plan.branches.to.branch.clone();
    worktree.pin(&base.head.commit)?;
    let now = Timestamp::now();
    let task = Task {
        base: base.save(&worktree.store)?,
        head: base.head,
        since: Some(now),
        left_as: Some(adopted),
        ..race.handover.task.clone()
    };
    let parent = race.note.session.as_ref().map(|parent| AttemptId {
        session: parent.id.clone(),
        worktree: worktree.id.clone(),
    });
    let attempt = Attempt {
        id: session,
        worktree: worktree.id.clone(),
        host: request.host.map(HostName::Known),
        transcript: racer.transcript.clone(),
        started: now,
        active: now,
        task,
        parent,
        opened_by: None,
        first_snapshot: adopted,
        last_mark: None,
        missed: Vec::new(),
        reports_calls_since: None,
        turns_elsewhere: 0,
        pruned_restart: None,
        lookout: DriftWatch::default(),
        findings: Vec::new(),
        race_words: Vec::new(),
    };
    attempt.save(worktree)
}
