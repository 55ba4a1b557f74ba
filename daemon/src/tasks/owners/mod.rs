//! Whose each change is, and so what the worktree would be without the task.
//!
//! `ownership` cuts time into spans. Where a span is shared, `split` divides it by the `footprint`s of the session
//! and its `rivals`. `base` replays the outside spans.

pub(super) mod base;
pub(super) mod footprint;
pub(super) mod ownership;
mod rivals;
mod split;
