//! The fixed words around a user's message. A packet is read back by them, so they stay as they are.

use crate::trace::{OfferKind, Origin};

pub(super) const ORIGINS: [(Origin, &str); 5] = [
    (Origin::Answer, "reply"),
    (Origin::Approval, "approved a plan"),
    (Origin::Rejection, "on rejecting a call"),
    (Origin::Restart, "given at the restart"),
    (Origin::PacketEdit, "added to the packet"),
];

/// Each is the first of the lines that begin with `~`.
pub(super) const OFFERS: [(OfferKind, &str); 4] = [
    (
        OfferKind::Plan,
        "(the agent's plan, which the user approved; unverified)",
    ),
    (OfferKind::Question, "(the agent's question; unverified)"),
    (
        OfferKind::Proposal,
        "(the agent's words that this replies to; unverified)",
    ),
    (OfferKind::Command, "(the body of the user's command)"),
];

/// Begins the line under a message that lists its deeds.
pub(super) const DEEDS: &str = "- Already done: ";

pub(super) fn label<K: PartialEq>(table: &[(K, &'static str)], kind: &K) -> Option<&'static str> {
    table
        .iter()
        .find(|(known, _)| known == kind)
        .map(|(_, label)| *label)
}
