//! The moves that were made, as their backups tell of them.

use std::collections::HashSet;
use std::sync::Arc;

use super::move_record::{Handover, MoveRecord};
use crate::error::Result;
use crate::store::Shelf;
use crate::worktree::{BackupId, BackupRecord, Worktree};

/// A backup of ours, with its note.
#[derive(Clone)]
pub(crate) struct RecordedMove {
    pub(crate) backup: BackupRecord,
    pub(crate) note: MoveRecord,
}

impl RecordedMove {
    pub(crate) fn named(worktree: &Worktree, name: &str) -> Result<Option<Self>> {
        let Some(backup) = worktree.store.get::<BackupRecord>(Shelf::Backups, name)? else {
            return Ok(None);
        };
        let note = worktree.store.load(backup.note)?;
        Ok(Some(Self { backup, note }))
    }

    /// For a look through the past. `None` if it cannot be read.
    fn recall(worktree: &Worktree, name: &str) -> Option<Self> {
        let store = &worktree.store;
        let id = store.id_named(Shelf::Backups, name).ok()??;
        let backup: BackupRecord = Arc::unwrap_or_clone(store.recall(id).ok()?);
        let note = Arc::unwrap_or_clone(store.recall(backup.note).ok()?);
        Some(Self { backup, note })
    }

    /// `id` may be any text.
    pub(crate) fn with_id(worktree: &Worktree, id: &str) -> Result<Option<Self>> {
        match BackupId::try_from(id.to_owned()) {
            Ok(id) => Self::named(worktree, &id.to_string()),
            Err(_) => Ok(None),
        }
    }

    /// The repository's, newest first. One that cannot be read is passed over, as are those of a finished bisect.
    pub(crate) fn everywhere<'a>(
        worktree: &'a Worktree,
    ) -> Result<impl Iterator<Item = Self> + 'a> {
        let names = worktree.store.names(Shelf::Backups)?.into_iter().rev();
        let all = names.filter_map(|name| Self::recall(worktree, &name));
        Ok(all.filter(|recorded| recorded.note.is_history()))
    }

    /// This worktree's, newest first.
    pub(crate) fn all<'a>(worktree: &'a Worktree) -> Result<impl Iterator<Item = Self> + 'a> {
        Ok(Self::everywhere(worktree)?.filter(|recorded| recorded.backup.worktree == worktree.id))
    }

    /// This worktree's newest, unless a session of its own has since made the newest move of another.
    pub(crate) fn newest_seen_from(worktree: &Worktree) -> Result<Option<Self>> {
        let mut passed = HashSet::new();
        for recorded in Self::everywhere(worktree)? {
            let made_in = &recorded.backup.worktree;
            let is_newest_there = passed.insert(made_in.clone())
                && !made_in
                    .as_ref()
                    .is_some_and(|id| id.is_removed(&worktree.git));
            let was_led_from_here = recorded
                .note
                .also_in
                .iter()
                .any(|it| it.worktree == worktree.id);
            if *made_in == worktree.id || (is_newest_there && was_led_from_here) {
                return Ok(Some(recorded));
            }
        }
        Ok(None)
    }

    /// The restarts that have not been undone, newest first.
    pub(crate) fn standing_restarts<'a>(
        worktree: &'a Worktree,
    ) -> Result<impl Iterator<Item = Self> + 'a> {
        let load = |id: &Option<BackupId>| Self::recall(worktree, &id.as_ref()?.to_string());
        let last = match Self::all(worktree)?.next() {
            Some(newest) if newest.handover().is_none() => load(&newest.note.restart_after),
            newest => newest,
        };
        Ok(std::iter::successors(last, move |restart| {
            load(&restart.note.restart_before)
        }))
    }

    pub(crate) fn handover(&self) -> Option<&Handover> {
        self.note.handover()
    }
}
