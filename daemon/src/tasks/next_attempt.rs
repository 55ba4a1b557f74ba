//! What a restart hands to the next attempt.

use super::note::Handover;
use super::task::Task;
use crate::error::Result;
use crate::git::{Head, RepoPath};
use crate::packet::{Facts, History};
use crate::store::BlobId;
use crate::worktree::{Plan, Worktree};
use pi_refactor_protocol::{Host, OsText};
use std::collections::BTreeSet;

pub(super) struct NextAttempt {
    pub(super) history: History,
    pub(super) facts: Facts,
    pub(super) budget: usize,
    /// The task's lineage, unless this restart gives it a new base.
    pub(super) task: Option<Task>,
    pub(super) attempt: u32,
    pub(super) kept: BTreeSet<RepoPath>,
    pub(super) for_host: Option<Host>,
    pub(super) is_launched: bool,
    pub(super) transcript: Option<OsText>,
    pub(super) traced_session: Option<String>,
    pub(super) inherited: Option<BlobId>,
    pub(super) words: String,
}

impl NextAttempt {
    pub(super) fn hand_over(
        self,
        packet: &str,
        plan: &Plan,
        worktree: &Worktree,
    ) -> Result<Handover> {
        let id = self.task.as_ref().and_then(|task| task.id.clone());
        let (base, commit, taken) = match self.task {
            Some(lineage) => (lineage.base, lineage.head.commit, lineage.taken),
            None => (
                plan.target.snapshot.save(&worktree.store)?,
                plan.branches.to.commit.clone(),
                None,
            ),
        };
        Ok(Handover {
            task: Task {
                id,
                base,
                head: Head {
                    commit,
                    branch: plan.branches.to.branch.clone(),
                },
                taken,
                attempt: self.attempt,
                history: Some(worktree.store.write_json(&self.history)?),
                kept: self.kept,
                spared: plan.spared(),
            },
            packet: worktree.store.write_json(&packet)?,
            for_host: self.for_host,
            is_launched: self.is_launched,
            transcript: self.transcript,
            traced_session: self.traced_session,
            inherited: self.inherited,
            words: self.words,
        })
    }
}
