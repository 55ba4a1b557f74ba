//! Reads the command that the user typed in a host. Options come first; the rest is the user's words, as typed.

use std::path::Path;

use pi_refactor_protocol::{Action, Code, Error, Host, Restart};

use crate::hosts::program;

#[derive(Debug)]
pub(super) enum Command {
    Help,
    Move { action: Box<Action>, dry_run: bool },
}

/// What follows the command's name, if the prompt begins with it.
pub(super) fn arguments(host: Host, prompt: &str) -> Option<&str> {
    let (name, prompt) = (program(host).command_name(), prompt.trim());
    // Codex's editors write a skill that was picked from a list as a link.
    let linked = || {
        Some(
            prompt
                .strip_prefix(&format!("[{name}]("))?
                .split_once("SKILL.md)")?
                .1,
        )
    };
    let rest = prompt.strip_prefix(name).or_else(linked)?;
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| rest.trim_start())
}

pub(super) fn usage(host: Host) -> String {
    let name = program(host).command_name();
    format!(
        "{name} [--dry-run] [--clean] [--from N] [--keep PATH] [--keep-between-turns] [BASE=rev] [--] [more requirements]\n\
         {name} undo [--dry-run]\n\
         In a terminal: pi-refactor status, timeline, recover list"
    )
}

/// Adds what was typed to `restart`.
pub(super) fn parse(host: Host, mut rest: &str, mut restart: Restart) -> Result<Command, Error> {
    let misread = |cause: &str| Code::Usage.usage(cause, usage(host));
    let undo = |dry_run| {
        Ok(Command::Move {
            action: Box::new(Action::Undo),
            dry_run,
        })
    };
    match rest.split_whitespace().collect::<Vec<_>>()[..] {
        ["help" | "--help" | "status" | "list"] => return Ok(Command::Help),
        ["undo"] | ["undo", "--yes"] => return undo(false),
        ["undo", "--dry-run"] | ["--dry-run", "undo"] => return undo(true),
        _ => {}
    }

    let mut dry_run = false;
    let mut option = "";
    while option != "--" && (rest.starts_with("--") || rest.starts_with("BASE=")) {
        option = take(&mut rest);
        match option {
            "--" | "--yes" => {}
            "--dry-run" => dry_run = true,
            "--clean" => restart.clean = true,
            "--keep-between-turns" => restart.keep_between_turns = true,
            "--from" => {
                restart.from = Some(
                    take(&mut rest)
                        .parse()
                        .map_err(|_| misread("--from needs a number."))?,
                )
            }
            "--keep" => match take(&mut rest) {
                "" => return Err(misread("--keep needs a path.")),
                path => restart.keep.push(Path::new(path).into()),
            },
            _ => match option.strip_prefix("BASE=") {
                Some("") => return Err(misread("BASE= needs a revision.")),
                Some(revision) => restart.base = Some(revision.into()),
                None => return Err(misread(&format!("There is no option {option}."))),
            },
        }
    }
    // Taking one of these for a requirement would make a restart that the user did not mean.
    let is_doubtful = |&(index, word): &(usize, &str)| {
        word == "--dry-run" || word.starts_with("BASE=") || (index, word) == (0, "undo")
    };
    if let Some((_, word)) = rest
        .split_whitespace()
        .enumerate()
        .find(is_doubtful)
        .filter(|_| option != "--")
    {
        return Err(misread(&format!(
            "It is not clear whether {word} is part of your requirements. If it is, put -- before them."
        )));
    }
    restart.words = rest.into();
    Ok(Command::Move {
        action: Box::new(Action::Restart(restart)),
        dry_run,
    })
}

/// The next word, or the next text in quotes.
fn take<'a>(rest: &mut &'a str) -> &'a str {
    let text = *rest;
    let quoted = ['"', '\'']
        .into_iter()
        .find_map(|quote| text.strip_prefix(quote)?.split_once(quote));
    let (word, after) = quoted
        .or_else(|| text.split_once(char::is_whitespace))
        .unwrap_or((text, ""));
    *rest = after.trim_start();
    word
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_a_prompt_that_begins_with_the_name_is_the_command() {
        for (prompt, expected) in [
            ("$refactor", Some("")),
            (" $refactor\nuse tabs\n", Some("use tabs")),
            (
                "[$refactor](/home/a (b)/.agents/skills/refactor/SKILL.md) undo",
                Some("undo"),
            ),
            ("$refactoring is due", None),
            ("$refactor-tests", None),
            ("what does $refactor do?", None),
            ("/refactor", None),
        ] {
            assert_eq!(arguments(Host::Codex, prompt), expected, "{prompt}");
        }
    }

    /// The OpenCode plugin's reader is held to the same cases.
    #[test]
    fn reads_each_typed_command() {
        let cases: Vec<(String, Value)> = serde_json::from_str(include_str!(
            "../../../../tests/hosts/adapters/commands.json"
        ))
        .unwrap();
        for (typed, expected) in cases {
            let found = match parse(Host::Claude, &typed, Restart::default()) {
                Ok(Command::Help) => json!({ "help": true }),
                Err(error) => json!({ "error": error.message }),
                Ok(Command::Move { action, dry_run }) => {
                    let mut fields = json!(action);
                    fields["dry_run"] = dry_run.into();
                    fields
                }
            };
            for (name, value) in expected.as_object().unwrap() {
                assert_eq!(&found[name], value, "{name} of {typed:?}");
            }
        }
    }
}
