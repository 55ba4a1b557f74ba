//! What every command needs: where it runs, how it answers, and the way to the daemon.

use std::path::Path;

use pi_refactor_protocol::{Code, Error, Folders, Method, OsText};
use serde::Serialize;

use crate::config::Config;
use crate::connection::Connection;
use crate::output;

pub(crate) struct Context {
    pub(crate) json: bool,
    pub(crate) folders: Folders,
}

impl Context {
    /// Enters `directory`, so that every relative path and child process starts there.
    pub(crate) fn new(json: bool, directory: Option<&Path>) -> Result<Self, Error> {
        let folders = Folders::from_env()?;
        if let Some(directory) = directory {
            std::env::set_current_dir(directory).map_err(|error| {
                let message = format!("Cannot enter {}: {error}.", directory.display());
                Code::BadDirectory.usage(message, "Give -C a folder that exists.")
            })?;
        }
        Ok(Self { json, folders })
    }

    pub(crate) fn cwd(&self) -> Result<OsText, Error> {
        std::env::current_dir().map(OsText::from).map_err(|error| {
            let message = format!("Cannot tell the current folder: {error}.");
            Code::BadDirectory.failed(message, "If it was deleted, `cd` to one that exists.")
        })
    }

    pub(crate) fn config(&self) -> Result<Config, Error> {
        Config::load(&self.folders)
    }

    /// Starts the daemon if need be.
    pub(crate) fn connect(&self) -> Result<Connection, Error> {
        Connection::open(&self.folders)
    }

    /// One request on a connection of its own.
    pub(crate) fn call<M: Method>(&self, request: &M) -> Result<M::Reply, Error> {
        self.connect()?.call(request)
    }

    /// Prints a command's result: `value` with `--json`, else `text`, whose outside parts must be [`output::escape`]d.
    pub(crate) fn print(
        &self,
        value: &impl Serialize,
        text: impl FnOnce() -> String,
    ) -> Result<(), Error> {
        if self.json {
            output::print_json(value)
        } else {
            output::print_styled(&text())
        }
    }

    /// With `--json` warnings are part of the result instead.
    pub(crate) fn warn(&self, warnings: &[String]) {
        if !self.json {
            warnings.iter().for_each(|warning| output::warn(warning));
        }
    }
}
