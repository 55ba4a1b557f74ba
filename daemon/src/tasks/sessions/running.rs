//! Whether a session's agent is at work just now.

use jiff::{SignedDuration, Timestamp};
use pi_refactor_protocol::Moment;

use crate::error::Result;
use crate::tasks::paths::last_written;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::recorded::RecordedMove;
use crate::worktree::Worktree;

/// A host may report no end for a turn that was interrupted, so one that has been silent this long counts as over.
const SILENCE: SignedDuration = SignedDuration::from_hours(1);
/// The same where the host reports its calls and none is running, so that only the model can be at work.
const SILENCE_BETWEEN_CALLS: SignedDuration = SignedDuration::from_mins(10);

/// The sessions that are in a turn in this worktree, the most recently active first.
pub(crate) fn sessions_in_a_turn(worktree: &Worktree) -> Result<Vec<String>> {
    let mut running = Vec::new();
    for attempt in Attempt::all(worktree)? {
        // One whose checkpoints cannot be read must not stop another's move.
        if is_in_a_turn(worktree, &attempt).unwrap_or(false) {
            running.push(attempt.id);
        }
    }
    Ok(running)
}

fn is_in_a_turn(worktree: &Worktree, attempt: &Attempt) -> Result<bool> {
    let Some(newest) = attempt.marks(&worktree.store).next().transpose()? else {
        return Ok(false);
    };
    let silence = match newest.moment {
        Moment::Manual | Moment::Done | Moment::TurnEnd => return Ok(false),
        Moment::Prompt | Moment::CallEnd if attempt.reports_calls_since.is_some() => {
            SILENCE_BETWEEN_CALLS
        }
        Moment::Prompt | Moment::CallStart | Moment::CallEnd => SILENCE,
    };
    let written = attempt
        .transcript
        .as_ref()
        .and_then(|file| last_written(&file.to_path()));
    let last_sign = written.map_or(newest.time, |written| written.max(newest.time));
    if Timestamp::now().duration_since(last_sign) >= silence {
        return Ok(false);
    }
    // A move that was filed under it has ended its turn, or was asked about already.
    let mut later = RecordedMove::all(worktree)?.take_while(|it| it.backup.id.time() > newest.time);
    let was_moved = later.any(|it| it.note.session.is_some_and(|it| it.id == attempt.id));
    let turn = attempt.last_turn_mark(&worktree.store)?;
    Ok(!was_moved && turn.is_some_and(|it| it.moment == Moment::Prompt))
}
