//! OpenCode's sessions: messages made of parts, from `opencode export` or from its database.

mod database;
mod export;
mod growing;
mod reader;

use pi_refactor_protocol::Host;

use super::dialect::Dialect;

pub(super) use database::read_database;
pub(super) use export::{export_start, read_export};
pub(super) use growing::GrowingSession;

pub(super) const DIALECT: Dialect = Dialect {
    host: Host::OpenCode,
    lines: None,
    find: database::find,
};
