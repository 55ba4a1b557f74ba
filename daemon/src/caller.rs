//! Who is asking: their environment, and the two-way line to them.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;

use pi_refactor_protocol::{Code, Error, Progress};

/// A requester's environment. It has no `Debug`, so that it cannot be logged.
#[derive(Clone, Default)]
pub(crate) struct Environment {
    pub(crate) variables: BTreeMap<OsString, OsString>,
    pub(crate) umask: Option<u32>,
}

impl Environment {
    /// An empty value counts as unset.
    pub(crate) fn get(&self, name: &str) -> Option<&OsStr> {
        self.variables
            .get(OsStr::new(name))
            .map(OsString::as_os_str)
            .filter(|value| !value.is_empty())
    }
}

/// Work that the requester need not wait for.
pub(crate) type Chore = Box<dyn FnOnce() + Send>;

#[derive(Clone)]
pub(crate) struct Caller {
    pub(crate) environment: Arc<Environment>,
    /// Set when the client cancels or vanishes.
    pub(crate) cancelled: Arc<AtomicBool>,
    pub(crate) progress: Arc<dyn Fn(Progress) + Send + Sync>,
    /// `None` if nobody is waiting for a reply.
    pub(crate) chores: Option<Sender<Chore>>,
}

impl Caller {
    pub(crate) fn check_cancelled(&self) -> Result<(), Error> {
        if self.cancelled.load(Ordering::Relaxed) {
            return Err(
                Code::Cancelled.failed("Cancelled.", "Run the command again when you are ready.")
            );
        }
        Ok(())
    }

    pub(crate) fn report(&self, step: &str, done: usize, total: usize) {
        (self.progress)(Progress {
            step: step.into(),
            done: done as u64,
            total: total as u64,
        });
    }

    /// The daemon does not exit until it is done, but may be killed.
    pub(crate) fn after_reply(&self, chore: impl FnOnce() + Send + 'static) {
        match &self.chores {
            Some(chores) => drop(chores.send(Box::new(chore))),
            None => chore(),
        }
    }

    /// For work that goes on after the reply, and of which the client hears nothing.
    pub(crate) fn detached(&self) -> Self {
        Self {
            progress: Arc::new(drop),
            chores: None,
            ..self.uncancellable()
        }
    }

    /// For work that must finish whatever the client does, such as a rollback.
    pub(crate) fn uncancellable(&self) -> Self {
        Self {
            cancelled: Arc::default(),
            ..self.clone()
        }
    }
}
