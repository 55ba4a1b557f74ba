//! Reads a host's transcript into a [`Trace`]: the user's words and the tools' results, with the host taken out.
//!
//! - [`read_file`], [`read`] and [`read_pi_entries`] give a trace. The host is told from the content.
//! - [`Follower`] does too, and keeps what it has read for the next time.
//! - [`read_since`] gives only what a transcript has gained.
//! - [`discover`] finds a transcript in the hosts' own folders.
//!
//! Each host has a reader, listed in `hosts.rs`, which tells a `Recorder` what it finds.
//! A damaged line is a warning, not a lost session. Secrets in calls and results are masked before a trace is returned.
//! Nothing here knows git, the store or the socket, and nothing is written but an annex.

mod acp;
mod assembly;
mod claude;
mod codex;
mod copilot;
mod dialect;
mod errors;
mod following;
mod growing_file;
mod hosts;
mod input;
mod json;
mod lean;
mod lines;
mod opencode;
mod opening;
mod overflow;
pub(crate) mod paths;
pub(crate) mod patterns;
mod phrases;
mod pi;
mod places;
mod questions;
mod recorder;
mod records;
mod reported;
mod rewrites;
mod secrets;
pub(crate) mod shell;
#[cfg(test)]
pub(crate) mod tests;
mod tools;
mod tree;

/// For what is looked up for each record. The standard hasher takes a twentieth of a packet's time.
type QuickMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;

pub(crate) use dialect::Selector;
pub(crate) use following::{Follower, stop_following};
pub(crate) use hosts::{discover, has_file_per_session};
pub(crate) use input::{read, read_file, read_since};
pub(crate) use opening::{Opening, TITLE};
pub(crate) use phrases::{Remote, is_status_line};
pub(crate) use pi::read_pi_entries;
pub(crate) use records::{Call, Kind, Message, Offer, OfferKind, Origin, Trace, Whole};
pub(crate) use reported::{is_sent_to_background, reported_call};
pub(crate) use rewrites::Rewrite;
pub(crate) use secrets::scrub;
