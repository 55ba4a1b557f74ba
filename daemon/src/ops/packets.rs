//! Packets, the ids that they cite, and the two steps around a compactor's call. None of these changes anything.

use pi_refactor_protocol::{
    BuildPacket, CheckCompaction, CompactionPrompt, Evidence, LookUp, OsText, Packet,
    PromptCompaction, Subject,
};

use super::Job;
use crate::error::Result;
use crate::packet::Facts;
use crate::tasks::{self, PacketPreview};
use crate::worktree::Worktree;

impl<'a> Job<'a> {
    pub(super) fn packet(self, request: BuildPacket) -> Result<Packet> {
        Ok(self.draft(&request, None)?.render())
    }

    pub(super) fn evidence(self, request: LookUp) -> Result<Evidence> {
        let worktree = self.enter_if_any(&request.cwd)?;
        tasks::evidence(self.caller, worktree.as_ref(), &request)
    }

    pub(super) fn compaction_prompt(self, request: PromptCompaction) -> Result<CompactionPrompt> {
        let draft = self.draft_of(&request.subject)?;
        Ok(CompactionPrompt {
            prompt: draft.history.compaction_prompt(request.limit),
        })
    }

    pub(super) fn check_compaction(self, request: CheckCompaction) -> Result<Packet> {
        Ok(self.draft_of(&request.subject)?.check(&request.reply))
    }

    fn draft_of(self, subject: &Subject) -> Result<PacketPreview> {
        match subject {
            Subject::Packet(request) => self.draft(request, None),
            Subject::Plan(id) => {
                let (request, facts) = self.service.plans.get(id)?.packet_request()?;
                let mut draft = self.draft(&request, Some(facts))?;
                // The plan gave these already.
                draft.warnings.clear();
                Ok(draft)
            }
        }
    }

    fn draft(self, request: &BuildPacket, planned: Option<Facts>) -> Result<PacketPreview> {
        let worktree = self.enter_if_any(&request.cwd)?;
        PacketPreview::new(self.caller, self.settings, worktree, request, planned)
    }

    /// `None` outside a repository, and in one where nothing is recorded.
    fn enter_if_any(self, cwd: &OsText) -> Result<Option<Worktree<'a>>> {
        self.git(cwd)
            .map_or(Ok(None), |git| self.enter_if_used(&git))
    }
}
