//! What git finds changed, untracked and ignored.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use bstr::ByteSlice;

use super::names::nul_fields;
use super::process::Invocation;
use super::{Entry, Git, Head, ObjectId, RefName, RepoPath, unexpected_output};
use crate::error::{Code, Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Status {
    pub(crate) head: Head,
    pub(crate) tracked: BTreeMap<RepoPath, Tracked>,
    pub(crate) untracked: BTreeMap<RepoPath, Untracked>,
    /// Those of the ignored paths that are no folders.
    pub(crate) ignored_files: BTreeSet<RepoPath>,
}

/// A path that differs between HEAD and the index, or between the index and the disk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Tracked {
    Staged { in_head: Option<Entry> },
    Unstaged,
    Unmerged,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Untracked {
    File,
    Repository,
    Ignored,
}

/// Whether git may take the word of the user's `core.fsmonitor`.
#[derive(Clone, Copy)]
pub(crate) enum Monitor {
    Trusted,
    Off,
}

impl Git {
    pub(crate) fn status(&self, monitor: Monitor) -> Result<Status> {
        let status = match monitor {
            Monitor::Trusted => self.monitored_command("status"),
            Monitor::Off => self.command("status"),
        };
        self.read_status(status, [])
    }

    /// As if `core.ignoreCase` were off.
    pub(crate) fn status_minding_case(&self) -> Result<Status> {
        self.read_status(self.command("status").config("core.ignoreCase=false"), [])
    }

    /// The status of `paths` alone. `index` needs only the entries that bear on them, which spares git the rest.
    pub(crate) fn status_of(&self, paths: &BTreeSet<RepoPath>, index: &Path) -> Result<Status> {
        // No path at all would mean every path. This one matches nothing.
        let nothing = RepoPath::new(".git");
        self.read_status(
            self.command("status").private_index(index),
            paths.iter().chain([&nothing]),
        )
    }

    fn read_status<'a>(
        &self,
        status: Invocation,
        paths: impl IntoIterator<Item = &'a RepoPath>,
    ) -> Result<Status> {
        let pathspec = |path: &RepoPath| {
            RepoPath::new([b":(literal)", path.as_bytes()].concat()).to_os_string()
        };
        let output = status
            .config("core.trustctime=true")
            .config("core.checkStat=default")
            .config("core.untrackedCache=false")
            .config("core.safecrlf=false")
            .args([
                "--porcelain=v2",
                "-z",
                "--branch",
                "--no-ahead-behind",
                "--no-renames",
                "--no-show-stash",
            ])
            .args([
                "--untracked-files=all",
                "--ignored=matching",
                "--ignore-submodules=dirty",
                "--",
            ])
            .args(paths.into_iter().map(pathspec))
            .run()?;
        let mut status = parse(&output, &self.null_id())?;
        // Git's words for "no branch" are in brackets, and are valid branch names too.
        if status
            .head
            .branch
            .as_ref()
            .is_some_and(|branch| branch.short().starts_with('('))
        {
            status.head.branch = self.current_branch()?;
        }
        Ok(status)
    }
}

pub(super) fn parse(output: &[u8], null_id: &ObjectId) -> Result<Status> {
    let malformed = || unexpected_output("status");
    let (mut commit, mut branch) = (None, None);
    let (mut tracked, mut untracked) = (BTreeMap::new(), BTreeMap::new());
    let mut ignored_files = BTreeSet::new();
    for record in nul_fields(output) {
        let (kind, rest) = record.split_once_str(" ").ok_or_else(malformed)?;
        match kind {
            b"#" => match rest.split_once_str(" ") {
                Some((b"branch.oid", b"(initial)")) => commit = Some(null_id.clone()),
                Some((b"branch.oid", id)) => commit = ObjectId::parse(id),
                Some((b"branch.head", name)) => branch = Some(RefName::branch(name)),
                _ => {}
            },
            b"1" => {
                let fields: Vec<_> = rest.splitn_str(8, " ").collect();
                let [state, _, mode, _, _, id, _, path] = fields[..] else {
                    return Err(malformed());
                };
                let in_head = Entry::parse(mode, id).ok_or_else(malformed)?;
                let found = if state.starts_with(b".") {
                    Tracked::Unstaged
                } else {
                    Tracked::Staged { in_head }
                };
                tracked.insert(RepoPath::new(path), found);
            }
            b"u" => {
                let path = rest.splitn_str(10, " ").nth(9).ok_or_else(malformed)?;
                tracked.insert(RepoPath::new(path), Tracked::Unmerged);
            }
            b"?" | b"!" => {
                let folder = rest.strip_suffix(b"/");
                let found = match (kind, folder) {
                    (b"!", _) => Untracked::Ignored,
                    (_, Some(_)) => Untracked::Repository,
                    (_, None) => Untracked::File,
                };
                if found == Untracked::Ignored && folder.is_none() {
                    ignored_files.insert(RepoPath::new(rest));
                }
                untracked.insert(RepoPath::new(folder.unwrap_or(rest)), found);
            }
            _ => return Err(malformed()),
        }
    }
    Ok(Status {
        head: Head {
            commit: commit.ok_or_else(malformed)?,
            branch,
        },
        tracked,
        untracked,
        ignored_files,
    })
}

pub(crate) fn no_commit() -> Error {
    Code::NoCommit.refused(
        "This branch has no commit yet.",
        "Make one: `git commit --allow-empty -m start`.",
    )
}
