//! What a conversation does not know as its next prompt is sent.

use std::collections::BTreeSet;

use jiff::Timestamp;
use pi_refactor_protocol::{BackupCause, Briefing, MissedMove, Moment};

use super::waiting::Waiting;
use crate::error::Result;
use crate::packet::newest_lessons;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::move_record::MoveKind;
use crate::tasks::records::recorded::RecordedMove;
use crate::worktree::Worktree;

const FILES_NAMED: usize = 20;
const TITLE_CHARACTERS: usize = 50;

pub(crate) fn briefing(worktree: &Worktree, session: &str) -> Result<Briefing> {
    let Some(attempt) = Attempt::named(worktree, session)? else {
        return Ok(Briefing::default());
    };
    let last_prompt = last_prompt(worktree, &attempt)?;
    let since = last_prompt.map_or(attempt.started, |time| time.max(attempt.started));
    let mut moves = standing_moves(worktree, since)?;
    // Another session's restart spares this one's work, and a conversation that has not begun knows of no files.
    moves.retain(|moved| {
        let concerns_all = moved.note.cause() != BackupCause::Restart && last_prompt.is_some();
        concerns_all || is_of(moved, session)
    });
    let mut briefing = Briefing {
        missed_move: missed_move(&moves),
        lessons: lessons(worktree, &attempt, last_prompt)?,
        ..Briefing::default()
    };
    if !moves.is_empty() {
        let waiting = Waiting::find(worktree)?.filter(|it| is_of(&it.restart, session));
        briefing.waiting_packet = waiting.map(|waiting| waiting.info(worktree));
    }
    if last_prompt.is_none() {
        briefing.title = title(worktree, &attempt)?;
    }
    Ok(briefing)
}

/// Those of the newest rewind or revert since the last prompt, which holds those of the others.
fn lessons(
    worktree: &Worktree,
    attempt: &Attempt,
    last_prompt: Option<Timestamp>,
) -> Result<Option<String>> {
    let Some(since) = last_prompt else {
        return Ok(None);
    };
    // A host may cut a conversation by forking it, after the move.
    let parent = attempt
        .parent
        .as_ref()
        .filter(|_| attempt.opened_by.is_none());
    let is_own = |moved: &RecordedMove| {
        is_of(moved, &attempt.id)
            || parent.is_some_and(|it| {
                is_of(moved, &it.session) && moved.backup.id.time() < attempt.started
            })
    };
    let teaches =
        |moved: &RecordedMove| matches!(moved.note.kind, MoveKind::Rewind | MoveKind::Revert(_));
    let mut moves = standing_moves(worktree, since)?.into_iter();
    let newest = moves.find(|moved| is_own(moved) && teaches(moved));
    Ok(newest.and_then(|moved| newest_lessons(&moved.note.lessons)))
}

fn is_of(moved: &RecordedMove, session: &str) -> bool {
    let owner = moved.note.session.as_ref();
    owner.is_some_and(|owner| owner.id == session)
}

fn last_prompt(worktree: &Worktree, attempt: &Attempt) -> Result<Option<Timestamp>> {
    for mark in attempt.marks(&worktree.store) {
        let mark = mark?;
        if mark.moment == Moment::Prompt {
            return Ok(Some(mark.time));
        }
    }
    Ok(None)
}

/// The moves since then, newest first. Going back to one's backup cancels it, and all that came after it.
pub(crate) fn standing_moves(worktree: &Worktree, since: Timestamp) -> Result<Vec<RecordedMove>> {
    let mut standing = Vec::new();
    let mut cancelled_from = None;
    for moved in RecordedMove::all(worktree)?.take_while(|it| it.backup.id.time() > since) {
        if cancelled_from.is_some_and(|time| moved.backup.id.time() >= time) {
            continue;
        }
        let restored = moved.note.restores().map(|backup| backup.time());
        match restored.filter(|time| *time > since && !moved.note.is_partial()) {
            Some(time) => cancelled_from = Some(time),
            None => standing.push(moved),
        }
    }
    Ok(standing)
}

fn missed_move(moves: &[RecordedMove]) -> Option<MissedMove> {
    let (newest, oldest) = moves.first().zip(moves.last())?;
    let files: BTreeSet<_> = moves.iter().flat_map(|it| it.backup.files.keys()).collect();
    if files.is_empty() && oldest.backup.from == newest.backup.to {
        return None;
    }
    let named = files.iter().take(FILES_NAMED);
    Some(MissedMove {
        backup: newest.backup.id.to_string(),
        cause: newest.note.cause(),
        to: (&newest.backup.to).into(),
        files: named.map(ToString::to_string).collect(),
        file_count: files.len(),
    })
}

fn title(worktree: &Worktree, attempt: &Attempt) -> Result<Option<String>> {
    let Some(backup) = &attempt.opened_by else {
        return Ok(None);
    };
    let restart = RecordedMove::named(worktree, &backup.to_string())?;
    let Some(task) = restart.and_then(|restart| restart.note.first_words) else {
        return Ok(None);
    };
    let is_a_gap = |character: char| character.is_whitespace() || character.is_control();
    let words: Vec<_> = task.split(is_a_gap).filter(|it| !it.is_empty()).collect();
    let line = words.join(" ");
    let start: String = line.chars().take(TITLE_CHARACTERS).collect();
    let more = if start.len() < line.len() { "…" } else { "" };
    let number = attempt.task.attempt;
    Ok(Some(format!("{start}{more} (attempt {number})")))
}
