//! A snapshot as `git add --all` would have seen it. It needs only the store and the snapshot's commit.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::Path;

use super::{Content, Snapshot};
use crate::error::{Attempted, Result};
use crate::git::{Listing, RepoPath};
use crate::worktree::Worktree;
use crate::worktree::moves::rule_files::{self, ATTRIBUTES};

impl Worktree<'_> {
    /// Adds the snapshot's files to the repository, through its filters. A `withheld` path stays as its commit has it.
    pub(crate) fn listing_of(
        &self,
        snapshot: &Snapshot,
        withheld: impl Fn(&RepoPath) -> bool,
    ) -> Result<Listing> {
        let mut listing = self.git.listing(&snapshot.head.commit)?;
        let is_flagged = |path: &RepoPath| {
            snapshot
                .flags
                .as_ref()
                .is_some_and(|flags| flags.contains_key(path))
        };
        let mut staged_only = Vec::new();
        for (path, staged) in snapshot.staged.iter().filter(|(path, _)| !withheld(path)) {
            let Some(staged) = staged else {
                listing.remove(path);
                continue;
            };
            listing.insert(path.clone(), staged.entry.clone());
            if let Some(copy) = staged
                .copy
                .filter(|_| is_flagged(path) || !snapshot.files.contains_key(path))
            {
                // `git gc` may have deleted the blob.
                let file = self.scratch_folder()?.join("blob");
                let mut sink = File::create(&file).attempted("write", &file)?;
                self.store
                    .copy_blob(copy, &mut sink)?
                    .attempted("write", &file)?;
                staged_only.push(file);
            }
        }
        self.git.write_blobs(&staged_only)?;

        let mut paths = Vec::new();
        for (path, content) in snapshot
            .files
            .iter()
            .filter(|(path, _)| !withheld(path) && !is_flagged(path))
        {
            if *content == Content::Absent {
                listing.remove(path);
            } else if listing.contains_key(path) || path.root_among(&snapshot.uncaptured).is_none()
            {
                paths.push(path.clone());
            }
        }
        let mut needed = rule_files::above(&paths, ATTRIBUTES);
        needed.extend(paths.iter().cloned());
        let known = needed
            .iter()
            .filter_map(|path| Some((path.clone(), listing.get(path)?.clone())))
            .collect();
        let scratch = self.scratch_folder()?;
        self.lay_out(snapshot, &needed, &scratch.join("files"))?;
        listing.extend(self.git.add_files(
            &paths,
            &known,
            &scratch.join("files"),
            &scratch.join("index"),
        )?);
        Ok(listing)
    }

    fn lay_out(&self, snapshot: &Snapshot, paths: &BTreeSet<RepoPath>, top: &Path) -> Result<()> {
        let files = paths
            .iter()
            .filter_map(|path| snapshot.files.get_key_value(path));
        let mut files: Vec<_> = files
            .filter(|(path, content)| content.is_present() && path.stays_inside())
            .collect();
        // Links come last, so that nothing is written through one.
        files.sort_by_key(|(_, content)| content.blob().is_none());
        for (path, content) in &files {
            self.git.caller.check_cancelled()?;
            fs::create_dir_all(path.parent().under(top)).attempted("write in", top)?;
            self.write_stored(content, &path.under(top))?;
        }
        self.link_neighbours(
            &files
                .iter()
                .flat_map(|(path, _)| path.ancestors().chain([RepoPath::ROOT]))
                .collect(),
            top,
        )
    }
}
