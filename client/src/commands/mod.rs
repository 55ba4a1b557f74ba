//! What each command asks of the daemon, and which part of the answer it shows.

pub(crate) mod bisect;
pub(crate) mod daemon;
pub(crate) mod diff;
pub(crate) mod doctor;
pub(crate) mod install;
pub(crate) mod moves;
pub(crate) mod packets;
pub(crate) mod recover;
pub(crate) mod reference;
pub(crate) mod sessions;
