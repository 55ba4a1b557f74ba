//! Packets, and the ids that they cite, with no restart. Nothing here changes anything.

use pi_refactor_protocol::{BuildPacket, Evidence, LookUp, Packet};

use super::restart::facts_if_restarted;
use crate::Settings;
use crate::caller::Caller;
use crate::error::{Code, Result};
use crate::packet::{Facts, History};
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::recorded::RecordedMove;
use crate::tasks::sessions::conversation::Conversation;
use crate::worktree::Worktree;

/// A history, ready to be rendered.
pub(crate) struct PacketPreview {
    pub(crate) history: History,
    pub(crate) budget: usize,
    pub(crate) warnings: Vec<String>,
}

impl PacketPreview {
    /// `planned` is what a restart's plan found.
    pub(crate) fn new(
        caller: &Caller,
        settings: &Settings,
        mut worktree: Option<Worktree>,
        request: &BuildPacket,
        planned: Option<Facts>,
    ) -> Result<Self> {
        let mut conversation =
            Conversation::find(caller, worktree.as_ref(), &request.cwd, &request.source)?;
        if planned.is_none() {
            refuse_empty(&conversation, &request.words)?;
        }
        conversation.warn_of_no_transcript();
        let facts = match (planned, &mut worktree) {
            (Some(facts), _) => facts,
            (None, Some(worktree)) => {
                match facts_if_restarted(worktree, &request.cwd, &conversation, request.from) {
                    // Where no restart could go ahead, the packet lists what the tools edited.
                    Err(_) if request.from.is_none() => Facts::default(),
                    facts => facts?,
                }
            }
            (None, None) if request.from.is_some() => {
                return Err(Attempt::missing(conversation.id.as_deref()));
            }
            (None, None) => Facts::default(),
        };
        let history = conversation.history(worktree.as_ref(), &request.words, facts)?;
        Ok(Self {
            history: history
                .showing_accepted(settings.packet_accepted)
                .showing_tried(settings.packet_tried),
            budget: request.budget.unwrap_or(settings.packet_budget),
            warnings: conversation.warnings,
        })
    }

    pub(crate) fn render(self) -> Packet {
        let markdown = self.history.render(self.budget);
        self.into_packet(markdown)
    }

    /// With the grounded lines of a compactor's reply.
    pub(crate) fn check(mut self, reply: &str) -> Packet {
        let (markdown, warnings) = self.history.check(reply, self.budget);
        self.warnings.extend(warnings);
        self.into_packet(markdown)
    }

    fn into_packet(self, markdown: String) -> Packet {
        Packet {
            markdown,
            users: self.history.users(),
            tools: self.history.tools(),
            warnings: self.warnings,
        }
    }
}

pub(crate) fn evidence(
    caller: &Caller,
    worktree: Option<&Worktree>,
    request: &LookUp,
) -> Result<Evidence> {
    let mut conversation = Conversation::find(caller, worktree, &request.cwd, &request.source)?;
    if let (Some(worktree), None) = (worktree, &conversation.trace) {
        // A backup keeps its evidence, even once its restart has been undone.
        let restart =
            RecordedMove::all(worktree)?.find(|restart| conversation.was_restarted_by(restart));
        let kept = restart.and_then(|restart| restart.handover()?.task.history);
        conversation.inherited = kept.or(conversation.inherited);
    }
    if let Some(worktree) = worktree
        && let Some(evidence) = as_given_out(worktree, &conversation, &request.id)?
    {
        return Ok(evidence);
    }
    refuse_empty(&conversation, "")?;
    let history = conversation.history(worktree, "", Facts::default())?;
    history.evidence(&request.id, |whole| {
        let worktree = worktree.expect("an annex lies in a store");
        worktree.store.read_annexed(whole)
    })
}

/// What the id meant in the packet of this conversation's restart. Reading the transcript again, or with another
/// release, may number it differently.
fn as_given_out(
    worktree: &Worktree,
    conversation: &Conversation,
    id: &str,
) -> Result<Option<Evidence>> {
    let mut restarts = RecordedMove::standing_restarts(worktree)?;
    let restart = restarts.find(|restart| conversation.was_restarted_by(restart));
    let Some(stored) = restart.and_then(|restart| restart.handover()?.task.history) else {
        return Ok(None);
    };
    let history: History = worktree.store.read_json(stored)?;
    match history.evidence(id, |whole| worktree.store.read_annexed(whole)) {
        Err(error) if error.is(Code::UnknownId) => Ok(None),
        found => found.map(Some),
    }
}

fn refuse_empty(conversation: &Conversation, words: &str) -> Result<()> {
    if conversation.trace.is_some() || conversation.inherited.is_some() || !words.trim().is_empty()
    {
        return Ok(());
    }
    let mut message = match &conversation.id {
        Some(id) => format!("No transcript was found for the session {id:?}."),
        None => "No transcript was found for this folder.".into(),
    };
    for cause in &conversation.warnings {
        message += &format!(" {cause}");
    }
    Err(Code::NoTranscript.failed(message, "Name its file with --transcript."))
}
