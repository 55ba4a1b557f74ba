//! The only place that runs `git`, or reads and writes its files. It knows no snapshot, host or packet.

mod branch;
mod commits;
mod config;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod history;
mod index;
mod leash;
mod lfs;
mod lineage;
mod names;
mod objects;
mod operation;
mod packs;
mod process;
mod program;
mod refs;
mod rules;
mod stash_list;
mod status;
mod trees;

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

pub(crate) use commits::{NewCommit, Parent};
pub(crate) use config::Config;
pub(crate) use history::TreeChange;
pub(crate) use index::{Index, IndexChange, Slot};
pub(crate) use leash::end_survivors;
pub(crate) use names::{Entry, Head, ObjectId, RefName, RepoPath};
pub(crate) use packs::BareRepository;
use process::Invocation;
pub(crate) use refs::RefMove;
pub(crate) use stash_list::StashEntry;
pub(crate) use status::{Status, Tracked, Untracked, no_commit};
pub(crate) use trees::Listing;

use crate::caller::Caller;
use crate::error::{Code, Error, Result};

/// One worktree of a repository, and the requester for whom git runs there.
#[derive(Clone)]
pub(crate) struct Git {
    pub(crate) root: PathBuf,
    pub(crate) git_dir: PathBuf,
    pub(crate) common_dir: PathBuf,
    pub(crate) caller: Caller,
    /// The bytes in an object id.
    id_length: usize,
    program: PathBuf,
    leash: Option<PathBuf>,
    hooks: bool,
    /// Where new objects go, if not into the repository.
    objects: Option<PathBuf>,
}

impl Git {
    /// Asks git afresh for every request, so that its `safe.directory` check is always in force.
    pub(crate) fn discover(cwd: &Path, caller: &Caller) -> Result<Self> {
        if !cwd.is_absolute() || !cwd.is_dir() {
            let message = format!("{} is not a folder.", cwd.display());
            return Err(Code::NoSuchFolder
                .usage(message, "Give the absolute path of a folder that exists."));
        }
        let program = program::find(caller)?;
        let ask = |questions: &[&str]| -> Result<Vec<u8>> {
            let rev_parse =
                Invocation::new(&program, cwd, caller, "rev-parse").arg("--path-format=absolute");
            let output = rev_parse.args(questions).output()?;
            if !output.status.success() {
                return Err(not_usable(cwd, &output.stderr.to_str_lossy()));
            }
            Ok(output
                .stdout
                .strip_suffix(b"\n")
                .unwrap_or_default()
                .to_vec())
        };
        let questions = [
            "--show-toplevel",
            "--git-dir",
            "--git-common-dir",
            "--show-object-format",
        ];
        let mut answers: Vec<Vec<u8>> = ask(&questions)?.split_str("\n").map(Vec::from).collect();
        if answers.len() != questions.len() {
            // A folder's name holds a newline.
            answers = questions
                .iter()
                .map(|question| ask(&[question]))
                .collect::<Result<_>>()?;
        }
        let path = |answer: usize| answers[answer].to_path_lossy().into_owned();
        Ok(Self {
            root: path(0),
            git_dir: path(1),
            common_dir: path(2),
            caller: caller.clone(),
            id_length: if answers[3] == b"sha256" { 32 } else { 20 },
            program,
            leash: None,
            hooks: true,
            objects: None,
        })
    }

    /// A linked worktree's name, which stays the same when its folder moves.
    pub(crate) fn worktree_name(&self) -> Option<String> {
        let name = self
            .git_dir
            .file_name()
            .filter(|_| self.git_dir != self.common_dir)?;
        Some(name.to_string_lossy().into_owned())
    }

    /// The git folder of the worktree with that name. It is gone once git has removed the worktree.
    pub(crate) fn git_dir_of(&self, worktree: Option<&str>) -> PathBuf {
        worktree.map_or(self.common_dir.clone(), |name| {
            self.common_dir.join("worktrees").join(name)
        })
    }

    /// The same, but each child leaves a trace in `folder` by which `end_survivors` finds it.
    pub(crate) fn leashed(&self, folder: &Path) -> Self {
        Self {
            leash: Some(folder.to_owned()),
            ..self.clone()
        }
    }

    /// The same, for putting things back: neither a cancel nor a hook may stop that.
    pub(crate) fn unstoppable(&self) -> Self {
        Self {
            caller: self.caller.uncancellable(),
            hooks: false,
            ..self.clone()
        }
    }

    fn command(&self, name: &'static str) -> Invocation<'_> {
        let invocation = Invocation::new(&self.program, &self.root, &self.caller, name);
        let invocation = invocation
            .repository(&self.git_dir, &self.root)
            .objects(self.objects.as_deref())
            .leash(self.leash.as_deref());
        if self.hooks {
            invocation
        } else {
            invocation.without_hooks()
        }
    }
}

fn not_usable(cwd: &Path, complaint: &str) -> Error {
    if complaint.contains("not a git repository")
        || complaint.contains("must be run in a work tree")
    {
        let message = format!("{} is not in a git worktree.", cwd.display());
        return Code::NotARepository.refused(
            message,
            "Go to the project's folder, or run `git init` and commit.",
        );
    }
    let message = format!(
        "Git will not work in {}: {}",
        cwd.display(),
        complaint.trim()
    );
    Code::RepositoryUnusable.refused(message, "Do as git says, until `git status` works there.")
}

fn unexpected_output(command: &str) -> Error {
    let message = format!("The output of `git {command}` is not as expected.");
    Code::GitOutput.failed(
        message,
        "Check that `git` on your PATH is git itself, and not a wrapper that prints.",
    )
}
