//! Finding the turn that broke a command. The client halves the `stages`, and runs the command during a `visit` to each.

mod stages;
mod visit;

use pi_refactor_protocol::{NoteCulprit, Stepped};

pub(crate) use self::stages::stages;
pub(crate) use self::visit::{leave, visit};
use crate::error::Result;
use crate::packet::Finding;
use crate::tasks::records::attempt::Attempt;
use crate::trace::scrub;
use crate::worktree::Worktree;

/// It takes the place of an earlier finding about the same command.
pub(crate) fn note_culprit(worktree: &mut Worktree, request: NoteCulprit) -> Result<Stepped> {
    let session = Some(&*request.session);
    let mut attempt =
        Attempt::chosen(worktree, session)?.ok_or_else(|| Attempt::missing(session))?;
    let command = scrub(request.command);
    let is_outdated = |finding: &Finding| matches!(finding, Finding::Bisect { command: same, .. } if *same == command);
    attempt.findings.retain(|finding| !is_outdated(finding));
    attempt.findings.push(Finding::Bisect {
        command,
        first_bad: request.turn,
        words: request.words,
        files: request.files,
    });
    attempt.save(worktree)?;
    Ok(Stepped {
        backup: None,
        warnings: worktree.take_warnings(),
    })
}
