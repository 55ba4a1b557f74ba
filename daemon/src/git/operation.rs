//! Git operations that are half done. Their state is some files in the git folder, and some refs.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use super::{Git, ObjectId, RefName};
use crate::error::{Code, Result};

/// What marks it in the git folder, its name, and the command that ends it. The more specific come first.
const OPERATIONS: [(&str, &str, &str); 8] = [
    ("rebase-apply/applying", "A `git am`", "git am --abort"),
    ("rebase-apply", "A rebase", "git rebase --abort"),
    ("rebase-merge", "A rebase", "git rebase --abort"),
    ("MERGE_HEAD", "A merge", "git merge --abort"),
    (
        "CHERRY_PICK_HEAD",
        "A cherry-pick",
        "git cherry-pick --abort",
    ),
    ("REVERT_HEAD", "A revert", "git revert --abort"),
    (
        "sequencer/todo",
        "A paused series of cherry-picks or reverts",
        "git cherry-pick --quit",
    ),
    ("BISECT_START", "A bisect", "git bisect reset"),
];

/// The files and folders in the git folder that hold an operation's state.
pub(crate) const OPERATION_FILES: [&str; 15] = [
    "rebase-apply",
    "rebase-merge",
    "sequencer",
    "MERGE_HEAD",
    "MERGE_MODE",
    "MERGE_MSG",
    "MERGE_RR",
    "SQUASH_MSG",
    "BISECT_ANCESTORS_OK",
    "BISECT_FIRST_PARENT",
    "BISECT_LOG",
    "BISECT_NAMES",
    "BISECT_RUN",
    "BISECT_START",
    "BISECT_TERMS",
];

/// These are refs, so not always files.
pub(super) const REFS: [&str; 6] = [
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "REBASE_HEAD",
    "MERGE_AUTOSTASH",
    "BISECT_EXPECTED_REV",
    "BISECT_HEAD",
];

const REF_FOLDERS: [&str; 2] = ["refs/rewritten", "refs/bisect"];

impl Git {
    pub(crate) fn refuse_during_operation(&self) -> Result<()> {
        match self.operation()? {
            None => Ok(()),
            Some((name, way_out)) => Err(Code::OperationInProgress.refused(
                format!("{name} is in progress."),
                format!("Finish it, or run `{way_out}`."),
            )),
        }
    }

    /// Its name, and the command that ends it.
    pub(crate) fn operation(&self) -> Result<Option<(&'static str, &'static str)>> {
        for (mark, name, way_out) in OPERATIONS {
            if self.has_mark(mark)? {
                return Ok(Some((name, way_out)));
            }
        }
        Ok(None)
    }

    pub(crate) fn operation_refs(&self) -> Result<BTreeMap<RefName, ObjectId>> {
        let mut refs = self.refs(&REF_FOLDERS.map(RefName::new))?;
        for (name, commit) in REFS.into_iter().zip(self.look_up_commits(REFS)?) {
            refs.extend(commit.map(|commit| (RefName::new(name), commit)));
        }
        Ok(refs)
    }

    /// The fewest commits whose history has all that `words` name. Most words may name none.
    pub(crate) fn tips_among<'a>(
        &self,
        words: impl IntoIterator<Item = &'a str>,
    ) -> Result<BTreeSet<ObjectId>> {
        let commits: BTreeSet<_> = self.look_up_commits(words)?.into_iter().flatten().collect();
        if commits.len() < 2 {
            return Ok(commits);
        }
        let reduce = self.command("merge-base").arg("--independent");
        let tips = reduce.args(commits.iter().map(ObjectId::as_str)).run()?;
        Ok(tips.lines().filter_map(ObjectId::parse).collect())
    }

    pub(crate) fn look_up_commits<'a>(
        &self,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<Vec<Option<ObjectId>>> {
        let questions: String = names
            .into_iter()
            .map(|it| format!("{it}^{{commit}}\n"))
            .collect();
        let look_up = self.command("cat-file").arg("--batch-check=%(objectname)");
        let answers = look_up.without_fetching().input(questions).run()?;
        Ok(answers.lines().map(ObjectId::parse).collect())
    }

    fn has_mark(&self, mark: &str) -> Result<bool> {
        if !REFS.contains(&mark) {
            return Ok(self.git_dir.join(mark).exists());
        }
        match self.own_ref_files() {
            Some(folder) => Ok(folder.join(mark).exists()),
            None => Ok(self.resolve_commit(mark)?.is_some()),
        }
    }
}
