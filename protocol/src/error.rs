use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Code;

/// Why a request did not succeed, and the way out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    /// A stable name for the cause, such as `operation_in_progress`.
    pub code: String,
    pub message: String,
    pub hint: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// Something went wrong on the way. Exit status 1.
    Failed,
    /// The request makes no sense. Exit status 2.
    Usage,
    /// It would not be safe, and nothing was changed. Exit status 3.
    Refused,
}

impl Error {
    pub(crate) fn new(
        kind: ErrorKind,
        code: &str,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Self {
        Self {
            kind,
            code: code.into(),
            message: message.into(),
            hint: hint.into(),
        }
    }

    pub fn is(&self, code: Code) -> bool {
        self.code == code.name()
    }
}
