//! Lists an attempt's turns.

use std::collections::BTreeSet;

use pi_refactor_protocol::{self as protocol, ShowTimeline, Timeline};

use super::conversation::Conversation;
use crate::error::Result;
use crate::git::RepoPath;
use crate::packet::Facts;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::turn::Turn;
use crate::worktree::{Look, Snapshot, Worktree};

pub(crate) fn timeline(worktree: &mut Worktree, request: &ShowTimeline) -> Result<Timeline> {
    let source = &request.source;
    let mut conversation = Conversation::in_worktree(worktree, &request.cwd, source)?;
    let is_named = source.session.is_some() || source.transcript.is_some();
    let attempt = match conversation.attempt.clone() {
        None if !is_named => Attempt::chosen(worktree, None)?,
        found => found,
    };
    let attempt = attempt.ok_or_else(|| Attempt::missing(source.session.as_deref()))?;
    let marks = attempt.marks_in_order(&worktree.store)?;
    let turns = Turn::all(&marks);
    let history = conversation.history(Some(worktree), "", Facts::default())?;

    let mut rows = Vec::new();
    let mut previous = attempt.started;
    for (nth, turn) in turns.iter().enumerate() {
        let mut row = row_of(turn);
        row.last_check = if turn.start.is_of_a_turn() {
            let next_prompt = turns[nth + 1..]
                .iter()
                .find(|next| next.start.is_of_a_turn());
            history.last_check_between(row.time, next_prompt.map(|next| next.start.time))
        } else {
            history.last_check_between(previous, Some(row.time))
        };
        // Halfway through a merge, say, an open turn's changes cannot be told.
        if turn.end.is_none()
            && let Ok(now) = worktree.survey(Look::Glance)
        {
            let at_prompt = Snapshot::load(&worktree.store, turn.start.snapshot)?;
            row.files = names(&worktree.changed_files(&at_prompt, &now.snapshot)?);
        }
        previous = row.time;
        rows.push(row);
    }
    Ok(Timeline {
        session: attempt.info(),
        turns: rows,
        warnings: worktree.take_warnings(),
    })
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
