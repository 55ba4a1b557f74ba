//! Makes every new file before any old one is touched. Failing filters and full disks strike here.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use super::Plan;
use super::journal::MoveFolder;
use super::rule_files::{self, ATTRIBUTES};
use super::wanted::Source;
use crate::error::{Attempted, Code, Error, Result};
use crate::git::{Entry, RepoPath};
use crate::system::{self, fail_point};
use crate::worktree::Worktree;
use crate::worktree::snapshot::Content;
use crate::worktree::snapshot::disk::{self, Disk, Found};

impl Worktree<'_> {
    /// Gives what each of the plan's paths will hold.
    pub(super) fn stage(
        &mut self,
        plan: &Plan,
        folder: &MoveFolder,
    ) -> Result<BTreeMap<RepoPath, Content>> {
        self.return_staged_blobs(plan, folder)?;
        self.return_lfs_content()?;
        let mut checkouts = BTreeMap::new();
        let mut contents = BTreeMap::new();
        for (done, (path, step)) in plan.steps.iter().enumerate() {
            self.git.caller.check_cancelled()?;
            self.git
                .caller
                .report("Preparing files", done, plan.steps.len());
            match &step.source {
                Some(Source::Checkout(entry)) => {
                    drop(checkouts.insert(path.clone(), entry.clone()))
                }
                Some(Source::Stored(content)) => {
                    folder.make_room_for(path)?;
                    self.write_stored(content, &folder.staged(path))?;
                    contents.insert(path.clone(), content.clone());
                }
                None => drop(contents.insert(path.clone(), Content::Absent)),
            }
        }
        self.check_out(&checkouts, plan, folder)?;
        let mut modes = Modes {
            disk: Disk::new(&self.git.root),
            tracks_executable_bit: None,
            worktree: self,
        };
        for (path, entry) in checkouts {
            let file = folder.staged(&path);
            modes.carry_over(&path, &entry, &file)?;
            let content =
                Some(disk::read(&file, None)?).filter(|content| *content != Content::Absent);
            contents.insert(path.clone(), content.ok_or_else(|| not_checked_out(&path))?);
        }
        Ok(contents)
    }

    pub(crate) fn write_stored(&self, content: &Content, file: &Path) -> Result<()> {
        fail_point("stage-file")?;
        match content {
            Content::File { blob, mode, .. } => {
                let mut sink = File::create_new(file).attempted("write", file)?;
                let written = self.store.copy_blob(*blob, &mut sink)?;
                written
                    .and_then(|()| system::set_permission_bits(file, *mode))
                    .attempted("write", file)
            }
            Content::Link { target } => {
                system::symlink(target.to_path(), file).attempted("write", file)
            }
            Content::Absent => Ok(()),
        }
    }

    fn check_out(
        &mut self,
        checkouts: &BTreeMap<RepoPath, Entry>,
        plan: &Plan,
        folder: &MoveFolder,
    ) -> Result<()> {
        if checkouts.is_empty() {
            return Ok(());
        }
        self.git.caller.report("Checking out files", 0, 0);
        let rule_files = rule_files::above(checkouts.keys(), ATTRIBUTES);
        let rule_tree = self.rule_tree(&rule_files, &plan.attribute_changes)?;
        if rule_tree != self.git.root {
            self.link_neighbours(
                &rule_files.iter().map(RepoPath::parent).collect(),
                &rule_tree,
            )?;
        }
        // Git reads a rule file from the index where a sparse checkout leaves it off the disk.
        let off_disk = |path: RepoPath| {
            let slot = plan
                .slots
                .get(&path)
                .cloned()
                .unwrap_or_else(|| plan.now.index.slot(&path));
            Some((path, slot.filter(|slot| slot.skip_worktree)?.entry))
        };
        let entries = rule_files
            .into_iter()
            .filter_map(off_disk)
            .chain(checkouts.clone())
            .collect();
        let (paths, index) = (
            checkouts.keys().cloned().collect::<Vec<_>>(),
            folder.path.join("checkout-index"),
        );
        self.warnings.extend(folder.git.check_out(
            &paths,
            &entries,
            &rule_tree,
            &folder.new_files(),
            &index,
        )?);
        Ok(())
    }

    /// `git gc` may have deleted the blobs that the target's index names.
    fn return_staged_blobs(&self, plan: &Plan, folder: &MoveFolder) -> Result<()> {
        let staged = plan
            .slots
            .keys()
            .filter_map(|path| plan.target.snapshot.staged.get(path)?.as_ref()?.copy);
        let mut files = Vec::new();
        for copy in staged {
            let file = folder.path.join(format!("blob-{}", files.len()));
            self.store
                .copy_blob(copy, &mut File::create(&file).attempted("write", &file)?)?
                .attempted("write", &file)?;
            files.push(file);
        }
        folder.git.write_blobs(&files).map(drop)
    }
}

struct Modes<'a> {
    disk: Disk<'a>,
    tracks_executable_bit: Option<bool>,
    worktree: &'a Worktree<'a>,
}

impl Modes<'_> {
    /// A replaced file keeps its own permission bits, with the target's executable bit.
    fn carry_over(&mut self, path: &RepoPath, entry: &Entry, staged: &Path) -> Result<()> {
        let (Found::Leaf(old), Found::Leaf(new)) = (self.disk.look(path)?, disk::look(staged)?)
        else {
            return Ok(());
        };
        if !old.is_file() || !new.is_file() {
            return Ok(());
        }
        let mut bits = system::permission_bits(&old);
        if (bits & 0o100 != 0) != entry.is_executable() && self.tracks_executable_bit()? {
            bits = if entry.is_executable() {
                bits | 0o100 | (bits & 0o044) >> 2
            } else {
                bits & !0o111
            };
        }
        system::set_permission_bits(staged, bits).attempted("write", staged)
    }

    fn tracks_executable_bit(&mut self) -> Result<bool> {
        let known = self
            .tracks_executable_bit
            .map_or_else(|| self.worktree.git.is_enabled("core.fileMode", true), Ok)?;
        Ok(*self.tracks_executable_bit.insert(known))
    }
}

fn not_checked_out(path: &RepoPath) -> Error {
    Code::GitFailed.failed(
        format!("Git did not check out {path}."),
        "See what `git checkout` says of that path.",
    )
}
