//! Deletes the backups and checkpoints that the user names, and frees their space.

use std::collections::HashMap;

use jiff::Timestamp;
use pi_refactor_protocol::{PruneBackups, Pruned};

use super::BackupBrowser;
use crate::Settings;
use crate::error::{Code, Result};
use crate::store::Store;
use crate::tasks::expire::{self, Expiry};
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::catalog::Listed;
use crate::tasks::records::recorded::RecordedMove;
use crate::trace::stop_following;
use crate::worktree::{Worktree, has_unsettled_move};

const ALWAYS_TIDIED_OVER: u64 = 4 << 20;

/// With nothing to delete, it still tidies a large store, or one that an earlier prune could not.
/// `enter` is for a repository with no store.
pub(crate) fn prune<'a>(
    backups: BackupBrowser<'a>,
    request: &PruneBackups,
    settings: &Settings,
    enter: impl FnOnce() -> Result<Worktree<'a>>,
) -> Result<Pruned> {
    let mut warnings = backups.catalog.warnings.clone();
    let mut doomed = matching(&backups, request)?;
    doomed.retain(|listed| {
        let need = need_for(listed, &backups);
        warnings.extend(need.map(|need| format!("Backup {} stays, as {need}", listed.id)));
        need.is_none()
    });
    let mut pruned = Pruned {
        backups: doomed
            .iter()
            .map(|it| backups.contents(it).info())
            .collect(),
        freed_bytes: 0,
        checkpoints: 0,
        sessions: 0,
        warnings,
    };
    let BackupBrowser { git, worktree, .. } = backups;
    if let Some(worktree) = worktree.as_ref().filter(|_| request.checkpoints) {
        let expiry = Expiry::of_all(&worktree.store, &git)?;
        (pruned.checkpoints, pruned.sessions) = (expiry.checkpoints(), expiry.sessions());
    }
    let size_before = Store::size_in(&git.common_dir);
    let has_space_to_free = |it: &Worktree| {
        request.checkpoints || it.store.owes_collection() || size_before > ALWAYS_TIDIED_OVER
    };
    let has_work = !doomed.is_empty() || worktree.as_ref().is_some_and(has_space_to_free);
    if request.dry_run || !has_work {
        return Ok(pruned);
    }

    let worktree = worktree.map_or_else(enter, Ok)?;
    let free = || free(worktree, &doomed, request, settings);
    pruned
        .warnings
        .extend(Store::spending_reserve(&git.common_dir, free)?);
    pruned.freed_bytes = size_before.saturating_sub(Store::size_in(&git.common_dir));
    Ok(pruned)
}

/// Gives warnings.
fn free(
    worktree: Worktree,
    doomed: &[Listed],
    request: &PruneBackups,
    settings: &Settings,
) -> Result<Vec<String>> {
    worktree.store.owe_collection()?;
    leave_handovers_to_attempts(&worktree, doomed)?;
    let mut warnings = super::delete(&worktree, doomed)?;
    let git = worktree.git.clone();
    stop_following(&worktree.store.folder);
    // Objects are deleted only while no request has the store open.
    drop(worktree);
    if request.checkpoints {
        expire::expire_all(&git)?;
    }
    if let Err(error) = expire::tidy(&git, settings, None) {
        warnings.push(format!(
            "What was deleted is gone, but some of its space is not yet free. {error} Running this again finishes it."
        ));
    }
    Ok(warnings)
}

/// Why it must stay, and the way out. A rollback rests on the backups of its worktree, and during a bisect the user's
/// own work is in nothing else.
pub(super) fn need_for(listed: &Listed, backups: &BackupBrowser) -> Option<&'static str> {
    let RecordedMove { backup, note } = listed.recorded.as_ref()?;
    let is_of_its_worktree = |other: &&RecordedMove| other.backup.worktree == backup.worktree;
    let is_newest = || {
        let all = backups.catalog.backups.iter();
        let newest = all
            .filter_map(|it| it.recorded.as_ref())
            .find(is_of_its_worktree);
        newest.is_some_and(|it| it.backup.id == backup.id)
    };
    let is_removed = || {
        backup
            .worktree
            .as_ref()
            .is_some_and(|it| it.is_removed(&backups.git))
    };
    if has_unsettled_move(&backups.git, backup.worktree.as_ref()) {
        Some("a move in its worktree is unfinished. Run `pi-refactor status` there.")
    } else if note.is_a_visit() && is_newest() && !is_removed() {
        Some(
            "it holds the work that a bisect has set aside. Let that end, or run `pi-refactor undo` in its worktree.",
        )
    } else {
        None
    }
}

/// A session's next restart still needs the words of its last, and the paths that it spared.
fn leave_handovers_to_attempts(worktree: &Worktree, doomed: &[Listed]) -> Result<()> {
    let mut served = Vec::new();
    for RecordedMove { backup, note } in RecordedMove::standing_restarts(worktree)? {
        let is_doomed = doomed.iter().any(|listed| listed.id == backup.id);
        let Some(session) = note.session.as_ref().filter(|_| is_doomed) else {
            continue;
        };
        if served.contains(&session.id) {
            continue;
        }
        if let Ok(Some(mut attempt)) = Attempt::named(worktree, &session.id) {
            attempt.pruned_restart = note.handover().cloned();
            attempt.save(worktree)?;
        }
        served.push(session.id.clone());
    }
    Ok(())
}

/// Newest first.
fn matching(backups: &BackupBrowser, request: &PruneBackups) -> Result<Vec<Listed>> {
    if request.older_than_seconds.is_none() && request.keep.is_none() && request.ids.is_none() {
        if request.checkpoints {
            return Ok(Vec::new());
        }
        let hint = "Give `older_than_seconds`, `keep` or `ids`. `keep: 0` means all of them.";
        return Err(Code::NoCondition.usage("Nothing says which backups to delete.", hint));
    }
    let now = Timestamp::now();
    let (mut matches, mut seen_by_worktree) = (Vec::new(), HashMap::new());
    for listed in backups.in_scope(request.all) {
        // One that does not say whose it is must not take the place of one that does.
        let worktree = listed.recorded.as_ref().map(|it| &it.backup.worktree);
        let seen = seen_by_worktree.entry(worktree).or_insert(0);
        let is_beyond_keep = request.keep.is_none_or(|keep| *seen >= keep);
        *seen += usize::from(listed.is_an_attempt());

        let age = u64::try_from(now.duration_since(listed.id.time()).as_secs());
        let is_older = |limit| age.is_ok_and(|age| age >= limit);
        let is_among = |ids: &Vec<String>| ids.contains(&listed.id.to_string());
        // A damaged one may be another worktree's.
        let is_in_scope = request.all || !listed.is_damaged;
        if is_beyond_keep
            && is_in_scope
            && request.older_than_seconds.is_none_or(is_older)
            && request.ids.as_ref().is_none_or(is_among)
        {
            matches.push(listed.clone());
        }
    }
    Ok(matches)
}
