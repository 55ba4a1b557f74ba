//! Plans a move that leaves alone what `--keep` names.

use std::collections::BTreeSet;

use pi_refactor_protocol::OsText;

use crate::error::{Code, Result};
use crate::git::RepoPath;
use crate::tasks::paths::{PATH_HINT, real_path, repo_path, standing_in};
use crate::worktree::{Look, MovePlan, Snapshot, Survey, Target, Worktree};

pub(crate) fn plan_keeping(
    worktree: &Worktree,
    now: Survey,
    mut target: Target,
    cwd: &OsText,
    keep: &[OsText],
) -> Result<MovePlan> {
    let named = paths_named(worktree, cwd, keep)?;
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

/// A move to where the worktree is. Its backup holds the note, so a move that keeps the files is undone like any other.
pub(super) fn standstill(worktree: &mut Worktree, cwd: &OsText) -> Result<MovePlan> {
    let now = worktree.survey(Look::Move)?;
    let mut snapshot = now.snapshot.clone();
    worktree.capture(&mut snapshot)?;
    let mut target = Target::new(snapshot);
    target.standing_in = standing_in(worktree, cwd);
    // Whatever is written from here on stays as it is, too.
    target.kept.insert(RepoPath::ROOT);
    worktree.plan_from(now, target)
}

/// What is meant is the file that the user sees, through any link on the way.
pub(crate) fn paths_named(
    worktree: &Worktree,
    cwd: &OsText,
    given: &[OsText],
) -> Result<BTreeSet<RepoPath>> {
    given
        .iter()
        .map(|path| repo_path(worktree, cwd, &real_path(cwd, path).into()))
        .collect()
}

/// The plan's target, with the kept files as they are now. The store has all that it names.
pub(crate) fn target_with_kept_files(worktree: &Worktree, plan: &MovePlan) -> Result<Snapshot> {
    let Target { snapshot, kept, .. } = &plan.target;
    let mut target = snapshot.clone();
    if kept.is_empty() {
        return Ok(target);
    }
    for path in worktree.changed_files(snapshot, &plan.now.snapshot)? {
        if path.is_within_any(kept) {
            let content = worktree.capture_file(&path)?;
            target.files.insert(path, content);
        }
    }
    Ok(target)
}
