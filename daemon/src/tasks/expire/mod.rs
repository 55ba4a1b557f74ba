//! Bounds the store's size: old checkpoints and idle sessions go, then their pins, then their objects. Backups stay.
//!
//! Each step leaves the store whole, so a kill only puts off the rest until next time.

mod pins;
mod sessions;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

pub(super) use self::sessions::Expiry;
use crate::Settings;
use crate::error::{Code, Result};
use crate::git::Git;
use crate::store::{Added, Collector, Store};
use crate::tasks::records::attempt::Attempt;
use crate::tasks::recover::back_up_removed_worktrees;
use crate::worktree::{Worktree, expire_plain_folders};

const INTERVAL: Duration = Duration::from_secs(3600);

/// A store is tidied sooner once it has grown by this part of its cap.
const GROWTH_PARTS: u64 = 8;

/// How many documents may lie loose, in the middle of a turn and after it. Each takes up to 16 KiB until it is packed.
const LOOSE_IN_A_TURN: u64 = 40;
const LOOSE_AT_REST: u64 = 12;

/// The bytes that this daemon has added to each store since it was tidied, and the documents since it was packed.
#[derive(Default)]
pub(crate) struct Growth(Mutex<HashMap<PathBuf, Added>>);

impl Growth {
    /// Costs the request one look at a file's time. The work has a thread of its own, which ends with it.
    pub(crate) fn tidy_if_due(
        &self,
        Worktree {
            git,
            store,
            settings,
            ..
        }: &Worktree,
        in_use: &Attempt,
        ends_turn: bool,
    ) {
        store.keep_reserve();
        let mut growth = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut grown = growth.remove(&store.folder).unwrap_or_default();
        grown.bytes += store.added().bytes;
        grown.documents += store.added().documents;
        let is_due = grown.bytes > settings.checkpoint_bytes / GROWTH_PARTS
            || store.time_since_collected() > INTERVAL.min(settings.checkpoint_age);
        // Noted first, so that a store that cannot be tidied is not tried again at every request.
        if !is_due || store.note_collected(SystemTime::now()).is_err() {
            if grown.documents
                > if ends_turn {
                    LOOSE_AT_REST
                } else {
                    LOOSE_IN_A_TURN
                }
            {
                grown.documents = 0;
                pack_after_reply(git);
            }
            growth.insert(store.folder.clone(), grown);
            return;
        }
        let (mut git, settings, in_use) = (git.clone(), Settings::clone(settings), in_use.key());
        git.caller = git.caller.detached();
        let work = move || {
            let began = Instant::now();
            expire_plain_folders(&settings);
            match tidy(&git, &settings, Some(&in_use)) {
                Ok(()) => tracing::info!(took = ?began.elapsed(), "tidied a store"),
                Err(error) => tracing::warn!(code = error.code, "could not tidy a store"),
            }
        };
        if let Err(error) = std::thread::Builder::new().spawn(work) {
            tracing::warn!(%error, "could not tidy a store");
        }
    }
}

fn pack_after_reply(git: &Git) {
    let (common_dir, caller) = (git.common_dir.clone(), git.caller.detached());
    git.caller.after_reply(move || {
        // A purge may have come between.
        if Store::exists(&common_dir)
            && let Err(error) =
                Collector::open(&common_dir, &caller).and_then(Collector::pack_recent)
        {
            tracing::warn!(code = error.code, "could not pack a store");
        }
    });
}

/// `in_use` is the key of a session that must stay, however old. Whoever has the store open must let go of it soon.
pub(crate) fn tidy(git: &Git, settings: &Settings, in_use: Option<&str>) -> Result<()> {
    git.caller.report("Freeing space", 0, 0);
    let collector = Collector::open(&git.common_dir, &git.caller)?;
    // On a full disk there may be no room for that, and those sessions expire as any do.
    let _ = back_up_removed_worktrees(git, &collector.store);
    let expiry = Expiry::due(&collector, git, settings, in_use)?;
    let unlinked = expiry
        .carry_out(&collector)
        .and_then(|_| pins::delete_unneeded(&collector, git));
    match unlinked {
        // To collect may make the room that the next round needs.
        Err(error) if error.is(Code::DiskFull) => collector.collect().and(Err(error)),
        unlinked => unlinked.and_then(|()| collector.collect()),
    }
}

/// Takes all that `Expiry::of_all` names. Their space is free after the next `tidy`.
pub(super) fn expire_all(git: &Git) -> Result<()> {
    const TRIES: usize = 3;
    let mut failure = Code::StoreBusy.failed(
        "A session keeps taking checkpoints.",
        "Let its turn end, then run the command again.",
    );
    for _ in 0..TRIES {
        let collector = Collector::open(&git.common_dir, &git.caller)?;
        match Expiry::of_all(&collector.store, git)?.carry_out(&collector) {
            Ok(true) => return Ok(()),
            Ok(false) => {}
            Err(error) if error.is(Code::DiskFull) => {
                collector.collect()?;
                Store::release_reserve(&git.common_dir);
                failure = error;
            }
            Err(error) => return Err(error),
        }
    }
    Err(failure)
}
