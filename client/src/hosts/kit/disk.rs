//! Careful changes to files in the user's settings folders.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use pi_refactor_protocol::{Code, Error};

/// `None` if there is no such file.
pub(crate) fn read(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(failure("read", path, &error)),
    }
}

/// Replaces the content in one step. A symbolic link stays one, and the file keeps its owner and permissions.
pub(crate) fn write(path: &Path, content: &[u8]) -> Result<(), Error> {
    let attempt = || {
        let target = if path.is_symlink() {
            path.canonicalize()?
        } else {
            path.to_owned()
        };
        let folder = target.parent().expect("a file is in a folder");
        fs::create_dir_all(folder)?;
        let mut staged = tempfile::NamedTempFile::new_in(folder)?;
        staged.write_all(content)?;
        if let Ok(old) = fs::metadata(&target) {
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                // Only root may, and only root would otherwise take the file from its owner.
                let _ = fchown(&staged, Some(old.uid()), Some(old.gid()));
            }
            staged.as_file().set_permissions(old.permissions())?;
        }
        staged.as_file().sync_all()?;
        staged.persist(&target)?;
        io::Result::Ok(())
    };
    attempt().map_err(|error| failure("write", path, &error))
}

/// The file or folder that would keep `path` from being replaced or removed, as under Nix.
pub(crate) fn read_only_part(path: &Path) -> Option<PathBuf> {
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    if target.exists() && !is_writable(&target) {
        return Some(path.to_owned());
    }
    read_only_folder(&target)
}

pub(crate) fn read_only_folder(path: &Path) -> Option<PathBuf> {
    let folder = path.ancestors().skip(1).find(|folder| folder.exists())?;
    (!is_writable(folder)).then(|| folder.to_owned())
}

/// Root could write whatever the mode says, but the mode is the user's wish.
fn is_writable(path: &Path) -> bool {
    #[cfg(unix)]
    if rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_err() {
        return false;
    }
    fs::metadata(path).is_ok_and(|found| !found.permissions().readonly())
}

/// Renames a file to a name that no host loads, and returns that.
pub(crate) fn set_aside(path: &Path) -> Result<PathBuf, Error> {
    let last = saved_copies(path).first().map_or(0, |(number, _)| *number);
    let free = path.with_added_extension(format!("saved-{}", last + 1));
    rename(path, &free)?;
    Ok(free)
}

/// What has been set aside from `path`, with its numbers, newest first.
pub(crate) fn saved_copies(path: &Path) -> Vec<(u64, PathBuf)> {
    let stem = path.with_added_extension("saved-");
    let number = |copy: &Path| -> Option<u32> {
        let prefix = stem.file_name()?.to_str()?;
        copy.file_name()?
            .to_str()?
            .strip_prefix(prefix)?
            .parse()
            .ok()
    };
    let folder = path.parent().expect("a file is in a folder");
    let mut copies = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let copy = entry.path();
        copies.extend(number(&copy).map(|number| (u64::from(number), copy)));
    }
    copies.sort_by(|a, b| b.cmp(a));
    copies
}

pub(crate) fn rename(from: &Path, to: &Path) -> Result<(), Error> {
    fs::rename(from, to).map_err(|error| failure("rename", from, &error))
}

/// Also removes the folders that this empties, up to `boundary` or the home folder.
pub(crate) fn remove(path: &Path, boundary: &Path) -> Result<(), Error> {
    fs::remove_file(path).map_err(|error| failure("remove", path, &error))?;
    let home = super::folders::home()?;
    for folder in path
        .ancestors()
        .skip(1)
        .take_while(|it| !boundary.starts_with(it) && !home.starts_with(it))
    {
        if fs::remove_dir(folder).is_err() {
            break;
        }
    }
    Ok(())
}

fn failure(verb: &str, path: &Path, error: &io::Error) -> Error {
    Code::SettingsIo.failed(
        format!("Could not {verb} {}: {error}.", path.display()),
        "Put that right and run the command again; it goes on from where it stopped.",
    )
}
