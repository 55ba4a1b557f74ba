//! Takes all that is ours out of a repository. The store goes last, so a purge that is killed can be run again.

use std::fs;
use std::path::{Path, PathBuf};

use pi_refactor_protocol::{Purge, Purged};

use super::{BackupBrowser, prune};
use crate::error::{Attempted, Code, Error, Result, if_present};
use crate::git::{Git, Kind};
use crate::store::{self, Collector, Shelf, Store};
use crate::tasks::records::catalog::Listed;
use crate::trace::stop_following;
use crate::worktree::{Worktree, pins, remove_earlier_store};

/// `enter` is for a repository with no store.
pub(crate) fn purge<'a>(
    backups: BackupBrowser<'a>,
    request: &Purge,
    enter: impl FnOnce() -> Result<Worktree<'a>>,
) -> Result<Purged> {
    refuse_if_in_use(&backups)?;
    let mut purged = describe(&backups)?;
    if request.dry_run {
        return Ok(purged);
    }
    let BackupBrowser {
        git,
        worktree,
        catalog,
    } = backups;
    let is_unseen = |listed: &Listed| {
        let shown = request.backups.as_ref();
        shown.is_some_and(|shown| !shown.contains(&listed.id.to_string()))
    };
    if catalog.backups.iter().any(is_unseen) {
        return Err(new_backup());
    }
    if worktree.is_some() || !catalog.backups.is_empty() {
        let worktree = worktree.map_or_else(enter, Ok)?;
        Store::release_reserve(&git.common_dir);
        let warnings = super::delete(&worktree, &catalog.backups)?;
        purged.stash_entries -= warnings.len().min(purged.stash_entries);
        purged.warnings.extend(warnings);
        remove_earlier_store(worktree.site())?;
        stop_following(&worktree.store.folder);
        drop(worktree);
        set_store_aside(&git)?;
    }
    git.delete_refs(pins::all(&git)?)?;
    let stand_in = (git.kind != Kind::Repository).then(|| git.git_dir.clone());
    for folder in worktrees_folders(&git)
        .into_iter()
        .chain([aside(&git)])
        .chain(stand_in)
    {
        if_present(fs::remove_dir_all(&folder)).attempted("remove", folder)?;
    }
    Ok(purged)
}

fn refuse_if_in_use(backups: &BackupBrowser) -> Result<()> {
    for listed in &backups.catalog.backups {
        if let Some(need) = prune::need_for(listed, backups) {
            return Err(Code::StoreBusy.refused(
                format!("Backup {} must stay, as {need}", listed.id),
                "Then run this again.",
            ));
        }
    }
    if let Some(worktree) = &backups.worktree
        && !worktree.store.names(Shelf::Races)?.is_empty()
    {
        return Err(Code::StoreBusy.refused(
            "A race is not over, and its racers' work needs the store.",
            "Let it end, or run `pi-refactor status` where it was begun, then this again.",
        ));
    }
    Ok(())
}

fn new_backup() -> Error {
    Code::StoreBusy.failed(
        "A new backup was made meanwhile, so the store stays.",
        "Close the agents in this repository, then run this again.",
    )
}

fn describe(backups: &BackupBrowser) -> Result<Purged> {
    let BackupBrowser {
        git,
        worktree,
        catalog,
    } = backups;
    let store = worktree.as_ref().map(|worktree| &worktree.store);
    let sessions = store.map(|store| store.names(Shelf::Sessions));
    let stashes = catalog.backups.iter().filter(|it| it.stash.is_some());
    let mut purged = Purged {
        store: store.map(|store| store.folder.display().to_string()),
        bytes: Store::size_in(&git.common_dir),
        backups: backups.list(true).backups,
        sessions: sessions.transpose()?.map_or(0, |names| names.len()),
        pins: pins::all(git)?.len(),
        stash_entries: stashes.count(),
        warnings: catalog.warnings.clone(),
    };
    let mut folders = worktrees_folders(git);
    folders.push(git.common_dir.join(store::FOLDER));
    for rescued in folders.iter().flat_map(|folder| entries(folder)) {
        let name = rescued.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with("rescued-") {
            let path = rescued.display();
            let warning = format!("{path} goes too. It holds files from a damaged move.");
            purged.warnings.push(warning);
        }
    }
    Ok(purged)
}

/// At a moment when no request is using it, and in one step, so that none ever finds half a store.
fn set_store_aside(git: &Git) -> Result<()> {
    let (folder, aside) = (git.common_dir.join(store::FOLDER), aside(git));
    if_present(fs::remove_dir_all(&aside)).attempted("remove", &aside)?;
    let collector = Collector::open(&git.common_dir, &git.caller)?;
    let _alone = collector.alone()?;
    if !collector.store.names(Shelf::Backups)?.is_empty() {
        return Err(new_backup());
    }
    fs::rename(&folder, aside).attempted("remove", folder)
}

fn aside(git: &Git) -> PathBuf {
    git.common_dir.join(format!("{}-purged", store::FOLDER))
}

/// Our folder in each linked worktree's git folder.
fn worktrees_folders(git: &Git) -> Vec<PathBuf> {
    let git_dirs = entries(&git.common_dir.join("worktrees"));
    git_dirs.map(|it| it.join(store::FOLDER)).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}
