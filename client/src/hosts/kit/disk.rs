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
pub(crate) fn write(path: &Path, text: &str) -> Result<(), Error> {
    let attempt = || {
        let target = if path.is_symlink() {
            path.canonicalize()?
        } else {
            path.to_owned()
        };
        let folder = target.parent().expect("a file is in a folder");
        fs::create_dir_all(folder)?;
        let mut staged = tempfile::NamedTempFile::new_in(folder)?;
        staged.write_all(text.as_bytes())?;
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

/// Renames a file to a name that no host loads, and returns that.
pub(crate) fn set_aside(path: &Path) -> Result<PathBuf, Error> {
    let free = (1..)
        .map(|number| path.with_added_extension(format!("saved-{number}")))
        .find(|name| name.symlink_metadata().is_err())
        .expect("the numbers do not run out");
    fs::rename(path, &free).map_err(|error| failure("rename", path, &error))?;
    Ok(free)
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
