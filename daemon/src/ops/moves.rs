//! Plan, then apply. A plan is only what the user was shown: apply plans again under the lock, and compares.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;
use pi_refactor_protocol::{
    self as protocol, Action, Apply, BuildPacket, Changes, FileChange, Move, Moved, OsText,
    PlanMove, UserMessage,
};

use super::records::{Listed, Session};
use super::routes::Route;
use super::{Job, start};
use crate::error::{Code, Result};
use crate::git::{Head, RefMove, RepoPath};
use crate::packet::Facts;
use crate::worktree::{BackupId, Plan, Worktree};

const REMEMBERED_PLANS: usize = 64;
const COMMITS_SHOWN: usize = 50;

#[derive(Default)]
pub(super) struct Plans(Mutex<VecDeque<Arc<Shown>>>);

struct Shown {
    id: String,
    request: PlanMove,
    refs: (Head, Head, Vec<RefMove>),
    backup: Option<BackupId>,
    paths: BTreeSet<RepoPath>,
    users: Vec<UserMessage>,
    facts: Facts,
    packet: Option<String>,
    result: Mutex<Option<Moved>>,
}

impl Job<'_> {
    pub(super) fn plan(self, mut request: PlanMove) -> Result<protocol::Plan> {
        let mut worktree = self.enter(&request.cwd)?;
        let (plan, route) = self.route(&mut worktree, &request.cwd, &request.action)?;
        // Whichever session is the most recent by then, the plan is this one's.
        if let (Action::Rewind(rewind), Some(session)) = (&mut request.action, &route.session) {
            rewind.session = Some(session.id.clone());
        }
        let next = route.next_attempt.as_ref();
        let shown = Shown {
            id: format!(
                "{:x}-{:x}",
                std::process::id(),
                Timestamp::now().as_nanosecond()
            ),
            request,
            refs: refs_of(&plan),
            backup: route.backup.clone(),
            paths: plan.files().map(|(path, _)| path.clone()).collect(),
            users: next.map(|next| next.task.users()).unwrap_or_default(),
            facts: next.map(|next| next.facts.clone()).unwrap_or_default(),
            packet: next.map(|next| next.task.render(next.budget)),
            result: Mutex::default(),
        };
        let (id, packet) = (shown.id.clone(), shown.packet.clone());
        self.service.plans.remember(shown);
        Ok(protocol::Plan {
            id,
            changes: changes_of(&plan, &route, &mut worktree),
            packet,
        })
    }

    pub(super) fn apply(self, request: Apply) -> Result<Moved> {
        let shown = self.service.plans.get(&request.plan)?;
        let mut worktree = self.enter(&shown.request.cwd)?;
        // Applies of one plan share a worktree, so they take turns.
        if let Some(first) = unpoisoned(&shown.result).clone() {
            return Ok(first);
        }
        let mut action = shown.request.action.clone();
        if let (Action::Restart(restart), Some(source)) = (&mut action, &request.source) {
            restart.source = source.clone();
        }
        let moved = self.carry_out(
            &mut worktree,
            &shown.request.cwd,
            &action,
            Some((&shown, &request)),
        )?;
        Ok(unpoisoned(&shown.result).insert(moved).clone())
    }

    pub(super) fn move_at_once(self, Move { cwd, action }: Move) -> Result<Moved> {
        self.carry_out(&mut self.enter(&cwd)?, &cwd, &action, None)
    }

    fn carry_out(
        self,
        worktree: &mut Worktree,
        cwd: &OsText,
        action: &Action,
        agreed: Option<(&Shown, &Apply)>,
    ) -> Result<Moved> {
        let mut decided = None;
        let (plan, backup) = worktree.carry_out(|worktree| {
            let (plan, mut route) = self.route(worktree, cwd, action)?;
            agreed
                .map(|(shown, _)| shown.refuse_if_outdated(&plan, &route))
                .transpose()?;
            let packet = hand_over(&mut route, &plan, agreed, worktree)?;
            let note = worktree.store.save(&route.note)?;
            decided = Some((route, packet));
            Ok((plan, note))
        })?;
        let (route, packet) = decided.expect("a move that was made was decided");
        if let Err(error) = resume_session(&route, worktree) {
            worktree.warnings.push(error.message);
        }
        let packet = packet.map(|packet| route.note.with_recovery(&packet, &backup));
        let written = packet
            .as_deref()
            .map(|packet| start::write_packet(worktree, &backup.id, packet))
            .transpose();
        let packet_file = written.unwrap_or_else(|error| {
            worktree.warnings.push(error.message);
            None
        });
        let backup = Listed {
            stash: backup.stash,
            ..Listed::bare(backup.id, backup.from)
        }
        .names();
        Ok(Moved {
            backup,
            changes: changes_of(&plan, &route, worktree),
            packet,
            packet_file,
        })
    }
}

/// The session whose work has come back is the most recent again, so the next backup is filed under it.
fn resume_session(route: &Route, worktree: &Worktree) -> Result<()> {
    let Some(info) = route.session.as_ref().filter(|_| route.backup.is_some()) else {
        return Ok(());
    };
    let Some(session) = Session::named(worktree, &info.id)? else {
        return Ok(());
    };
    Session {
        active: Timestamp::now(),
        ..session
    }
    .save(worktree)
}

/// Settles a restart's packet, and puts it in the note.
fn hand_over(
    route: &mut Route,
    plan: &Plan,
    agreed: Option<(&Shown, &Apply)>,
    worktree: &mut Worktree,
) -> Result<Option<String>> {
    let Some(mut next) = route.next_attempt.take() else {
        return Ok(None);
    };
    let (shown, request) = agreed.unzip();
    let checked = request
        .and_then(|request| request.compaction.as_deref())
        .map(|reply| {
            let (packet, warnings) = next.task.check(reply, next.budget);
            worktree.warnings.extend(warnings);
            packet
        });
    let packet = match request.and_then(|request| request.packet.clone()) {
        Some(edited) => {
            let unedited = checked.or_else(|| shown?.packet.clone());
            next.task.note_edits(&unedited.unwrap_or_default(), &edited);
            edited
        }
        None => checked.unwrap_or_else(|| next.task.render(next.budget)),
    };
    route.note.handover = Some(next.hand_over(&packet, plan, worktree)?);
    Ok(Some(packet))
}

impl Shown {
    fn refuse_if_outdated(&self, plan: &Plan, route: &Route) -> Result<()> {
        let unshown = plan.files().find(|(path, _)| !self.paths.contains(*path));
        let cause = if refs_of(plan) != self.refs {
            "HEAD or a branch has moved".into()
        } else if route.backup != self.backup {
            "There is a newer backup".into()
        } else if route
            .next_attempt
            .as_ref()
            .is_some_and(|next| next.task.users() != self.users)
        {
            "You have written to the agent again".into()
        } else if let Some((path, _)) = unshown {
            format!("{path} has changed too")
        } else {
            return Ok(());
        };
        Err(Code::PlanOutdated.refused(
            format!("{cause} since the plan was shown."),
            "Run the command again.",
        ))
    }
}

impl Plans {
    fn remember(&self, shown: Shown) {
        let mut plans = unpoisoned(&self.0);
        plans.push_front(Arc::new(shown));
        plans.truncate(REMEMBERED_PLANS);
    }

    fn get(&self, id: &str) -> Result<Arc<Shown>> {
        let unknown = || {
            Code::UnknownPlan.refused(
                "That plan is unknown, or has expired.",
                "Run the command again.",
            )
        };
        unpoisoned(&self.0)
            .iter()
            .find(|shown| shown.id == id)
            .cloned()
            .ok_or_else(unknown)
    }

    /// How to build a planned restart's task again. Plans do not keep it, as it may be very large.
    pub(super) fn packet_of(&self, id: &str) -> Result<(BuildPacket, Facts)> {
        let shown = self.get(id)?;
        let PlanMove {
            cwd,
            action: Action::Restart(restart),
        } = shown.request.clone()
        else {
            return Err(Code::NoPacket.usage(
                "Only a restart has a packet.",
                "Give the id of a restart's plan.",
            ));
        };
        Ok((
            BuildPacket {
                cwd,
                source: restart.source,
                words: restart.words,
                budget: restart.budget,
                from: restart.from,
            },
            shown.facts.clone(),
        ))
    }
}

fn unpoisoned<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn refs_of(plan: &Plan) -> (Head, Head, Vec<RefMove>) {
    (
        plan.branches.from.clone(),
        plan.branches.to.clone(),
        plan.branches.moves.clone(),
    )
}

fn changes_of(plan: &Plan, route: &Route, worktree: &mut Worktree) -> Changes {
    let branches = &plan.branches;
    let file = |(path, change): (&RepoPath, _)| FileChange {
        path: path.to_string(),
        change,
        between_turns: route.between_turns.contains(path),
    };
    Changes {
        worktree: worktree.git.root.display().to_string(),
        from: (&branches.from).into(),
        to: (&branches.to).into(),
        base: branches.to.commit.to_string(),
        new_branch: branches.new_branch.clone(),
        commits: branches
            .dropped
            .iter()
            .take(COMMITS_SHOWN)
            .cloned()
            .collect(),
        commit_count: branches.dropped.len(),
        files: plan.files().map(file).collect(),
        index_changes: plan.index_changes(),
        left_in_place: plan.left_in_place(),
        session: route.session.clone(),
        questions: Vec::new(),
        first_turn: None,
        spared: Default::default(),
        remaining_edits: Vec::new(),
        keeps_files: false,
        warnings: worktree
            .take_warnings()
            .into_iter()
            .chain(branches.warnings.iter().cloned())
            .collect(),
    }
}
