//! The operating system, as the rest of the daemon needs it. A port replaces `unix/` alone.

mod durable;
mod fail_point;
mod lock;
mod memo;
#[cfg(unix)]
mod unix;

pub(crate) use durable::{
    barrier, replace_file, sync_folder, sync_paths, write_durably, write_out,
};
pub(crate) use fail_point::{arm_fail_points, fail_point};
pub(crate) use lock::{wait_for_lock, wait_to_lock};
pub(crate) use memo::Memo;
#[cfg(unix)]
pub(crate) use unix::*;

/// Does `other` on a second thread while this one does `own`.
pub(crate) fn side_by_side<A, B: Send>(
    own: impl FnOnce() -> A,
    other: impl FnOnce() -> B + Send,
) -> (A, B) {
    std::thread::scope(|scope| {
        let other = scope.spawn(fail_point::with_own_fail_points(other));
        (
            own(),
            other
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        )
    })
}

/// For what is about to be deleted. It goes at once all the same, but its room is freed when nobody is waiting.
pub(crate) fn free_after_reply(path: &std::path::Path, caller: &crate::caller::Caller) {
    let held = hold_open(path);
    caller.after_reply(|| drop(held));
}

/// What changes when a file does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub(crate) device: u64,
    pub(crate) inode: u64,
    pub(crate) size: u64,
    /// Seconds and nanoseconds.
    pub(crate) modified: (i64, i64),
    pub(crate) changed: (i64, i64),
    pub(crate) owner: (u32, u32),
}

impl Stamp {
    /// Whether any change after `time` would show. File systems' clocks tick slowly, and some keep whole seconds.
    pub(crate) fn was_settled_at(&self, time: jiff::Timestamp) -> bool {
        let (seconds, nanoseconds) = self.changed.max(self.modified);
        let tick_in_ms = if nanoseconds == 0 { 2_100 } else { 100 };
        seconds
            .saturating_mul(1000)
            .saturating_add(nanoseconds / 1_000_000 + tick_in_ms)
            < time.as_millisecond()
    }

    /// `None` if the path cannot be looked at. Follows links.
    pub(crate) fn at(path: &std::path::Path) -> Option<Self> {
        path.metadata().ok().as_ref().map(Self::of)
    }
}
