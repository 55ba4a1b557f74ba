//! What a restart hands to the next attempt.

use pi_refactor_protocol::{Host, OsText};

use super::host_name::HostName;
use super::note::Handover;
use super::task::Task;
use crate::error::Result;
use crate::packet::{Facts, History};
use crate::store::{BlobId, Store};

/// A [`Handover`] whose packet is not yet settled.
pub(super) struct NextAttempt {
    pub(super) history: History,
    pub(super) facts: Facts,
    pub(super) budget: usize,
    pub(super) task: Task,
    pub(super) names_base: bool,
    pub(super) for_host: Option<Host>,
    pub(super) is_launched: bool,
    pub(super) transcript: Option<OsText>,
    pub(super) traced_session: Option<String>,
    pub(super) inherited: Option<BlobId>,
    pub(super) words: String,
}

impl NextAttempt {
    pub(super) fn hand_over(self, packet: &str, store: &Store) -> Result<Handover> {
        Ok(Handover {
            task: Task {
                history: Some(store.write_json(&self.history)?),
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
