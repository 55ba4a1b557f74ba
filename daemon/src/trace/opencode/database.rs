//! OpenCode's SQLite database, opened read-only. It also holds credentials, so only three tables are queried.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use pi_refactor_protocol::{Code, Error, Host};
use rusqlite::{Connection, OpenFlags, Row};
use serde_json::{Value, json};

use super::export::parse;
use super::reader::Reader;
use crate::caller::Environment;
use crate::trace::dialect::{Found, Selector};
use crate::trace::errors::not_a_transcript;
use crate::trace::places::{self, is_within};
use crate::trace::records::Trace;

/// How many of the newest messages a reading since a mark takes at most.
const MOST_NEW: i64 = 500;

/// With a mark, only the messages since. Also returns the mark for the next time.
pub(in crate::trace) fn read_database(
    path: &Path,
    selector: Selector,
    mark: Option<u64>,
) -> Result<(Trace, u64), Error> {
    with_session(path, selector, |database, session| {
        let (mut reader, mark) = read_session(database, &session, mark)?;
        let mut read = |child: &str| read_session(database, child, None).map(|(it, _)| it);
        read_sub_agents(&mut reader, &mut read, &mut HashSet::from([session]));
        Ok((reader.finish(), mark))
    })
}

pub(super) fn with_session<T>(
    path: &Path,
    selector: Selector,
    read: impl FnOnce(&Connection, String) -> rusqlite::Result<T>,
) -> Result<T, Error> {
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
    read(&database, session).map_err(failed)
}

/// `seen` keeps sessions that name each other from being read for ever.
pub(super) fn read_sub_agents(
    parent: &mut Reader,
    read: &mut dyn FnMut(&str) -> rusqlite::Result<Reader>,
    seen: &mut HashSet<String>,
) {
    for (call, session) in std::mem::take(&mut parent.sub_agents) {
        // The user may have deleted the session.
        if seen.insert(session.clone())
            && let Ok(mut child) = read(&session)
        {
            read_sub_agents(&mut child, read, seen);
            parent.out.adopt(&call, child.out);
        }
    }
}

pub(super) fn find(selector: Selector, environment: &Environment) -> Option<Found> {
    let in_database = |path: PathBuf| {
        let (session, changed) = choose(&open(&path).ok()?, selector).ok()??;
        Some(Found {
            path,
            host: Host::OpenCode,
            session,
            changed,
        })
    };
    let found = databases(environment).into_iter().filter_map(in_database);
    found.max_by_key(|found| found.changed)
}

/// Each release channel has a database of its own.
fn databases(environment: &Environment) -> Vec<PathBuf> {
    let data = places::folder(environment, "XDG_DATA_HOME", Some(".local/share"));
    match (environment.get("OPENCODE_DB").map(Path::new), data) {
        (Some(path), _) if path.is_absolute() => vec![path.to_owned()],
        (_, None) => Vec::new(),
        (Some(name), Some(data)) => vec![data.join("opencode").join(name)],
        (None, Some(data)) => {
            let mut files = places::files_under(&data.join("opencode"), 0);
            files.retain(|path| places::has_extension(path, "db"));
            files
        }
    }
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

/// A mark is the time at which the last message that was read was created.
fn read_session(
    database: &Connection,
    session: &str,
    mark: Option<u64>,
) -> rusqlite::Result<(Reader, u64)> {
    let mut reader = Reader::default();
    read_header(database, session, &mut reader)?;
    let mut messages = database.prepare(
        "SELECT * FROM (
             SELECT id, time_created FROM message WHERE session_id = ?1 AND time_created > ?2
             ORDER BY time_created DESC LIMIT ?3
         ) ORDER BY time_created, id",
    )?;
    let (mut newest, most) = mark.map_or((-1, -1), |mark| (mark.cast_signed(), MOST_NEW));
    let rows = messages.query_map((session, newest, most), |row| {
        <(String, i64)>::try_from(row)
    })?;
    for row in rows {
        let (id, created) = row?;
        newest = created;
        read_message(database, &id, &mut reader)?;
    }
    Ok((reader, newest.max(0).cast_unsigned()))
}

pub(super) fn read_header(
    database: &Connection,
    session: &str,
    reader: &mut Reader,
) -> rusqlite::Result<()> {
    let (folder, revert): (String, Option<String>) = database.query_row(
        "SELECT directory, revert FROM session WHERE id = ?1",
        [session],
        |row| row.try_into(),
    )?;
    let revert = revert.as_deref().and_then(parse);
    reader.session(json!({ "id": session, "directory": folder, "revert": revert }));
    Ok(())
}

pub(super) fn read_message(
    database: &Connection,
    id: &str,
    reader: &mut Reader,
) -> rusqlite::Result<()> {
    let mut object = |row: &Row| {
        let found = parse(&row.get::<_, String>(0)?).filter(Value::is_object);
        reader.damaged_rows += usize::from(found.is_none());
        Ok(found)
    };
    let mut message = database.prepare_cached("SELECT data FROM message WHERE id = ?1")?;
    let Some(mut info) = message.query_row([id], &mut object)? else {
        return Ok(());
    };
    let mut parts =
        database.prepare_cached("SELECT data FROM part WHERE message_id = ?1 ORDER BY id")?;
    let parts = parts.query_map([id], object)?.filter_map(Result::transpose);
    let parts = parts.collect::<Result<_, _>>()?;
    info["id"] = id.into();
    reader.message(&info, parts);
    Ok(())
}
