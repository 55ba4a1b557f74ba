//! A folder with no git: which are kept, their limits, and what becomes of their stores.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use walkdir::{DirEntry, WalkDir};

use super::site::Site;
use crate::Settings;
use crate::caller::Caller;
use crate::error::{Attempted, Code, Result};
use crate::git::{DEPENDENCY_FOLDERS, Git, Kind, StandIn};
use crate::store::{self, Shelf, Store};
use crate::system;

/// Marks in a stand-in.
const TOO_LARGE: &str = "too-large";
const HAD_GIT: &str = "had-git";
const HANDED_OVER: &str = "handed-over";

/// How long each move tells of a `.git` that was deleted.
const NEWS_FOR: Duration = Duration::from_secs(24 * 3600);

/// The nearest that is kept already. One that is too large does not stand for the folders in it.
pub(super) fn around(cwd: &Path, shelf: &Path) -> Option<StandIn> {
    let mut candidates = cwd
        .ancestors()
        .map(|it| StandIn::of_plain_folder(it, shelf));
    candidates.find(|it| it.exists() && (it.root == cwd || !it.git_dir.join(TOO_LARGE).exists()))
}

/// False for a folder that holds the home folder, our own state or every program's passing files, and for a git folder.
pub(super) fn may_be_a_project(folder: &Path, shelf: &Path, caller: &Caller) -> bool {
    let named = ["HOME", "TMPDIR"].map(|name| caller.environment.get(name).map(Path::new));
    let shared = named
        .into_iter()
        .flatten()
        .chain(shelf.parent())
        .chain([Path::new("/tmp")]);
    let is_git_folder = |it: &Path| it.join("HEAD").is_file() && it.join("objects").is_dir();
    let mut shared = shared.filter_map(|it| it.canonicalize().ok());
    !shared.any(|it| it.starts_with(folder)) && !folder.ancestors().any(is_git_folder)
}

/// Only the first refusal has a code of its own. After that it is a folder that we do not keep, of which hooks say nothing.
pub(super) fn refuse_if_too_large(Site { git, settings, .. }: Site) -> Result<()> {
    let mark = git.git_dir.join(TOO_LARGE);
    if git.kind != Kind::PlainFolder || fits(&git.root, settings) {
        let _ = fs::remove_file(mark);
        return Ok(());
    }
    let code = match File::create_new(mark) {
        Ok(_) => Code::FolderTooLarge,
        Err(_) => Code::NotARepository,
    };
    Err(code.refused(
        format!(
            "{} has no git, and holds over {} files or {} MiB, so nothing is recorded there.",
            git.root.display(),
            settings.max_folder_files,
            settings.max_plain_folder_bytes >> 20
        ),
        "Run `git init` and commit, or raise the limits under [capture] in config.toml.",
    ))
}

/// It stops at the limit, however large the folder is.
fn fits(root: &Path, settings: &Settings) -> bool {
    let is_counted = |entry: &DirEntry| {
        let is_refilled = DEPENDENCY_FOLDERS
            .iter()
            .any(|name| entry.file_name() == *name);
        let is_apart = || is_refilled || entry.path().join(".git").exists();
        entry.depth() == 0 || !entry.file_type().is_dir() || !is_apart()
    };
    let entries = WalkDir::new(root)
        .into_iter()
        .filter_entry(is_counted)
        .flatten();
    let mut bytes = 0;
    entries
        .filter(|it| !it.file_type().is_dir())
        .zip(1..)
        .all(|(file, count)| {
            let size = file.metadata().map_or(0, |it| it.len());
            bytes += if size > settings.max_file_bytes {
                0
            } else {
                size
            };
            count <= settings.max_folder_files && bytes <= settings.max_plain_folder_bytes
        })
}

/// After `git init`, the repository takes over the folder's sessions and backups. They all lie before its first commit.
///
/// It gets a copy, since a `.git` that an agent made is often deleted again.
pub(super) fn hand_over_to(git: &Git, shelf: &Path) {
    if Store::exists(&git.common_dir) || git.git_dir != git.common_dir {
        return;
    }
    let stand_in = StandIn::of_plain_folder(&git.root, shelf).git_dir;
    let [from, to] = [&stand_in, &git.git_dir].map(|it| it.join(store::FOLDER));
    let hand_over = || {
        let _turn =
            system::wait_for_lock(&from.join("turn.lock"), File::try_lock, &git.caller).ok()?;
        drop(Store::open(&stand_in, &git.caller).ok()?);
        let room = tempfile::tempdir_in(&git.git_dir).ok()?;
        let copy = room.path().join(store::FOLDER);
        system::sync_paths(&copy_folder(&from, &copy).ok()?).ok()?;
        fs::rename(&copy, &to).ok()?;
        system::sync_folder(&git.git_dir).ok()?;
        File::create(stand_in.join(HANDED_OVER)).ok()
    };
    if Store::exists(&stand_in) {
        hand_over();
    }
}

/// Gives all that it made.
fn copy_folder(from: &Path, to: &Path) -> io::Result<Vec<PathBuf>> {
    let mut made = Vec::new();
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let copy = to.join(
            entry
                .path()
                .strip_prefix(from)
                .expect("the walk starts there"),
        );
        if entry.file_type().is_dir() {
            system::ensure_private_folder(&copy)?;
        } else {
            fs::copy(entry.path(), &copy)?;
        }
        made.push(copy);
    }
    Ok(made)
}

/// The folder has no git any more, so its own store is the only one again.
pub(super) fn take_back(git: &Git) {
    let _ = fs::remove_file(git.git_dir.join(HANDED_OVER));
}

/// The store that a repository's folder had before `git init`.
pub(crate) fn remove_earlier_store(Site { git, settings, .. }: Site) -> Result<()> {
    let Some(shelf) = settings.plain_folders.as_deref() else {
        return Ok(());
    };
    let stand_in = StandIn::of_plain_folder(&git.root, shelf).git_dir;
    if stand_in.join(HANDED_OVER).exists() {
        fs::remove_dir_all(&stand_in).attempted("remove", &stand_in)?;
    }
    Ok(())
}

pub(super) fn note_lost_repository(git: &Git) {
    let _ = File::create(git.git_dir.join(HAD_GIT));
}

pub(super) fn warning_of_lost_repository(git: &Git) -> Option<String> {
    (git.kind == Kind::PlainFolder && age(&git.git_dir.join(HAD_GIT))? < NEWS_FOR).then(|| {
        "This folder's .git was deleted, and its backups and checkpoints went with it.".into()
    })
}

/// Deletes each store that has no backup of its own, and has gone unused for as long as checkpoints are kept.
pub(crate) fn expire_plain_folders(settings: &Settings) {
    let stand_ins = settings
        .plain_folders
        .iter()
        .flat_map(fs::read_dir)
        .flatten();
    for stand_in in stand_ins.flatten().map(|it| it.path()) {
        let folder = stand_in.join(store::FOLDER);
        let turn = File::open(folder.join("turn.lock"));
        let is_in_use = turn.as_ref().is_ok_and(|it| it.try_lock().is_err());
        let has_backup =
            fs::read_dir(Shelf::Backups.folder(&folder)).is_ok_and(|mut it| it.next().is_some());
        // The repository has those that were handed over.
        let are_copied = stand_in.join(HANDED_OVER).exists();
        let used = [
            stand_in.clone(),
            folder.join("store/objects"),
            folder.join("collected"),
        ];
        let idle = used.iter().filter_map(|it| age(it)).min();
        if !is_in_use
            && (are_copied || !has_backup)
            && idle.is_some_and(|idle| idle > settings.checkpoint_age)
        {
            let _ = fs::remove_dir_all(stand_in);
        }
    }
}

fn age(path: &Path) -> Option<Duration> {
    let written = path.metadata().and_then(|it| it.modified()).ok()?;
    Some(written.elapsed().unwrap_or_default())
}
