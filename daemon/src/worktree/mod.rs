//! Snapshots of a worktree, and the move that takes it to one. It knows no host or packet.
//!
//! [`Worktree`] is the way in. Each row uses only those below it.
//!
//! | Part | Its job |
//! |---|---|
//! | `merge/` | Merges what snapshots and commits hold into a new snapshot |
//! | `moves/` | Plans a move, makes it, and rolls it back |
//! | `snapshot/` | Looks at the worktree, and stores what it saw |
//! | `watch/` | Gives git's status, asking only about what may have changed |
//! | `locate`, `plain_folder` | Find the worktree that a folder is in, with or without git |
//! | `site`, `scratch`, `disk`, `folding`, `rule_files`, `identity`, `pins` | The ground that they all stand on |

mod disk;
mod folding;
mod identity;
mod locate;
mod merge;
mod moves;
pub(crate) mod pins;
mod plain_folder;
mod rule_files;
mod scratch;
mod site;
mod snapshot;
mod survey_cache;
#[cfg(test)]
mod tests;
mod watch;

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

pub(crate) use identity::WorktreeId;
pub(crate) use locate::{Purpose, locate};
pub(crate) use merge::{Merged, Merger, PathChange, SnapshotBuilder, Span, Version, after_move};
pub(crate) use moves::{
    BACKUP_REFS, BackupId, BackupRecord, Backups, Extras, MovePlan, Origin, Scope, StashMove,
    Target, back_up_stored, has_unsettled_move, outer_mover,
};
pub(crate) use plain_folder::{expire_plain_folders, remove_earlier_store};
pub(crate) use snapshot::{
    Content, Look, Refs, Snapshot, SnapshotOutline, Staged, Survey, Uncaptured, changed_files,
};
pub(crate) use survey_cache::SurveyCache;

use self::moves::Mover;
use self::scratch::Scratch;
pub(crate) use self::site::Nest;
use self::site::Site;
use self::snapshot::Surveyor;
use crate::Settings;
use crate::caller::Caller;
use crate::error::{Attempted, Code, Result};
use crate::git::{Git, Kind, ObjectId, RepoPath};
use crate::store::{self, DocumentId, Store};
use crate::system;

/// One request's hold on a worktree. Others wait until it is dropped, in this daemon or any other.
pub(crate) struct Worktree<'a> {
    pub(crate) git: Git,
    pub(crate) id: Option<WorktreeId>,
    pub(crate) store: Store,
    pub(crate) settings: &'a Settings,
    /// What the user should hear along with the result.
    pub(crate) warnings: Vec<String>,
    /// `<git dir>/pi-refactor`.
    folder: PathBuf,
    scratch: Scratch,
    surveyor: Surveyor,
    survey_cache: &'a SurveyCache,
    _lock: File,
}

impl<'a> Worktree<'a> {
    /// Waits for the lock, then rolls back any move that was killed here.
    pub(crate) fn enter(
        git: Git,
        settings: &'a Settings,
        survey_cache: &'a SurveyCache,
    ) -> Result<Self> {
        refuse_home_folder(&git.root, &git.caller)?;
        if git.kind == Kind::PlainFolder {
            plain_folder::take_back(&git);
            if survey_cache.forget_repository_at(&git) {
                plain_folder::note_lost_repository(&git);
            }
        }
        let folder = git.git_dir.join(store::FOLDER);
        system::ensure_private_folder(&folder).attempted("make", &folder)?;
        let take_turn =
            || system::wait_for_lock(&folder.join("turn.lock"), File::try_lock, &git.caller);
        let mut lock = take_turn()?;
        if let Some(outer) = outer_mover(&git) {
            // Only that worktree knows whether the move counts. If it is gone, ours is rolled back as any other.
            drop(lock);
            let outer = locate(&outer, Purpose::Use, settings, &git.caller);
            if let Some(outer) = outer.ok().filter(|it| it.root != git.root) {
                Self::enter(outer, settings, survey_cache)?;
            }
            lock = take_turn()?;
        }
        let store = Store::open(&git.common_dir, &git.caller)?;
        // What fails here is tried again by the next request.
        let _ = pins::hide_pushable(&git, &store);
        let scratch = Scratch::clear(folder.join("scratch"));
        let mut worktree = Self {
            id: WorktreeId::of(&git)?,
            surveyor: survey_cache.take(&git),
            git,
            store,
            settings,
            warnings: Vec::new(),
            folder,
            scratch,
            survey_cache,
            _lock: lock,
        };
        worktree.warnings = moves::settle_killed_move(worktree.site())?;
        Ok(worktree)
    }

    pub(crate) fn site(&self) -> Site<'_> {
        Site {
            git: &self.git,
            store: &self.store,
            settings: self.settings,
            id: self.id.as_ref(),
            folder: &self.folder,
            scratch: &self.scratch,
            nest: None,
        }
    }

    pub(crate) fn backups(&self) -> Backups<'_> {
        Backups::of(self.site())
    }

    pub(crate) fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    /// Refuses in the middle of a merge or the like, and in a conflict. A move can end those, so callers ask this first.
    pub(crate) fn refuse_unless_at_rest(&mut self) -> Result<()> {
        self.git.refuse_during_operation()?;
        let mut surveyor = std::mem::take(&mut self.surveyor);
        let index = surveyor.scanner.index(self.site());
        self.surveyor = surveyor;
        index?.refuse_if_unmerged()
    }

    pub(crate) fn is_watched(&self) -> bool {
        self.surveyor.is_watching()
    }

    pub(crate) fn survey(&mut self, look: Look) -> Result<Survey> {
        let mut surveyor = std::mem::take(&mut self.surveyor);
        let survey = surveyor.survey(self.site(), look);
        self.surveyor = surveyor;
        survey
    }

    /// Copies a fresh snapshot's content into the store. A file that has changed since is taken as it is now.
    pub(crate) fn capture(&self, snapshot: &mut Snapshot) -> Result<DocumentId> {
        snapshot.capture(self.site())
    }

    /// The same, for a snapshot that is only needed now. Its content is not read again where `earlier` has it too.
    pub(crate) fn capture_after(
        &self,
        earlier: Option<DocumentId>,
        snapshot: &mut Snapshot,
    ) -> Result<()> {
        if let Some(Ok(earlier)) = earlier.map(|id| Snapshot::recall(&self.store, id)) {
            self.store.trust(earlier.blobs());
        }
        snapshot.capture_content(self.site())
    }

    /// Copies what is at that path into the store, whatever git says of it.
    pub(crate) fn capture_file(&self, path: &RepoPath) -> Result<Content> {
        self.site().disk().read(path, Some(&self.store))
    }

    /// Keeps a commit that a snapshot stands on from `git gc`.
    pub(crate) fn pin(&self, commit: &ObjectId) -> Result<()> {
        pins::keep(&self.git, [commit])
    }

    pub(crate) fn changed_files(
        &self,
        old: &Snapshot,
        new: &Snapshot,
    ) -> Result<BTreeSet<RepoPath>> {
        snapshot::changed_files(&self.git, old, new)
    }

    /// With those in nested repositories, as far as they can be told.
    pub(crate) fn all_changed_files(
        &self,
        old: &Snapshot,
        new: &Snapshot,
    ) -> Result<BTreeSet<RepoPath>> {
        let mut changed = self.changed_files(old, new)?;
        for (root, new) in &new.nested {
            let Some(old) = old.nested.get(root).filter(|old| *old != new) else {
                continue;
            };
            let inner = Nest::at(self.site(), root)
                .and_then(|it| snapshot::changed_files(&it.git, old, new));
            changed.extend(
                inner
                    .iter()
                    .flatten()
                    .map(|path| root.join(path.as_bytes())),
            );
        }
        Ok(changed)
    }

    pub(crate) fn merger<'b>(&'b self, now: &'b Survey) -> Result<Merger<'b>> {
        let scratch = self.site().scratch_folder()?;
        Ok(Merger::new(&self.git, &self.store, scratch, now))
    }

    /// The same, for the nested repository of which `now` is a survey.
    pub(crate) fn merger_in<'b>(&'b self, nest: &'b Nest, now: &'b Survey) -> Result<Merger<'b>> {
        Ok(Merger::new(
            &nest.git,
            &self.store,
            self.site().scratch_folder()?,
            now,
        ))
    }

    pub(crate) fn plan(&mut self, target: Target) -> Result<MovePlan> {
        let now = self.survey(Look::Move)?;
        self.plan_from(now, target)
    }

    pub(crate) fn plan_from(&self, now: Survey, target: Target) -> Result<MovePlan> {
        moves::plan(self.site(), now, target)
    }

    /// Locks the index, has `decide` plan under that lock, and carries its plan out. `decide` also gives the note
    /// that the backup keeps. After an error, everything is as it was.
    pub(crate) fn carry_out(
        &mut self,
        decide: impl FnOnce(&mut Self) -> Result<(MovePlan, DocumentId)>,
    ) -> Result<(MovePlan, BackupRecord)> {
        let mut mover = Mover::begin(self.site())?;
        let decision = decide(self);
        let outcome = mover.complete(self.site(), decision);
        self.warnings.append(&mut mover.warnings);
        outcome
    }
}

impl Drop for Worktree<'_> {
    fn drop(&mut self) {
        if let Some(scratch) = self.scratch.if_made() {
            system::free_after_reply(scratch, &self.git.caller);
        }
        if !std::thread::panicking() {
            self.survey_cache
                .keep(&self.git, std::mem::take(&mut self.surveyor));
        }
    }
}

fn refuse_home_folder(root: &Path, caller: &Caller) -> Result<()> {
    let home = caller.environment.get("HOME");
    if home
        .and_then(|home| Path::new(home).canonicalize().ok())
        .is_some_and(|home| home == root)
    {
        return Err(Code::HomeFolder.refused(
            format!(
                "This project's root is your home folder, {}.",
                root.display()
            ),
            "Give the project a folder of its own, and run `git init` there.",
        ));
    }
    Ok(())
}
