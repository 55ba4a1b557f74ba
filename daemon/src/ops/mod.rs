//! One file per request. Joins the half that knows files and git to the half that knows text.

use pi_refactor_protocol::{Error, Request};
use serde_json::Value;

use crate::Settings;
use crate::caller::Caller;

/// Answers requests. Calls block, and may come from many threads: those for one worktree take turns.
#[derive(Default)]
pub(crate) struct Service {}

impl Service {
    pub(crate) fn call(&self, _request: Request, _settings: &Settings, _caller: &Caller) -> Result<Value, Error> {
        Err(Error::usage("unknown_method", "This daemon does not offer that method.", "Upgrade pi-refactor."))
    }
}
