//! What one turn or step changed, as two trees for git to compare.

use std::collections::BTreeSet;

use pi_refactor_protocol::{BackupDiff, DiffText, DiffTurn};

use crate::error::{Attempted, Result};
use crate::git::{Git, Head, Kind, ObjectId, RepoPath};
use crate::store;
use crate::tasks::paths::repo_path;
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::turn::{self, Edge};
use crate::tasks::steps::{Owner, Past, Point, SessionRecord};
use crate::tasks::target::{leave_out_checkouts, net_changes};
use crate::worktree::{Look, Merger, Snapshot, Version, Worktree};

const SAVED_PATCH: &str = "turn.patch";

pub(crate) fn diff(worktree: &mut Worktree, request: &DiffTurn) -> Result<BackupDiff> {
    let session = request.session.as_deref();
    let attempt = Attempt::meant(worktree, session)?.ok_or_else(|| Attempt::missing(session))?;
    let only = request
        .paths
        .iter()
        .map(|path| repo_path(worktree, &request.cwd, path));
    let only: BTreeSet<_> = only.collect::<Result<_>>()?;
    let now = worktree.survey(Look::Glance)?;
    let recorded = SessionRecord::load(worktree, attempt)?;
    let (records, store) = (&recorded.records, &worktree.store);

    let place = turn::position(records, request.number, Edge::Start)?;
    let mut past = Past::of_session(recorded.witness(worktree), &now)?;
    leave_out_checkouts(&worktree.git, &mut past)?;
    let mut changes = if records[place].is_of_a_turn() || request.step.is_some() {
        let steps = Past::steps_of(&past.intervals, request.number, request.step)?;
        net_changes(&mut past.merger, &steps)?
    } else {
        let earlier = records[..place]
            .last()
            .map_or(recorded.attempt.first_snapshot, |it| it.snapshot);
        let since = past.interval(
            Snapshot::load(store, earlier)?,
            Point::of(&records[place], store)?,
            Owner::Task,
        )?;
        net_changes(&mut past.merger, &[&since])?
    };
    changes.retain(|path, _| only.is_empty() || path.is_within_any(&only));
    changes.retain(|_, ends| !ends.iter().any(|end| past.merger.is_private(end)));

    // The files may be untracked, and must not end up among the repository's objects.
    let objects = match &request.objects {
        Some(folder) => request.cwd.to_path().join(folder.to_path()),
        None => worktree.site().scratch_folder()?,
    };
    let git = worktree.git.writing_to(&objects)?;
    let side = |at: usize| {
        changes
            .iter()
            .map(move |(path, versions)| (path, &versions[at]))
    };
    let old = tree_of(side(0), &past.merger, &git, worktree)?;
    let new = tree_of(side(1), &past.merger, &git, worktree)?;
    let mut file = None;
    if request.save {
        let path = git.git_dir.join(store::FOLDER).join(SAVED_PATCH);
        std::fs::write(&path, git.diff(&old, &new, DiffText::Patch)?).attempted("write", &path)?;
        file = Some(path.display().to_string());
    }
    Ok(BackupDiff {
        text: request
            .text
            .map(|form| git.diff_text(&old, &new, form))
            .transpose()?,
        old_tree: old.to_string(),
        new_tree: new.to_string(),
        file,
        git_dir: (git.kind != Kind::Repository).then(|| git.git_dir.into()),
    })
}

/// One that holds those files alone, as `git add` would have them.
fn tree_of<'a>(
    files: impl Iterator<Item = (&'a RepoPath, &'a Version)>,
    merger: &Merger,
    git: &Git,
    worktree: &Worktree,
) -> Result<ObjectId> {
    let mut on_disk = Snapshot::of_commit(Head {
        commit: git.null_id(),
        branch: None,
    });
    let mut committed = Vec::new();
    for (path, version) in files {
        match version {
            Version::Raw(content) => {
                merger.keep(content)?;
                on_disk.files.insert(path.clone(), content.clone());
            }
            Version::Checkout(entry) => committed.push((path.clone(), entry.clone())),
            Version::Intended(_) | Version::Uncaptured => {}
        }
    }
    let mut site = worktree.site();
    site.git = git;
    let mut listing = on_disk.listing(site, |_| false)?;
    listing.extend(committed);
    git.write_tree(&listing)
}
