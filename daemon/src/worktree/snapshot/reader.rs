//! Makes a snapshot of what git lists, and of what it is known to pass over.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::hashes::Hashes;
use super::{Flags, Snapshot, Staged, Uncaptured};
use crate::error::{Code, Result};
use crate::git::{Git, Index, RepoPath, Slot, Status, Tracked, Untracked};
use crate::system::{Stamp, StampReader};
use crate::worktree::disk::{Content, Disk, Found};
use crate::worktree::site::Site;

pub(super) struct Reader<'a> {
    snapshot: Snapshot,
    disk: Disk<'a>,
    hashes: &'a mut Hashes,
    site: Site<'a>,
}

impl<'a> Reader<'a> {
    pub(super) fn read(
        site: Site<'a>,
        status: &Status,
        index: &Index,
        clean_filtered: &BTreeSet<RepoPath>,
        hashes: &'a mut Hashes,
    ) -> Result<Snapshot> {
        hashes.begin_survey();
        let mut reader = Self {
            snapshot: Snapshot::of_commit(status.head.clone()),
            disk: site.disk(),
            hashes,
            site,
        };
        reader.read_tracked(status, index)?;
        reader.read_flagged(index)?;
        for path in clean_filtered {
            reader.read_leaf(path, u64::MAX)?;
        }
        reader.read_untracked(status, index)?;
        reader.read_unlisted_folders()?;
        let Self {
            mut snapshot,
            mut disk,
            ..
        } = reader;
        for path in snapshot
            .files
            .keys()
            .dedup_by(|one, other| one.is_beside(other))
        {
            disk.note_folders_above(path, &mut snapshot.folders)?;
        }
        Ok(snapshot)
    }

    fn read_tracked(&mut self, status: &Status, index: &Index) -> Result<()> {
        for (path, stages) in index.unmerged() {
            let stages = stages.map(|entry| entry.map(|it| Staged::of(&it.into())));
            self.snapshot.unmerged.insert(path, stages);
        }
        for (path, tracked) in &status.tracked {
            let slot = index.slot(path);
            if matches!(tracked, Tracked::Staged { .. }) {
                let staged = slot.as_ref().map(Staged::of);
                self.snapshot.staged.insert(path.clone(), staged);
            }
            if let Some(slot) = slot.filter(|slot| !slot.skip_worktree) {
                self.read_slot(path, &slot)?;
            }
        }
        Ok(())
    }

    /// Git reports nothing of these.
    fn read_flagged(&mut self, index: &Index) -> Result<()> {
        let mut flags = Vec::new();
        for (path, slot) in index.flagged() {
            if slot.intent_to_add {
                let staged = Some(Staged::of(&slot));
                self.snapshot.staged.insert(path.clone(), staged);
            }
            let is_plain = match self.disk.look(&path)? {
                Found::Leaf(file) => {
                    !slot.skip_worktree && index.vouches_for(&path, &Stamp::of(&file))
                }
                _ => slot.skip_worktree,
            };
            if !is_plain {
                self.read_slot(&path, &slot)?;
            }
            if Flags::of(&slot) != Flags::default() {
                flags.push((path, Flags::of(&slot)));
            }
        }
        self.snapshot.flags = Some(flags.into_iter().collect());
        Ok(())
    }

    fn read_untracked(&mut self, status: &Status, index: &Index) -> Result<()> {
        let mut by_folder: BTreeMap<Option<RepoPath>, Vec<&RepoPath>> = BTreeMap::new();
        let git_folders = own_folders_inside(self.site.git);
        for (path, untracked) in &status.untracked {
            // Git lists its own folder's files, if that is in the worktree under another name than `.git`.
            if let Some(folder) = git_folders.iter().find(|folder| path.is_within(folder)) {
                self.leave(folder, Uncaptured::Nested);
                continue;
            }
            match untracked {
                Untracked::Ignored => self.leave(path, Uncaptured::Ignored),
                Untracked::Repository => self.leave(path, Uncaptured::Nested),
                Untracked::File => {
                    let wholly_untracked = path
                        .ancestors()
                        .find(|folder| !index.has_entries_inside(folder));
                    by_folder.entry(wholly_untracked).or_default().push(path);
                }
            }
        }
        let limits = self.site.settings;
        for (folder, paths) in by_folder {
            if let Some(folder) = folder.filter(|_| paths.len() > limits.max_folder_files) {
                self.leave(&folder, Uncaptured::Crowded);
                continue;
            }
            for siblings in paths.chunk_by(|one, other| one.is_beside(other)) {
                self.read_siblings(siblings, limits.max_file_bytes)?;
            }
        }
        Ok(())
    }

    /// There may be thousands, of which few have changed.
    fn read_siblings(&mut self, paths: &[&RepoPath], size_limit: u64) -> Result<()> {
        let is_in_place = matches!(self.disk.has_parent(paths[0]), Ok(true));
        let (mut stamps, mut unchanged) = (StampReader::new(&self.site.git.root), Vec::new());
        for &path in paths {
            let stamp = stamps.stamp(path.as_bytes());
            let stamp = stamp.filter(|it| is_in_place && it.size <= size_limit);
            match stamp.and_then(|stamp| self.hashes.recall(path, stamp)) {
                Some(content) => unchanged.push((path.clone(), content)),
                None => _ = self.read_leaf(path, size_limit)?,
            }
        }
        self.snapshot.files.extend(unchanged);
        Ok(())
    }

    /// Git does not list an ignored folder that stands where the index has a file.
    fn read_unlisted_folders(&mut self) -> Result<()> {
        let mut folders = BTreeSet::new();
        for (path, content) in &self.snapshot.files {
            if !content.is_present() && self.disk.folder_mode(path)?.is_some() {
                folders.insert(path.clone());
            }
        }
        let (git, uncaptured) = (self.site.git, &mut self.snapshot.uncaptured);
        for folder in git.ignored(&folders, &git.root)? {
            uncaptured.entry(folder).or_insert(Uncaptured::Ignored);
        }
        Ok(())
    }

    fn read_slot(&mut self, path: &RepoPath, slot: &Slot) -> Result<()> {
        match self.read_leaf(path, u64::MAX)? {
            Found::Leaf(_) | Found::Special => return Ok(()),
            Found::Folder(_) if slot.entry.is_submodule() => return Ok(()),
            Found::Folder(_) if self.disk.is_repository(path)? => {
                self.leave(path, Uncaptured::Nested)
            }
            Found::Folder(_) | Found::Nothing => {}
        }
        self.snapshot.files.insert(path.clone(), Content::Absent);
        Ok(())
    }

    fn read_leaf(&mut self, path: &RepoPath, size_limit: u64) -> Result<Found> {
        self.site.git.caller.check_cancelled()?;
        let read = self.disk.look(path).and_then(|found| {
            match &found {
                Found::Leaf(file) if file.len() > size_limit => {
                    self.leave(path, Uncaptured::Oversized)
                }
                Found::Leaf(file) => self.hash(path, Stamp::of(file))?,
                Found::Special => self.leave(path, Uncaptured::Special),
                Found::Folder(_) | Found::Nothing => {}
            }
            Ok(found)
        });
        match read {
            Err(error) if error.is(Code::PermissionDenied) => {
                self.leave(path, Uncaptured::Unreadable);
                Ok(Found::Special)
            }
            read => read,
        }
    }

    fn hash(&mut self, path: &RepoPath, stamp: Stamp) -> Result<()> {
        let content = self.hashes.content(path, stamp, &self.site.git.root)?;
        self.snapshot.files.insert(path.clone(), content);
        Ok(())
    }

    fn leave(&mut self, path: &RepoPath, why: Uncaptured) {
        self.snapshot.uncaptured.insert(path.clone(), why);
    }
}

fn own_folders_inside(git: &Git) -> Vec<RepoPath> {
    let folders = [&git.git_dir, &git.common_dir].into_iter();
    let inside = folders.filter_map(|folder| folder.strip_prefix(&git.root).ok());
    inside
        .map(RepoPath::from_relative)
        .filter(|folder| !folder.is_root())
        .collect()
}
