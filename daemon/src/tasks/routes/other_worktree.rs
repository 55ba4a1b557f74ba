//! A restart, and its undo, follow the agent into the worktree where it did its work. The host may never have left the
//! one that it was started in.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use pi_refactor_protocol::{Action, OsText, Restart, Start};

use crate::error::Result;
use crate::git::Git;
use crate::tasks::paths::{CLOCK_TICK, last_written, real_path};
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::recorded::RecordedMove;
use crate::tasks::sessions::begin::begin;
use crate::tasks::sessions::conversation::Conversation;
use crate::tasks::steps::{Place, Transcript};
use crate::worktree::Worktree;

pub(crate) struct OtherWorktree {
    /// The other worktree.
    pub(crate) cwd: OsText,
    /// As it reads from there.
    pub(crate) action: Action,
}

impl OtherWorktree {
    pub(crate) fn find(worktree: &Worktree, cwd: &OsText, action: &Action) -> Result<Option<Self>> {
        match action {
            _ if !worktree.git.has_linked_worktrees() => Ok(None),
            Action::Restart(request) => to_last_edit(worktree, cwd, request),
            Action::Undo => to_last_move(worktree),
            _ => Ok(None),
        }
    }

    /// Sees that the session has an attempt in the other worktree.
    pub(crate) fn arrive(&self, there: &mut Worktree) -> Result<()> {
        let Action::Restart(Restart { source, .. }) = &self.action else {
            return Ok(());
        };
        if Attempt::chosen(there, source.session.as_deref())?.is_none() {
            let start = Start {
                cwd: self.cwd.clone(),
                session: source.session.clone(),
                host: source.host,
                transcript: source.transcript.clone(),
                ..Start::default()
            };
            begin(there, &start, None)?;
        }
        Ok(())
    }
}

fn to_last_edit(
    worktree: &Worktree,
    cwd: &OsText,
    request: &Restart,
) -> Result<Option<OtherWorktree>> {
    let conversation = Conversation::in_worktree(worktree, cwd, &request.source)?;
    let Some(attempt) = conversation.attempt.as_ref().filter(|it| it.host.is_some()) else {
        return Ok(None);
    };
    let here = &worktree.git.root;
    let roots = worktree.git.worktree_roots()?;
    let mut edited = Vec::new();
    for edit in Transcript::of(conversation.trace.as_ref(), here).edits {
        let file = match edit.place {
            Place::Here(path) => path.under(here),
            Place::Elsewhere(file) => file,
            Place::Unknown => continue,
        };
        if edit.is_certain || was_written_since(&file, edit.time) {
            edited.extend(worktree_of(&file, &roots));
        }
    }
    // In a terminal, the user stands where they mean, if there is anything to take back there.
    let is_meant_here = request.source.host.is_none() && edited.contains(&here);
    let Some(&there) = edited
        .last()
        .filter(|root| **root != here && !is_meant_here)
    else {
        return Ok(None);
    };

    let mut request = request.clone();
    request.source.session = Some(attempt.id.clone());
    request.source.host = conversation.host;
    request.source.transcript = conversation.transcript.map(OsText::from);
    for path in request.keep.iter_mut().chain(&mut request.take) {
        let given = real_path(cwd, path);
        if given.starts_with(there) {
            *path = given.into();
        }
    }
    Ok(Some(OtherWorktree {
        cwd: there.clone().into(),
        action: Action::Restart(request),
    }))
}

/// What a command writes is a guess, which the file has to bear out.
fn was_written_since(file: &Path, time: Option<Timestamp>) -> bool {
    last_written(file)
        .zip(time)
        .is_some_and(|(written, time)| written + CLOCK_TICK >= time)
}

/// The innermost, as one worktree may lie inside another.
fn worktree_of<'a>(file: &Path, roots: &'a [PathBuf]) -> Option<&'a PathBuf> {
    let around = roots
        .iter()
        .filter(|root| file.starts_with(root) && file != *root);
    around.max_by_key(|root| root.components().count())
}

fn to_last_move(worktree: &Worktree) -> Result<Option<OtherWorktree>> {
    let newest = RecordedMove::newest_seen_from(worktree)?;
    let Some(made_in) = newest
        .map(|it| it.backup.worktree)
        .filter(|it| *it != worktree.id)
    else {
        return Ok(None);
    };
    for root in worktree.git.worktree_roots()? {
        let Ok(git) = Git::discover(&root, &worktree.git.caller) else {
            continue;
        };
        if git.worktree_name().as_ref() == made_in.as_ref().map(|id| &id.name) {
            return Ok(Some(OtherWorktree {
                cwd: root.into(),
                action: Action::Undo,
            }));
        }
    }
    Ok(None)
}
