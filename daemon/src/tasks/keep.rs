//! What a restart or a rewind leaves alone.

use super::attempt::Attempt;
use super::checkpoint::changed_between_turns;
use super::paths::{PATH_HINT, real_path, repo_path, standing_in};
use super::recorded::Recorded;
use super::route::Route;
use super::turn::Mark;
use crate::error::{Code, Result};
use crate::git::RepoPath;
use crate::worktree::{Plan, Snapshot, Target, Worktree};
use pi_refactor_protocol::{BackupCause, Moment, OsText};
use std::collections::BTreeSet;

/// What a restart or a rewind is asked to leave alone.
pub(super) struct Keeping<'a> {
    pub(super) cwd: &'a OsText,
    pub(super) paths: &'a [OsText],
    pub(super) between_turns: bool,
    /// The session, and the last of its marks that the move keeps.
    pub(super) session: Option<(&'a Attempt, Option<&'a Mark>)>,
}

impl Keeping<'_> {
    pub(super) fn plan(
        &self,
        worktree: &mut Worktree,
        mut target: Target,
        route: &mut Route,
    ) -> Result<Plan> {
        // What is to be kept is the file that the user sees, through any link on the way.
        let seen = |path| repo_path(worktree, self.cwd, &real_path(self.cwd, path).into());
        let named: BTreeSet<_> = self.paths.iter().map(seen).collect::<Result<_>>()?;
        target.standing_in = standing_in(worktree, self.cwd);
        target.kept.extend(named.iter().cloned());
        let now = worktree.survey_for_move()?;
        if let Some((session, kept_mark)) = self.session {
            route.between_turns = changed_by_hand(worktree, session, kept_mark, &now.snapshot)?;
            target.kept.extend(
                route
                    .between_turns
                    .iter()
                    .filter(|_| self.between_turns)
                    .cloned(),
            );
            warn_of_other_sessions(worktree, session)?;
        }
        let plan = worktree.plan_from(now, target)?;
        let spared = plan.spared();
        let is_missing = |path: &&RepoPath| {
            path.under(&worktree.git.root).symlink_metadata().is_err()
                && !spared.iter().any(|it| it.is_within(path))
        };
        match named.iter().find(is_missing) {
            Some(path) => {
                Err(Code::NoSuchPath.usage(format!("There is no {path} to keep."), PATH_HINT))
            }
            None => Ok(plan),
        }
    }
}

/// What changed while no turn was running, since `kept_mark`.
fn changed_by_hand(
    worktree: &Worktree,
    session: &Attempt,
    kept_mark: Option<&Mark>,
    now: &Snapshot,
) -> Result<BTreeSet<RepoPath>> {
    let mut changed = BTreeSet::new();
    for mark in session.marks(&worktree.store) {
        match mark? {
            mark if kept_mark.is_some_and(|kept| kept.previous == mark.previous) => break,
            mark if mark.moment == Moment::Prompt => changed.extend(mark.changed),
            _ => {}
        }
    }
    if let Some(ended) = session
        .last_turn_mark(&worktree.store)?
        .filter(|mark| mark.moment == Moment::TurnEnd)
    {
        changed.extend(changed_between_turns(worktree, session, Some(&ended), now)?);
    }
    Ok(changed)
}

fn warn_of_other_sessions(worktree: &mut Worktree, session: &Attempt) -> Result<()> {
    let moves_since =
        Recorded::all(worktree)?.take_while(|it| it.backup.id.time() >= session.started);
    let set_aside: Vec<_> = moves_since
        .filter(|it| it.note.cause != BackupCause::Rewind)
        .filter_map(|it| Some((it.note.session?.id, it.backup.id.time())))
        .collect();
    let is_set_aside = |other: &Attempt| {
        set_aside
            .iter()
            .any(|(id, time)| *id == other.id && *time >= other.active)
    };
    let is_other = |other: &Attempt| {
        other.id != session.id && other.active > session.started && !is_set_aside(other)
    };
    if let Some(other) = Attempt::all(worktree)?.into_iter().find(is_other) {
        let id = other.id;
        worktree.warnings.push(format!(
            "Another session, {id}, was active in this worktree. Its changes are taken back too."
        ));
    }
    Ok(())
}
