//! What a move cannot put right, and so has to say.

use super::plan::Plan;
use crate::error::Result;
use crate::worktree::Worktree;
use crate::worktree::snapshot::disk::Disk;

impl Worktree<'_> {
    pub(crate) fn caveats(&self, plan: &Plan) -> Result<Vec<String>> {
        let (mut caveats, mut disk, mut changes_sparseness) =
            (Vec::new(), Disk::new(&self.git.root), false);
        for (path, slot) in plan
            .slots
            .iter()
            .filter_map(|(path, slot)| Some((path, slot.as_ref()?)))
        {
            let present = plan.now.index.slot(path);
            if slot.entry.is_submodule() && present.is_none() && !disk.is_repository(path)? {
                caveats.push(format!(
                    "The submodule {path} comes back empty. `git submodule update --init` fills it."
                ));
            }
            changes_sparseness |=
                present.is_some_and(|present| present.skip_worktree != slot.skip_worktree);
        }
        if changes_sparseness && self.git.git_dir.join("info/sparse-checkout").exists() {
            let caveat = "The sparse checkout's files go back, and its settings do not. \
                          If those were changed, set them again with `git sparse-checkout`.";
            caveats.push(caveat.into());
        }
        Ok(caveats)
    }
}
