//! What git's rules say of paths: ignored, outside a sparse checkout, or a submodule that differs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::names::{nul_fields, nul_separated};
use super::{Entry, Git, RepoPath};
use crate::error::Result;

pub(crate) const IGNORE: &str = ".gitignore";
pub(crate) const ATTRIBUTES: &str = ".gitattributes";

impl Git {
    /// Those that the `.gitignore` files of `work_tree` ignore, tracked or not. A folder must exist there.
    pub(crate) fn ignored(
        &self,
        paths: &BTreeSet<RepoPath>,
        work_tree: &Path,
    ) -> Result<BTreeSet<RepoPath>> {
        if paths.is_empty() {
            return Ok(BTreeSet::new());
        }
        // The leading `./` keeps a name such as `:(top)x` from being read as pathspec magic.
        let line = |path: &RepoPath| [b"./", path.as_bytes(), b"\0"].concat();
        let check =
            self.command("check-ignore")
                .work_tree(work_tree)
                .args(["--no-index", "-z", "--stdin"]);
        let output = check
            .input(paths.iter().flat_map(line).collect::<Vec<_>>())
            .query()?
            .unwrap_or_default();
        Ok(nul_fields(&output)
            .filter_map(|path| path.strip_prefix(b"./"))
            .map(RepoPath::new)
            .collect())
    }

    /// Those that a sparse checkout leaves off the disk. Git before 2.41 cannot say, which counts as none.
    pub(crate) fn outside_sparse_checkout(
        &self,
        mut paths: BTreeSet<RepoPath>,
    ) -> Result<BTreeSet<RepoPath>> {
        if paths.is_empty() || !self.config.is_enabled("core.sparseCheckout", false) {
            return Ok(BTreeSet::new());
        }
        let inside = self
            .command("sparse-checkout")
            .args(["check-rules", "-z"])
            .input(nul_separated(&paths))
            .output()?;
        if !inside.status.success() {
            return Ok(BTreeSet::new());
        }
        for path in nul_fields(&inside.stdout) {
            paths.remove(path);
        }
        Ok(paths)
    }

    /// Those whose checkout has changes, or is at another commit than the entry's.
    pub(crate) fn changed_submodules(
        &self,
        entries: &BTreeMap<RepoPath, Entry>,
        index: &Path,
    ) -> Result<Vec<RepoPath>> {
        if entries.is_empty() {
            return Ok(Vec::new());
        }
        self.write_index_of(entries, index)?;
        let diff = self.command("diff-files").private_index(index);
        let output = diff
            .args([
                "--name-only",
                "-z",
                "--diff-filter=M",
                "--ignore-submodules=none",
            ])
            .run()?;
        Ok(nul_fields(&output).map(RepoPath::new).collect())
    }
}
