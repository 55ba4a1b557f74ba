//! What git's rules say of paths: ignored, outside a sparse checkout, or a submodule that differs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::names::{nul_fields, nul_separated};
use super::{Entry, Git, RepoPath};
use crate::error::Result;
use crate::system::Memo;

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

    /// The tracked files that git may call clean though they hold more than it has, such as a notebook's output.
    pub(crate) fn filtered_files(
        &self,
        memo: &mut Memo<Arc<[RepoPath]>>,
    ) -> Result<Arc<[RepoPath]>> {
        let filters = self.config.lossy_filters();
        if filters.is_empty() {
            return Ok(Arc::default());
        }
        let grounds = || {
            let mut files = self.config.files(&self.root, &self.caller.environment);
            files.extend(self.global_attributes());
            files.extend([self.index_file(), self.root.join(ATTRIBUTES)]);
            Some(files)
        };
        memo.get(grounds, || {
            let pathspecs = filters.iter().map(|name| format!(":(attr:filter={name})"));
            let list = self.command("ls-files").args(["-z", "--"]).args(pathspecs);
            Ok(nul_fields(&list.run()?).map(RepoPath::new).collect())
        })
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
