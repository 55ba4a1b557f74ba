//! Works out what installing or removing an adapter takes, then does it. `doctor` reads the same answer.
//!
//! Each file is replaced in one step and the receipt comes last, so after a kill the same command finishes the job.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use pi_refactor_protocol::{Code, Error};
use serde::Serialize;
use serde_json::{Value, json};

use super::adapter::Adapter;
use super::disk;
use super::receipt::{Receipt, digest};
use super::settings::Settings;

pub(crate) struct Setup {
    pub adapter: Adapter,
    writes: Vec<(PathBuf, Vec<u8>)>,
    removals: Vec<PathBuf>,
    /// In the way, and not as we wrote them.
    pub foreign: Vec<PathBuf>,
    /// Once ours and no longer needed, but edited since.
    edited: Vec<PathBuf>,
    /// Each place that we give up, with the user's file that `--force` moved out of it.
    displaced: Vec<(PathBuf, PathBuf)>,
    pub by_hand: Option<ByHand>,
    before: Receipt,
    after: Receipt,
}

/// Hooks that the user has to add or take out, as their file is read-only.
#[derive(Serialize)]
pub(crate) struct ByHand {
    pub file: String,
    pub settings: Value,
}

#[derive(Default, Serialize)]
pub(crate) struct Outcome {
    pub written: Vec<String>,
    pub removed: Vec<String>,
    /// The new names of files that `--force` moved out of the way.
    pub set_aside: Vec<String>,
    /// The user's files that have their own names again.
    pub put_back: Vec<String>,
    /// Files of ours that the user edited.
    pub left_in_place: Vec<String>,
    pub by_hand: Option<ByHand>,
    /// The file or folder because of which nothing was done.
    pub read_only: Option<String>,
}

impl Outcome {
    pub(crate) fn changed_something(&self) -> bool {
        let changes = [
            &self.written,
            &self.removed,
            &self.set_aside,
            &self.put_back,
        ];
        changes.iter().any(|paths| !paths.is_empty())
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.by_hand.is_none() && self.read_only.is_none()
    }
}

impl Setup {
    pub(crate) fn install(adapter: Adapter) -> Result<Self, Error> {
        let mut setup = Self::new(adapter)?;
        setup.place_files()?;
        setup.add_hooks()?;
        let Adapter { folder, files, .. } = &setup.adapter;
        let written_before = setup.before.paths(folder);
        let obsolete = written_before.filter(|path| !files.contains_key(path));
        setup.retire(obsolete.collect())?;
        Ok(setup)
    }

    pub(crate) fn uninstall(adapter: Adapter) -> Result<Self, Error> {
        let mut setup = Self::new(adapter)?;
        setup.remove_hooks()?;
        let Adapter { folder, files, .. } = &setup.adapter;
        let ours = setup.before.paths(folder).chain(files.keys().cloned());
        setup.retire(ours.collect())?;
        Ok(setup)
    }

    fn new(adapter: Adapter) -> Result<Self, Error> {
        Ok(Self {
            before: Receipt::read(&adapter.folder)?,
            after: Receipt::default(),
            adapter,
            writes: vec![],
            removals: vec![],
            foreign: vec![],
            edited: vec![],
            displaced: vec![],
            by_hand: None,
        })
    }

    fn place_files(&mut self) -> Result<(), Error> {
        let Adapter { folder, files, .. } = &self.adapter;
        for (path, text) in files {
            self.after.record(folder, path, text.as_bytes());
            match disk::read(path)? {
                Some(present) if digest(&present) == digest(text.as_bytes()) => continue,
                Some(present) if self.before.vouches_for(folder, path, &present) => {}
                None if !path.is_symlink() => {}
                _ => self.foreign.push(path.clone()),
            }
            self.writes.push((path.clone(), text.clone().into()));
        }
        Ok(())
    }

    fn add_hooks(&mut self) -> Result<(), Error> {
        let Some(hooks) = &self.adapter.hooks else {
            return Ok(());
        };
        let mut settings = Settings::read(&hooks.file)?;
        settings.add(hooks)?;
        self.after.created_settings = self.before.created_settings || !settings.exists();
        if let Some(text) = settings.edited() {
            self.rewrite_settings(Some(text));
        }
        Ok(())
    }

    fn remove_hooks(&mut self) -> Result<(), Error> {
        let Some(hooks) = &self.adapter.hooks else {
            return Ok(());
        };
        let settings = Settings::read_with_comments(&hooks.file)?;
        settings.remove(hooks);
        let is_our_file = self.before.created_settings && !hooks.file.is_symlink();
        let stays = !is_our_file || settings.value() != json!({});
        if let Some(text) = settings.edited() {
            self.rewrite_settings(stays.then_some(text));
        }
        Ok(())
    }

    /// With no text, the file goes.
    fn rewrite_settings(&mut self, text: Option<Vec<u8>>) {
        let hooks = self.adapter.hooks.as_ref().expect("the hooks were edited");
        if disk::read_only_part(&hooks.file).is_some() {
            self.by_hand = Some(ByHand {
                file: name(&hooks.file),
                settings: hooks.as_settings(),
            });
            return;
        }
        match text {
            Some(text) => self.writes.push((hooks.file.clone(), text)),
            None => self.removals.push(hooks.file.clone()),
        }
    }

    fn retire(&mut self, paths: BTreeSet<PathBuf>) -> Result<(), Error> {
        let Adapter { folder, files, .. } = &self.adapter;
        for path in paths {
            let current = files.get(&path);
            let was_written = self.before.paths(folder).any(|written| written == path);
            let is_ours = |present: &[u8]| {
                current.is_some_and(|text| text.as_bytes() == present)
                    || self.before.vouches_for(folder, &path, present)
            };
            match disk::read(&path)? {
                Some(present) if is_ours(&present) => self.removals.push(path.clone()),
                Some(_) if was_written => self.edited.push(path.clone()),
                None if was_written => {}
                _ => continue,
            }
            if let Some(theirs) = current.and_then(|ours| displaced_by(&path, ours)) {
                self.displaced.push((path, theirs));
            }
        }
        Ok(())
    }

    pub(crate) fn was_installed(&self) -> bool {
        self.before != Receipt::default() || self.changes_nothing()
    }

    pub(crate) fn changes_nothing(&self) -> bool {
        self.files_are_current() && self.by_hand.is_none()
    }

    pub(crate) fn files_are_current(&self) -> bool {
        self.writes.is_empty() && self.removals.is_empty()
    }

    pub(crate) fn foreign_names(&self) -> String {
        let names: Vec<_> = self.foreign.iter().map(|path| name(path)).collect();
        names.join(", ")
    }

    /// Refuses what `carry_out` must not do.
    pub(crate) fn check(&self, force: bool) -> Result<(), Error> {
        if !force && !self.foreign.is_empty() {
            let files = self.foreign_names();
            return Err(Code::FileNotOurs.refused(
                format!("pi-refactor did not write {files}, or it was edited since."),
                "With --force it is renamed and kept, and ours takes its place. Nothing was changed for this host.",
            ));
        }
        for (path, _) in &self.writes {
            if path.is_symlink() && !path.exists() && !self.foreign.contains(path) {
                return Err(Code::SettingsNotWritable.refused(
                    format!("{} is a link to a file that does not exist.", name(path)),
                    "Make it a file that you can write, then run the command again. Nothing was changed for this host.",
                ));
            }
        }
        Ok(())
    }

    /// Half an adapter is worse than none, so this is looked for first.
    fn read_only_part(&self) -> Option<PathBuf> {
        let receipt = Receipt::path(&self.adapter.folder);
        let written = self.writes.iter().map(|(path, _)| path);
        let mut replaced = written
            .filter(|path| !self.foreign.contains(path))
            .chain((self.after != self.before).then_some(&receipt));
        let mut unlinked = self.foreign.iter().chain(&self.removals);
        replaced
            .find_map(|path| disk::read_only_part(path))
            .or_else(|| unlinked.find_map(|path| disk::read_only_folder(path)))
    }

    pub(crate) fn carry_out(mut self, force: bool) -> Result<Outcome, Error> {
        let mut outcome = Outcome {
            read_only: self.read_only_part().as_deref().map(name),
            by_hand: self.by_hand.take(),
            ..Outcome::default()
        };
        if outcome.read_only.is_some() {
            return Ok(outcome);
        }
        let folder = &self.adapter.folder;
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
        for (path, theirs) in &self.displaced {
            if path.symlink_metadata().is_err() {
                disk::rename(theirs, path)?;
                outcome.put_back.push(name(path));
            }
        }
        self.update_receipt()?;
        Ok(outcome)
    }

    fn update_receipt(&self) -> Result<(), Error> {
        let folder = &self.adapter.folder;
        if self.after == self.before {
            Ok(())
        } else if self.after == Receipt::default() {
            disk::remove(&Receipt::path(folder), folder)
        } else {
            self.after.write(folder)
        }
    }
}

/// The newest file set aside from `path` that is not an edited copy of ours, which would be no use alone.
fn displaced_by(path: &Path, ours: &str) -> Option<PathBuf> {
    let our_lines: Vec<_> = ours.lines().filter(|line| !line.is_empty()).collect();
    let is_mostly_ours = |text: String| {
        let shared = our_lines.iter().filter(|line| text.contains(*line));
        2 * shared.count() > our_lines.len()
    };
    let mut copies = disk::saved_copies(path).into_iter().map(|(_, copy)| copy);
    copies.find(|copy| !fs::read_to_string(copy).is_ok_and(is_mostly_ours))
}

fn name(path: &Path) -> String {
    path.display().to_string()
}
