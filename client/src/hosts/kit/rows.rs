//! Reads a file that has one JSON value to a line.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde_json::Value;

/// Passes over lines that are not JSON. A file that cannot be opened has no rows.
pub(crate) fn rows(path: &Path) -> impl Iterator<Item = Value> + use<> {
    let file = File::open(path).ok();
    let lines = file
        .into_iter()
        .flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok));
    lines.filter_map(|line| serde_json::from_slice(&line).ok())
}
