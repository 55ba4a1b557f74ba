//! Pure functions from a trace to typed findings. Nothing here writes prose, does I/O or knows a host.

mod edits;

pub(crate) use edits::{Edit, edits};
