//! The only place that runs `git`, or reads and writes its files. It knows no snapshot, host or packet.

mod ancestry;
mod branch;
mod child_lock;
mod commits;
mod config;
mod departure;
mod discovery;
#[cfg(fuzzing)]
pub(crate) mod fuzzing;
mod history;
mod index;
mod lfs;
mod lineage;
mod names;
mod objects;
mod operation;
mod packs;
mod partial;
mod process;
mod program;
mod ref_storage;
mod refs;
mod rules;
mod stand_in;
mod stash_list;
mod status;
mod trees;
mod worktrees;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use ancestry::{Ancestor, Ancestry, Arrival};
pub(crate) use child_lock::end_survivors;
pub(crate) use commits::{NewCommit, Parent};
use config::Config;
pub(crate) use config::GlobalRules;
pub(crate) use departure::Departure;
pub(crate) use discovery::real_folder;
pub(crate) use history::TreeChange;
pub(crate) use index::{Index, IndexChange, Slot, Stages};
pub(crate) use names::{Entry, Head, ObjectId, RefName, RepoPath};
pub(crate) use objects::is_safe_everywhere;
pub(crate) use operation::OPERATION_FILES;
pub(crate) use packs::BareRepository;
use process::Invocation;
pub(crate) use refs::RefMove;
pub(crate) use rules::{ATTRIBUTES, IGNORE};
pub(crate) use stand_in::{DEPENDENCY_FOLDERS, Kind, StandIn};
pub(crate) use stash_list::{LIST as STASH_LIST, StashEntry};
pub(crate) use status::{Monitor, Status, Tracked, Untracked, no_commit};
pub(crate) use trees::Listing;

use crate::caller::Caller;
use crate::error::{Code, Error};

/// One worktree of a repository, and the requester for whom git runs there.
#[derive(Clone)]
pub(crate) struct Git {
    pub(crate) root: PathBuf,
    pub(crate) git_dir: PathBuf,
    pub(crate) common_dir: PathBuf,
    pub(crate) kind: Kind,
    pub(crate) caller: Caller,
    /// As the request began.
    pub(crate) config: Arc<Config>,
    last_diff: Arc<history::LastDiff>,
    /// The bytes in an object id.
    id_length: usize,
    program: PathBuf,
    child_locks: Option<PathBuf>,
    hooks: bool,
    /// Where new objects go, if not into the repository.
    objects: Option<PathBuf>,
}

impl Git {
    fn new(found: discovery::Discovered, program: PathBuf, caller: &Caller) -> Self {
        Self {
            root: found.root,
            git_dir: found.git_dir,
            common_dir: found.common_dir,
            kind: Kind::Repository,
            caller: caller.clone(),
            config: found.config,
            last_diff: Arc::default(),
            id_length: found.id_length,
            program,
            child_locks: None,
            hooks: true,
            objects: None,
        }
    }

    pub(crate) fn null_id(&self) -> ObjectId {
        ObjectId::from_raw(&vec![0; self.id_length])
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
    pub(crate) fn locking_children_in(&self, folder: &Path) -> Self {
        Self {
            child_locks: Some(folder.to_owned()),
            ..self.clone()
        }
    }

    pub(crate) fn without_hooks(&self) -> Self {
        Self {
            hooks: false,
            ..self.clone()
        }
    }

    /// The same, for putting things back: neither a cancel nor a hook may stop that.
    pub(crate) fn unstoppable(&self) -> Self {
        Self {
            caller: self.caller.uncancellable(),
            ..self.without_hooks()
        }
    }

    /// No monitor's word is taken for a file.
    fn command(&self, name: &'static str) -> Invocation<'_> {
        self.monitored_command(name).config("core.fsmonitor=false")
    }

    fn monitored_command(&self, name: &'static str) -> Invocation<'_> {
        let invocation = Invocation::new(&self.program, &self.root, &self.caller, name);
        // The index's flags are read as they are written.
        let invocation = invocation
            .config("sparse.expectFilesOutsideOfPatterns=true")
            .knowing_hooks(self.config.hook_names().collect());
        let invocation = invocation
            .repository(&self.git_dir, &self.root)
            .objects(self.objects.as_deref())
            .child_locks(self.child_locks.as_deref());
        if self.hooks {
            invocation
        } else {
            invocation.without_hooks()
        }
    }
}

fn unexpected_output(command: &str) -> Error {
    let message = format!("The output of `git {command}` is not as expected.");
    Code::GitOutput.failed(
        message,
        "Check that `git` on your PATH is git itself, and not a wrapper that prints.",
    )
}
