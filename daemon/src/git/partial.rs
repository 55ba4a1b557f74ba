//! Objects that the repository lacks: a partial clone has yet to fetch them, or `git gc` has deleted them.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::{Git, ObjectId};
use crate::error::Result;

impl Git {
    pub(crate) fn is_partial_clone(&self) -> bool {
        !self.config.promisors().is_empty()
    }

    pub(crate) fn has_object(&self, id: &ObjectId) -> Result<bool> {
        let look = self.command("cat-file").without_fetching();
        Ok(look.args(["-e", id.as_str()]).output()?.status.success())
    }

    /// Fetches nothing.
    pub(crate) fn missing_blobs(&self, mut ids: BTreeSet<ObjectId>) -> Result<BTreeSet<ObjectId>> {
        if ids.is_empty() {
            return Ok(ids);
        }
        let list = self.command("rev-list").args([
            "--objects",
            "--no-object-names",
            "--missing=allow-any",
            "--ignore-missing",
            "--stdin",
        ]);
        let present = list.input(one_on_each_line(&ids)).run()?;
        for id in present.lines().filter_map(ObjectId::parse) {
            ids.remove(&id);
        }
        Ok(ids)
    }

    /// Asks each remote once for them all, where git would ask for each as it needs it. Gives those still missing.
    pub(crate) fn fetch_blobs(&self, mut ids: BTreeSet<ObjectId>) -> Result<BTreeSet<ObjectId>> {
        for remote in self.config.promisors() {
            if ids.is_empty() {
                break;
            }
            self.caller.report("Fetching files", 0, 0);
            let fetch = self
                .command("fetch")
                .config("fetch.negotiationAlgorithm=noop");
            let fetch = fetch.args([
                "--no-tags",
                "--no-write-fetch-head",
                "--no-auto-gc",
                "--recurse-submodules=no",
                "--filter=blob:none",
                "--stdin",
                "--",
            ]);
            // Whatever needs a blob that did not come will say so.
            fetch
                .arg(remote.to_os_str_lossy())
                .input(one_on_each_line(&ids))
                .output()?;
            ids = self.missing_blobs(ids)?;
        }
        Ok(ids)
    }
}

fn one_on_each_line(ids: &BTreeSet<ObjectId>) -> String {
    ids.iter().map(|id| format!("{id}\n")).collect()
}
