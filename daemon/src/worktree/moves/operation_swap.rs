//! Ends a merge, a rebase or the like, or returns into the middle of one, by swapping its state in the git folder.
//!
//! The target's files wait in the move's folder under `new-operation`, and the present ones go to `old-operation`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::move_folder::MoveFolder;
use super::plan::MovePlan;
use crate::error::{Attempted, Result};
use crate::git::{OPERATION_FILES, RefMove};
use crate::system::{self, fail_point};
use crate::worktree::site::Site;

#[derive(Serialize, Deserialize)]
pub(super) struct OperationSwap {
    /// Those of `OPERATION_FILES` that the target has.
    written: BTreeSet<String>,
    ref_moves: Vec<RefMove>,
}

impl OperationSwap {
    /// `None` if the state stays as it is.
    pub(super) fn stage(site: Site, plan: &MovePlan, folder: &MoveFolder) -> Result<Option<Self>> {
        let wanted = &plan.target.snapshot.operation;
        if !plan.target.moves_git() || *wanted == plan.now.snapshot.operation {
            return Ok(None);
        }
        let [new, old] = waiting_rooms(folder);
        for room in [&new, &old] {
            system::ensure_private_folder(room).attempted("make", room)?;
        }
        for (path, content) in wanted.files.iter().filter(|(path, _)| path.stays_inside()) {
            fs::create_dir_all(path.parent().under(&new)).attempted("write in", &new)?;
            content.write(site.store, &path.under(&new))?;
        }
        let staged = WalkDir::new(&new)
            .into_iter()
            .flatten()
            .map(DirEntry::into_path);
        system::write_out(&staged.chain([old]).collect::<Vec<_>>())?;

        let present = site.git.operation_refs()?;
        let names: BTreeSet<_> = present.keys().chain(wanted.refs.keys()).collect();
        let ref_moves = names.into_iter().map(|name| RefMove {
            name: name.clone(),
            old: present.get(name).cloned(),
            new: wanted.refs.get(name).cloned(),
        });
        let written = OPERATION_FILES
            .into_iter()
            .filter(|name| new.join(name).exists());
        Ok(Some(Self {
            written: written.map(String::from).collect(),
            ref_moves: ref_moves.filter(|moved| moved.old != moved.new).collect(),
        }))
    }

    pub(super) fn apply(&self, folder: &MoveFolder, reason: &str) -> Result<()> {
        let ([new, old], git) = (waiting_rooms(folder), &folder.git);
        for name in OPERATION_FILES {
            pass(name, &git.git_dir, &old)?;
            pass(name, &new, &git.git_dir)?;
        }
        git.move_refs(&self.ref_moves, reason)?;
        system::write_out(&[new, old, git.git_dir.clone()])
    }

    /// It may be done twice. Unless the index `was_locked` all along, what is in the git folder may be the user's by now.
    pub(super) fn put_back(&self, folder: &MoveFolder, was_locked: bool) -> Result<()> {
        let ([new, old], git) = (waiting_rooms(folder), folder.git.unstoppable());
        for name in OPERATION_FILES {
            if was_locked && self.written.contains(name) {
                pass(name, &git.git_dir, &new)?;
            }
            pass(name, &old, &git.git_dir)?;
        }
        let present = git.operation_refs()?;
        let moved = self
            .ref_moves
            .iter()
            .filter(|it| present.get(&it.name) == it.new.as_ref());
        let moves: Vec<_> = moved.map(RefMove::reversed).collect();
        git.move_refs(&moves, "pi-refactor: rollback")?;
        system::write_out(&[new, old, git.git_dir])
    }
}

fn waiting_rooms(folder: &MoveFolder) -> [PathBuf; 2] {
    ["new-operation", "old-operation"].map(|name| folder.path.join(name))
}

/// Does nothing unless `from` has it and `to` lacks it.
fn pass(name: &str, from: &Path, to: &Path) -> Result<()> {
    let (from, to) = (from.join(name), to.join(name));
    if !from.exists() || to.exists() {
        return Ok(());
    }
    fail_point("swap-operation")?;
    fs::rename(&from, to).attempted("move", from)
}
