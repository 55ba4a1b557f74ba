//! One thin handler per request: it enters the worktree, and asks `tasks`. No rule lives here.

mod bisect;
mod brief;
mod checkpoint;
mod moves;
mod packets;
mod race;
mod recover;
mod start;
mod status;
mod timeline;

use pi_refactor_protocol::{OsText, Request};
use serde::Serialize;
use serde_json::Value;

use crate::caller::Caller;
use crate::error::Result;
use crate::git::Git;
use crate::store::Store;
use crate::tasks::{self, Plans, expire};
use crate::worktree::{Purpose, SurveyCache, Worktree, locate, outer_mover};
use crate::{Settings, system};

/// Answers requests. Calls block, and may come from many threads: those for one worktree queue.
#[derive(Default)]
pub(crate) struct Service {
    survey_cache: SurveyCache,
    plans: Plans,
    growth: expire::Growth,
}

/// One request.
#[derive(Clone, Copy)]
struct Job<'a> {
    service: &'a Service,
    settings: &'a Settings,
    caller: &'a Caller,
}

impl Service {
    pub(crate) fn call(
        &self,
        request: Request,
        settings: &Settings,
        caller: &Caller,
    ) -> Result<Value> {
        system::arm_fail_points(&caller.environment);
        let job = Job {
            service: self,
            settings,
            caller,
        };
        match request {
            Request::Start(request) => reply(job.start(*request)),
            Request::Status(request) => reply(job.status(*request)),
            Request::Brief(request) => reply(job.brief(*request)),
            Request::Checkpoint(request) => reply(job.checkpoint(*request)),
            Request::ListSessions(request) => reply(job.sessions(*request)),
            Request::ShowTimeline(request) => reply(job.timeline(*request)),
            Request::PlanMove(request) => reply(job.plan(*request)),
            Request::DiffTurn(request) => reply(job.diff(*request)),
            Request::ShowVersions(request) => reply(job.versions(*request)),
            Request::Apply(request) => reply(job.apply(*request)),
            Request::Move(request) => reply(job.move_at_once(*request)),
            Request::BuildPacket(request) => reply(job.packet(*request)),
            Request::LookUp(request) => reply(job.evidence(*request)),
            Request::PromptCompaction(request) => reply(job.compaction_prompt(*request)),
            Request::CheckCompaction(request) => reply(job.check_compaction(*request)),
            Request::ListStages(request) => reply(job.list_stages(*request)),
            Request::VisitStage(request) => reply(job.visit_stage(*request)),
            Request::LeaveStage(request) => reply(job.leave_stage(*request)),
            Request::NoteCulprit(request) => reply(job.note_culprit(*request)),
            Request::BeginRace(request) => reply(job.begin_race(*request)),
            Request::AdvanceRacer(request) => reply(job.advance_racer(*request)),
            Request::AdoptRacer(request) => reply(job.adopt_racer(*request)),
            Request::EndRace(request) => reply(job.end_race(*request)),
            Request::ListBackups(request) => reply(job.list_backups(*request)),
            Request::ShowBackup(request) => reply(job.show_backup(*request)),
            Request::DiffBackups(request) => reply(job.diff_backups(*request)),
            Request::BranchFromBackup(request) => reply(job.branch_from_backup(*request)),
            Request::PruneBackups(request) => reply(job.prune_backups(*request)),
            Request::Purge(request) => reply(job.purge(*request)),
            Request::Hello(_) | Request::Shutdown(_) => {
                unreachable!("the server answers these itself")
            }
        }
    }
}

fn reply(result: Result<impl Serialize>) -> Result<Value> {
    result.map(|reply| serde_json::to_value(reply).expect("a reply's keys are text"))
}

impl<'a> Job<'a> {
    fn git(self, cwd: &OsText) -> Result<Git> {
        locate(&cwd.to_path(), Purpose::Use, self.settings, self.caller)
    }

    fn enter_to_record(self, cwd: &OsText) -> Result<Worktree<'a>> {
        let git = locate(&cwd.to_path(), Purpose::Record, self.settings, self.caller)?;
        tasks::stop_bisect(&git)?;
        self.enter_at(git)
    }

    /// For a request that needs the user's own files, and cannot wait for a bisect to end.
    fn git_at_rest(self, cwd: &OsText) -> Result<Git> {
        let git = self.git(cwd)?;
        tasks::stop_bisect(&git)?;
        Ok(git)
    }

    fn enter(self, cwd: &OsText) -> Result<Worktree<'a>> {
        self.enter_at(self.git(cwd)?)
    }

    fn enter_at(self, git: Git) -> Result<Worktree<'a>> {
        let mut worktree = self.enter_quietly(git)?;
        tasks::race::end_abandoned(&mut worktree);
        tasks::warn_if_away(&mut worktree);
        Ok(worktree)
    }

    /// For a request that is itself the way back from a bisect.
    fn enter_quietly(self, git: Git) -> Result<Worktree<'a>> {
        Worktree::enter(git, self.settings, &self.service.survey_cache)
    }

    /// For requests that only read: they make no store.
    fn enter_if_used(self, git: &Git) -> Result<Option<Worktree<'a>>> {
        let enter = || self.enter_at(git.clone());
        (Store::exists(&git.common_dir) || outer_mover(git).is_some())
            .then(enter)
            .transpose()
    }
}
