//! Plans a move that leaves alone what `--keep` names.

use std::collections::BTreeSet;

use pi_refactor_protocol::OsText;

use crate::error::{Code, Result};
use crate::tasks::paths::{PATH_HINT, real_path, repo_path, standing_in};
use crate::worktree::{MovePlan, Survey, Target, Worktree};

pub(crate) fn plan_keeping(
    worktree: &Worktree,
    now: Survey,
    mut target: Target,
    cwd: &OsText,
    keep: &[OsText],
) -> Result<MovePlan> {
    let mut named = BTreeSet::new();
    for given in keep {
        // What is to be kept is the file that the user sees, through any link on the way.
        named.insert(repo_path(worktree, cwd, &real_path(cwd, given).into())?);
    }
    target.standing_in = standing_in(worktree, cwd);
    target.kept.extend(named.iter().cloned());
    let plan = worktree.plan_from(now, target)?;

    let spared = plan.spared();
    for path in &named {
        let is_on_disk = path.under(&worktree.git.root).symlink_metadata().is_ok();
        if !is_on_disk && !spared.iter().any(|it| it.is_within(path)) {
            return Err(Code::NoSuchPath.usage(format!("There is no {path} to keep."), PATH_HINT));
        }
    }
    Ok(plan)
}
