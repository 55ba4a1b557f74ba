//! What a host's reader has to provide, and what it is given.

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use dyn_clone::DynClone;
use jiff::Timestamp;
use pi_refactor_protocol::{Error, Host};
use serde_json::Value;

use super::lines::Records;
use super::overflow::Overflow;
use super::recorder::Recorder;
use super::records::Trace;
use crate::caller::Environment;
use crate::system::Stamp;

pub(super) struct Dialect {
    pub(super) host: Host,
    /// `None` if its transcripts are not lines of JSON.
    pub(super) lines: Option<Lines>,
    /// The selected session, in the host's own folders.
    pub(super) find: fn(Selector, &Environment) -> Option<Found>,
}

pub(super) struct Lines {
    pub(super) recognises: fn(&Value) -> bool,
    /// A reader for the transcript that begins with this record. It is given that record next.
    pub(super) begin: fn(&Value, Input) -> Result<AnyReader, Error>,
}

pub(super) type AnyReader = Box<dyn LineReader>;

/// Takes a transcript's records in order. It can go on later, so it is a copy that is finished.
pub(super) trait LineReader: DynClone + Any + Send {
    fn record(&mut self, record: Value);
    fn recorder(&mut self) -> &mut Recorder;
    fn finish(self: Box<Self>, input: Input) -> Result<Trace, Error>;

    fn take(&mut self, record: Value) {
        /// How many of the newest events may well change again.
        const RECENT: usize = 8;
        self.record(record);
        self.recorder().settle(RECENT);
    }

    fn take_all(&mut self, records: &mut Records) -> Result<(), Error> {
        while let Some(record) = records.next()? {
            self.take(record);
        }
        Ok(())
    }
}

dyn_clone::clone_trait_object!(LineReader);

#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    pub(super) selector: Selector<'a>,
    /// `None` if no file beside the transcript is to be read.
    pub(super) place: Option<Place<'a>>,
    /// `None` if the transcript is read once, and not followed.
    pub(super) memory: Option<&'a Memory>,
}

/// What a followed transcript keeps beside its reader.
pub(super) struct Memory {
    pub(super) overflow: Overflow,
    pub(super) sub_agents: RefCell<HashMap<PathBuf, (Stamp, AnyReader)>>,
}

impl Input<'_> {
    pub(super) fn recorder(self) -> Recorder {
        Recorder::with(self.memory.map(|memory| &memory.overflow))
    }

    /// `reader`, once it has taken a sub-agent's transcript. `None` if that cannot be read.
    pub(super) fn sub_agent<R: LineReader + Clone>(self, path: &Path, mut reader: R) -> Option<R> {
        let stamp = Stamp::at(path)?;
        let mut known = self.memory.map(|memory| memory.sub_agents.borrow_mut());
        if let Some((was, earlier)) = known.as_ref().and_then(|known| known.get(path))
            && *was == stamp
        {
            return (&**earlier as &dyn Any).downcast_ref().cloned();
        }
        reader.take_all(&mut Records::open(path).ok()?).ok()?;
        reader.recorder().settle(0);
        if let Some(known) = &mut known {
            known.insert(path.into(), (stamp, Box::new(reader.clone())));
        }
        Some(reader)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) path: &'a Path,
    pub(super) environment: &'a Environment,
}

/// Picks one conversation where a transcript holds several.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Selector<'a> {
    /// The session in OpenCode's database. Files hold one session, so they ignore it.
    pub(crate) session: Option<&'a str>,
    /// pi's live entry. By default, the last.
    pub(crate) leaf: Option<&'a str>,
    /// With no `session`, OpenCode's newest session in this worktree is read.
    pub(crate) worktree: Option<&'a Path>,
}

/// A transcript in a host's own folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Found {
    pub(crate) path: PathBuf,
    pub(crate) host: Host,
    pub(crate) session: String,
    pub(super) changed: Timestamp,
}
