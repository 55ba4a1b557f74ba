//! The path by which adapters run this program. It has to outlast upgrades, and the cache that `npx` runs it from.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use pi_refactor_protocol::{Code, Error, Folders, create_private_folder};

pub(crate) struct Binary {
    pub path: PathBuf,
    /// What `path` is to be a copy of.
    original: Option<PathBuf>,
}

impl Binary {
    pub(crate) fn find() -> Result<Self, Error> {
        let running = env::current_exe()
            .map_err(|error| unusable(format!("This binary's path is not known: {error}.")))?;
        let (path, original) = match link_on_path(&running) {
            Some(link) => (link, None),
            None if is_in_a_package(&running) => (place_of_copy()?, Some(running)),
            None => (running, None),
        };
        Ok(Self { path, original })
    }

    pub(super) fn name(&self) -> Result<String, Error> {
        let path = &self.path;
        path.to_str().map(String::from).ok_or_else(|| {
            unusable(format!(
                "This binary's path, {path:?}, is not UTF-8, so no settings file can name it."
            ))
        })
    }

    /// Whether it is a copy that is missing, or of another version.
    pub(crate) fn is_stale(&self) -> bool {
        let differs = |original| fs::read(original).ok() != fs::read(&self.path).ok();
        self.original.as_ref().is_some_and(differs)
    }

    /// Says whether it made a copy. A hook may be running the old one, so that is replaced and not overwritten.
    pub(crate) fn bring_up_to_date(&self) -> Result<bool, Error> {
        let Some(original) = self.original.as_ref().filter(|_| self.is_stale()) else {
            return Ok(false);
        };
        let copy = || {
            let folder = self.path.parent().expect("a file is in a folder");
            create_private_folder(folder)?;
            let staged = tempfile::NamedTempFile::new_in(folder)?;
            fs::copy(original, &staged)?;
            staged.as_file().sync_all()?;
            staged.persist(&self.path)?;
            io::Result::Ok(true)
        };
        copy().map_err(|error| {
            let message = format!("Could not write {}: {error}.", self.path.display());
            Code::SettingsIo.failed(message, "Put that right, and run the command again.")
        })
    }

    /// For when no adapter is left to run it.
    pub(crate) fn remove_copy() -> Result<(), Error> {
        let copy = place_of_copy()?;
        let _ = fs::remove_file(&copy);
        let _ = fs::remove_dir(copy.with_file_name(""));
        Ok(())
    }
}

/// A package manager's link outlives the versioned file that it points to.
fn link_on_path(binary: &Path) -> Option<PathBuf> {
    let real = binary.canonicalize().ok();
    let lasts = |path: &PathBuf| path.is_absolute() && !is_in_a_package(path);
    let found = which::which_all_global("pi-refactor").ok()?;
    found
        .filter(lasts)
        .find(|path| path.canonicalize().ok() == real)
}

fn is_in_a_package(path: &Path) -> bool {
    path.iter().any(|part| part == "node_modules")
}

fn place_of_copy() -> Result<PathBuf, Error> {
    Ok(Folders::from_env()?.state.join("bin/pi-refactor"))
}

fn unusable(cause: String) -> Error {
    Code::BinaryPath.failed(cause, "Move the binary to an ordinary folder.")
}
