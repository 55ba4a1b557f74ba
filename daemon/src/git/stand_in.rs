//! A git folder of our own, for a folder that has none. Git then lists its files as it does any worktree's.
//!
//! A plain folder's lies with our state and never gets a commit, so each snapshot holds every file as it is. That of a
//! jj workspace lies in `.jj`, and has the files as they first were in a commit, so that it may be of any size.

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::Git;
use crate::caller::Caller;
use crate::error::{Attempted, Result};
use crate::system;

/// Folders that a tool fills, and can fill again.
pub(crate) const DEPENDENCY_FOLDERS: [&str; 20] = [
    ".cache",
    ".dart_tool",
    ".direnv",
    ".gradle",
    ".hg",
    ".jj",
    ".mypy_cache",
    ".next",
    ".nuxt",
    ".pytest_cache",
    ".ruff_cache",
    ".svelte-kit",
    ".svn",
    ".terraform",
    ".tox",
    ".turbo",
    ".venv",
    "__pycache__",
    "bower_components",
    "node_modules",
];

const CONFIG: &str = "[core]
repositoryformatversion = 0
autocrlf = false
fsmonitor = false
[gc]
auto = 0
[maintenance]
auto = false
";

/// Whose git folder a worktree has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Repository,
    PlainFolder,
    JjWorkspace,
}

pub(crate) struct StandIn {
    pub(crate) root: PathBuf,
    pub(crate) git_dir: PathBuf,
    pub(crate) kind: Kind,
}

impl StandIn {
    /// `shelf` is the folder that holds them all.
    pub(crate) fn of_plain_folder(root: &Path, shelf: &Path) -> Self {
        let name = hex::encode(&Sha256::digest(root.as_os_str().as_encoded_bytes())[..16]);
        Self {
            root: root.to_owned(),
            git_dir: shelf.join(name),
            kind: Kind::PlainFolder,
        }
    }

    pub(crate) fn of_jj_workspace(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            git_dir: root.join(".jj/pi-refactor"),
            kind: Kind::JjWorkspace,
        }
    }

    pub(crate) fn exists(&self) -> bool {
        self.git_dir.exists()
    }

    /// It appears whole or not at all.
    pub(crate) fn create(&self, caller: &Caller) -> Result<()> {
        let parent = self.git_dir.parent().expect("it is in a folder");
        system::ensure_private_folder(parent).attempted("make", parent)?;
        let draft = TempDir::new_in(parent).attempted("write in", parent)?;
        fill(draft.path()).attempted("write in", parent)?;
        if self.kind == Kind::JjWorkspace {
            let unfinished = Self {
                root: self.root.clone(),
                git_dir: draft.path().to_owned(),
                kind: self.kind,
            };
            // A hook that gives up waiting would otherwise never let it finish.
            Git::of_stand_in(&unfinished, caller)?
                .unstoppable()
                .commit_everything()?;
        }
        let made = walkdir::WalkDir::new(draft.path()).into_iter().flatten();
        system::sync_paths(&made.map(walkdir::DirEntry::into_path).collect::<Vec<_>>())?;
        match fs::rename(draft.path(), &self.git_dir) {
            // Another request was quicker.
            Err(_) if self.exists() => Ok(()),
            renamed => renamed.attempted("make", &self.git_dir),
        }?;
        system::sync_paths(
            &parent
                .ancestors()
                .take(2)
                .map(Path::to_owned)
                .collect::<Vec<_>>(),
        )
    }
}

fn fill(git_dir: &Path) -> std::io::Result<()> {
    system::set_permission_bits(git_dir, 0o700)?;
    for folder in ["objects", "refs", "info"] {
        fs::create_dir(git_dir.join(folder))?;
    }
    fs::write(git_dir.join("HEAD"), "ref: refs/heads/main\n")?;
    fs::write(git_dir.join("config"), CONFIG)?;
    fs::write(
        git_dir.join("info/exclude"),
        DEPENDENCY_FOLDERS.join("/\n") + "/\n",
    )?;
    fs::write(
        git_dir.join("info/attributes"),
        "* -text -eol -ident !filter !working-tree-encoding\n",
    )
}

impl Git {
    /// Whether jj owns this repository's HEAD, index and refs.
    pub(crate) fn is_jjs(&self) -> bool {
        self.kind == Kind::Repository && self.root.join(".jj").is_dir()
    }

    fn commit_everything(&self) -> Result<()> {
        // One pack, and no loose objects. A file that git cannot add stays untracked.
        let add = self.command("add").config("core.bigFileThreshold=0");
        add.args(["--all", "--ignore-errors"]).output()?;
        let identity = ["user.name=pi-refactor", "user.email=pi-refactor@localhost"];
        let commit = identity
            .into_iter()
            .fold(self.command("commit"), |it, setting| it.config(setting));
        let commit = commit.args(["--quiet", "--allow-empty", "--no-gpg-sign"]);
        commit
            .arg("--message=The workspace as pi-refactor first saw it")
            .run()
            .map(drop)
    }
}
