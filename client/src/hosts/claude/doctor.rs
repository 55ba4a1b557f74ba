//! What can keep our command from working in Claude Code.

use crate::hosts::kit::{Check, Version};

const FIRST_WITH_MODS: [u32; 3] = [2, 1, 287];

pub(super) fn lacks_mods() -> Option<Check> {
    let wanted = Version(FIRST_WITH_MODS.into());
    let found = Version::of("claude").filter(|found| *found < wanted)?;
    let message = format!("Version {found} has no mods, so you type /clear after /refactor.");
    let fix = format!("Update to {wanted} or later.");
    Some(Check::warning("claude", message, fix))
}
