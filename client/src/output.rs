//! The only code that writes to the terminal. Results go to stdout, and all else to stderr.

use std::fmt::{Display, Write as _};
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use pi_refactor_protocol::{Code, Error};
use serde::Serialize;
use serde_json::json;

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const RED: Style = AnsiColor::Red.on_default();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(crate) const CYAN: Style = AnsiColor::Cyan.on_default();

pub(crate) fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// Takes the colours out of rendered text, for a host to show.
pub(crate) fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled).to_string()
}

/// Makes outside text safe to show on one line.
pub(crate) fn escape(text: &str) -> String {
    escape_except(text, &[])
}

/// Makes outside text safe to show, keeping its lines and tabs.
pub(crate) fn escape_lines(text: &str) -> String {
    escape_except(&text.replace("\r\n", "\n"), &['\n', '\t'])
}

fn escape_except(text: &str, allowed: &[char]) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if steers_terminal(character) && !allowed.contains(&character) {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// Control characters, and those that reorder the text around them.
fn steers_terminal(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Prints rendered text, in colour where that is wanted.
pub(crate) fn print_styled(text: &str) -> Result<(), Error> {
    write_result(anstream::stdout().lock(), with_newline(text).as_bytes())
}

/// Prints a packet or a tool's output: escaped on a terminal, and unchanged into a file or a pipe.
pub(crate) fn print_verbatim(text: &str) -> Result<(), Error> {
    let text = if io::stdout().is_terminal() {
        with_newline(&escape_lines(text))
    } else {
        with_newline(text)
    };
    write_result(io::stdout().lock(), text.as_bytes())
}

pub(crate) fn print_json(value: &impl Serialize) -> Result<(), Error> {
    let json = serde_json::to_string(value).map_err(|error| {
        Code::Output.failed(
            format!("Cannot write JSON: {error}."),
            "Run it without --json.",
        )
    })?;
    // JSON lets some of these through, and only inside strings, where an escape means the same.
    let mut safe = String::with_capacity(json.len() + 1);
    for character in json.chars() {
        if steers_terminal(character) {
            let _ = write!(safe, "\\u{:04x}", u32::from(character));
        } else {
            safe.push(character);
        }
    }
    safe.push('\n');
    write_result(io::stdout().lock(), safe.as_bytes())
}

fn with_newline(text: &str) -> String {
    if text.is_empty() || text.ends_with('\n') {
        text.into()
    } else {
        format!("{text}\n")
    }
}

fn write_result(mut stdout: impl Write, bytes: &[u8]) -> Result<(), Error> {
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Code::Output.failed(
            format!("The command ran, but its result could not be written: {error}."),
            "Check where stdout leads. `pi-refactor status` shows the worktree's state.",
        )),
        _ => Ok(()),
    }
}

/// Writes rendered text to stderr as it is. There is nowhere to report that this failed.
pub(crate) fn prompt(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// Writes rendered lines to stderr.
pub(crate) fn note(text: &str) {
    prompt(&with_newline(text));
}

pub(crate) fn warn(warning: &str) {
    note(&warning_line(warning));
}

pub(crate) fn warning_line(warning: &str) -> String {
    format!(
        "{} {}",
        paint(YELLOW.bold(), "warning:"),
        escape_lines(warning)
    )
}

pub(crate) fn report(error: &Error, json: bool) -> ExitCode {
    if !json || print_json(&json!({ "error": error })).is_err() {
        note(&format!(
            "{} {}",
            paint(RED.bold(), "error:"),
            escape_lines(&error.message)
        ));
        if !error.hint.is_empty() {
            note(&format!(
                "{} {}",
                paint(CYAN.bold(), "hint:"),
                escape_lines(&error.hint)
            ));
        }
    }
    error.kind.exit_status().into()
}

/// Shows what clap has to say: help, the version, or a mistake.
pub(crate) fn report_usage(error: &clap::Error) -> ExitCode {
    if !error.use_stderr()
        || error.kind() == clap::error::ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
    {
        if !(error.use_stderr() && asks_for_json()) {
            let _ = error.print();
            return if error.use_stderr() { 2 } else { 0 }.into();
        }
        return report(
            &Code::Usage.usage("A command is missing.", "Add --help to list the commands."),
            true,
        );
    }
    let text = error.render().to_string();
    let (message, hint) = text
        .split_once("\n\n")
        .unwrap_or((&text, "Add --help to see the usage."));
    let (message, hint) = (
        message.trim_start_matches("error: ").trim(),
        hint.trim().trim_start_matches("tip: "),
    );
    report(&Code::Usage.usage(message, hint), asks_for_json())
}

/// For when the arguments do not parse.
fn asks_for_json() -> bool {
    std::env::args_os()
        .skip(1)
        .take_while(|argument| argument != "--")
        .any(|argument| argument == "--json")
}
