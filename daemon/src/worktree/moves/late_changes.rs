//! Reads each displaced file again, now that nothing can open it, and adds any late change to the backup.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use super::backups::{Backups, Synced};
use super::journal::Journal;
use super::move_folder::MoveFolder;
use super::swap::changed_meanwhile;
use crate::error::Result;
use crate::system;
use crate::worktree::disk::{self, Found};
use crate::worktree::site::Site;

/// How long a program that is just now writing to a displaced file gets to close it.
const TIME_TO_CLOSE: Duration = Duration::from_millis(200);

/// Whether there was any. The store then has to be synced.
pub(super) fn catch(
    site: Site,
    synced: &mut Synced,
    journal: &Journal,
    folder: &MoveFolder,
    warnings: &mut Vec<String>,
) -> Result<bool> {
    let Synced {
        backup, snapshot, ..
    } = synced;
    let (deadline, mut amended) = (Instant::now() + TIME_TO_CLOSE, false);
    for (step, (path, _)) in journal.steps.iter().enumerate() {
        let aside = folder.aside(step);
        match disk::look(&aside)? {
            Found::Nothing => continue,
            Found::Leaf(_) => {}
            Found::Folder(_) | Found::Special => return Err(changed_meanwhile(path)),
        }
        if !is_closed_by(deadline, &aside) {
            let is_kept = keep(
                &aside,
                &Backups::of(site).still_open_folder(&backup.id),
                step,
            );
            let fate = if is_kept {
                "joins the backup"
            } else {
                "is saved nowhere"
            };
            warnings.push(format!(
                "A program still has the old {path} open. What it writes from now on {fate}."
            ));
            backup
                .still_open
                .extend(is_kept.then(|| (path.clone(), step)));
            amended |= is_kept;
        }
        if snapshot.raw(path) != Some(&disk::read(&aside, None)?) {
            let content = disk::read(&aside, Some(site.store))?;
            backup.hold(snapshot, path, content);
            amended = true;
        }
    }
    if amended {
        backup.snapshot = snapshot.save(site.store)?;
        Backups::of(site).put_unsynced(backup)?;
    }
    Ok(amended)
}

fn is_closed_by(deadline: Instant, file: &Path) -> bool {
    while system::is_open_for_writing(file) {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    true
}

/// Keeps the file itself, so that what the program goes on writing is not lost. False if that is not possible.
fn keep(file: &Path, folder: &Path, step: usize) -> bool {
    let kept = folder.join(step.to_string());
    let _ = fs::create_dir_all(folder);
    fs::hard_link(file, &kept).is_ok() || kept.exists()
}
