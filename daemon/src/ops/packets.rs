//! Packets, the ids that they cite, and the two steps around a compactor's call. None of these changes anything.

use pi_refactor_protocol::{
    BuildPacket, CheckCompaction, CompactionPrompt, Evidence, LookUp, OsText, Packet,
    PromptCompaction, Subject,
};

use super::Job;
use super::conversation::Conversation;
use super::records::Recorded;
use super::restart::facts_of;
use crate::error::{Code, Result};
use crate::packet::{Facts, Task};
use crate::worktree::Worktree;

/// A task, ready to be rendered.
pub(super) struct Draft {
    pub(super) task: Task,
    pub(super) budget: usize,
    pub(super) warnings: Vec<String>,
}

impl<'a> Job<'a> {
    pub(super) fn packet(self, request: BuildPacket) -> Result<Packet> {
        let draft = self.draft(&request, None)?;
        Ok(draft.into_packet(|draft| (draft.task.render(draft.budget), Vec::new())))
    }

    pub(super) fn evidence(self, LookUp { cwd, id, source }: LookUp) -> Result<Evidence> {
        let worktree = self.enter_if_any(&cwd)?;
        let mut conversation = Conversation::find(self, worktree.as_ref(), &cwd, &source)?;
        if let (Some(worktree), None) = (&worktree, &conversation.trace) {
            // A backup keeps its evidence, even once its restart has been undone.
            let restart =
                Recorded::all(worktree)?.find(|restart| conversation.was_restarted_by(restart));
            conversation.inherited = restart
                .and_then(|it| it.handover()?.lineage.task)
                .or(conversation.inherited);
        }
        refuse_empty(&conversation, "")?;
        conversation
            .task(worktree.as_ref(), "", Facts::default())?
            .evidence(&id)
    }

    pub(super) fn compaction_prompt(self, request: PromptCompaction) -> Result<CompactionPrompt> {
        Ok(CompactionPrompt {
            prompt: self
                .draft_of(&request.subject)?
                .task
                .compaction_prompt(request.limit),
        })
    }

    pub(super) fn check_compaction(self, request: CheckCompaction) -> Result<Packet> {
        let mut draft = self.draft_of(&request.subject)?;
        if let Subject::Plan(_) = request.subject {
            draft.warnings.clear();
        }
        Ok(draft.into_packet(|draft| draft.task.check(&request.reply, draft.budget)))
    }

    fn draft_of(self, subject: &Subject) -> Result<Draft> {
        match subject {
            Subject::Packet(request) => self.draft(request, None),
            Subject::Plan(id) => {
                let (request, facts) = self.service.plans.packet_of(id)?;
                self.draft(&request, Some(facts))
            }
        }
    }

    fn draft(self, request: &BuildPacket, planned: Option<Facts>) -> Result<Draft> {
        let mut worktree = self.enter_if_any(&request.cwd)?;
        let mut conversation =
            Conversation::find(self, worktree.as_ref(), &request.cwd, &request.source)?;
        if planned.is_none() {
            refuse_empty(&conversation, &request.words)?;
        }
        conversation.warn_of_no_transcript();
        // Where no restart could go ahead, the packet lists what the tools edited.
        let facts = planned.or_else(|| {
            let worktree = worktree.as_mut()?;
            let target = conversation.lineage.as_ref()?.target(worktree).ok()?;
            Some(facts_of(&worktree.plan(target).ok()?, None))
        });
        Ok(Draft {
            task: conversation.task(
                worktree.as_ref(),
                &request.words,
                facts.unwrap_or_default(),
            )?,
            budget: request.budget.unwrap_or(self.settings.packet_budget),
            warnings: conversation.warnings,
        })
    }

    /// `None` outside a repository, and in one where nothing is recorded.
    fn enter_if_any(self, cwd: &OsText) -> Result<Option<Worktree<'a>>> {
        self.git(cwd)
            .map_or(Ok(None), |git| self.enter_if_used(&git))
    }
}

impl Draft {
    fn into_packet(mut self, render: impl FnOnce(&Self) -> (String, Vec<String>)) -> Packet {
        let (markdown, warnings) = render(&self);
        self.warnings.extend(warnings);
        Packet {
            markdown,
            users: self.task.users(),
            tools: self.task.tools(),
            warnings: self.warnings,
        }
    }
}

impl Conversation {
    pub(super) fn warn_of_no_transcript(&mut self) {
        if self.trace.is_none() {
            let holds = if self.inherited.is_some() {
                "what earlier restarts kept, the words given"
            } else {
                "the words given"
            };
            self.warnings.push(format!(
                "No transcript was found, so the packet holds only {holds} and git's facts."
            ));
        }
    }
}

fn refuse_empty(conversation: &Conversation, words: &str) -> Result<()> {
    if conversation.trace.is_some() || conversation.inherited.is_some() || !words.trim().is_empty()
    {
        return Ok(());
    }
    let session = conversation
        .id
        .as_ref()
        .map_or("this folder".into(), |id| format!("the session {id:?}"));
    let causes = conversation
        .warnings
        .iter()
        .map(|cause| format!(" {cause}"))
        .collect::<String>();
    let message = format!("No transcript was found for {session}.{causes}");
    Err(Code::NoTranscript.failed(message, "Name its file with --transcript."))
}
