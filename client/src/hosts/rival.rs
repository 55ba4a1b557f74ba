//! Finds what else answers to our command's name.

use std::fs;
use std::path::{Path, PathBuf};

use pi_refactor_protocol::Host;

use super::adapter::{home, settings_folder};

/// In the description of each command and skill that we install.
const OUR_MARK: &str = "(pi-refactor)";

/// A `refactor` skill or command of the user's or the project's own. Whoever types the name may well mean that one.
pub(super) fn other_command(host: Host, cwd: &Path) -> Option<PathBuf> {
    const SKILL: &str = "skills/refactor/SKILL.md";
    const COMMAND: &str = "commands/refactor.md";
    let (project_folders, names): (&[&str], &[&str]) = match host {
        Host::Codex => (&[".agents", ".codex"], &[SKILL]),
        Host::Claude => (&[".claude"], &[SKILL, COMMAND]),
        Host::OpenCode => (&[".opencode"], &[COMMAND, "command/refactor.md"]),
        Host::Pi => return None,
    };
    let depth = cwd
        .ancestors()
        .position(|folder| folder.join(".git").exists())
        .unwrap_or(0);
    let in_project = cwd
        .ancestors()
        .take(depth + 1)
        .flat_map(|folder| project_folders.iter().map(|name| folder.join(name)));
    let shared = home()
        .ok()
        .filter(|_| host == Host::Codex)
        .map(|home| home.join(".agents"));
    (in_project.chain(settings_folder(host).ok()).chain(shared))
        .flat_map(|folder| names.iter().map(move |name| folder.join(name)))
        .find(|path| fs::read_to_string(path).is_ok_and(|text| !text.contains(OUR_MARK)))
}
