//! The fixed words around a user's message. A packet is read back by them, so they stay as they are.

use crate::trace::{OfferKind, Origin};

pub(super) const ORIGINS: [(Origin, &str); 5] = [
    (Origin::Answer, "reply"),
    (Origin::Approval, "approved a plan"),
    (Origin::Rejection, "on rejecting a call"),
    (Origin::Restart, "given at the restart"),
    (Origin::PacketEdit, "added to the packet"),
];

/// Each is the first of the lines that begin with `~`. The last is only read, in packets of earlier releases.
pub(super) const OFFERS: [(OfferKind, &str); 6] = [
    (
        OfferKind::Plan,
        "(the agent's plan, which the user approved; unverified)",
    ),
    (OfferKind::Plan, LAST_PLAN),
    (OfferKind::Question, "(the agent's question; unverified)"),
    (
        OfferKind::Context,
        "(context: the agent's last words before this message; unverified)",
    ),
    (OfferKind::Command, "(the body of the user's command)"),
    (
        OfferKind::Context,
        "(the agent's words that this replies to; unverified)",
    ),
];
const LAST_PLAN: &str = "(context: the agent's plan as the user left plan mode; unverified)";

/// Begins the line under a message that lists its deeds, now and in earlier releases.
pub(super) const DEEDS: &str = "- No restart takes this back: ";
pub(super) const FIRST_DEEDS: &str = "- Already done: ";
/// Begin the lines that say what a turn changed.
pub(super) const TURN: &str = "- Its turn ";
pub(super) const OPENING_TURN: &str = "- After a restart, attempt ";
pub(super) const BEGAN: &str = "The work began with ";
pub(super) const TASK_BEGINS: &str =
    "_The task begins here. The work before it stays, whether or not it was finished._";

/// Some hosts record only that the user left plan mode, which is no approval.
pub(super) fn offer(kind: OfferKind, origin: Origin) -> &'static str {
    match kind {
        OfferKind::Plan if origin != Origin::Approval => LAST_PLAN,
        _ => label(&OFFERS, &kind).unwrap_or_default(),
    }
}

pub(super) fn label<K: PartialEq>(table: &[(K, &'static str)], kind: &K) -> Option<&'static str> {
    table
        .iter()
        .find(|(known, _)| known == kind)
        .map(|(_, label)| *label)
}
