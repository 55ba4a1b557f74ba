//! The plans that were shown. One is only what the user saw: apply plans again under the lock, and compares.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use pi_refactor_protocol::{Action, BuildPacket, Moved, PlanMove, Question, UserMessage};

use super::route::Route;
use crate::error::{Code, Result};
use crate::git::{Head, RefMove, RepoPath};
use crate::packet::Facts;
use crate::worktree::{BackupId, MovePlan};

const REMEMBERED_PLANS: usize = 64;

#[derive(Default)]
pub(crate) struct Plans(Mutex<VecDeque<Arc<ShownPlan>>>);

pub(crate) struct ShownPlan {
    pub(super) id: String,
    pub(crate) request: PlanMove,
    refs: (Head, Head, Vec<RefMove>),
    backup: Option<BackupId>,
    paths: BTreeSet<RepoPath>,
    questions: Vec<Question>,
    users: Vec<UserMessage>,
    facts: Facts,
    pub(super) packet: Option<String>,
    result: Mutex<Option<Moved>>,
}

impl ShownPlan {
    pub(super) fn new(request: PlanMove, plan: &MovePlan, route: &Route) -> Self {
        let next = route.next_attempt.as_ref();
        Self {
            id: format!(
                "{:x}-{:x}",
                std::process::id(),
                Timestamp::now().as_nanosecond()
            ),
            request,
            refs: refs_of(plan),
            backup: route.note.restores().cloned(),
            paths: plan.paths(),
            questions: route.questions.clone(),
            users: next.map(|next| next.history.users()).unwrap_or_default(),
            facts: next.map(|next| next.facts.clone()).unwrap_or_default(),
            packet: next.map(|next| next.history.render(next.budget)),
            result: Mutex::default(),
        }
    }

    pub(super) fn result(&self) -> MutexGuard<'_, Option<Moved>> {
        unpoisoned(&self.result)
    }

    pub(super) fn refuse_if_outdated(&self, plan: &MovePlan, route: &Route) -> Result<()> {
        let next = route.next_attempt.as_ref();
        let unshown = plan.files().find(|(path, _)| !self.paths.contains(*path));
        let cause = if refs_of(plan) != self.refs {
            "HEAD or a branch has moved".into()
        } else if route.note.restores() != self.backup.as_ref() {
            "There is a newer backup".into()
        } else if next.is_some_and(|next| next.history.users() != self.users) {
            "You have written to the agent again".into()
        } else if let Some((path, _)) = unshown {
            format!("{path} has changed too")
        } else if route
            .questions
            .iter()
            .any(|question| !self.questions.contains(question))
        {
            "A new question has come up".into()
        } else {
            return Ok(());
        };
        let message = format!("{cause} since the plan was shown.");
        Err(Code::PlanOutdated.refused(message, "Run the command again."))
    }

    /// How to build a planned restart's history again. Plans do not keep it, as it may be very large.
    pub(crate) fn packet_request(&self) -> Result<(BuildPacket, Facts)> {
        let PlanMove {
            cwd,
            action: Action::Restart(restart),
            ..
        } = self.request.clone()
        else {
            return Err(Code::NoPacket.usage(
                "Only a restart has a packet.",
                "Give the id of a restart's plan.",
            ));
        };
        let request = BuildPacket {
            cwd,
            source: restart.source,
            words: restart.words,
            budget: restart.budget,
            from: restart.from,
        };
        Ok((request, self.facts.clone()))
    }
}

impl Plans {
    pub(super) fn remember(&self, shown: ShownPlan) {
        let mut plans = unpoisoned(&self.0);
        plans.push_front(Arc::new(shown));
        plans.truncate(REMEMBERED_PLANS);
    }

    pub(crate) fn get(&self, id: &str) -> Result<Arc<ShownPlan>> {
        let found = unpoisoned(&self.0)
            .iter()
            .find(|shown| shown.id == id)
            .cloned();
        found.ok_or_else(|| {
            Code::UnknownPlan.refused(
                "That plan is unknown, or has expired.",
                "Run the command again.",
            )
        })
    }
}

fn unpoisoned<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn refs_of(plan: &MovePlan) -> (Head, Head, Vec<RefMove>) {
    let branches = &plan.branches;
    (
        branches.from.clone(),
        branches.to.clone(),
        branches.moves.clone(),
    )
}
