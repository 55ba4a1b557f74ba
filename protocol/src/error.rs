use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    pub fn failed(code: &str, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            kind: ErrorKind::Failed,
            code: code.into(),
            message: message.into(),
            hint: hint.into(),
        }
    }

    pub fn usage(code: &str, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            kind: ErrorKind::Usage,
            ..Self::failed(code, message, hint)
        }
    }

    pub fn refused(code: &str, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            kind: ErrorKind::Refused,
            ..Self::failed(code, message, hint)
        }
    }
}
