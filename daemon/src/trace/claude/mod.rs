//! Claude Code's transcripts: rows that form a tree, among rows of bookkeeping. Sub-agents and long outputs have files
//! of their own beside them.

mod branches;
mod phrases;
mod queue;
mod reader;
mod results;
mod side_files;

use std::path::Path;

use pi_refactor_protocol::Host;
use serde_json::Value;

use super::dialect::{Dialect, Found, Lines, Selector};
use super::json::Fields;
use super::lines::Records;
use super::places;
use crate::caller::Environment;

pub(super) const DIALECT: Dialect = Dialect {
    host: Host::Claude,
    lines: Some(Lines {
        recognises,
        begin: reader::begin,
    }),
    find,
};

fn recognises(record: &Value) -> bool {
    let is_row = record["uuid"].is_string() && record.get("parentUuid").is_some();
    record["type"].is_string() && (is_row || record["sessionId"].is_string())
}

fn find(selector: Selector, environment: &Environment) -> Option<Found> {
    let home = places::folder(environment, "CLAUDE_CONFIG_DIR", Some(".claude"))?;
    let files = places::project_files(&home.join("projects"), selector);
    let identify = |path: &Path| {
        let mut row = Records::first_with(path, "cwd").filter(|row| !row.is("isSidechain"))?;
        Some((path.file_stem()?.to_str()?.into(), row.pull_text("cwd")?))
    };
    places::newest_file(Host::Claude, files, selector, identify)
}
