//! One finding of `doctor`.

use std::fmt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use pi_refactor_protocol::Error;
use serde::Serialize;

use super::settings;
use crate::output::{GREEN, RED, YELLOW, escape, paint};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    /// Worth knowing, but perhaps what the user wants.
    Warning,
    Problem,
}

#[derive(Serialize)]
pub(crate) struct Check {
    subject: &'static str,
    status: Status,
    message: String,
    fix: Option<String>,
}

impl Check {
    pub(crate) fn ok(subject: &'static str, message: impl Into<String>) -> Self {
        Self {
            subject,
            status: Status::Ok,
            message: message.into(),
            fix: None,
        }
    }

    pub(crate) fn warning(
        subject: &'static str,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            status: Status::Warning,
            fix: Some(fix.into()),
            ..Self::ok(subject, message)
        }
    }

    pub(crate) fn problem(
        subject: &'static str,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self {
            status: Status::Problem,
            ..Self::warning(subject, message, fix)
        }
    }

    pub(crate) fn failure(subject: &'static str, error: Error) -> Self {
        Self::problem(subject, error.message, error.hint)
    }

    /// The first of these settings files to say anything of it decides.
    pub(crate) fn hooks_turned_off(
        subject: &'static str,
        files: &[PathBuf],
    ) -> Result<Option<Self>, Error> {
        for file in files {
            let Some(is_off) = settings::peek(file)?["disableAllHooks"].as_bool() else {
                continue;
            };
            let message = format!("{} turns all hooks off.", file.display());
            let problem = Self::problem(subject, message, "Take `disableAllHooks` out of it.");
            return Ok(is_off.then_some(problem));
        }
        Ok(None)
    }

    pub(crate) fn is_problem(&self) -> bool {
        self.status == Status::Problem
    }

    pub(crate) fn render(&self) -> String {
        let status = match self.status {
            Status::Ok => paint(GREEN, "ok     "),
            Status::Warning => paint(YELLOW, "warning"),
            Status::Problem => paint(RED, "problem"),
        };
        let fix = self.fix.as_deref().unwrap_or_default();
        let lines: Vec<_> = self
            .message
            .lines()
            .chain(fix.lines())
            .map(escape)
            .collect();
        let next_line = format!("\n{:19}", "");
        format!("{status}  {:8}  {}", self.subject, lines.join(&next_line))
    }
}

#[derive(PartialEq, PartialOrd)]
pub(crate) struct Version(pub Vec<u32>);

impl Version {
    /// The numbers in the first word of `--version` that begins with one.
    pub(crate) fn of(name: &str) -> Option<Self> {
        let mut command = Command::new(which::which(name).ok()?);
        let output = command
            .arg("--version")
            .stdin(Stdio::null())
            .output()
            .ok()?;
        String::from_utf8_lossy(&output.stdout)
            .split_whitespace()
            .map(Self::leading)
            .find(|version| !version.0.is_empty())
    }

    fn leading(word: &str) -> Self {
        let numbers = word.split('.').map_while(|part| part.parse().ok());
        Self(numbers.collect())
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let numbers: Vec<_> = self.0.iter().map(u32::to_string).collect();
        formatter.write_str(&numbers.join("."))
    }
}
