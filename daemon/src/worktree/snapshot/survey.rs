//! Looks at the worktree as it is now. It hashes files and stores nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use jiff::Timestamp;

use super::disk::{self, Disk, Found};
use super::{Content, Flags, Snapshot, Staged, Uncaptured};
use crate::Settings;
use crate::error::{Code, Result};
use crate::git::{Index, RepoPath, Slot, Status, Tracked, Untracked};
use crate::system::{self, Stamp};
use crate::worktree::Worktree;

/// A file this fresh may change again with no sign in its times, so its hash is not remembered.
const RACY_SECONDS: i64 = 2;
const TRIES: usize = 4;

pub(crate) struct Survey {
    pub(crate) snapshot: Snapshot,
    pub(crate) status: Status,
    pub(crate) index: Arc<Index>,
}

impl Worktree<'_> {
    pub(crate) fn survey(&mut self) -> Result<Survey> {
        self.git.refuse_during_operation()?;
        self.git.caller.report("Looking for changes", 0, 0);
        let (mut status, index) = self.steady_status()?;
        add_unreachable_entries(&mut status, &index, &mut Disk::new(&self.git.root))?;
        let mut reader = Reader {
            snapshot: Snapshot::of_commit(status.head.clone()),
            disk: Disk::new(&self.git.root),
            known: std::mem::take(&mut self.memory.contents),
            remembered: HashMap::new(),
            settled_before: Timestamp::now().as_second() - RACY_SECONDS,
            worktree: self,
        };
        reader.read_tracked(&status, &index)?;
        reader.read_flagged(&index)?;
        reader.read_untracked(&status, &index)?;
        reader.read_unlisted_folders()?;
        let Reader {
            mut snapshot,
            mut disk,
            remembered,
            ..
        } = reader;
        for path in snapshot.files.keys() {
            disk.note_folders_above(path, &mut snapshot.folders)?;
        }
        self.memory.contents = remembered;
        Ok(Survey {
            snapshot,
            status,
            index,
        })
    }

    pub(crate) fn survey_for_move(&mut self) -> Result<Survey> {
        self.double_check_watch()?;
        self.survey()
    }

    /// A status, and the very index that it speaks of.
    fn steady_status(&mut self) -> Result<(Status, Arc<Index>)> {
        for _ in 0..TRIES {
            let (status, index) = match self.watched_status()? {
                Some(found) => found,
                None => self.scanned_status()?,
            };
            self.memory.index = Some(index.clone());
            if index.stamp == Stamp::at(&self.git.index_file()) {
                return Ok((status, index));
            }
            self.memory.watch = None;
        }
        Err(Code::IndexBusy.refused(
            "Another git command keeps changing the index.",
            "Let it end, then try again.",
        ))
    }

    pub(crate) fn scanned_status(&self) -> Result<(Status, Arc<Index>)> {
        let (git, before) = (&self.git, Stamp::at(&self.git.index_file()));
        let (index, status) = system::side_by_side(|| self.index(), || git.status());
        let (status, index) = (status?, index?);
        // If the index was replaced between the two reads, only a later status is known to match it.
        Ok((
            if index.stamp == before {
                status
            } else {
                git.status()?
            },
            index,
        ))
    }

    pub(crate) fn index(&self) -> Result<Arc<Index>> {
        match &self.memory.index {
            Some(index) if index.stamp == Stamp::at(&self.git.index_file()) => Ok(index.clone()),
            _ => self.git.read_index(self.scratch.path()).map(Arc::new),
        }
    }
}

/// Git calls a file unchanged if it cannot look at it, as when its folder has become a link that loops.
fn add_unreachable_entries(status: &mut Status, index: &Index, disk: &mut Disk) -> Result<()> {
    for path in status
        .untracked
        .keys()
        .filter(|path| index.has_entries_inside(path))
    {
        if disk.folder_mode(path)?.is_none() {
            for entry in index.paths_inside(path) {
                status.tracked.entry(entry).or_insert(Tracked::Unstaged);
            }
        }
    }
    Ok(())
}

struct Reader<'a> {
    snapshot: Snapshot,
    disk: Disk<'a>,
    known: HashMap<RepoPath, (Stamp, Content)>,
    remembered: HashMap<RepoPath, (Stamp, Content)>,
    settled_before: i64,
    worktree: &'a Worktree<'a>,
}

impl Reader<'_> {
    fn read_tracked(&mut self, status: &Status, index: &Index) -> Result<()> {
        for (path, tracked) in &status.tracked {
            let slot = index.slot(path);
            if matches!(tracked, Tracked::Staged { .. }) {
                self.snapshot
                    .staged
                    .insert(path.clone(), slot.as_ref().map(staged));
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
                self.snapshot
                    .staged
                    .insert(path.clone(), Some(staged(&slot)));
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
        let Settings {
            max_file_bytes,
            max_folder_files,
            ..
        } = *self.worktree.settings;
        let mut by_folder: BTreeMap<Option<RepoPath>, Vec<&RepoPath>> = BTreeMap::new();
        let git = &self.worktree.git;
        let inside = [&git.git_dir, &git.common_dir]
            .into_iter()
            .filter_map(|it| it.strip_prefix(&git.root).ok());
        let git_folders: Vec<_> = inside
            .map(RepoPath::from_relative)
            .filter(|it| !it.is_root())
            .collect();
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
        for (folder, paths) in by_folder {
            match folder {
                Some(folder) if paths.len() > max_folder_files => {
                    self.leave(&folder, Uncaptured::Crowded)
                }
                _ => paths
                    .into_iter()
                    .try_for_each(|path| self.read_leaf(path, max_file_bytes).map(drop))?,
            }
        }
        Ok(())
    }

    /// Git does not list an ignored folder that stands where the index has a file.
    fn read_unlisted_folders(&mut self) -> Result<()> {
        let mut folders = BTreeSet::new();
        for (path, _) in self
            .snapshot
            .files
            .iter()
            .filter(|(_, content)| **content == Content::Absent)
        {
            folders.extend(self.disk.folder_mode(path)?.map(|_| path.clone()));
        }
        let git = &self.worktree.git;
        for folder in git.ignored(&folders, &git.root)? {
            self.snapshot
                .uncaptured
                .entry(folder)
                .or_insert(Uncaptured::Ignored);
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
        self.worktree.git.caller.check_cancelled()?;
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
        let content = match self.known.remove(path) {
            Some((known, content)) if known == stamp => content,
            _ => disk::read(&path.under(&self.worktree.git.root), None)?,
        };
        if stamp.changed.0 < self.settled_before {
            self.remembered
                .insert(path.clone(), (stamp, content.clone()));
        }
        self.snapshot.files.insert(path.clone(), content);
        Ok(())
    }

    fn leave(&mut self, path: &RepoPath, why: Uncaptured) {
        self.snapshot.uncaptured.insert(path.clone(), why);
    }
}

fn staged(slot: &Slot) -> Staged {
    Staged {
        entry: slot.entry.clone(),
        intent_to_add: slot.intent_to_add,
        copy: None,
    }
}

impl Flags {
    pub(crate) fn of(slot: &Slot) -> Self {
        Self {
            assume_unchanged: slot.assume_unchanged,
            skip_worktree: slot.skip_worktree,
        }
    }
}
