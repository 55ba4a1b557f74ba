//! A check or a racer that is given as a line for the shell.

use std::path::Path;
use std::process::Command;

/// Bash where there is one, as that is what agents write for.
pub(crate) fn shell(script: &str, folder: &Path) -> Command {
    let mut command = Command::new(which::which("bash").unwrap_or("sh".into()));
    command.args(["-c", script]).current_dir(folder);
    command
}

/// The user wrote the check for the folder in which they stand.
pub(crate) fn from_root(check: String, cwd: &Path, root: &Path) -> String {
    let below = cwd.strip_prefix(root).unwrap_or(Path::new(""));
    if below.as_os_str().is_empty() {
        return check;
    }
    let folder = format!("./{}", below.display());
    let folder = shlex::try_quote(&folder).expect("a path holds no NUL");
    format!("cd {folder} && {check}")
}
