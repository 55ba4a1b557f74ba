//! The steps of a bisect. The client runs the command between them.

use pi_refactor_protocol::{LeaveStage, ListStages, NoteCulprit, Stages, Stepped, VisitStage};

use super::Job;
use crate::Settings;
use crate::error::Result;
use crate::tasks::bisect;

impl Job<'_> {
    pub(super) fn list_stages(self, request: ListStages) -> Result<Stages> {
        bisect::stages(&mut self.enter(&request.cwd)?, &request)
    }

    pub(super) fn visit_stage(self, request: VisitStage) -> Result<Stepped> {
        bisect::visit(&mut self.enter(&request.cwd)?, &request)
    }

    pub(super) fn leave_stage(self, request: LeaveStage) -> Result<Stepped> {
        // What a check wrote is not worth a place among the repository's objects.
        let settings = &Settings {
            stash: false,
            ..self.settings.clone()
        };
        let job = Job { settings, ..self };
        bisect::leave(
            &mut job.enter_quietly(job.git(&request.cwd)?)?,
            &request.cwd,
        )
    }

    pub(super) fn note_culprit(self, request: NoteCulprit) -> Result<Stepped> {
        bisect::note_culprit(&mut self.enter(&request.cwd)?, request)
    }
}
