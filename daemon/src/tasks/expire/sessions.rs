//! Which checkpoints and sessions expire: all that are older than one moment, set by their age and by their size.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;

use crate::Settings;
use crate::error::Result;
use crate::git::Git;
use crate::store::{Collector, Document, DocumentId, Held, Reached, Shelf, Store};
use crate::tasks::{Attempt, Mark};

/// Several sessions may be at work in one worktree, so the size cap takes none that was active this recently.
const IDLE_AFTER: Duration = Duration::from_secs(24 * 3600);

struct Candidate {
    name: String,
    id: DocumentId,
    session: Attempt,
    /// Newest first.
    marks: Vec<Mark>,
    is_idle: bool,
}

pub(super) fn expire(
    collector: &Collector,
    git: &Git,
    settings: &Settings,
    in_use: Option<&str>,
) -> Result<()> {
    let store = &collector.store;
    let candidates = candidates(store, git, settings, in_use)?;
    let by_size = first_over_cap(collector, &candidates, settings.checkpoint_bytes)?;
    let cutoff = ago(settings.checkpoint_age).max(by_size.unwrap_or(Timestamp::MIN));

    let mut changes = Vec::new();
    for Candidate {
        name,
        id,
        session,
        mut marks,
        is_idle,
    } in candidates
    {
        // The newest mark stays with its session, so that no number is given twice.
        let kept = 1 + marks
            .iter()
            .skip(1)
            .take_while(|mark| mark.time > cutoff)
            .count();
        if is_idle && session.active <= cutoff {
            changes.push((name, id, None));
        } else if kept < marks.len() {
            marks.truncate(kept);
            changes.push((name, id, Some(save_with(store, session, marks)?)));
        }
    }
    if changes.is_empty() {
        return Ok(());
    }
    store.sync()?;
    for (name, old, new) in changes {
        let _alone = collector.alone()?;
        match new {
            // It has just been used, so it waits for the next round, which is due at once.
            _ if store.id_named(Shelf::Sessions, &name)? != Some(old) => {
                store.note_collected(SystemTime::UNIX_EPOCH)?
            }
            Some(new) => store.name(Shelf::Sessions, &name, new)?,
            None => store.forget(Shelf::Sessions, &name)?,
        }
    }
    Ok(())
}

fn candidates(
    store: &Store,
    git: &Git,
    settings: &Settings,
    in_use: Option<&str>,
) -> Result<Vec<Candidate>> {
    let mut candidates = Vec::new();
    for (name, id) in store.shelved(Shelf::Sessions)? {
        let session: Attempt = store.load(id)?;
        let marks = session.marks(store).collect::<Result<_>>()?;
        candidates.push(Candidate {
            name,
            id,
            session,
            marks,
            is_idle: false,
        });
    }
    candidates.sort_by_key(|candidate| Reverse(candidate.session.active));
    let (idle_since, mut worktrees) =
        (ago(IDLE_AFTER.min(settings.checkpoint_age)), HashSet::new());
    for Candidate {
        name,
        session,
        is_idle,
        ..
    } in &mut candidates
    {
        let is_latest = worktrees.insert(session.worktree.clone());
        let is_active = is_latest
            && !session
                .worktree
                .as_ref()
                .is_some_and(|id| id.is_removed(git));
        *is_idle = !is_active && in_use != Some(name) && session.active <= idle_since;
    }
    Ok(candidates)
}

/// Adds up what may expire, newest first, and gives the time of what passes the cap. What stays anyway is free.
fn first_over_cap(
    collector: &Collector,
    candidates: &[Candidate],
    cap: u64,
) -> Result<Option<Timestamp>> {
    let documents = |documents| Held {
        documents,
        ..Held::default()
    };
    let mut counted = Reached::default();
    let backups = collector
        .store
        .shelved(Shelf::Backups)?
        .into_iter()
        .map(|(_, id)| id);
    collector.reach(documents(backups.collect()), &mut counted)?;
    let mut parts = Vec::new();
    for Candidate {
        session,
        marks,
        is_idle,
        ..
    } in candidates
    {
        let mut core = Attempt {
            last_mark: None,
            ..session.clone()
        }
        .holds();
        core.documents
            .extend(marks.first().map(|mark| mark.snapshot));
        if *is_idle {
            parts.push((session.active, core));
        } else {
            collector.reach(core, &mut counted)?;
        }
        parts.extend(
            marks
                .iter()
                .skip(1)
                .map(|mark| (mark.time, documents(vec![mark.snapshot]))),
        );
    }
    parts.sort_by_key(|(time, _)| Reverse(*time));
    let mut total = 0;
    for (time, held) in parts {
        total += collector.reach(held, &mut counted)?;
        if total > cap {
            return Ok(Some(time));
        }
    }
    Ok(None)
}

/// Each mark names the one before it, so all that stay are written again.
fn save_with(store: &Store, session: Attempt, newest_first: Vec<Mark>) -> Result<DocumentId> {
    let link = |previous, mark| store.save(&Mark { previous, ..mark }).map(Some);
    store.save(&Attempt {
        last_mark: newest_first.into_iter().rev().try_fold(None, link)?,
        ..session
    })
}

fn ago(time: Duration) -> Timestamp {
    Timestamp::now().checked_sub(time).unwrap_or(Timestamp::MIN)
}
