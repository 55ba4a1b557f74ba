//! Moves long outputs and images out of memory, and leaves what a packet could use of them.

use std::sync::Arc;

use pi_refactor_protocol::Outcome;

use super::records::{Call, Message};
use super::secrets::{may_end_in_a_secret, scrub};
use crate::annex::Annex;

/// No shorter output is worth moving.
const SHORTEST: usize = 1000;

/// What to keep of a call's output. `None` keeps it all.
pub(crate) type Abridge = fn(&Call) -> Option<String>;

/// What cannot be written, as on a full disk, stays in memory.
#[derive(Clone)]
pub(super) struct Overflow {
    pub(super) annex: Arc<Annex>,
    pub(super) abridge: Abridge,
}

impl Overflow {
    pub(super) fn move_result(&self, call: &mut Call) {
        let is_short = call.output.len() < SHORTEST && call.images.is_empty();
        // One that still runs would be written again at each poll.
        if call.whole.is_some() || is_short || call.outcome == Outcome::Unknown {
            return;
        }
        // First, as a cut may part a secret from what gives it away.
        let scrubbed = scrub(call.output.clone());
        // A later poll may give the rest of that secret, which only its unmasked start gives away.
        if may_end_in_a_secret(&scrubbed) {
            return;
        }
        call.output = scrubbed;
        let abridged = (self.abridge)(call);
        if abridged.is_none() && call.images.is_empty() {
            return;
        }
        if let Ok(whole) = self.annex.add(&(&call.output, &call.images)) {
            (call.whole, call.images) = (Some(whole), Vec::new());
            call.output = abridged.unwrap_or_else(|| std::mem::take(&mut call.output));
        }
    }

    pub(super) fn move_images(&self, message: &mut Message) {
        if !message.images.is_empty()
            && let Ok(whole) = self.annex.add(&("", &message.images))
        {
            message.whole = Some(whole);
            for image in &mut message.images {
                image.base64 = String::new();
            }
        }
    }

    /// For a call to which a later record adds.
    pub(super) fn bring_back(&self, call: &mut Call) {
        let whole = call.whole.as_ref().map(|it| it.read_from(&self.annex.file));
        if let Some(Ok(whole)) = whole {
            ((call.output, call.images), call.whole) = (whole, None);
        }
    }
}
