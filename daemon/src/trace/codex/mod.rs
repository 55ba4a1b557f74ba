//! Codex's rollouts. Most things are recorded twice, as what the model saw and as an event; each has gaps.

mod calls;
mod files;
mod prompts;
mod reader;

use std::path::Path;

use pi_refactor_protocol::Host;

use super::dialect::{Dialect, Found, Lines, Selector};
use super::json::Fields;
use super::lines::Records;
use super::places;
use crate::caller::Environment;

pub(super) const DIALECT: Dialect = Dialect {
    host: Host::Codex,
    lines: Some(Lines {
        recognises: reader::recognises,
        begin: reader::begin,
    }),
    find,
};

fn find(selector: Selector, environment: &Environment) -> Option<Found> {
    let identify = |path: &Path| {
        let mut header = Records::first(path)?.pull("payload");
        if header["thread_source"] == "subagent" || header["source"].get("subagent").is_some() {
            return None;
        }
        Some((header.pull_text("id")?, header.pull_text("cwd")?))
    };
    let files = files::rollouts(&files::home(environment)?);
    places::newest_file(Host::Codex, files, selector, identify)
}
