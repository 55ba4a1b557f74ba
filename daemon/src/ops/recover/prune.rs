//! The only way that a backup ever goes. Its record goes last, so a prune that is killed can be run again.

use std::collections::HashMap;
use std::fs;

use jiff::Timestamp;
use pi_refactor_protocol::{PruneBackups, Pruned};

use super::Backups;
use crate::error::{Attempted, Code, Result, if_present};
use crate::ops::Job;
use crate::store::Store;
use crate::tasks::{Attempt, Listed, Recorded};
use crate::tasks::{expire, packet_file};
use crate::worktree::{Worktree, has_unsettled_move};

impl Job<'_> {
    pub(in crate::ops) fn prune_backups(self, request: PruneBackups) -> Result<Pruned> {
        if request.older_than_seconds.is_none() && request.keep.is_none() && request.ids.is_none() {
            let hint = "Give `older_than_seconds`, `keep` or `ids`. `keep: 0` means all of them.";
            return Err(Code::NoCondition.usage("Nothing says which backups to delete.", hint));
        }
        let backups = self.backups(&request.cwd)?;
        let mut warnings = backups.catalog.warnings.clone();
        let (needed, doomed): (Vec<_>, Vec<_>) = matching(&backups, &request)
            .into_iter()
            .partition(|listed| {
                listed
                    .recorded
                    .as_ref()
                    .is_some_and(|it| has_unsettled_move(&backups.git, it.backup.worktree.as_ref()))
            });
        warnings.extend(needed.iter().map(|Listed { id, .. }| {
            format!("Backup {id} stays, as a move in its worktree is unfinished. Run `pi-refactor status` there.")
        }));
        let infos = doomed
            .iter()
            .map(|listed| backups.attempt(listed).info())
            .collect();
        let mut pruned = Pruned {
            backups: infos,
            freed_bytes: 0,
            warnings,
        };
        if request.dry_run || doomed.is_empty() {
            return Ok(pruned);
        }

        let doomed: Vec<_> = doomed.into_iter().rev().cloned().collect();
        let Backups { git, worktree, .. } = backups;
        let size_before = Store::size_in(&git.common_dir);
        let worktree = worktree.map_or_else(|| self.enter(&request.cwd), Ok)?;
        leave_handovers_to_sessions(&worktree, &doomed)?;
        for Listed { id, .. } in &doomed {
            let packet = packet_file(&worktree, id);
            if_present(fs::remove_file(&packet)).attempted("remove", &packet)?;
        }
        let names: Vec<_> = doomed
            .iter()
            .map(|it| (&it.id, it.stash.as_ref()))
            .collect();
        pruned
            .warnings
            .extend(worktree.backups().delete(&names, &git)?);
        drop(worktree);
        if let Err(error) = expire::tidy(&git, self.settings, None) {
            pruned.warnings.push(format!(
                "The backups are deleted, but their space is not yet free. {error}"
            ));
        }
        pruned.freed_bytes = size_before.saturating_sub(Store::size_in(&git.common_dir));
        Ok(pruned)
    }
}

/// A session's next restart still needs the words of its last, and the paths that it spared.
fn leave_handovers_to_sessions(worktree: &Worktree, doomed: &[Listed]) -> Result<()> {
    let restarts: Vec<_> = Recorded::standing_restarts(worktree)?.collect();
    for Recorded { backup, note } in restarts.into_iter().rev() {
        let Some(info) = note
            .session
            .filter(|_| doomed.iter().any(|listed| listed.id == backup.id))
        else {
            continue;
        };
        if let Ok(Some(session)) = Attempt::named(worktree, &info.id) {
            Attempt {
                pruned_restart: note.handover,
                ..session
            }
            .save(worktree)?;
        }
    }
    Ok(())
}

/// Newest first. A damaged one may be another worktree's.
fn matching<'a>(backups: &'a Backups, request: &PruneBackups) -> Vec<&'a Listed> {
    let (now, mut seen_by_worktree) = (Timestamp::now(), HashMap::new());
    let matches = |listed: &&'a Listed| {
        // One that does not say whose it is must not take the place of one that does.
        let seen = seen_by_worktree
            .entry(listed.recorded.as_ref().map(|it| &it.backup.worktree))
            .or_insert(0);
        let is_beyond_keep = request.keep.is_none_or(|keep| *seen >= keep);
        *seen += usize::from(!listed.is_partial());
        let age = u64::try_from(now.duration_since(listed.id.time()).as_secs());
        is_beyond_keep
            && (request.all || !listed.is_damaged)
            && request
                .older_than_seconds
                .is_none_or(|limit| age.is_ok_and(|age| age >= limit))
            && request
                .ids
                .as_ref()
                .is_none_or(|ids| ids.contains(&listed.id.to_string()))
    };
    backups
        .in_scope(request.all)
        .into_iter()
        .filter(matches)
        .collect()
}
