//! Questions about commits.

use std::collections::BTreeMap;
use std::sync::Mutex;

use bstr::ByteSlice;
use jiff::Timestamp;
use pi_refactor_protocol::Commit;

use super::names::nul_fields;
use super::{Entry, Git, ObjectId, RepoPath, unexpected_output};
use crate::error::Result;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TreeChange {
    pub(crate) old: Option<Entry>,
    pub(crate) new: Option<Entry>,
}

#[derive(Default)]
pub(super) struct CommitList {
    /// Newest first.
    pub(super) commits: Vec<Commit>,
    /// The ids of their parents that are not among them.
    pub(super) boundary: Vec<String>,
}

type TreeChanges = BTreeMap<RepoPath, TreeChange>;

/// A move asks how HEAD came to differ from a commit, and then how to go back.
#[derive(Default)]
pub(super) struct LastDiff(Mutex<Option<(ObjectId, ObjectId, TreeChanges)>>);

impl LastDiff {
    fn recall(&self, old: &ObjectId, new: &ObjectId) -> Option<TreeChanges> {
        let last = self.0.lock().ok()?;
        let (from, to, changes) = last.as_ref()?;
        let mut changes = [(old, new), (new, old)]
            .contains(&(from, to))
            .then(|| changes.clone())?;
        for change in changes.values_mut().filter(|_| from != old) {
            std::mem::swap(&mut change.old, &mut change.new);
        }
        Some(changes)
    }

    fn remember(&self, old: &ObjectId, new: &ObjectId, changes: &TreeChanges) {
        const MOST_CHANGES: usize = 5_000;
        if changes.len() <= MOST_CHANGES
            && let Ok(mut last) = self.0.lock()
        {
            *last = Some((old.clone(), new.clone(), changes.clone()));
        }
    }
}

impl Git {
    /// `revision` may be anything that a user typed.
    pub(crate) fn resolve_commit(&self, revision: &str) -> Result<Option<ObjectId>> {
        let resolve = |revision: &str| -> Result<Option<ObjectId>> {
            let output = self
                .command("rev-parse")
                .args(["--quiet", "--verify", "--end-of-options", revision])
                .output()?;
            Ok(ObjectId::parse(output.stdout.trim()).filter(|_| output.status.success()))
        };
        if revision.contains('\0') {
            return Ok(None);
        }
        // In two steps, as a suffix would become part of a search such as `:/text`.
        resolve(revision)?.map_or(Ok(None), |object| resolve(&format!("{object}^{{commit}}")))
    }

    pub(crate) fn tree_changes(
        &self,
        old: &ObjectId,
        new: &ObjectId,
    ) -> Result<BTreeMap<RepoPath, TreeChange>> {
        if old == new {
            return Ok(BTreeMap::new());
        }
        if let Some(changes) = self.last_diff.recall(old, new) {
            return Ok(changes);
        }
        // With no index to read, git starts at once in a repository of any size.
        let diff = self
            .command("diff-tree")
            .private_index(&self.git_dir.join("pi-refactor/no-index"));
        let diff = diff.args([
            "-r",
            "-z",
            "--raw",
            "--no-abbrev",
            "--no-renames",
            "--ignore-submodules=none",
        ]);
        let changes = parse_changes(
            &diff
                .args([old, new].map(|it| self.tree_ish(it).to_string()))
                .arg("--")
                .run()?,
        )?;
        self.last_diff.remember(old, new, &changes);
        Ok(changes)
    }

    /// Git knows it, whether or not the repository has it.
    pub(crate) fn empty_tree(&self) -> ObjectId {
        self.hash_object("tree", b"")
    }

    /// What to give git for that commit's tree.
    pub(crate) fn tree_ish(&self, commit: &ObjectId) -> ObjectId {
        if commit.is_null() {
            self.empty_tree()
        } else {
            commit.clone()
        }
    }

    /// The commits that `tip` has and `base` lacks, newest first.
    pub(crate) fn commits_between(&self, base: &ObjectId, tip: &ObjectId) -> Result<Vec<Commit>> {
        if base == tip {
            return Ok(Vec::new());
        }
        Ok(self.list_commits(base, tip, None)?.commits)
    }

    pub(crate) fn is_on_a_branch(&self, commit: &ObjectId) -> Result<bool> {
        let own = self.list_commits(&self.null_id(), commit, Some("--branches"))?;
        Ok(own.commits.is_empty())
    }

    /// `excluded` names more commits to leave out.
    pub(super) fn list_commits(
        &self,
        base: &ObjectId,
        tip: &ObjectId,
        excluded: Option<&str>,
    ) -> Result<CommitList> {
        if tip.is_null() {
            return Ok(CommitList::default());
        }
        let base = (!base.is_null()).then_some(base.as_str());
        let range = [tip.as_str(), "--not"]
            .into_iter()
            .chain(base)
            .chain(excluded);
        let list = self.command("rev-list").args([
            "--no-commit-header",
            "--encoding=UTF-8",
            "--boundary",
            "--format=%m%H %s",
        ]);
        let output = list.args(range).arg("--").run()?;
        let mut listed = CommitList::default();
        for line in output.to_str_lossy().lines() {
            let Some((marked, subject)) = line.split_once(' ') else {
                continue;
            };
            match marked.split_at_checked(1) {
                Some(("-", id)) => listed.boundary.push(id.into()),
                Some((">", id)) => listed.commits.push(Commit {
                    id: id.into(),
                    subject: subject.into(),
                }),
                _ => return Err(unexpected_output("rev-list")),
            }
        }
        Ok(listed)
    }

    /// Where HEAD was at `time`, or with no time before its last move, if the reflog knows.
    pub(crate) fn earlier_head(&self, time: Option<Timestamp>) -> Result<Option<ObjectId>> {
        let when = time.map_or("1".into(), |time| {
            time.strftime("%Y-%m-%d %H:%M:%S +0000").to_string()
        });
        self.resolve_commit(&format!("HEAD@{{{when}}}"))
    }
}

pub(super) fn parse_changes(output: &[u8]) -> Result<BTreeMap<RepoPath, TreeChange>> {
    let mut fields = nul_fields(output);
    let mut changes = BTreeMap::new();
    while let Some(summary) = fields.next() {
        let change = parse_change(summary).zip(fields.next());
        let (change, path) = change.ok_or_else(|| unexpected_output("diff-tree"))?;
        changes.insert(RepoPath::new(path), change);
    }
    Ok(changes)
}

fn parse_change(summary: &[u8]) -> Option<TreeChange> {
    let fields: Vec<_> = summary.strip_prefix(b":")?.split_str(" ").collect();
    let [old_mode, new_mode, old_id, new_id, _] = fields[..] else {
        return None;
    };
    Some(TreeChange {
        old: Entry::parse(old_mode, old_id)?,
        new: Entry::parse(new_mode, new_id)?,
    })
}
