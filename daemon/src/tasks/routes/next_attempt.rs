//! What a restart hands to the next attempt.

use pi_refactor_protocol::{Host, OsText};

use crate::error::Result;
use crate::packet::{Facts, History};
use crate::store::{BlobId, Store};
use crate::tasks::records::host_name::HostName;
use crate::tasks::records::move_record::Handover;
use crate::tasks::records::task::Task;

/// A [`Handover`] whose packet is not yet settled.
pub(crate) struct NextAttempt {
    pub(crate) history: History,
    pub(crate) facts: Facts,
    pub(crate) budget: usize,
    pub(crate) task: Task,
    pub(crate) names_base: bool,
    pub(crate) for_host: Option<Host>,
    pub(crate) is_launched: bool,
    pub(crate) transcript: Option<OsText>,
    pub(crate) traced_session: Option<String>,
    pub(crate) inherited: Option<BlobId>,
    pub(crate) words: String,
}

impl NextAttempt {
    pub(crate) fn hand_over(self, packet: &str, store: &Store) -> Result<Handover> {
        let history = store.write_json(&self.history)?;
        store.keep_annexes(history, self.history.annexed())?;
        Ok(Handover {
            task: Task {
                history: Some(history),
                ..self.task
            },
            names_base: self.names_base,
            packet: store.write_json(&packet)?,
            for_host: self.for_host.map(HostName::Known),
            is_launched: self.is_launched,
            transcript: self.transcript,
            traced_session: self.traced_session,
            inherited: self.inherited,
            words: self.words,
        })
    }
}
