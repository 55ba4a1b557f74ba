//! What each tool call changed. It observes, and says so where it cannot know.
//!
//! Checkpoints and moves cut a worktree's past into intervals. Each changed path of an interval has an [`Owner`].
//!
//! | Part | Its job | Pure |
//! |---|---|---|
//! | `calls` | What a call may write here, as a hook reports it or a transcript shows it | |
//! | `activity` | When a session's calls were running | yes |
//! | `owner` | Whose a change is, given the calls that were running | yes |
//! | `cause` | The same, later, for nested repositories and ignored files | yes |
//! | `sessions` | Loads the task's attempts, and the other sessions that were at work | |
//! | `past` | Loads the intervals | |
//! | `judge` | Goes through them, and numbers the steps | |

mod activity;
mod calls;
mod cause;
mod judge;
mod owner;
mod past;
mod sessions;
#[cfg(test)]
mod tests;

pub(crate) use calls::{Place, Transcript, record_of};
pub(crate) use owner::{HeadOwner, Owner};
pub(crate) use past::{Interval, Past, Point, StepId};
pub(crate) use sessions::{SessionRecord, Witness};
