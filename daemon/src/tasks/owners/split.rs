//! Divides a span in which both the agent and someone else may have been at work.

use std::collections::BTreeSet;
use std::ops::Range;

use jiff::Timestamp;

use super::footprint::{Activity, Footprint};
use crate::error::Result;
use crate::git::RepoPath;
use crate::tasks::paths::last_written;
use crate::worktree::{Snapshot, Span, Worktree};

/// How much the checkpoints tell of a span.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Period {
    Turn,
    /// A turn whose end was never reported, and so may have been long before the span's.
    OpenTurn,
    /// A turn and the time around it, with no checkpoint in between.
    Unwatched,
    BetweenTurns,
}

pub(super) struct Shared<'a> {
    pub(super) worktree: &'a Worktree<'a>,
    pub(super) footprint: &'a Footprint,
    pub(super) period: Period,
    pub(super) times: Range<Timestamp>,
    pub(super) ours: Activity,
    pub(super) theirs: Activity,
}

impl Shared<'_> {
    /// Gives the outside part, if any, and those of its paths that may be the task's all the same.
    pub(super) fn split(
        mut self,
        start: Snapshot,
        end: Snapshot,
    ) -> Result<Option<(Span, BTreeSet<RepoPath>)>> {
        let changed = self.worktree.changed_files(&start, &end)?;
        let committed = self
            .worktree
            .git
            .tree_changes(&start.head.commit, &end.head.commit)?;
        let committed: BTreeSet<_> = committed.into_keys().collect();
        let moves_head =
            start.head != end.head && !self.did_agent_move_head(&start, &end, &committed)?;

        let by_hand = self.written_by_hand(&changed);
        self.theirs.edited.extend(by_hand.iter().cloned());
        if moves_head && self.period == Period::OpenTurn {
            let brought = committed
                .iter()
                .filter(|path| !path.is_within_any(&self.ours.edited));
            self.theirs.edited.extend(brought.cloned());
        }
        if self.theirs.is_idle() && !moves_head {
            return Ok(None);
        }

        let mut except = self.ours.edited.clone();
        except.retain(|path| {
            self.is_ours_alone(path) && !by_hand.iter().any(|it| it.is_within(path))
        });
        let mut in_doubt = BTreeSet::new();
        for path in changed {
            // A turn's changes are the task's by rule, so the evidence against that is put to the user.
            let is_against_rule = self.period == Period::OpenTurn && by_hand.contains(&path);
            if self.is_ours_alone(&path) {
                except.insert(path);
            } else if is_against_rule || self.ours.may_explain(&path, &self.theirs) {
                in_doubt.insert(path);
            }
        }
        let mut span = Span::new(start, end);
        span.except = except;
        span.moves_head = moves_head;
        Ok(Some((span, in_doubt)))
    }

    fn is_ours_alone(&self, path: &RepoPath) -> bool {
        !self.theirs.may_explain(path, &self.ours)
    }

    /// Those that were last written in this span, while the agent was doing nothing.
    fn written_by_hand(&self, paths: &BTreeSet<RepoPath>) -> BTreeSet<RepoPath> {
        let is_by_hand = |path: &&RepoPath| {
            let written = last_written(&path.under(&self.worktree.git.root));
            written
                .is_some_and(|time| self.times.contains(&time) && self.footprint.was_idle_at(time))
        };
        match self.period {
            Period::Turn => BTreeSet::new(),
            _ => paths.iter().filter(is_by_hand).cloned().collect(),
        }
    }

    /// In doubt it is false: a commit that may not be the task's stays.
    fn did_agent_move_head(
        &self,
        start: &Snapshot,
        end: &Snapshot,
        committed: &BTreeSet<RepoPath>,
    ) -> Result<bool> {
        Ok(match (self.period, self.ours.head_moves) {
            (Period::Unwatched | Period::BetweenTurns, None | Some(0))
            | (Period::OpenTurn, Some(0)) => false,
            (Period::Unwatched | Period::BetweenTurns, Some(commands)) => {
                let commits = self
                    .worktree
                    .git
                    .commits_between(&start.head.commit, &end.head.commit)?;
                commits.len() <= commands
            }
            (Period::Turn | Period::OpenTurn, _) => {
                let are_files_ours =
                    !committed.is_empty() && committed.iter().all(|path| self.is_ours_alone(path));
                self.theirs.head_moves == Some(0)
                    || (are_files_ours && self.ours.head_moves != Some(0))
            }
        })
    }
}
