//! OpenCode's SQLite database, opened read-only. It also holds credentials, so only three tables are queried.

use std::path::Path;

use jiff::Timestamp;
use pi_refactor_protocol::{Code, Error};
use rusqlite::{Connection, OpenFlags};
use serde_json::{Value, json};

use super::Reader;
use super::export::parse;
use crate::trace::discover::is_within;
use crate::trace::input::not_a_transcript;
use crate::trace::{Selector, Trace};

pub(in crate::trace) fn read_database(path: &Path, selector: Selector) -> Result<Trace, Error> {
    let name = path.display().to_string();
    let failed = |error: rusqlite::Error| not_a_transcript(&name, &error.to_string());
    let mut connection = open(path).map_err(failed)?;
    // One transaction, so that a running OpenCode cannot change the session halfway through.
    let database = connection.transaction().map_err(failed)?;
    let Some((session, _)) = choose(&database, selector).map_err(failed)? else {
        let wanted = selector
            .session
            .map_or_else(|| "of this worktree".into(), |id| format!("{id:?}"));
        let hint = "Name one with --session; `opencode session list` shows them.";
        return Err(
            Code::TranscriptMissing.failed(format!("{name} has no session {wanted}."), hint)
        );
    };
    read_session(&database, &session).map_err(failed)
}

/// The selected session's id, and when it last changed.
pub(in crate::trace) fn newest_session(
    path: &Path,
    selector: Selector,
) -> Option<(String, Timestamp)> {
    choose(&open(path).ok()?, selector).ok()?
}

fn open(path: &Path) -> rusqlite::Result<Connection> {
    Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )
}

fn choose(
    database: &Connection,
    selector: Selector,
) -> rusqlite::Result<Option<(String, Timestamp)>> {
    let mut sessions = database.prepare(
        "SELECT id, directory, time_updated FROM session
         WHERE id = ?1 OR (?1 IS NULL AND parent_id IS NULL) ORDER BY time_updated DESC, id",
    )?;
    let mut rows = sessions.query([selector.session])?;
    while let Some(row) = rows.next()? {
        let folder: String = row.get(1)?;
        if selector.session.is_some()
            || selector
                .worktree
                .is_none_or(|worktree| is_within(&folder, worktree))
        {
            return Ok(Some((
                row.get(0)?,
                Timestamp::from_millisecond(row.get(2)?).unwrap_or_default(),
            )));
        }
    }
    Ok(None)
}

fn read_session(database: &Connection, session: &str) -> rusqlite::Result<Trace> {
    let mut reader = Reader::default();
    let (folder, revert): (String, Option<String>) = database.query_row(
        "SELECT directory, revert FROM session WHERE id = ?1",
        [session],
        |row| row.try_into(),
    )?;
    reader.session(
        json!({ "id": session, "directory": folder, "revert": revert.as_deref().and_then(parse) }),
    );

    let mut messages = database
        .prepare("SELECT id, data FROM message WHERE session_id = ?1 ORDER BY time_created, id")?;
    let mut parts = database.prepare("SELECT data FROM part WHERE message_id = ?1 ORDER BY id")?;
    let mut damaged = 0;
    let mut object = |json: String| {
        parse(&json).filter(Value::is_object).or_else(|| {
            damaged += 1;
            None
        })
    };
    for message in messages.query_map([session], |row| <(String, String)>::try_from(row))? {
        let (id, data) = message?;
        let Some(mut info) = object(data) else {
            continue;
        };
        let parts = parts
            .query_map([&id], |row| row.get(0).map(&mut object))?
            .filter_map(Result::transpose);
        let parts = parts.collect::<Result<_, _>>()?;
        info["id"] = id.into();
        reader.message(&info, parts);
    }
    if damaged > 0 {
        reader.out.warnings.push(format!(
            "Skipped {damaged} of the session's rows, which are not valid JSON."
        ));
    }
    Ok(reader.finish())
}
