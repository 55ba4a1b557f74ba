//! When a move may begin in the middle of a merge, a rebase or the like.

use pi_refactor_protocol::Action;

use crate::error::{Code, Error, Result};
use crate::tasks::records::recorded::RecordedMove;
use crate::worktree::{MovePlan, Worktree};

pub(super) fn refuse_unless_allowed(worktree: &mut Worktree, action: &Action) -> Result<()> {
    match worktree.refuse_unless_at_rest() {
        Err(error) if error.is(Code::OperationInProgress) || error.is(Code::UnmergedPaths) => {
            allow(error, worktree, action)
        }
        other => other,
    }
}

/// The same for the nested repositories that it would move.
pub(super) fn refuse_if_nested_is_busy(
    plan: &MovePlan,
    worktree: &Worktree,
    action: &Action,
) -> Result<()> {
    let Some(root) = plan.busy_nested() else {
        return Ok(());
    };
    let message = format!("{root} is in the middle of a merge, a rebase or the like.");
    let refusal = Code::OperationInProgress
        .refused(message, "Finish it, or end it as `git status` says there.");
    allow(refusal, worktree, action)
}

fn allow(mut refusal: Error, worktree: &Worktree, action: &Action) -> Result<()> {
    match action {
        Action::Restart(restart) if restart.abort || restart.keep_files => return Ok(()),
        Action::Restart(_) => {
            refusal.hint +=
                " Or add --abort, which ends it and restarts. Undo returns into the middle of it."
        }
        // Our own move left it so, and must not stand in the way of its undo.
        Action::Undo
            if RecordedMove::all(worktree)?
                .next()
                .is_some_and(|it| it.backup.ends_in_operation) =>
        {
            return Ok(());
        }
        _ => {}
    }
    Err(refusal)
}
