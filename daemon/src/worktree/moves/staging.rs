//! Makes every new file before any old one is touched. Failing filters and full disks strike here.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::move_folder::MoveFolder;
use super::plan::MovePlan;
use super::wanted::Source;
use crate::error::{Attempted, Code, Error, Result};
use crate::git::{ATTRIBUTES, Entry, Git, RepoPath};
use crate::system;
use crate::worktree::disk::{self, Content, Disk, Found};
use crate::worktree::rule_files;
use crate::worktree::site::Site;

/// What each of the plan's paths will hold.
pub(super) type NewContents = BTreeMap<RepoPath, Content>;

/// The files that git has to make. They need no store, so another thread can see to them.
pub(super) struct Checkouts {
    entries: BTreeMap<RepoPath, Entry>,
    /// The rule files that git has to read from the index, as a sparse checkout leaves them off the disk.
    sparse_rules: BTreeMap<RepoPath, Entry>,
    rule_tree: PathBuf,
}

/// Makes those that come from the store.
pub(super) fn stage_stored(
    site: Site,
    plan: &MovePlan,
    folder: &MoveFolder,
) -> Result<NewContents> {
    let (mut contents, caller) = (NewContents::new(), &site.git.caller);
    for (done, (path, step)) in plan.steps.iter().enumerate() {
        caller.check_cancelled()?;
        caller.report("Preparing files", done, plan.steps.len());
        match &step.source {
            Some(Source::Checkout(_)) => {}
            Some(Source::Stored(content)) => {
                folder.make_room_for(path)?;
                content.write(site.store, &folder.staged(path))?;
                contents.insert(path.clone(), content.clone());
            }
            None => drop(contents.insert(path.clone(), Content::Absent)),
        }
    }
    Ok(contents)
}

impl Checkouts {
    pub(super) fn of(site: Site, plan: &MovePlan) -> Result<Self> {
        let mut entries = BTreeMap::new();
        for (path, step) in &plan.steps {
            if let Some(Source::Checkout(entry)) = &step.source {
                entries.insert(path.clone(), entry.clone());
            }
        }
        let rule_files = rule_files::above(entries.keys(), ATTRIBUTES);
        let rule_tree = plan.attribute_changes.tree(site, &rule_files)?;
        if rule_tree != site.git.root {
            rule_files::link_neighbours(&rule_files, &site.git.root, &rule_tree)?;
        }
        let mut sparse_rules = BTreeMap::new();
        for path in rule_files {
            let planned = plan.slots.get(&path).cloned();
            let slot = planned.unwrap_or_else(|| plan.now.index.slot(&path));
            if let Some(slot) = slot.filter(|slot| slot.skip_worktree) {
                sparse_rules.insert(path, slot.entry);
            }
        }
        Ok(Self {
            entries,
            sparse_rules,
            rule_tree,
        })
    }

    /// Gives git's complaints too.
    pub(super) fn stage(self, folder: &MoveFolder) -> Result<(NewContents, Vec<String>)> {
        let git = &folder.git;
        git.caller.report("Checking out files", 0, 0);
        let paths: Vec<_> = self.entries.keys().cloned().collect();
        let mut indexed = self.sparse_rules;
        indexed.extend(self.entries.clone());
        let (new_files, index) = (folder.new_files(), folder.path.join("checkout-index"));
        let complaints = git.check_out(&paths, &indexed, &self.rule_tree, &new_files, &index)?;

        let (mut contents, mut disk) = (NewContents::new(), Disk::new(&git.root));
        for (path, entry) in self.entries {
            let file = folder.staged(&path);
            carry_over_mode(git, &mut disk, &path, &entry, &file)?;
            match disk::read(&file, None)? {
                Content::Absent => return Err(not_checked_out(&path)),
                content => contents.insert(path, content),
            };
        }
        Ok((contents, complaints))
    }
}

/// A replaced file keeps its own permission bits, with the target's executable bit.
fn carry_over_mode(
    git: &Git,
    disk: &mut Disk,
    path: &RepoPath,
    entry: &Entry,
    staged: &Path,
) -> Result<()> {
    let (Found::Leaf(old), Found::Leaf(new)) = (disk.look(path)?, disk::look(staged)?) else {
        return Ok(());
    };
    if !old.is_file() || !new.is_file() {
        return Ok(());
    }
    let own = system::permission_bits(&old);
    let is_right = (own & 0o100 != 0) == entry.is_executable();
    let bits = if is_right || !git.config.is_enabled("core.fileMode", true) {
        own
    } else if entry.is_executable() {
        own | 0o100 | (own & 0o044) >> 2
    } else {
        own & !0o111
    };
    if bits == system::permission_bits(&new) {
        return Ok(());
    }
    system::set_permission_bits(staged, bits).attempted("write", staged)
}

fn not_checked_out(path: &RepoPath) -> Error {
    Code::GitFailed.failed(
        format!("Git did not check out {path}."),
        "See what `git checkout` says of that path.",
    )
}
