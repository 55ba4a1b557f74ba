//! Transcripts that the real hosts wrote are in `recorded`. The other files hold shapes that those lack.

mod acp;
mod claude;
mod codex;
mod copilot;
mod discovery;
mod following;
mod input;
mod opencode;
mod pi;
mod recorded;
mod secrets;
mod shapes;
mod shell;

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Selector, Trace, read, read_file};
use crate::caller::Environment;

pub(crate) fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../tests/fixtures")
        .join(path)
}

pub(crate) fn recorded(path: &str) -> Trace {
    at(&fixture("transcripts").join(path))
}

fn at(path: &Path) -> Trace {
    read_file(path, Selector::default(), &Environment::default()).unwrap()
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn of_bytes(bytes: impl AsRef<[u8]>) -> Trace {
    read(bytes.as_ref(), "t", Selector::default()).unwrap()
}

fn words(trace: &Trace) -> Vec<&str> {
    trace
        .users
        .iter()
        .map(|message| message.text.as_str())
        .collect()
}

/// Each call as `input -> outcome code: output`.
fn calls(trace: &Trace) -> Vec<String> {
    let line = |call: &super::Call| {
        let code = call
            .exit_code
            .map_or_else(String::new, |code| format!(" {code}"));
        format!(
            "{} -> {:?}{code}: {}",
            call.input,
            call.outcome,
            call.output.trim()
        )
    };
    trace.tools.iter().map(line).collect()
}

/// Builds OpenCode's database from a recorded case's rows.
fn write_database(path: &Path, case: &str) -> rusqlite::Connection {
    let sql =
        |name: &str| std::fs::read_to_string(fixture("transcripts/opencode").join(name)).unwrap();
    let database = rusqlite::Connection::open(path).unwrap();
    database
        .execute_batch("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = OFF")
        .unwrap();
    database
        .execute_batch(&(sql("schema.sql") + &sql(&format!("{case}/rows.sql"))))
        .unwrap();
    database
}

/// The same cases on every run.
pub(crate) fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
