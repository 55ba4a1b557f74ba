//! Whole trees, and the differences between two of them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use bstr::ByteSlice;
use pi_refactor_protocol::DiffText;
use tempfile::NamedTempFile;

use super::names::c_quoted;
use super::{Entry, Git, NewCommit, ObjectId, Parent, RepoPath, unexpected_output};
use crate::error::{Attempted, Result};

/// Every file, link and submodule of a tree.
pub(crate) type Listing = BTreeMap<RepoPath, Entry>;

impl Git {
    pub(crate) fn listing(&self, commit: &ObjectId) -> Result<Listing> {
        let added = self.tree_changes(&self.empty_tree(), commit)?.into_iter();
        Ok(added
            .filter_map(|(path, change)| Some((path, change.new?)))
            .collect())
    }

    /// A commit on `parent` that holds `wanted`, or `parent` itself if it does. No ref holds a new one yet.
    pub(crate) fn commit_listing(
        &self,
        parent: &ObjectId,
        wanted: &Listing,
        message: &str,
    ) -> Result<ObjectId> {
        let present = self.listing(parent)?;
        let differing = present
            .keys()
            .chain(wanted.keys())
            .filter(|path| present.get(*path) != wanted.get(*path));
        let changes: BTreeMap<_, _> = differing
            .map(|path| (path.clone(), wanted.get(path).cloned()))
            .collect();
        if changes.is_empty() && !parent.is_null() {
            return Ok(parent.clone());
        }
        let commit = NewCommit {
            message: message.into(),
            parents: vec![Parent::Existing(parent.clone())],
            changes,
        };
        Ok(self.write_commits(&[commit], &[])?.remove(0))
    }

    /// The same, but new objects go into `folder`. Git reads them with that as its `GIT_OBJECT_DIRECTORY`.
    pub(crate) fn writing_to(&self, folder: &Path) -> Result<Self> {
        let own = self.common_dir.join("objects");
        let line = c_quoted(own.as_os_str().as_encoded_bytes()) + "\n";
        fs::create_dir(folder.join("info"))
            .and_then(|()| fs::write(folder.join("info/alternates"), line))
            .attempted("write in", folder)?;
        Ok(Self {
            objects: Some(folder.to_owned()),
            ..self.clone()
        })
    }

    /// Its objects are loose and hold no time, so the same listing adds nothing again.
    pub(crate) fn write_tree(&self, listing: &Listing) -> Result<ObjectId> {
        let index = NamedTempFile::new_in(&self.git_dir).attempted("write in", &self.git_dir)?;
        self.write_index_of(listing, index.path())?;
        let write = self.command("write-tree").private_index(index.path());
        let output = write.arg("--missing-ok").run()?;
        ObjectId::parse(output.trim()).ok_or_else(|| unexpected_output("write-tree"))
    }

    /// `None` if they share no history.
    pub(crate) fn merge_base(&self, one: &ObjectId, other: &ObjectId) -> Result<Option<ObjectId>> {
        if one.is_null() || other.is_null() {
            return Ok(None);
        }
        let output = self
            .command("merge-base")
            .args([one.as_str(), other.as_str()])
            .query()?;
        Ok(output.and_then(|output| ObjectId::parse(output.trim())))
    }

    pub(crate) fn diff_text(
        &self,
        old: &ObjectId,
        new: &ObjectId,
        form: DiffText,
    ) -> Result<String> {
        Ok(self.diff(old, new, form)?.to_str_lossy().into_owned())
    }

    pub(crate) fn diff(&self, old: &ObjectId, new: &ObjectId, form: DiffText) -> Result<Vec<u8>> {
        let form = match form {
            DiffText::Patch => "--binary",
            DiffText::Stat => "--stat",
        };
        let diff =
            self.command("diff-tree")
                .args(["-r", "-M", "--no-ext-diff", "--no-textconv", form]);
        diff.args([old, new].map(|it| self.tree_ish(it).to_string()))
            .arg("--")
            .run()
    }
}
