//! Keeps what runs in a racer's worktree from reaching the first one.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Through these, one copy would spoil another or answer for it.
const SHARED_PLACES: [&str; 6] = [
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_WORK_TREE",
];

/// The ways in which the first worktree's path may be written.
pub(super) struct Spellings(Vec<PathBuf>);

impl Spellings {
    pub(super) fn of(first: &Path) -> Self {
        let folder_in = |variable| PathBuf::from(env::var_os(variable).unwrap_or_default());
        let mut spellings = vec![first.to_owned()];
        // The user may have come by way of a link.
        let entered = folder_in("PWD");
        let is_first = |folder: &&Path| folder.canonicalize().is_ok_and(|real| real == first);
        spellings.extend(entered.ancestors().find(is_first).map(Path::to_owned));
        spellings.dedup();

        let home = folder_in("HOME");
        for spelling in spellings.clone() {
            if let Ok(below) = spelling.strip_prefix(&home) {
                spellings.extend(["~", "$HOME", "${HOME}"].map(|home| Path::new(home).join(below)));
            }
        }
        Self(spellings)
    }

    pub(super) fn redirect(&self, text: &str, copy: &Path) -> String {
        let spellings = self.0.iter();
        spellings.fold(text.into(), |text, first| redirect(&text, first, copy))
    }

    /// An active virtual environment, say, is then the copy's own.
    pub(super) fn redirect_environment(&self, command: &mut Command, copy: &Path) {
        let set_already: Vec<_> = command
            .get_envs()
            .map(|(name, _)| name.to_owned())
            .collect();
        for (name, value) in env::vars_os() {
            let is_ours = name == "PI_REFACTOR_HOME" || set_already.contains(&name);
            if let Some(value) = value.to_str().filter(|_| !is_ours) {
                let redirected = self.redirect(value, copy);
                if redirected != value {
                    command.env(name, redirected);
                }
            }
        }
        for name in SHARED_PLACES {
            command.env_remove(name);
        }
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
