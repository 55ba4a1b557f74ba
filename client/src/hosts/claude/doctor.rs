//! What can keep our command from working in Claude Code.

use std::path::Path;

use pi_refactor_protocol::Error;

use crate::hosts::kit::{Adapter, Check, Settings, Version};

const FIRST_WITH_MODS: [u32; 3] = [2, 1, 287];

pub(super) fn hooks_turned_off(adapter: &Adapter, cwd: &Path) -> Result<Option<Check>, Error> {
    let by_precedence = [
        cwd.join(".claude/settings.local.json"),
        cwd.join(".claude/settings.json"),
        adapter.folder.join("settings.json"),
    ];
    for file in by_precedence {
        let Some(is_off) = Settings::read(&file)?.value()["disableAllHooks"].as_bool() else {
            continue;
        };
        let message = format!("{} turns all hooks off.", file.display());
        let problem = Check::problem("claude", message, "Take `disableAllHooks` out of it.");
        return Ok(is_off.then_some(problem));
    }
    Ok(None)
}

pub(super) fn lacks_mods() -> Option<Check> {
    let wanted = Version(FIRST_WITH_MODS.into());
    let found = Version::of("claude").filter(|found| *found < wanted)?;
    let message = format!("Version {found} has no mods, so you type /clear after /refactor.");
    let fix = format!("Update to {wanted} or later.");
    Some(Check::warning("claude", message, fix))
}
