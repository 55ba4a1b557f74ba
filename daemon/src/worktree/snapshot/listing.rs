//! A snapshot as `git add --all` would have seen it. It needs only the store and the snapshot's commit.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::Snapshot;
use crate::error::{Attempted, Result};
use crate::git::{ATTRIBUTES, Listing, RepoPath};
use crate::worktree::site::Site;
use crate::worktree::{disk, rule_files};

impl Snapshot {
    /// Adds its files to the repository, through its filters. A `withheld` path stays as its commit has it.
    pub(crate) fn listing(
        &self,
        site: Site,
        withheld: impl Fn(&RepoPath) -> bool,
    ) -> Result<Listing> {
        let mut listing = site.git.listing(&self.head.commit)?;
        self.list_staged(site, &withheld, &mut listing)?;

        let mut paths = Vec::new();
        for (path, content) in &self.files {
            if withheld(path) || self.is_flagged(path) || content.is_private(site.store) {
                continue;
            }
            if !content.is_present() {
                listing.remove(path);
            } else if listing.contains_key(path) || path.root_among(&self.uncaptured).is_none() {
                paths.push(path.clone());
            }
        }
        let mut needed = rule_files::above(&paths, ATTRIBUTES);
        needed.extend(paths.iter().cloned());
        let with_entry = |path: &RepoPath| Some((path.clone(), listing.get(path)?.clone()));
        let known = needed.iter().filter_map(with_entry).collect();
        let scratch = site.scratch_folder()?;
        let (files, index) = (scratch.join("files"), scratch.join("index"));
        self.lay_out(site, &needed, &files)?;
        listing.extend(site.git.add_files(&paths, &known, &files, &index)?);
        Ok(listing)
    }

    fn list_staged(
        &self,
        site: Site,
        withheld: impl Fn(&RepoPath) -> bool,
        listing: &mut Listing,
    ) -> Result<()> {
        let mut staged_only = Vec::new();
        for (path, staged) in self.staged.iter().filter(|(path, _)| !withheld(path)) {
            let Some(staged) = staged else {
                listing.remove(path);
                continue;
            };
            listing.insert(path.clone(), staged.entry.clone());
            let is_listed_from_disk = self.files.contains_key(path) && !self.is_flagged(path);
            if let Some(copy) = staged.copy.filter(|_| !is_listed_from_disk) {
                // `git gc` may have deleted the blob.
                let file = site.scratch_folder()?.join("blob");
                disk::write_blob(site.store, copy, &file)?;
                staged_only.push(file);
            }
        }
        site.git.write_blobs(&staged_only).map(drop)
    }

    fn is_flagged(&self, path: &RepoPath) -> bool {
        self.flags
            .as_ref()
            .is_some_and(|flags| flags.contains_key(path))
    }

    fn lay_out(&self, site: Site, paths: &BTreeSet<RepoPath>, top: &Path) -> Result<()> {
        let mut files: Vec<_> = paths
            .iter()
            .filter_map(|path| self.files.get_key_value(path))
            .collect();
        files.retain(|(path, content)| content.is_present() && path.stays_inside());
        // Links come last, so that nothing is written through one.
        files.sort_by_key(|(_, content)| content.blob().is_none());
        for (path, content) in &files {
            site.git.caller.check_cancelled()?;
            fs::create_dir_all(path.parent().under(top)).attempted("write in", top)?;
            // Two names may mean one file here, as they did when it was read.
            if path.under(top).symlink_metadata().is_err() {
                content.write(site.store, &path.under(top))?;
            }
        }
        let rule_files = rule_files::above(files.iter().map(|(path, _)| *path), ATTRIBUTES);
        rule_files::link_neighbours(&rule_files, &site.git.root, top)
    }
}
