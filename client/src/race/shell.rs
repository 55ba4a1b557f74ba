//! Commands that run in a racer's worktree, and must not reach the first one.

use std::env;
use std::path::Path;
use std::process::Command;

use crate::hosts::start_afresh_in;

/// Through these, one copy would spoil another or answer for it.
const SHARED_PLACES: [&str; 6] = [
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_WORK_TREE",
];

pub(super) fn shell(script: &str, folder: &Path) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    start_afresh_in(&mut command, folder);
    command
}

/// An active virtual environment, say, is then the copy's own.
pub(super) fn redirect_environment(command: &mut Command, first: &Path, copy: &Path) {
    let set_already: Vec<_> = command
        .get_envs()
        .map(|(name, _)| name.to_owned())
        .collect();
    for (name, value) in env::vars_os() {
        let is_ours = name == "PI_REFACTOR_HOME" || set_already.contains(&name);
        if let Some(value) = value.to_str().filter(|_| !is_ours) {
            let redirected = redirect(value, first, copy);
            if redirected != value {
                command.env(name, redirected);
            }
        }
    }
    for name in SHARED_PLACES {
        command.env_remove(name);
    }
}

/// Replaces each mention of the folder `from`, and none of a longer path that only begins or ends like it.
pub(super) fn redirect(text: &str, from: &Path, to: &Path) -> String {
    let (from, to) = (from.to_string_lossy(), to.to_string_lossy());
    let is_in_name = |character: char| character.is_alphanumeric() || "-_".contains(character);
    let mut redirected = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(&*from) {
        let end = start + from.len();
        let after = text[end..].strip_prefix('.').unwrap_or(&text[end..]);
        let before = text[..start].trim_end_matches('.');
        if !before.ends_with(is_in_name) && !after.starts_with(is_in_name) {
            redirected += &text[copied..start];
            redirected += &to;
            copied = end;
        }
    }
    redirected + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_folder_itself_is_redirected() {
        let text = "/app/a:/app-old:/app.bak /src/app `/app` in /app. file:///app/b";
        assert_eq!(
            redirect(text, Path::new("/app"), Path::new("/r/app")),
            "/r/app/a:/app-old:/app.bak /src/app `/r/app` in /r/app. file:///r/app/b"
        );
    }
}
