//! A restart: the move that takes the task back, what to ask first, and what to tell the next attempt.

use std::collections::BTreeSet;

use jiff::Timestamp;
use pi_refactor_protocol::{BackupCause, LeftInPlace, OsText, Question, Restart, SessionInfo};

use super::destination::{Aim, Destination, head_at};
use super::facts::facts_of;
use super::keep::{paths_named, plan_keeping, standstill, target_with_kept_files};
use super::next_attempt::NextAttempt;
use super::picked::add_picked;
use super::questions;
use super::remaining::remaining_edits;
use super::route::Route;
use super::when_to_ask::{
    ask_of_idle_session, ask_of_outside_changes, ask_of_start, first_edit_before_base,
};
use crate::error::Result;
use crate::packet::Facts;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::move_record::MoveKind;
use crate::tasks::records::recorded::RecordedMove;
use crate::tasks::records::task::Task;
use crate::tasks::records::turn::CheckpointRecord;
use crate::tasks::sessions::conversation::Conversation;
use crate::tasks::steps::Transcript;
use crate::worktree::{Look, MovePlan, Origin, Target, Worktree};

pub(crate) fn restart(
    worktree: &mut Worktree,
    cwd: &OsText,
    request: &Restart,
) -> Result<(MovePlan, Route)> {
    let mut conversation = Conversation::in_worktree(worktree, cwd, &request.source)?;
    let Outline {
        mut plan,
        mut route,
        destination,
        facts,
        questions,
    } = Outline::of(worktree, cwd, &conversation, request)?;
    conversation.refuse_unknown_session(&request.source)?;
    conversation.warn_of_no_transcript();
    if request.source.session.is_none() {
        Attempt::warn_of_damage(worktree)?;
    }
    worktree.warnings.append(&mut conversation.warnings);

    let traced_session = conversation
        .trace
        .as_ref()
        .and_then(|trace| trace.session.clone());
    let history = conversation.history(Some(worktree), &request.words, facts.clone())?;
    let history = history
        .showing_accepted(worktree.settings.packet_accepted)
        .showing_tried(worktree.settings.packet_tried);
    route.note.first_words = history.first_words();
    if !request.keep_files {
        route.installs = history.installs();
    }
    route.questions = questions;
    if let Some(session) = &conversation.id {
        let elsewhere = Attempt::elsewhere(worktree, session)?;
        route.note.also_in = elsewhere.iter().map(Attempt::identity).collect();
    }
    if plan.changes_nothing() && history.users().is_empty() {
        route.questions.push(questions::nothing_to_do());
    }

    let mut task = handed_on(worktree, &destination, &plan, request)?;
    if request.keep_files {
        plan = standstill(worktree, cwd)?;
        task.left_as = Some(worktree.capture(&mut plan.target.snapshot.clone())?);
        route.keeps_files = true;
        route.turns.clear();
    }
    route.next_attempt = Some(NextAttempt {
        history,
        facts,
        budget: request.budget.unwrap_or(worktree.settings.packet_budget),
        words: conversation.words_with(&request.words),
        task,
        names_base: destination.aim == Aim::Commit,
        for_host: request.leave_packet_for,
        is_launched: request.launches,
        transcript: conversation.transcript.map(OsText::from),
        traced_session,
        inherited: conversation.inherited,
    });
    Ok((plan, route))
}

/// What a restart would tell the next attempt.
pub(crate) fn facts_if_restarted(
    worktree: &mut Worktree,
    cwd: &OsText,
    conversation: &Conversation,
    from: Option<u32>,
) -> Result<Facts> {
    let request = Restart {
        from,
        ..Restart::default()
    };
    Ok(Outline::of(worktree, cwd, conversation, &request)?.facts)
}

/// All of a restart that does not need the packet.
struct Outline {
    plan: MovePlan,
    route: Route,
    destination: Destination,
    facts: Facts,
    questions: Vec<Question>,
}

impl Outline {
    fn of(
        worktree: &mut Worktree,
        cwd: &OsText,
        conversation: &Conversation,
        request: &Restart,
    ) -> Result<Self> {
        let marks = match &conversation.attempt {
            Some(attempt) => attempt.marks_in_order(&worktree.store)?,
            None => Vec::new(),
        };
        let transcript = Transcript::of(conversation.trace.as_ref(), &worktree.git.root);
        let now = worktree.survey(Look::Move)?;
        let take = paths_named(worktree, cwd, &request.take)?;
        let destination = Destination::find(
            worktree,
            conversation,
            &marks,
            &transcript,
            &now,
            request,
            &take,
        )?;
        let mut target = target_of(&destination, request);
        let picked = add_picked(worktree, &mut target.snapshot, &request.picked)?;
        let plan = plan_keeping(worktree, now, target, cwd, &request.keep)?;

        let mut route = Route::new(
            worktree,
            MoveKind::Restart(None),
            session_of(conversation, &destination.task),
        )?;
        route.note.task = destination.task.id.clone();
        tell_what_stays(&mut route, worktree, &destination, &plan, &transcript)?;
        route
            .remaining_edits
            .extend(picked.iter().map(|path| LeftInPlace {
                path: path.to_string(),
                reason: "the user picked some or all of these changes to stay".into(),
            }));
        route.name_turns(&marks, destination.base.turns.iter().flatten());
        worktree
            .warnings
            .extend(questions::commits_left_alone(&destination.base.outside));
        if let Some(attempt) = &conversation.attempt
            && (destination.aim != Aim::TaskAlone
                || !marks.iter().any(CheckpointRecord::is_of_a_turn))
        {
            warn_of_other_sessions(worktree, attempt)?;
        }

        let unrecorded_edit =
            first_edit_before_base(&destination, &transcript, conversation, request);
        let mut facts = facts_of(worktree, &plan, &route, &destination.base, &marks)?;
        if let Some(attempt) = &conversation.attempt {
            facts.findings = attempt.findings.clone();
        }
        facts.keeps_files = request.keep_files;
        facts.late_base = unrecorded_edit.is_some();

        let mut questions = ask_of_start(&destination, &marks);
        if let Some(time) = unrecorded_edit {
            questions.push(questions::late_base(&head_at(&worktree.git, Some(time))?));
        }
        if destination.aim == Aim::TaskAlone && !request.keep_files {
            questions.extend(ask_of_outside_changes(
                &destination,
                &plan,
                &picked,
                request,
            ));
            questions.extend(ask_of_idle_session(conversation, &marks, &plan));
        }
        Ok(Self {
            plan,
            route,
            destination,
            facts,
            questions,
        })
    }
}

fn target_of(Destination { aim, task, base }: &Destination, request: &Restart) -> Target {
    let mut target = Target::new(base.snapshot.clone());
    target.origin = Origin::Snapshot { taken: base.taken };
    target.extras = base.extras.clone();
    // A subtraction starts from the present, and so has whatever earlier restarts left there.
    if *aim != Aim::TaskAlone || base.turns.is_none() {
        target.kept = task.kept.clone();
        target.spared = task.spared.clone();
    }
    if request.keep_between_turns {
        // No subtraction can part these, so they stay whole.
        target.kept.extend(match aim {
            Aim::TaskAlone => &task.conflicts & &base.outside.conflicts,
            Aim::Everything | Aim::Commit => base.outside.paths(),
        });
    }
    target
}

fn session_of(conversation: &Conversation, task: &Task) -> Option<SessionInfo> {
    let started = conversation.attempt.as_ref().map(|attempt| attempt.started);
    Some(SessionInfo {
        id: conversation.id.clone()?,
        host: conversation.host,
        transcript: conversation
            .transcript
            .as_ref()
            .map(|path| path.display().to_string()),
        attempt: task.attempt,
        started: started.unwrap_or_else(Timestamp::now),
        base: (&task.head).into(),
    })
}

fn tell_what_stays(
    route: &mut Route,
    worktree: &mut Worktree,
    destination: &Destination,
    plan: &MovePlan,
    transcript: &Transcript,
) -> Result<()> {
    let base = &destination.base;
    route.first_turn = base.first_turn.as_ref().map(CheckpointRecord::label);
    let mut committed = BTreeSet::new();
    if destination.aim == Aim::TaskAlone {
        route.spare(&base.outside, &base.snapshot.head, worktree)?;
        route.between_turns = base.outside.conflicts.clone();
        committed = base.outside.committed.clone();
        worktree.warnings.extend(questions::aftermath(
            &(&base.outside.aftermath & &plan.paths()),
        ));
    } else {
        route.between_turns = base.outside.paths();
    }
    worktree.warnings.extend(base.outside.warnings.clone());
    let staying = questions::ignored_staying(&base.ignored_staying);
    worktree
        .warnings
        .extend(staying.map(|it| it + " `--take PATH` takes one back."));
    let since = base.first_turn.as_ref().map(|mark| mark.time);
    route.remaining_edits =
        remaining_edits(plan, transcript, &committed, since, &worktree.git.root);
    Ok(())
}

/// For a restart that cannot spare their changes.
fn warn_of_other_sessions(worktree: &mut Worktree, attempt: &Attempt) -> Result<()> {
    let mut set_aside = Vec::new();
    for RecordedMove { backup, note } in
        RecordedMove::all(worktree)?.take_while(|it| it.backup.id.time() >= attempt.started)
    {
        let session = note
            .session
            .clone()
            .filter(|_| note.cause() != BackupCause::Rewind);
        set_aside.extend(session.map(|session| (session.id, backup.id.time())));
    }
    for other in Attempt::all(worktree)? {
        let is_set_aside = set_aside
            .iter()
            .any(|(id, time)| *id == other.id && *time >= other.active);
        if other.id != attempt.id && other.active > attempt.started && !is_set_aside {
            let id = other.id;
            worktree.warnings.push(format!("Another session, {id}, was active in this worktree. Its changes are taken back too."));
            break;
        }
    }
    Ok(())
}

/// The task as this restart leaves it, but for its history.
fn handed_on(
    worktree: &Worktree,
    Destination { aim, task, base }: &Destination,
    plan: &MovePlan,
    request: &Restart,
) -> Result<Task> {
    let is_subtracted = *aim == Aim::TaskAlone;
    let saved = target_with_kept_files(worktree, plan)?.save(&worktree.store)?;
    let mut next = Task {
        id: task.id.clone(),
        base: saved,
        head: plan.branches.to.clone(),
        taken: base.taken.filter(|_| *aim != Aim::Commit),
        since: Some(Timestamp::now()),
        origin: Some(base.origin).filter(|origin| is_subtracted && *origin != saved),
        left_as: None,
        conflicts: BTreeSet::new(),
        attempt: task.attempt + 1,
        history: None,
        kept: BTreeSet::new(),
        spared: &plan.spared() | &task.spared,
    };
    if request.keep_files {
        next.head = base.snapshot.head.clone();
        if is_subtracted && !request.keep_between_turns {
            next.conflicts = base.outside.conflicts.clone();
        }
    }
    Ok(next)
}
