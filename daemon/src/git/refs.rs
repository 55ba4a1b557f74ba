//! Reads refs, and moves them only from the values expected.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::names::nul_fields;
use super::process::Invocation;
use super::{Git, Head, ObjectId, RefName, unexpected_output};
use crate::error::Result;
use crate::system::{fail_point, side_by_side};

/// `None` is a ref that does not exist.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RefMove {
    pub(crate) name: RefName,
    pub(crate) old: Option<ObjectId>,
    pub(crate) new: Option<ObjectId>,
}

impl RefMove {
    pub(crate) fn reversed(&self) -> Self {
        Self {
            name: self.name.clone(),
            old: self.new.clone(),
            new: self.old.clone(),
        }
    }
}

impl Git {
    pub(crate) fn current_branch(&self) -> Result<Option<RefName>> {
        let name = self
            .command("symbolic-ref")
            .args(["--quiet", "HEAD"])
            .query()?;
        Ok(name.map(|name| RefName::new(name.strip_suffix(b"\n").unwrap_or(&name))))
    }

    pub(crate) fn head(&self) -> Result<Head> {
        if let Some(head) = self.plain_head() {
            return Ok(head);
        }
        let commit = || {
            self.command("rev-parse")
                .args(["--quiet", "--verify", "HEAD"])
                .query()
        };
        let (commit, branch) = side_by_side(commit, || self.current_branch());
        let commit = commit?.and_then(|commit| ObjectId::parse(commit.trim()));
        Ok(Head {
            commit: commit.unwrap_or_else(|| self.null_id()),
            branch: branch?,
        })
    }

    /// With no process, where HEAD is a plain file that names a commit, or a branch that is such a file.
    pub(crate) fn plain_head(&self) -> Option<Head> {
        let head = read_line(&self.own_ref_files()?.join("HEAD"))?;
        let Some(short) = head.strip_prefix(b"ref: refs/heads/") else {
            return ObjectId::parse(&head).map(|commit| Head {
                commit,
                branch: None,
            });
        };
        let branch = RefName::branch(short);
        let commit = self.plain_ref(&branch)?;
        Some(Head {
            commit,
            branch: Some(branch),
        })
    }

    /// With no process, where a ref that all worktrees share is a plain file.
    pub(crate) fn plain_ref(&self, name: &RefName) -> Option<ObjectId> {
        let file = self.shared_ref_files()?.join(name.to_os_string());
        ObjectId::parse(&read_line(&file)?)
    }

    /// The refs with these names, or in folders with these names.
    pub(crate) fn refs<'a>(
        &self,
        names: impl IntoIterator<Item = &'a RefName>,
    ) -> Result<BTreeMap<RefName, ObjectId>> {
        let names = names.into_iter().map(RefName::to_os_string);
        let list = self
            .command("for-each-ref")
            .args(["--format=%(objectname) %(refname)", "--"]);
        parse_refs(&list.args(names).run()?)
    }

    /// The refs in those folders, by the dates of what they name, newest first. Aliases of others are left out.
    pub(crate) fn newest_refs(&self, folders: [&str; 3]) -> Result<Vec<(RefName, ObjectId)>> {
        let format = "--format=%(if)%(symref)%(then)%(else)%(objectname) %(refname)%(end)";
        let list = self.command("for-each-ref").without_fetching();
        parse_refs(
            &list
                .args([format, "--sort=-creatordate"])
                .args(folders)
                .run()?,
        )
    }

    /// The branches that other worktrees have checked out, or are rebasing or bisecting.
    pub(crate) fn branches_in_use_elsewhere(
        &self,
        own: Option<&RefName>,
    ) -> Result<BTreeSet<RefName>> {
        let Ok(linked) = self.common_dir.join("worktrees").read_dir() else {
            return Ok(BTreeSet::new());
        };
        let output = self
            .command("worktree")
            .args(["list", "--porcelain", "-z"])
            .run()?;
        let checked_out = nul_fields(&output).filter_map(|field| field.strip_prefix(b"branch "));
        let mut branches: Vec<_> = checked_out.map(RefName::new).collect();
        if let Some(position) = branches.iter().position(|branch| Some(branch) == own) {
            branches.swap_remove(position);
        }
        for git_dir in linked
            .flatten()
            .map(|entry| entry.path())
            .chain([self.common_dir.clone()])
            .filter(|git_dir| *git_dir != self.git_dir)
        {
            let read = |file: &str| {
                std::fs::read(git_dir.join(file))
                    .ok()
                    .map(|name| name.trim().to_vec())
            };
            branches.extend(
                ["rebase-merge/head-name", "rebase-apply/head-name"]
                    .into_iter()
                    .filter_map(read)
                    .map(RefName::new),
            );
            branches.extend(read("BISECT_START").map(RefName::branch));
        }
        Ok(branches.into_iter().collect())
    }

    /// All of them or none.
    pub(crate) fn move_refs<'a>(
        &self,
        moves: impl IntoIterator<Item = &'a RefMove>,
        reason: &str,
    ) -> Result<()> {
        let orders = moves.into_iter().flat_map(|moved| self.move_order(moved));
        self.transact(self.ref_command("update-ref", reason), orders.collect())
    }

    /// Sets refs whatever they held.
    pub(crate) fn set_refs(&self, refs: &BTreeMap<RefName, ObjectId>, reason: &str) -> Result<()> {
        let orders = refs
            .iter()
            .flat_map(|(name, id)| update_order(name, id.as_str(), ""));
        self.transact(self.ref_command("update-ref", reason), orders.collect())
    }

    /// Each only if it still has that value.
    pub(crate) fn delete_refs(
        &self,
        refs: impl IntoIterator<Item = (RefName, ObjectId)>,
    ) -> Result<()> {
        let deletion = |(name, old)| RefMove {
            name,
            old: Some(old),
            new: None,
        };
        let deletions: Vec<_> = refs.into_iter().map(deletion).collect();
        self.move_refs(&deletions, "pi-refactor")
    }

    fn move_order(&self, RefMove { name, old, new }: &RefMove) -> Vec<u8> {
        let value =
            |id: &Option<ObjectId>| id.clone().unwrap_or_else(|| self.null_id()).to_string();
        update_order(name, &value(new), &value(old))
    }

    /// Moves the refs and HEAD in such an order that HEAD names a branch that does not exist only if it is to.
    pub(crate) fn move_head(
        &self,
        from: &Head,
        to: &Head,
        moves: &[RefMove],
        reason: &str,
    ) -> Result<()> {
        self.move_refs(moves.iter().filter(|moved| moved.new.is_some()), reason)?;
        if from.branch != to.branch || (to.branch.is_none() && from.commit != to.commit) {
            self.point_head(to, reason)?;
        }
        self.move_refs(moves.iter().filter(|moved| moved.new.is_none()), reason)
    }

    /// A branch that `head` names must be at its commit already.
    fn point_head(&self, head: &Head, reason: &str) -> Result<()> {
        fail_point("point-head")?;
        let command = match &head.branch {
            Some(branch) => self
                .ref_command("symbolic-ref", reason)
                .arg("HEAD")
                .arg(branch.to_os_string()),
            None => self.ref_command("update-ref", reason).args([
                "--no-deref",
                "HEAD",
                head.commit.as_str(),
            ]),
        };
        command.run().map(drop)
    }

    fn transact(&self, update: Invocation, orders: Vec<u8>) -> Result<()> {
        if orders.is_empty() {
            return Ok(());
        }
        fail_point("update-refs")?;
        // Input that is cut short before `commit` changes nothing.
        update
            .args(["-z", "--stdin"])
            .input([b"start\0", &orders[..], b"commit\0"].concat())
            .run()
            .map(drop)
    }

    pub(super) fn ref_command(&self, name: &'static str, reason: &str) -> Invocation<'_> {
        let patient = self
            .command(name)
            .config("core.filesRefLockTimeout=3000")
            .config("reftable.lockTimeout=3000");
        patient.durable().args(["-m", reason])
    }
}

fn parse_refs<T: FromIterator<(RefName, ObjectId)>>(output: &[u8]) -> Result<T> {
    let parse = |line: &[u8]| {
        let (id, name) = line.split_once_str(" ")?;
        Some((RefName::new(name), ObjectId::parse(id)?))
    };
    let refs: Option<T> = output
        .lines()
        .filter(|it| !it.is_empty())
        .map(parse)
        .collect();
    refs.ok_or_else(|| unexpected_output("for-each-ref"))
}

fn read_line(file: &Path) -> Option<Vec<u8>> {
    file.symlink_metadata().ok().filter(|it| it.is_file())?;
    let mut line = std::fs::read(file).ok()?;
    (line.pop() == Some(b'\n')).then_some(line)
}

fn update_order(name: &RefName, new: &str, old: &str) -> Vec<u8> {
    [
        b"update ",
        name.as_bytes(),
        format!("\0{new}\0{old}\0").as_bytes(),
    ]
    .concat()
}
