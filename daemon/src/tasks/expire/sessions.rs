//! Which checkpoints and sessions expire: all that are older than one moment, set by their age and by their size.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;
use pi_refactor_protocol::Moment;

use crate::Settings;
use crate::error::Result;
use crate::git::Git;
use crate::store::{Collector, Document, DocumentId, Held, Reached, Shelf, Store};
use crate::tasks::records::attempt::Attempt;
use crate::tasks::records::turn::CheckpointRecord;
use crate::tasks::sessions::lent_transcript;

/// Several sessions may be at work in one worktree. So the size cap spares its most recent few, and any that is in a
/// turn, until they have been quiet this long.
const IDLE_AFTER: Duration = Duration::from_secs(24 * 3600);
const AT_WORK_AT_MOST: usize = 3;

/// What is to go.
pub(crate) struct Expiry(Vec<Cut>);

struct Cut {
    candidate: Candidate,
    /// How many of its marks stay. `None` if the session goes.
    kept: Option<usize>,
}

struct Candidate {
    name: String,
    id: DocumentId,
    attempt: Attempt,
    /// Newest first.
    marks: Vec<CheckpointRecord>,
    standing: Standing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    /// Its worktree's most recent, or the one that set off this round.
    Current,
    MayBeAtWork,
    Idle,
}

impl Expiry {
    /// By the limits in the settings. `in_use` is the key of a session that must stay, however old.
    pub(super) fn due(
        collector: &Collector,
        git: &Git,
        settings: &Settings,
        in_use: Option<&str>,
    ) -> Result<Self> {
        let idle_since = ago(IDLE_AFTER.min(settings.checkpoint_age));
        let candidates = candidates(&collector.store, git, idle_since, in_use)?;
        let by_size = first_over_cap(collector, &candidates, settings.checkpoint_bytes)?;
        let cutoff = ago(settings.checkpoint_age).max(by_size.unwrap_or(Timestamp::MIN));
        Ok(Self::up_to(cutoff, candidates))
    }

    /// All but each worktree's most recent session.
    pub(crate) fn of_all(store: &Store, git: &Git) -> Result<Self> {
        let candidates = candidates(store, git, Timestamp::MAX, None)?;
        Ok(Self::up_to(Timestamp::MAX, candidates))
    }

    fn up_to(cutoff: Timestamp, candidates: Vec<Candidate>) -> Self {
        let mut cuts = Vec::new();
        for candidate in candidates {
            // The newest mark stays with its session, so that no number is given twice.
            let older = candidate.marks.iter().skip(1);
            let kept = 1 + older.take_while(|mark| mark.time > cutoff).count();
            if candidate.standing == Standing::Idle && candidate.attempt.active <= cutoff {
                cuts.push(Cut {
                    candidate,
                    kept: None,
                });
            } else if kept < candidate.marks.len() {
                let kept = Some(kept);
                cuts.push(Cut { candidate, kept });
            }
        }
        // To forget takes no room, and may make some.
        cuts.sort_by_key(|cut| cut.kept.is_some());
        Self(cuts)
    }

    pub(crate) fn sessions(&self) -> usize {
        self.0.iter().filter(|cut| cut.kept.is_none()).count()
    }

    pub(crate) fn checkpoints(&self) -> usize {
        let lost = |cut: &Cut| cut.candidate.marks.len() - cut.kept.unwrap_or(0);
        self.0.iter().map(lost).sum()
    }

    /// False if a session was used just then, and so was left for the next round, which is due at once.
    pub(super) fn carry_out(self, collector: &Collector) -> Result<bool> {
        let (store, mut is_complete) = (&collector.store, true);
        for Cut { candidate, kept } in self.0 {
            let (name, old) = (candidate.name.clone(), candidate.id);
            let new = kept.map(|kept| candidate.save_with_newest(kept, store));
            let new = new.transpose()?;
            store.sync()?;
            let _alone = collector.alone()?;
            if store.id_named(Shelf::Sessions, &name)? != Some(old) {
                store.note_collected(SystemTime::UNIX_EPOCH)?;
                is_complete = false;
            } else if let Some(new) = new {
                store.name(Shelf::Sessions, &name, new)?;
            } else {
                let _ = std::fs::remove_file(lent_transcript::file(&store.folder, &name));
                store.forget(Shelf::Sessions, &name)?;
            }
        }
        Ok(is_complete)
    }
}

impl Candidate {
    /// Each mark names the one before it, so all that stay are written again.
    fn save_with_newest(mut self, kept: usize, store: &Store) -> Result<DocumentId> {
        self.marks.truncate(kept);
        let mut previous = None;
        for mark in self.marks.into_iter().rev() {
            previous = Some(store.save(&CheckpointRecord { previous, ..mark })?);
        }
        self.attempt.last_mark = previous;
        store.save(&self.attempt)
    }

    /// What stays for as long as the session does.
    fn core(&self) -> Held {
        let mut unmarked = self.attempt.clone();
        unmarked.last_mark = None;
        let mut core = unmarked.holds();
        let newest = self.marks.first();
        core.documents.extend(newest.map(|mark| mark.snapshot));
        core
    }
}

/// The most recently active first.
fn candidates(
    store: &Store,
    git: &Git,
    idle_since: Timestamp,
    in_use: Option<&str>,
) -> Result<Vec<Candidate>> {
    let mut attempts = Vec::new();
    for (name, id) in store.shelved(Shelf::Sessions)? {
        attempts.push((name, id, store.load::<Attempt>(id)?));
    }
    attempts.sort_by_key(|(.., attempt)| Reverse(attempt.active));
    let (mut candidates, mut seen_by_worktree) = (Vec::new(), HashMap::new());
    for (name, id, attempt) in attempts {
        let marks: Vec<_> = attempt.marks(store).collect::<Result<_>>()?;
        let rank = seen_by_worktree
            .entry(attempt.worktree.clone())
            .or_insert(0);
        *rank += 1;
        let is_orphan = attempt
            .worktree
            .as_ref()
            .is_some_and(|it| it.is_removed(git));
        let is_in_a_turn = marks
            .first()
            .is_some_and(|it| it.moment == Moment::Prompt || it.call.is_some());
        let standing = if (*rank == 1 && !is_orphan) || in_use == Some(&name) {
            Standing::Current
        } else if attempt.active > idle_since && (*rank <= AT_WORK_AT_MOST || is_in_a_turn) {
            Standing::MayBeAtWork
        } else {
            Standing::Idle
        };
        candidates.push(Candidate {
            name,
            id,
            attempt,
            marks,
            standing,
        });
    }
    Ok(candidates)
}

/// Adds up what may expire, newest first, and gives the time of what passes the cap. What never expires is free.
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
    let mut backups = collector.store.shelved(Shelf::Backups)?;
    backups.extend(collector.store.shelved(Shelf::Nested)?);
    let backups = backups.into_iter().map(|(_, id)| id).collect();
    collector.reach(documents(backups), &mut counted)?;

    let (mut spared, mut parts) = (Vec::new(), Vec::new());
    for candidate in candidates {
        match candidate.standing {
            Standing::Current => drop(collector.reach(candidate.core(), &mut counted)?),
            Standing::MayBeAtWork => spared.push(candidate.core()),
            Standing::Idle => parts.push((candidate.attempt.active, candidate.core())),
        }
        for mark in candidate.marks.iter().skip(1) {
            parts.push((mark.time, documents(vec![mark.snapshot])));
        }
    }
    let mut total = 0;
    for held in spared {
        total += collector.reach(held, &mut counted)?;
    }
    parts.sort_by_key(|(time, _)| Reverse(*time));
    for (time, held) in parts {
        total += collector.reach(held, &mut counted)?;
        if total > cap {
            return Ok(Some(time));
        }
    }
    Ok(None)
}

fn ago(time: Duration) -> Timestamp {
    Timestamp::now().checked_sub(time).unwrap_or(Timestamp::MIN)
}
