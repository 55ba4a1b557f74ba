//! When a restart has to ask. `questions` has the words.

use std::collections::BTreeSet;

use jiff::Timestamp;
use pi_refactor_protocol::{Moment, Question, Restart};

use super::destination::Destination;
use super::questions;
use crate::git::RepoPath;
use crate::tasks::records::turn::CheckpointRecord;
use crate::tasks::sessions::conversation::Conversation;
use crate::tasks::steps::{Place, Transcript};
use crate::worktree::MovePlan;

pub(super) fn first_edit_before_base(
    Destination { task, base, .. }: &Destination,
    transcript: &Transcript,
    conversation: &Conversation,
    request: &Restart,
) -> Option<Timestamp> {
    let is_start_chosen =
        request.base.is_some() || request.from.is_some() || base.first_turn.is_some();
    if is_start_chosen || task.since.is_some() {
        return None;
    }
    // Edits that name no file may have been made in the worktree that the session came from.
    let has_come_from_elsewhere = conversation
        .attempt
        .as_ref()
        .is_some_and(|it| it.turns_elsewhere > 0);
    let first_edit = transcript.first_edit(|place| match place {
        Place::Here(_) => true,
        Place::Unknown => !has_come_from_elsewhere,
        Place::Elsewhere(_) => false,
    })?;
    (first_edit < task.taken?).then_some(first_edit)
}

pub(super) fn ask_of_start(
    Destination { task, base, .. }: &Destination,
    marks: &[CheckpointRecord],
) -> Vec<Question> {
    let mut questions = Vec::new();
    if let Some(oldest) = base.expired_before {
        let next_start = marks
            .iter()
            .find(|mark| matches!(mark.moment, Moment::Prompt | Moment::Manual));
        questions.push(questions::expired(
            oldest,
            next_start.map(|mark| mark.number),
        ));
    }
    let first_prompt = marks.iter().find(|mark| mark.moment == Moment::Prompt);
    if let Some(first) = base.first_turn.as_ref().or(first_prompt)
        && !base.likely_first_turns.is_empty()
    {
        let mut question = questions::first_turn(first, &base.likely_first_turns);
        // A later attempt's first turn is not where its task began.
        if base.first_turn.is_none() && (task.since.is_some() || base.expired_before.is_some()) {
            question.choices[0].label = "Where it began before".into();
            question.choices[0].arguments = vec!["--from".into(), "0".into()];
        }
        questions.push(question);
    }
    questions
}

pub(super) fn ask_of_outside_changes(
    destination: &Destination,
    plan: &MovePlan,
    picked: &BTreeSet<RepoPath>,
    request: &Restart,
) -> Vec<Question> {
    let outside = &destination.base.outside;
    let unless_kept = |paths: &BTreeSet<RepoPath>| -> BTreeSet<_> {
        paths
            .iter()
            .filter(|path| !path.is_within_any(&plan.target.kept) && !picked.contains(*path))
            .cloned()
            .collect()
    };
    let (conflicts, in_doubt) = (
        unless_kept(&outside.conflicts),
        unless_kept(&outside.in_doubt),
    );
    let mut questions = Vec::new();
    if !conflicts.is_empty() && !request.keep_between_turns {
        questions.push(questions::conflict(&conflicts));
    }
    if !in_doubt.is_empty() {
        questions.push(questions::owner_in_doubt(
            &in_doubt,
            &plan.target.standing_in,
        ));
    }
    if plan.changes_nothing() && request.words.trim().is_empty() {
        if destination.base.is_done {
            questions.push(questions::task_is_done());
        } else if !outside.committed.is_empty() {
            questions.push(questions::all_committed(&outside.committed));
        }
    }
    questions
}

/// With no turns, all changes count as the task's. In a host that reports turns, that is hardly so.
pub(super) fn ask_of_idle_session(
    conversation: &Conversation,
    marks: &[CheckpointRecord],
    plan: &MovePlan,
) -> Option<Question> {
    let attempt = conversation.attempt.as_ref()?;
    let has_run_nothing = match &conversation.trace {
        Some(trace) => trace.tools.is_empty(),
        None => attempt.transcript.is_some(),
    };
    let is_idle = attempt.host.is_some()
        && marks.is_empty()
        && has_run_nothing
        && attempt.task.left_as.is_none();
    let paths = plan.paths();
    (is_idle && !paths.is_empty()).then(|| questions::no_turn_yet(&paths))
}
