//! What a user types after `/refactor`: one grammar and one wording for every host, built on the command line's own.
//!
//! An adapter passes the text on whole and shows what comes back. Nothing here knows a host: [`Caller`] says the little
//! that differs.

pub(crate) mod draft;
mod grammar;
mod help;
mod medium;
mod near_miss;
pub(crate) mod notices;
mod options;
pub(crate) mod questions;
mod reply;
mod spelling;

pub(crate) use self::grammar::{after_name, parse};
pub(crate) use self::medium::Medium;
pub(crate) use self::near_miss::refuse_mistyped_command;
pub(crate) use self::reply::{Caller, Cut, Landing, Reply, explain};
