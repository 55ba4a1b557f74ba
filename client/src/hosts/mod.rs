//! The agent programs: installing our adapters in them, answering their hooks, and opening one on a packet.

mod adapter;
mod disk;
mod doctor;
mod hook;
mod install;
mod launch;
mod receipt;
mod rival;
mod settings;
mod setup;

pub(crate) use self::doctor::doctor;
pub(crate) use self::hook::hook;
pub(crate) use self::install::{install, uninstall};
pub(crate) use self::launch::Launch;
