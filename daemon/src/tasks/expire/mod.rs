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
use crate::store::{Collector, Store};
use crate::tasks::records::attempt::Attempt;
use crate::worktree::Worktree;

const INTERVAL: Duration = Duration::from_secs(3600);

/// A store is tidied sooner once it has grown by this part of its cap.
const GROWTH_PARTS: u64 = 8;

/// The bytes that this daemon has added to each store since it was tidied.
#[derive(Default)]
pub(crate) struct Growth(Mutex<HashMap<PathBuf, u64>>);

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
    ) {
        store.keep_reserve();
        let mut growth = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let grown = growth.remove(&store.folder).unwrap_or(0) + store.bytes_added();
        let is_due = grown > settings.checkpoint_bytes / GROWTH_PARTS
            || store.time_since_collected() > INTERVAL.min(settings.checkpoint_age);
        // Noted first, so that a store that cannot be tidied is not tried again at every request.
        if !is_due || store.note_collected(SystemTime::now()).is_err() {
            growth.insert(store.folder.clone(), grown);
            return;
        }
        let (mut git, settings, in_use) = (git.clone(), Settings::clone(settings), in_use.key());
        git.caller = git.caller.detached();
        let work = move || {
            let began = Instant::now();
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

/// `in_use` is the key of a session that must stay, however old. Whoever has the store open must let go of it soon.
pub(crate) fn tidy(git: &Git, settings: &Settings, in_use: Option<&str>) -> Result<()> {
    git.caller.report("Freeing space", 0, 0);
    let collector = Collector::open(&git.common_dir, &git.caller)?;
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
