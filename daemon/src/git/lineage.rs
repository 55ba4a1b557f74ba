//! What the paths hold in each of several commits.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use bstr::ByteSlice;

use super::history::{TreeChange, parse_changes};
use super::{Git, ObjectId, RepoPath, unexpected_output};
use crate::error::Result;

impl Git {
    /// How each commit differs from the one before it in the list, from a single git command.
    pub(crate) fn changes_along(
        &self,
        commits: &[ObjectId],
    ) -> Result<Vec<BTreeMap<RepoPath, TreeChange>>> {
        if commits.len() < 2 {
            return Ok(Vec::new());
        }
        if commits.iter().any(ObjectId::is_null) {
            let pairs = commits.windows(2);
            return pairs.map(|it| self.tree_changes(&it[0], &it[1])).collect();
        }
        // Git takes the second commit of a line for the first one's parent.
        let pairs: String = commits
            .windows(2)
            .map(|pair| format!("{} {}\n", pair[1], pair[0]))
            .collect();
        let output = self
            .command("diff-tree")
            .private_index(&self.git_dir.join("pi-refactor/no-index"))
            .args([
                "--stdin",
                "--always",
                "-r",
                "-z",
                "--raw",
                "--no-abbrev",
                "--no-renames",
            ])
            .arg("--ignore-submodules=none")
            .input(pairs)
            .run()?;

        let mut diffs: Vec<Vec<u8>> = Vec::new();
        let mut fields = output.split_inclusive(|byte| *byte == 0);
        while let Some(field) = fields.next() {
            match diffs.last_mut() {
                Some(diff) if field.starts_with(b":") => {
                    diff.extend(field);
                    diff.extend(fields.next().unwrap_or_default());
                }
                // The commit's own id heads its changes.
                _ => diffs.push(Vec::new()),
            }
        }
        if diffs.len() + 1 != commits.len() {
            return Err(unexpected_output("diff-tree"));
        }
        diffs.iter().map(|diff| parse_changes(diff)).collect()
    }

    /// Adds the file's bytes as a blob, through the filters that `path` has.
    pub(crate) fn write_blob_as(&self, path: &RepoPath, file: &Path) -> Result<ObjectId> {
        let mut as_path = OsString::from("--path=");
        as_path.push(path.to_os_string());
        let hash = self.command("hash-object").config("core.safecrlf=false");
        let output = hash.arg("-w").arg(as_path).arg("--").arg(file).run()?;
        ObjectId::parse(output.trim()).ok_or_else(|| unexpected_output("hash-object"))
    }
}
