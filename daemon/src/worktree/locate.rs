//! Which worktree a folder is in: one of git's, a jj workspace, or a plain folder.

use std::path::Path;

use super::plain_folder;
use crate::Settings;
use crate::caller::Caller;
use crate::error::{Code, Result};
use crate::git::{self, Git, StandIn};

/// Only a request that records may begin to keep a plain folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Record,
    Use,
}

pub(crate) fn locate(
    cwd: &Path,
    purpose: Purpose,
    settings: &Settings,
    caller: &Caller,
) -> Result<Git> {
    let cwd = git::real_folder(cwd)?;
    let has = |folder: &Path, name| folder.join(name).symlink_metadata().is_ok();
    let top = cwd
        .ancestors()
        .find(|it| has(it, ".git") || has(it, ".jj/working_copy"));
    if let Some(top) = top.filter(|top| !has(top, ".git")) {
        return open(&StandIn::of_jj_workspace(top), caller);
    }
    let Some(shelf) = settings.plain_folders.as_deref() else {
        return Git::discover(&cwd, caller);
    };
    if top.is_none()
        && let Some(known) = plain_folder::around(&cwd, shelf)
    {
        return Git::of_stand_in(&known, caller);
    }
    match Git::discover(&cwd, caller) {
        Err(error)
            if error.is(Code::NotARepository) && top.is_none() && purpose == Purpose::Record =>
        {
            super::refuse_home_folder(&cwd, caller)?;
            if !plain_folder::may_be_a_project(&cwd, shelf, caller) {
                return Err(error);
            }
            open(&StandIn::of_plain_folder(&cwd, shelf), caller)
        }
        found => found.inspect(|git| plain_folder::hand_over_to(git, shelf)),
    }
}

fn open(stand_in: &StandIn, caller: &Caller) -> Result<Git> {
    if !stand_in.exists() {
        super::refuse_home_folder(&stand_in.root, caller)?;
        stand_in.create(caller)?;
    }
    Git::of_stand_in(stand_in, caller)
}
