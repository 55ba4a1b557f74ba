//! What a host's folder is built from. Nothing here knows one host from another.

mod adapter;
mod binary;
mod check;
mod disk;
mod encoding;
pub(super) mod folders;
pub(super) mod plugin;
mod program;
mod receipt;
pub(super) mod rival;
mod rows;
mod settings;
mod setup;
mod unattended;

pub(crate) use self::adapter::Adapter;
pub(crate) use self::binary::Binary;
pub(crate) use self::check::{Check, Version};
pub(crate) use self::program::Program;
pub(super) use self::rows::rows;
pub(super) use self::settings::Settings;
pub(crate) use self::setup::{ByHand, Outcome, Setup};
pub(crate) use self::unattended::{Account, Confinement, Job};
