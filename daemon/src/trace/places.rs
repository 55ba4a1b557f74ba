//! The folders in which hosts keep their sessions. Only the requester's environment says where those are.

use std::cmp::Reverse;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use pi_refactor_protocol::Host;

use super::dialect::{Found, Selector};
use super::lines::decode;
use crate::caller::Environment;

/// The largest file beside a transcript that is read.
const SIDE_FILE_LIMIT: u64 = 16 << 20;

/// A variable's folder. A relative one would be taken from the daemon's own directory, so it counts as unset.
pub(super) fn folder(
    environment: &Environment,
    variable: &str,
    under_home: Option<&str>,
) -> Option<PathBuf> {
    let home = environment
        .get("HOME")
        .or(environment.get("USERPROFILE"))
        .map(Path::new);
    let path = match environment.get(variable).map(Path::new) {
        Some(path) => path
            .strip_prefix("~")
            .ok()
            .zip(home)
            .map_or(path.to_owned(), |(rest, home)| home.join(rest)),
        None => home?.join(under_home?),
    };
    path.is_absolute().then_some(path)
}

/// pi and Claude Code name a folder after the session's, each with its own punctuation, and Claude cuts long names.
pub(super) fn project_files(projects: &Path, selector: Selector) -> Vec<PathBuf> {
    let letters = |name: &std::ffi::OsStr| -> Vec<u8> {
        name.as_encoded_bytes()
            .iter()
            .copied()
            .filter(u8::is_ascii_alphanumeric)
            .take(80)
            .collect()
    };
    let wanted = selector
        .worktree
        .map(|worktree| letters(worktree.as_os_str()))
        .unwrap_or_default();
    let folders = projects.read_dir().into_iter().flatten().flatten();
    let folders = folders.filter(|folder| {
        selector.session.is_some() || letters(&folder.file_name()).starts_with(&wanted)
    });
    folders
        .flat_map(|folder| files_under(&folder.path(), 0))
        .filter(|path| has_extension(path, "jsonl"))
        .collect()
}

pub(super) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|actual| actual == extension)
}

/// The files in `folder` and up to `depth` levels below it, in order of name.
pub(super) fn files_under(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        match entry.file_type() {
            Ok(kind) if !kind.is_dir() => files.push(entry.path()),
            Ok(_) if depth > 0 => files.extend(files_under(&entry.path(), depth - 1)),
            _ => {}
        }
    }
    files.sort();
    files
}

/// A file that a transcript names, unless a link leads it out of `home`.
pub(super) fn read_side_file(home: &Path, path: &Path) -> Option<String> {
    let (home, path) = (home.canonicalize().ok()?, path.canonicalize().ok()?);
    let metadata = path.metadata().ok()?;
    if !path.starts_with(home) || !metadata.is_file() || metadata.len() > SIDE_FILE_LIMIT {
        return None;
    }
    let mut text = Vec::new();
    decode(File::open(path).ok()?)
        .ok()?
        .take(SIDE_FILE_LIMIT)
        .read_to_end(&mut text)
        .ok()?;
    Some(String::from_utf8_lossy(&text).into_owned())
}

/// The selected session among `files`. `identify` gives a transcript's session and folder, unless it is a sub-agent's.
pub(super) fn newest_file(
    host: Host,
    mut files: Vec<PathBuf>,
    selector: Selector,
    identify: impl Fn(&Path) -> Option<(String, String)>,
) -> Option<Found> {
    if let Some(id) = selector.session {
        files.retain(|path| path.to_string_lossy().contains(id));
    }
    let dated = |path: PathBuf| {
        let changed = path.metadata().ok()?.modified().ok()?;
        Some(Reverse((Timestamp::try_from(changed).ok()?, path)))
    };
    let mut files: Vec<_> = files.into_iter().filter_map(dated).collect();
    files.sort();
    files.into_iter().find_map(|Reverse((changed, path))| {
        let (session, folder) = identify(&path)?;
        let is_wanted = match (selector.session, selector.worktree) {
            (Some(id), _) => id == session,
            (None, worktree) => worktree.is_some_and(|worktree| is_within(&folder, worktree)),
        };
        is_wanted.then_some(Found {
            path,
            host,
            session,
            changed,
        })
    })
}

/// Whether a session that ran in `folder` belongs to this worktree, and not to another one nested in it.
pub(super) fn is_within(folder: &str, worktree: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    if !Path::new(folder).is_absolute() {
        return false;
    }
    let (folder, worktree) = (real(Path::new(folder)), real(worktree));
    folder.starts_with(&worktree)
        && !folder
            .ancestors()
            .take_while(|it| *it != worktree)
            .any(|it| it.join(".git").exists())
}
