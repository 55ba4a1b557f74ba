//! `doctor`: checks git, the daemon and each host, and gives the fix for what is wrong.

mod codex;
mod host;

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use pi_refactor_protocol::{Error, Host};
use serde::Serialize;
use serde_json::json;

use crate::context::Context;
use crate::output::{GREEN, RED, YELLOW, escape, paint};

const OLDEST_GIT: [u32; 2] = [2, 39];

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    /// Worth knowing, but perhaps what the user wants.
    Warning,
    Problem,
}

#[derive(Serialize)]
struct Check {
    subject: &'static str,
    status: Status,
    message: String,
    fix: Option<String>,
}

impl Check {
    fn ok(subject: &'static str, message: impl Into<String>) -> Self {
        Self {
            subject,
            status: Status::Ok,
            message: message.into(),
            fix: None,
        }
    }

    fn warning(subject: &'static str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            status: Status::Warning,
            fix: Some(fix.into()),
            ..Self::ok(subject, message)
        }
    }

    fn problem(subject: &'static str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            status: Status::Problem,
            ..Self::warning(subject, message, fix)
        }
    }

    fn failure(subject: &'static str, error: Error) -> Self {
        Self::problem(subject, error.message, error.hint)
    }

    fn render(&self) -> String {
        let status = match self.status {
            Status::Ok => paint(GREEN, "ok     "),
            Status::Warning => paint(YELLOW, "warning"),
            Status::Problem => paint(RED, "problem"),
        };
        let lines: Vec<_> = self
            .message
            .lines()
            .chain(self.fix.iter().flat_map(|fix| fix.lines()))
            .map(escape)
            .collect();
        format!(
            "{status}  {:8}  {}",
            self.subject,
            lines.join(&format!("\n{:19}", ""))
        )
    }
}

/// The report is the result even when it holds a problem, so that is an exit status and not an error.
pub(crate) fn doctor(context: &Context) -> Result<ExitCode, Error> {
    let cwd = context.cwd()?.to_path();
    let mut checks = vec![git(), daemon(context)];
    for host in Host::ALL {
        checks.extend(
            host::check(host, &cwd)
                .unwrap_or_else(|error| vec![Check::failure(host.name(), error)]),
        );
    }
    let healthy = checks.iter().all(|check| check.status != Status::Problem);
    let text = || {
        checks
            .iter()
            .map(Check::render)
            .collect::<Vec<_>>()
            .join("\n")
    };
    context.print(&json!({ "ok": healthy, "checks": checks }), text)?;
    Ok(if healthy {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn git() -> Check {
    let fix = format!(
        "Install git {} or later, and put it first on PATH.",
        dotted(&OLDEST_GIT)
    );
    match version(Path::new("git")) {
        Some(found) if found[..] >= OLDEST_GIT[..] => {
            Check::ok("git", format!("Version {}.", dotted(&found)))
        }
        Some(found) => Check::problem(
            "git",
            format!("Version {} is too old.", dotted(&found)),
            fix,
        ),
        None => Check::problem("git", "`git --version` does not run.", fix),
    }
}

fn daemon(context: &Context) -> Check {
    match context.config().and_then(|_| context.connect()) {
        Ok(daemon) => Check::ok(
            "daemon",
            format!("Version {} answers.", daemon.welcome.version),
        ),
        Err(error) => Check::failure("daemon", error),
    }
}

/// The numbers in the first word of `--version` that begins with one.
fn version(program: &Path) -> Option<Vec<u32>> {
    let output = Command::new(program)
        .arg("--version")
        .stdin(Stdio::null())
        .output()
        .ok()?;
    let numbers = |word: &str| {
        word.split('.')
            .map_while(|part| part.parse().ok())
            .collect::<Vec<_>>()
    };
    String::from_utf8_lossy(&output.stdout)
        .split_whitespace()
        .map(numbers)
        .find(|numbers| !numbers.is_empty())
}

fn dotted(version: &[u32]) -> String {
    version
        .iter()
        .map(u32::to_string)
        .collect::<Vec<_>>()
        .join(".")
}
