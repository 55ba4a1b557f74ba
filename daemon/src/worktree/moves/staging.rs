//! Makes every new file before any old one is touched. Failing filters and full disks strike here.

use std::collections::BTreeMap;
use std::path::Path;

use super::move_folder::MoveFolder;
use super::plan::Plan;
use super::wanted::Source;
use crate::error::{Attempted, Code, Error, Result};
use crate::git::{ATTRIBUTES, Entry, Git, RepoPath};
use crate::system;
use crate::worktree::disk::{self, Content, Disk, Found};
use crate::worktree::rule_files;
use crate::worktree::site::Site;

/// What each of the plan's paths will hold.
pub(super) type Contents = BTreeMap<RepoPath, Content>;

pub(super) fn stage(
    site: Site,
    plan: &Plan,
    folder: &MoveFolder,
    warnings: &mut Vec<String>,
) -> Result<Contents> {
    let (mut contents, mut checkouts) = (Contents::new(), BTreeMap::new());
    for (done, (path, step)) in plan.steps.iter().enumerate() {
        site.git.caller.check_cancelled()?;
        site.git
            .caller
            .report("Preparing files", done, plan.steps.len());
        match &step.source {
            Some(Source::Checkout(entry)) => drop(checkouts.insert(path.clone(), entry.clone())),
            Some(Source::Stored(content)) => {
                folder.make_room_for(path)?;
                content.write(site.store, &folder.staged(path))?;
                contents.insert(path.clone(), content.clone());
            }
            None => drop(contents.insert(path.clone(), Content::Absent)),
        }
    }
    warnings.extend(check_out(site, &checkouts, plan, folder)?);
    let mut disk = site.disk();
    for (path, entry) in checkouts {
        let file = folder.staged(&path);
        carry_over_mode(site.git, &mut disk, &path, &entry, &file)?;
        match disk::read(&file, None)? {
            Content::Absent => return Err(not_checked_out(&path)),
            content => contents.insert(path, content),
        };
    }
    Ok(contents)
}

/// Gives git's complaints.
fn check_out(
    site: Site,
    checkouts: &BTreeMap<RepoPath, Entry>,
    plan: &Plan,
    folder: &MoveFolder,
) -> Result<Vec<String>> {
    if checkouts.is_empty() {
        return Ok(Vec::new());
    }
    site.git.caller.report("Checking out files", 0, 0);
    let rule_files = rule_files::above(checkouts.keys(), ATTRIBUTES);
    let rule_tree = plan.attribute_changes.tree(site, &rule_files)?;
    if rule_tree != site.git.root {
        rule_files::link_neighbours(&rule_files, &site.git.root, &rule_tree)?;
    }
    let mut entries = checkouts.clone();
    for path in rule_files {
        let planned = plan.slots.get(&path).cloned();
        let slot = planned.unwrap_or_else(|| plan.now.index.slot(&path));
        // Git reads a rule file from the index where a sparse checkout leaves it off the disk.
        if let Some(slot) = slot.filter(|slot| slot.skip_worktree) {
            entries.entry(path).or_insert(slot.entry);
        }
    }
    let paths: Vec<_> = checkouts.keys().cloned().collect();
    let index = folder.path.join("checkout-index");
    folder
        .git
        .check_out(&paths, &entries, &rule_tree, &folder.new_files(), &index)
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
