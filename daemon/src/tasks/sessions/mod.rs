//! A session's life between moves.
//!
//! | Part | Files |
//! |---|---|
//! | Recording it | `begin` with what `inheritance` gives it, then a `checkpoint` at each end of a turn or a call; the `lent_transcript` where no host keeps one |
//! | Finding it | `conversation` works out which one a request means, `read_ahead` keeps up with its transcript, and `raced` moves an adopted one's paths |
//! | Showing it | `search`, `timeline`, a turn's `diff`, whether it is `running`, and the `bisect_guard`, which says whether a bisect has the worktree |
//! | What it is told | the packet that is `waiting`, in `packet_files` with its `patch`; a `briefing` on the moves that it missed |

pub(super) mod begin;
pub(super) mod bisect_guard;
pub(super) mod briefing;
pub(super) mod checkpoint;
pub(super) mod conversation;
pub(super) mod diff;
mod inheritance;
pub(super) mod lent_transcript;
pub(super) mod packet_files;
mod patch;
pub(super) mod raced;
pub(super) mod read_ahead;
pub(super) mod running;
pub(super) mod search;
pub(super) mod timeline;
pub(super) mod waiting;
