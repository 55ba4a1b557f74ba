//! Works out what installing or removing an adapter takes, then does it. `doctor` reads the same answer.
//!
//! Each file is replaced in one step and the receipt comes last, so after a kill the same command finishes the job.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pi_refactor_protocol::{Code, Error};
use serde::Serialize;
use serde_json::json;

use super::adapter::Adapter;
use super::disk;
use super::receipt::{Receipt, digest};
use super::settings::Settings;

pub(crate) struct Setup {
    pub adapter: Adapter,
    writes: Vec<(PathBuf, String)>,
    removals: Vec<PathBuf>,
    /// In the way, and not as we wrote them.
    pub foreign: Vec<PathBuf>,
    /// Once ours and no longer needed, but edited since.
    edited: Vec<PathBuf>,
    before: Receipt,
    after: Receipt,
}

#[derive(Default, Serialize)]
pub(crate) struct Outcome {
    pub written: Vec<String>,
    pub removed: Vec<String>,
    /// The new names of files that `--force` moved out of the way.
    pub set_aside: Vec<String>,
    /// Files of ours that the user edited.
    pub left_in_place: Vec<String>,
}

impl Setup {
    pub(crate) fn install(adapter: Adapter) -> Result<Self, Error> {
        let mut setup = Self::new(adapter)?;
        let Self {
            adapter:
                Adapter {
                    folder,
                    files,
                    hooks,
                    ..
                },
            before,
            after,
            foreign,
            writes,
            ..
        } = &mut setup;
        for (path, text) in files.iter() {
            after.record(folder, path, text.as_bytes());
            match disk::read(path)? {
                Some(present) if digest(&present) == digest(text.as_bytes()) => continue,
                Some(present) if before.vouches_for(folder, path, &present) => {}
                None if !path.is_symlink() => {}
                _ => foreign.push(path.clone()),
            }
            writes.push((path.clone(), text.clone()));
        }
        if let Some(hooks) = hooks {
            let settings = Settings::read(&hooks.file)?;
            settings.add(hooks)?;
            after.created_settings = before.created_settings || !settings.exists();
            writes.extend(settings.edited().map(|text| (hooks.file.clone(), text)));
        }
        let obsolete = before
            .paths(folder)
            .filter(|path| !files.contains_key(path))
            .collect();
        setup.retire(obsolete)?;
        Ok(setup)
    }

    pub(crate) fn uninstall(adapter: Adapter) -> Result<Self, Error> {
        let mut setup = Self::new(adapter)?;
        let Self {
            adapter:
                Adapter {
                    folder,
                    files,
                    hooks,
                    ..
                },
            before,
            ..
        } = &setup;
        let paths = before.paths(folder).chain(files.keys().cloned()).collect();
        if let Some(hooks) = hooks {
            let settings = Settings::read(&hooks.file)?;
            settings.remove(hooks);
            let was_ours_alone = before.created_settings
                && settings.value() == json!({})
                && !hooks.file.is_symlink();
            match settings.edited() {
                Some(_) if was_ours_alone => setup.removals.push(hooks.file.clone()),
                Some(text) => setup.writes.push((hooks.file.clone(), text)),
                None => {}
            }
        }
        setup.retire(paths)?;
        Ok(setup)
    }

    fn new(adapter: Adapter) -> Result<Self, Error> {
        let before = Receipt::read(&adapter.folder)?;
        let after = Receipt::default();
        Ok(Self {
            adapter,
            writes: vec![],
            removals: vec![],
            foreign: vec![],
            edited: vec![],
            before,
            after,
        })
    }

    fn retire(&mut self, paths: BTreeSet<PathBuf>) -> Result<(), Error> {
        let Adapter { folder, files, .. } = &self.adapter;
        for path in paths {
            let Some(present) = disk::read(&path)? else {
                continue;
            };
            let is_current = files
                .get(&path)
                .is_some_and(|text| text.as_bytes() == present);
            if is_current || self.before.vouches_for(folder, &path, &present) {
                self.removals.push(path);
            } else if self.before.paths(folder).any(|written| written == path) {
                self.edited.push(path);
            }
        }
        Ok(())
    }

    pub(crate) fn was_installed(&self) -> bool {
        self.before != Receipt::default() || self.changes_nothing()
    }

    pub(crate) fn changes_nothing(&self) -> bool {
        self.writes.is_empty() && self.removals.is_empty()
    }

    /// Refuses what `carry_out` must not do, or could not finish.
    pub(crate) fn check(&self, force: bool) -> Result<(), Error> {
        if !force && !self.foreign.is_empty() {
            return Err(Code::FileNotOurs.refused(format!(
                    "pi-refactor did not write {}, or it was edited since.",
                    list(&self.foreign)
                ),
                "With --force it is renamed and kept, and ours takes its place. Nothing was changed.",
            ));
        }
        for (path, _) in self
            .writes
            .iter()
            .filter(|(path, _)| !self.foreign.contains(path))
        {
            let obstacle = match path.metadata() {
                Ok(file) if file.permissions().readonly() => "is read-only",
                Err(_) if path.is_symlink() => "is a link to a file that does not exist",
                _ => continue,
            };
            return Err(Code::SettingsNotWritable.refused(format!("{} {obstacle}.", path.display()),
                "Make it a file that you can write, then run the command again. Nothing was changed.",
            ));
        }
        Ok(())
    }

    pub(crate) fn carry_out(mut self, force: bool) -> Result<Outcome, Error> {
        let folder = &self.adapter.folder;
        let mut outcome = Outcome::default();
        for path in self.foreign.iter().chain(&self.edited) {
            if force {
                outcome.set_aside.push(name(&disk::set_aside(path)?));
            } else {
                self.after.carry_over(&self.before, folder, path);
                outcome.left_in_place.push(name(path));
            }
        }
        for (path, text) in &self.writes {
            disk::write(path, text)?;
            outcome.written.push(name(path));
        }
        for path in &self.removals {
            disk::remove(path, folder)?;
            outcome.removed.push(name(path));
        }
        if self.after != self.before {
            if self.after == Receipt::default() {
                disk::remove(&Receipt::path(folder), folder)?;
            } else {
                self.after.write(folder)?;
            }
        }
        Ok(outcome)
    }
}

fn name(path: &Path) -> String {
    path.display().to_string()
}

pub(crate) fn list(paths: &[PathBuf]) -> String {
    paths
        .iter()
        .map(|path| name(path))
        .collect::<Vec<_>>()
        .join(", ")
}
