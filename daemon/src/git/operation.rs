//! Git operations that are half done. No snapshot could bring their state back.

use super::Git;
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

/// These are refs, so not always files.
const REFS: [&str; 2] = ["CHERRY_PICK_HEAD", "REVERT_HEAD"];

impl Git {
    pub(crate) fn refuse_during_operation(&self) -> Result<()> {
        for (mark, name, way_out) in OPERATIONS {
            if self.has_mark(mark)? {
                let hint = format!("Finish it, or run `{way_out}`.");
                return Err(
                    Code::OperationInProgress.refused(format!("{name} is in progress."), hint)
                );
            }
        }
        Ok(())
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
