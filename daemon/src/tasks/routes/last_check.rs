//! The last check that was run on the work that a backup is about to hold.

use jiff::Timestamp;
use pi_refactor_protocol::{CheckResult, OsText, Source};

use super::route::Route;
use crate::packet::Facts;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::recorded::RecordedMove;
use crate::tasks::sessions::conversation::Conversation;
use crate::worktree::Worktree;

/// It only helps to tell backups apart, so no failure here stops a move.
pub(super) fn last_check(worktree: &Worktree, cwd: &OsText, route: &Route) -> Option<CheckResult> {
    let session = route.note.session.as_ref();
    let attempt = session.and_then(|it| Attempt::named(worktree, &it.id).ok()?);
    if let Some(next) = &route.next_attempt {
        let opened_by = attempt.and_then(|attempt| attempt.opened_by);
        let since = opened_by.map_or(Timestamp::MIN, |restart| restart.time());
        return next.history.calls_by_time().last_check_between(since, None);
    }
    let attempt = attempt?;
    // A check from before the last move was run on other files.
    let last_move = RecordedMove::all(worktree)
        .ok()?
        .find(|it| !it.note.is_partial());
    let since = last_move.map_or(Timestamp::MIN, |moved| moved.backup.id.time());
    if !attempt.is_tied() || attempt.active < since {
        return None;
    }
    let source = Source {
        session: Some(attempt.id),
        ..Source::default()
    };
    let mut conversation = Conversation::in_worktree(worktree, cwd, &source).ok()?;
    let history = conversation.history(None, "", Facts::default()).ok()?;
    history.calls_by_time().last_check_between(since, None)
}
