//! Lists an attempt's turns, and their steps.

use std::collections::{BTreeMap, BTreeSet};

use pi_refactor_protocol::{self as protocol, ShowTimeline, Timeline, TurnStep};

use super::conversation::Conversation;
use crate::error::Result;
use crate::git::RepoPath;
use crate::packet::Facts;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::turn::Turn;
use crate::tasks::steps::{Past, SessionRecord, Transcript};
use crate::tasks::target::{Undone, leave_out_checkouts};
use crate::worktree::{Look, Worktree};

pub(crate) fn timeline(worktree: &mut Worktree, request: &ShowTimeline) -> Result<Timeline> {
    let source = &request.source;
    let mut conversation = Conversation::in_worktree(worktree, &request.cwd, source)?;
    let is_named = source.session.is_some() || source.transcript.is_some();
    let attempt = match conversation.attempt.clone() {
        None if !is_named => Attempt::chosen(worktree, None)?,
        found => found,
    };
    let attempt = attempt.ok_or_else(|| Attempt::missing(source.session.as_deref()))?;
    let own_trace = conversation
        .trace
        .as_ref()
        .filter(|_| conversation.attempt.is_some());
    let recorded = SessionRecord {
        records: attempt.marks_in_order(&worktree.store)?,
        transcript: Transcript::of(own_trace, &worktree.git.root),
        attempt,
    };
    let history = conversation.history(Some(worktree), "", Facts::default())?;
    let mut steps = steps_by_turn(worktree, &recorded)
        .inspect_err(|error| {
            let unknown =
                "The steps cannot be read, so each turn lists all that changed while it ran.";
            worktree.warnings.push(format!("{unknown} {error}"))
        })
        .ok();

    let turns = Turn::all(&recorded.records);
    let (calls, mut rows) = (history.calls_by_time(), Vec::new());
    let mut previous = recorded.attempt.started;
    for (nth, turn) in turns.iter().enumerate() {
        let mut row = row_of(turn);
        row.last_check = if turn.start.is_of_a_turn() {
            let next_prompt = turns[nth + 1..]
                .iter()
                .find(|next| next.start.is_of_a_turn());
            calls.last_check_between(row.time, next_prompt.map(|next| next.start.time))
        } else {
            calls.last_check_between(previous, Some(row.time))
        };
        if let Some(steps) = steps.as_mut().filter(|_| turn.start.is_of_a_turn()) {
            let steps = steps.remove(&row.number).unwrap_or_default();
            let files: BTreeSet<_> = steps.iter().flat_map(|step| step.files.clone()).collect();
            row.files = files.into_iter().collect();
            row.taken_back = !steps.is_empty() && steps.iter().all(|step| step.taken_back);
            row.steps = if request.steps { steps } else { Vec::new() };
        }
        previous = row.time;
        rows.push(row);
    }
    Ok(Timeline {
        session: recorded.attempt.info(),
        turns: rows,
        warnings: worktree.take_warnings(),
    })
}

fn steps_by_turn(
    worktree: &mut Worktree,
    recorded: &SessionRecord,
) -> Result<BTreeMap<u32, Vec<TurnStep>>> {
    let mut turns: BTreeMap<_, Vec<TurnStep>> = BTreeMap::new();
    if !recorded.records.iter().any(|record| record.is_of_a_turn()) {
        return Ok(turns);
    }
    let now = worktree.survey(Look::Glance)?;
    let mut past = Past::of_session(recorded.witness(worktree), &now)?;
    leave_out_checkouts(&worktree.git, &mut past)?;
    let attempt = &recorded.attempt;
    Undone::since(attempt.started, worktree, &attempt.task.id)?.mark(&mut past.intervals);
    for interval in past.intervals {
        let Some(step) = &interval.step else { continue };
        let steps = turns.entry(step.id.turn).or_default();
        let mut row = steps
            .pop_if(|last| last.number == step.id.number)
            .unwrap_or(TurnStep {
                number: step.id.number,
                time: interval.times.start,
                call: step.label.clone(),
                files: Vec::new(),
                taken_back: true,
            });
        row.taken_back &= interval.is_taken_back;
        row.files
            .extend(interval.own_files().map(RepoPath::to_string));
        row.files.sort();
        row.files.dedup();
        steps.push(row);
    }
    Ok(turns)
}

fn row_of(&Turn { start, end }: &Turn) -> protocol::Turn {
    let mut row = protocol::Turn {
        number: start.number,
        time: start.time,
        words: start.words.clone(),
        marker: start.marker.clone(),
        end_marker: None,
        ended: end.is_some(),
        files: end.map(|end| names(&end.changed)).unwrap_or_default(),
        files_before: Vec::new(),
        last_check: None,
        taken_back: false,
        steps: Vec::new(),
    };
    if start.is_of_a_turn() {
        row.words.get_or_insert_default();
        row.end_marker = end.and_then(|end| end.marker.clone());
        row.files_before = names(&start.changed);
    }
    row
}

fn names(paths: &BTreeSet<RepoPath>) -> Vec<String> {
    paths.iter().map(RepoPath::to_string).collect()
}
