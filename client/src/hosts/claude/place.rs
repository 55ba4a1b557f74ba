//! Which worktree the agent is in. A hook's `cwd` follows its `cd`, even into a submodule, which is no move of the task.

use std::path::{Path, PathBuf};
use std::process::Command;

/// The worktree of the project's own repository that holds `cwd`, or else the project.
pub(super) fn present_worktree<'a>(project: &'a Path, cwd: &'a Path) -> &'a Path {
    let tops = cwd.ancestors().filter(|it| it.join(".git").exists());
    let home = project.ancestors().find(|it| it.join(".git").exists());
    for top in tops {
        if Some(top) == home {
            break;
        }
        if repository_of(top).is_some_and(|it| Some(it) == repository_of(project)) {
            return top;
        }
    }
    let is_in_project = home.is_some_and(|home| cwd.starts_with(home)) || cwd.starts_with(project);
    if is_in_project { project } else { cwd }
}

fn repository_of(folder: &Path) -> Option<PathBuf> {
    let found = Command::new("git")
        .args(["rev-parse", "--git-common-dir"])
        .current_dir(folder)
        .output()
        .ok()?;
    let path = String::from_utf8(found.stdout).ok()?;
    let path = path.strip_suffix('\n')?;
    folder.join(path).canonicalize().ok()
}
