//! The command that a bisect judges by.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use pi_refactor_protocol::{Code, Error, Stages};

use super::search::Verdict;
use crate::consent;
use crate::output::{self, escape};
use crate::script::{from_root, shell};
use crate::supervised::{self, Ending, Ran, Streams};

/// As in `git bisect run`.
const SKIP: i32 = 125;

const LINES_SHOWN: usize = 20;

pub(super) struct Check {
    command: Command,
    /// As it would be typed at the worktree's root.
    pub(super) text: String,
}

impl Check {
    pub(super) fn given(
        program: &OsString,
        arguments: &[OsString],
        cwd: &Path,
        root: &Path,
    ) -> Result<Self, Error> {
        if which::which(program).is_err() {
            return Err(Code::Usage.usage(
                format!("There is no program {program:?} to run."),
                "Give a program and its arguments. For a shell's syntax, use `sh -c '…'`.",
            ));
        }
        let words: Vec<_> = [program]
            .into_iter()
            .chain(arguments)
            .map(|word| word.to_string_lossy())
            .collect();
        let text =
            shlex::try_join(words.iter().map(|word| &**word)).expect("an argument has no NUL");
        let text = from_root(text, cwd, root);
        let mut command = Command::new(program);
        command.args(arguments);
        Ok(Self { command, text })
    }

    /// A model wrote it, so it runs only once the user has seen it and agreed.
    pub(super) fn offered(stages: &Stages) -> Result<Self, Error> {
        let hint = "Name the command after `--`, as in `pi-refactor bisect -- cargo test`.";
        let Some(failed) = &stages.last_failed else {
            return Err(Code::Usage.usage(
                "No command was given, and no check failed in this session.",
                hint,
            ));
        };
        let (id, text) = (&failed.id, failed.command.clone());
        if !consent::can_ask() {
            let message =
                format!("No command was given. The check that failed last ({id}) is: {text}");
            return Err(Code::ConsentNeeded.refused(message, hint));
        }
        output::note(&format!(
            "The check that failed last ({}):\n  {}",
            escape(id),
            escape(&text)
        ));
        consent::require("Run it at earlier turns?")?;
        let command = shell(&text, &stages.worktree.to_path());
        Ok(Self { command, text })
    }

    pub(super) fn run(&self, must_stop: impl Fn() -> bool) -> io::Result<Ran> {
        let log = tempfile::tempfile()?;
        let streams = Streams {
            stdin: Stdio::null(),
            stdout: log.try_clone()?.into(),
            stderr: log.try_clone()?.into(),
        };
        Ran::read(
            supervised::run(&self.command, streams, None, must_stop)?,
            log,
        )
    }
}

/// `None` if it was stopped.
pub(super) fn verdict(ran: &Ran) -> Option<Verdict> {
    match ran.ending {
        Ending::Exited(0) => Some(Verdict::Passed),
        Ending::Exited(SKIP) => Some(Verdict::Skipped),
        Ending::Exited(_) => Some(Verdict::Failed),
        Ending::Stopped | Ending::TimedOut => None,
    }
}

/// The last lines of its output, without their colours.
pub(super) fn last_lines(ran: &Ran) -> String {
    let output = output::plain(&ran.output);
    let lines: Vec<_> = output.trim_end().lines().collect();
    lines[lines.len().saturating_sub(LINES_SHOWN)..].join("\n")
}
