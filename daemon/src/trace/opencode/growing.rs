//! Reads only the messages that a session in the database has gained, for as long as none was taken from it.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use pi_refactor_protocol::Error;
use rusqlite::Connection;

use super::database::{read_header, read_message, read_sub_agents, with_session};
use super::reader::Reader;
use crate::trace::dialect::Input;
use crate::trace::records::Trace;

/// A session and those of its sub-agents, by id.
#[derive(Default)]
pub(in crate::trace) struct GrowingSession(HashMap<String, Settled>);

/// The messages to which OpenCode will add nothing.
#[derive(Default)]
struct Settled {
    reader: Reader,
    messages: Vec<Message>,
}

/// Its id, and how many parts it has.
type Message = (String, i64);

impl GrowingSession {
    pub(in crate::trace) fn read_on(
        &mut self,
        path: &Path,
        input: Input,
        needs_trace: bool,
    ) -> Result<Option<Trace>, Error> {
        with_session(path, input.selector, |database, session| {
            if !needs_trace {
                let settled = self.0.entry(session.clone()).or_default();
                let known = settled.reader.sub_agents.len();
                settled.catch_up(database, &session, input)?;
                if settled.reader.sub_agents.len() == known {
                    return Ok(None);
                }
            }
            let mut read = |session: &str| {
                let settled = self.0.entry(session.into()).or_default();
                let open = settled.catch_up(database, session, input)?;
                let mut reader = settled.reader.clone();
                for (id, _) in open {
                    read_message(database, &id, &mut reader)?;
                }
                Ok(reader)
            };
            let mut reader = read(&session)?;
            read_sub_agents(&mut reader, &mut read, &mut HashSet::from([session]));
            Ok(Some(reader.finish()))
        })
    }
}

impl Settled {
    /// Gives the messages that may still change.
    fn catch_up(
        &mut self,
        database: &Connection,
        session: &str,
        input: Input,
    ) -> rusqlite::Result<Vec<Message>> {
        let mut list = database.prepare_cached(
            "SELECT id, (SELECT count(*) FROM part WHERE message_id = message.id) FROM message
             WHERE session_id = ?1 ORDER BY time_created, id",
        )?;
        let rows = list.query_map([session], |row| Message::try_from(row))?;
        let mut messages = rows.collect::<Result<Vec<_>, _>>()?;
        if self.messages.is_empty() || !messages.starts_with(&self.messages) {
            *self = Self::default();
            self.reader.out = input.recorder();
        }
        read_header(database, session, &mut self.reader)?;

        // A message that was cut off is never completed, so all before the last completed one count too.
        // A call may get its result just after its message is completed.
        let mut completed = database.prepare_cached(
            "SELECT json_valid(data) AND data ->> '$.time.completed' IS NOT NULL AND NOT EXISTS (
                 SELECT 1 FROM part WHERE message_id = ?1
                 AND json_valid(part.data) AND part.data ->> '$.state.status' IN ('pending', 'running')
             ) FROM message WHERE id = ?1",
        )?;
        let is_completed =
            |(id, _): &Message| completed.query_row([id], |row| row.get(0)) == Ok(true);
        let new = messages.split_off(self.messages.len());
        let count = new.iter().rposition(is_completed).map_or(0, |at| at + 1);
        for message in &new[..count] {
            read_message(database, &message.0, &mut self.reader)?;
            self.reader.out.settle(0);
            self.messages.push(message.clone());
        }
        Ok(new[count..].to_vec())
    }
}
