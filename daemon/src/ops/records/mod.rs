//! What is stored about sessions, their checkpoints, and the reasons for moves.

mod catalog;
mod mark;
mod note;
mod session;

pub(super) use catalog::{Catalog, Listed, Recorded};
pub(super) use mark::Mark;
pub(super) use note::{Handover, Note};
pub(super) use session::{Lineage, Session};
