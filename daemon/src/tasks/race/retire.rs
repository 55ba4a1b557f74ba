//! Backs a racer's work up, and only then removes its worktree.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use super::racer::discard;
use super::record::Race;
use crate::error::{Attempted, Result, if_present};
use crate::git::{Head, RefMove};
use crate::store::{DocumentId, Shelf};
use crate::system::{self, fail_point};
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::catalog::Listed;
use crate::tasks::records::recorded::RecordedMove;
use crate::worktree::{Snapshot, Uncaptured, Worktree};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    /// Only the check has run since the racer stopped.
    Orderly,
    /// Anyone may have worked there since.
    Abandoned,
}

impl Race {
    pub(super) fn retire(
        &mut self,
        first: &mut Worktree,
        racer: usize,
        ending: Ending,
    ) -> Result<()> {
        let (folder, name) = (self.worktree_of(racer), self.worktree_name(racer));
        if !self.racers[racer].is_saved {
            match self.racers[racer].start {
                Some(start) if folder.exists() => {
                    self.visit(first, racer, |race, worktree| {
                        race.save_work(worktree, racer, start, ending)
                    })?;
                }
                Some(_) => {}
                None => discard_backups_of(first, &name)?,
            }
            fail_point("racer-saved")?;
            self.racers[racer].is_saved = true;
            self.save(first)?;
        }
        for attempt in Attempt::everywhere(&first.store)? {
            if attempt.worktree.as_ref().is_some_and(|id| id.name == name) {
                first.store.forget(Shelf::Sessions, &attempt.key())?;
            }
        }
        remove_tree(&folder)?;
        fail_point("racer-removed")?;
        remove_tree(&first.git.git_dir_of(Some(&name)))
    }

    fn save_work(
        &mut self,
        worktree: &mut Worktree,
        racer: usize,
        start: DocumentId,
        ending: Ending,
    ) -> Result<()> {
        let result = match self.racers[racer].result {
            Some(result) => result,
            None => self.stop(worktree, racer, start)?,
        };
        let is_its_work =
            |earlier: &RecordedMove| earlier.note.is_a_racers() && earlier.note.base == Some(start);
        let earlier = RecordedMove::all(worktree)?.find(is_its_work);
        let backup = match earlier {
            Some(earlier) => {
                self.go_back(worktree, racer, start)?;
                Some(earlier.backup)
            }
            None => {
                let later = self.go_back(worktree, racer, result)?;
                if ending == Ending::Orderly {
                    discard(worktree, later.as_slice())?;
                }
                self.go_back(worktree, racer, start)?
            }
        };
        fail_point("racer-backed-up")?;

        let [start, result] = [start, result].map(|id| Snapshot::load(&worktree.store, id));
        let (start, result) = (start?, result?);
        self.keep_uncaptured(worktree, racer, &start, &result)?;
        self.delete_own_branch(worktree, &result)?;
        let racer = &mut self.racers[racer];
        racer.transcript = Attempt::chosen(worktree, None)?.and_then(|attempt| attempt.transcript);
        racer.backup = backup.map(Listed::names_of);
        Ok(())
    }

    /// What the racer made that no backup can hold, such as a huge file, outlasts its worktree.
    fn keep_uncaptured(
        &self,
        worktree: &mut Worktree,
        racer: usize,
        start: &Snapshot,
        result: &Snapshot,
    ) -> Result<()> {
        let kept = self.worktree_of(racer).with_extension("kept");
        for (path, why) in result.uncaptured.iter() {
            let is_work = !matches!(why, Uncaptured::Ignored | Uncaptured::Special);
            if !is_work || start.uncaptured.contains_key(path) {
                continue;
            }
            let destination = path.under(&kept);
            let parent = destination.parent().expect("it is in a folder");
            fs::create_dir_all(parent).attempted("make", parent)?;
            if_present(fs::rename(path.under(&worktree.git.root), &destination))
                .attempted("write", &destination)?;
            worktree.warnings.push(format!(
                "No backup can hold {path}, which {} made. It is now {}.",
                self.racers[racer].name,
                destination.display()
            ));
        }
        Ok(())
    }

    /// The backup keeps its commits.
    fn delete_own_branch(&self, worktree: &Worktree, result: &Snapshot) -> Result<()> {
        let Some(name) = result
            .head
            .branch
            .clone()
            .filter(|it| !self.branches.contains(it))
        else {
            return Ok(());
        };
        let git = &worktree.git;
        // A racer that changed nothing has not been moved off it.
        let head = git.head()?;
        if !head.commit.is_null() {
            let detached = Head {
                branch: None,
                ..head.clone()
            };
            git.move_head(&head, &detached, &[], "pi-refactor: race")?;
        }
        let is_as_left = git.refs([&name])?.get(&name) == Some(&result.head.commit);
        if !is_as_left || git.branches_in_use_elsewhere(None)?.contains(&name) {
            return Ok(());
        }
        let deletion = RefMove {
            name,
            old: Some(result.head.commit.clone()),
            new: None,
        };
        git.move_refs([&deletion], "pi-refactor: race")
    }
}

/// Those that a kill left while the worktree was being made.
fn discard_backups_of(first: &mut Worktree, name: &str) -> Result<()> {
    let mut backups = Vec::new();
    for RecordedMove { backup, note } in RecordedMove::everywhere(first)? {
        if note.is_a_racers() && backup.worktree.as_ref().is_some_and(|id| id.name == name) {
            backups.push(backup);
        }
    }
    discard(first, &backups)
}

/// Some tools make their caches' folders read-only.
pub(super) fn remove_tree(top: &Path) -> Result<()> {
    if if_present(fs::remove_dir_all(top)).is_ok() {
        return Ok(());
    }
    let entries = WalkDir::new(top)
        .follow_root_links(false)
        .into_iter()
        .flatten();
    for folder in entries.filter(|entry| entry.file_type().is_dir()) {
        let _ = system::set_permission_bits(folder.path(), 0o700);
    }
    fs::remove_dir_all(top).attempted("remove", top)
}
