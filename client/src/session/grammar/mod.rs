//! Reads what follows `/refactor`, in every host. Options come first; the rest is the user's words, as typed.
//!
//! An option is declared once, as the command line's own. Help, near misses and spelling all read that definition.

pub(super) mod help;
mod medium;
mod near_miss;
pub(super) mod options;
mod spelling;

use std::path::Path;

use pi_refactor_protocol::{
    Action, DiffText, DiffTurn, Error, OsText, Restart, Revert, Rewind, TurnOrStep,
};
use serde::Serialize;

pub(crate) use self::medium::Medium;
pub(crate) use self::near_miss::refuse_mistyped_command;
pub(crate) use self::options::Manner;
use self::options::{BASE, misread};

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Command {
    Help,
    Timeline {
        steps: bool,
    },
    Diff(DiffTurn),
    /// Closes the task.
    Done,
    List,
    Status,
    /// Shows the packet that this restart would give.
    Packet(Order),
    Move(Order),
}

/// A move as it was asked for. It names no session yet.
#[derive(Debug, Serialize)]
pub(crate) struct Order {
    pub(crate) action: Action,
    #[serde(flatten)]
    pub(crate) manner: Manner,
}

/// What follows the command's name, if the prompt begins with it.
pub(crate) fn after_name<'a>(name: &str, prompt: &'a str) -> Option<&'a str> {
    let prompt = prompt.trim();
    // Some editors write a skill that was picked from a list as a link.
    let linked = || {
        let target = prompt.strip_prefix(&format!("[{name}]("))?;
        Some(target.split_once("SKILL.md)")?.1)
    };
    let rest = prompt.strip_prefix(name).or_else(linked)?;
    (rest.is_empty() || rest.starts_with(char::is_whitespace)).then(|| rest.trim_start())
}

/// `name` is the command's, for the hint of an error. Paths among the words start at `cwd`.
pub(crate) fn parse(name: &'static str, text: &str, cwd: &Path) -> Result<Command, Error> {
    read(name, text, cwd).map_err(|error| Error {
        hint: format!(
            "{} Nothing was changed; `{name} help` lists the commands and options.",
            error.hint
        )
        .trim_start()
        .into(),
        ..error
    })
}

fn read(name: &'static str, text: &str, cwd: &Path) -> Result<Command, Error> {
    let mut reader = Reader {
        rest: text.trim(),
        ..Reader::default()
    };
    reader.take_options()?;
    if reader.asks_for_help {
        return Ok(Command::Help);
    }
    if !reader.is_verbatim {
        if let Some(command) = reader.clone().subcommand()? {
            return Ok(command);
        }
        let words: Vec<_> = reader.rest.split_whitespace().collect();
        near_miss::refuse_mistyped_command(&words, Medium::Host(name))?;
        near_miss::refuse_late_option(&words)?;
        near_miss::refuse_command_shape(&words, name, cwd)?;
    }
    let restart = Restart {
        words: reader.rest.into(),
        ..Restart::default()
    };
    reader.order(Action::Restart(restart)).map(Command::Move)
}

#[derive(Clone, Default)]
struct Reader<'a> {
    rest: &'a str,
    /// Each is one word, with its value after a `=`.
    options: Vec<String>,
    asks_for_help: bool,
    /// A `--` has ended the options.
    is_verbatim: bool,
}

/// The options that only one command has, and that are therefore plain words in a requirement.
const OWN_SWITCHES: [(&str, &str); 2] = [("diff", "--stat"), ("timeline", "--steps")];

/// What follows a subcommand, beside the options of moves.
#[derive(Default)]
struct Operands {
    places: Vec<TurnOrStep>,
    paths: Vec<OsText>,
    has_switch: bool,
}

impl<'a> Reader<'a> {
    /// `None` unless all the rest is a subcommand and its options.
    fn subcommand(mut self) -> Result<Option<Command>, Error> {
        let name = self.take_word();
        if !near_miss::SUBCOMMANDS.contains(&name) {
            return Ok(None);
        }
        let mut operands = Operands::default();
        loop {
            let next = self.rest.split_whitespace().next().unwrap_or_default();
            match (name, next.parse()) {
                _ if self.rest.is_empty() => break,
                ("diff" | "revert", _) if self.is_verbatim => {
                    operands.paths.push(OsText::Text(self.take_value().into()))
                }
                _ if OWN_SWITCHES.contains(&(name, next)) => {
                    operands.has_switch = !self.take_word().is_empty()
                }
                ("rewind" | "diff" | "revert", Ok(place))
                    if name == "revert" || operands.places.is_empty() =>
                {
                    self.take_word();
                    operands.places.push(place);
                }
                _ if !self.is_verbatim && near_miss::begins_like_an_option(self.rest) => {
                    self.take_one_option()?
                }
                _ if self.asks_for_help => break,
                _ => return Ok(None),
            }
        }
        if self.asks_for_help {
            return Ok(Some(Command::Help));
        }
        self.command(name, operands).map(Some)
    }

    fn command(
        &self,
        name: &str,
        Operands {
            places,
            paths,
            has_switch,
        }: Operands,
    ) -> Result<Command, Error> {
        let report = match (name, places.first().copied()) {
            ("undo", _) => return self.order(Action::Undo).map(Command::Move),
            ("rewind", Some(TurnOrStep { number, step })) => {
                let rewind = Rewind {
                    number,
                    step,
                    ..Rewind::default()
                };
                return self.order(Action::Rewind(rewind)).map(Command::Move);
            }
            ("revert", Some(_)) => {
                let revert = Revert {
                    steps: places,
                    paths,
                    ..Revert::default()
                };
                return self.order(Action::Revert(revert)).map(Command::Move);
            }
            ("diff", Some(TurnOrStep { number, step })) => Command::Diff(DiffTurn {
                number,
                step,
                paths,
                text: Some(if has_switch {
                    DiffText::Stat
                } else {
                    DiffText::Patch
                }),
                ..DiffTurn::default()
            }),
            ("done", _) => Command::Done,
            ("packet", _) => {
                let restart = Action::Restart(Restart::default());
                return self.order(restart).map(Command::Packet);
            }
            // Whoever has not said which turn needs to see them.
            ("rewind" | "revert" | "diff", _) => Command::Timeline { steps: false },
            ("timeline", _) => Command::Timeline { steps: has_switch },
            ("list", _) => Command::List,
            ("status", _) => Command::Status,
            _ => Command::Help,
        };
        match self.options.iter().find(|option| *option != "--yes") {
            Some(option) => Err(misread(format!("`{name}` alone does not take {option}."))),
            None => Ok(report),
        }
    }

    fn order(&self, mut action: Action) -> Result<Order, Error> {
        let manner = options::add(&mut action, &self.options)?;
        Ok(Order { action, manner })
    }

    fn take_options(&mut self) -> Result<(), Error> {
        while !self.is_verbatim && near_miss::begins_like_an_option(self.rest) {
            self.take_one_option()?;
        }
        Ok(())
    }

    fn take_one_option(&mut self) -> Result<(), Error> {
        match self.take_option_name() {
            "--" => self.is_verbatim = true,
            "-h" | "--help" => self.asks_for_help = true,
            BASE => return Err(misread("BASE= needs a revision.")),
            base if base.starts_with(BASE) => self.options.push(base.into()),
            word => self.take_option(word)?,
        }
        Ok(())
    }

    /// Stops after the `=` of `--keep="my notes"`, whose value is then read like any other.
    fn take_option_name(&mut self) -> &'a str {
        let word = self.rest.split(char::is_whitespace).next().unwrap_or("");
        match word.find('=') {
            Some(equals) if word.starts_with("--") => {
                let name;
                (name, self.rest) = self.rest.split_at(equals + 1);
                name
            }
            _ => self.take_word(),
        }
    }

    fn take_option(&mut self, word: &str) -> Result<(), Error> {
        let option = options::named(word).ok_or_else(|| near_miss::unknown_option(word))?;
        let name = options::long_name(&option);
        if !option.get_action().takes_values() && !word.ends_with('=') {
            self.options.push(name);
            return Ok(());
        }
        if self.rest.is_empty() || self.rest.starts_with("--") {
            return Err(options::missing_value(&name));
        }
        let value = self.take_value();
        self.options.push(format!("{name}={value}"));
        Ok(())
    }

    /// The next text in quotes, or else the next word.
    fn take_value(&mut self) -> &'a str {
        let text = self.rest;
        for quote in ['"', '\''] {
            let quoted = text.strip_prefix(quote).and_then(|it| it.split_once(quote));
            if let Some((value, after)) = quoted {
                self.rest = after.trim_start();
                return value;
            }
        }
        self.take_word()
    }

    fn take_word(&mut self) -> &'a str {
        let split = self.rest.split_once(char::is_whitespace);
        let (word, after) = split.unwrap_or((self.rest, ""));
        self.rest = after.trim_start();
        word
    }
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
            assert_eq!(after_name("$refactor", prompt), expected, "{prompt}");
        }
    }

    /// An action's fields stand beside the command's, and its kind wins.
    fn fields(typed: &str) -> Value {
        let mut fields = match read("/refactor", typed, env!("CARGO_MANIFEST_DIR").as_ref()) {
            Ok(command) => json!(command),
            Err(error) => return json!({ "error": error.message, "hint": error.hint }),
        };
        fields["command"] = fields["kind"].clone();
        if let Value::Object(action) = fields["action"].take() {
            fields.as_object_mut().unwrap().extend(action);
        }
        fields
    }

    #[test]
    fn reads_each_typed_command() {
        let cases = include_str!("../../../../tests/fixtures/typed-commands.json");
        for (typed, expected) in serde_json::from_str::<Vec<(String, Value)>>(cases).unwrap() {
            let found = fields(&typed);
            for (name, value) in expected.as_object().unwrap() {
                assert_eq!(&found[name], value, "{name} of {typed:?}: {found}");
            }
        }
    }

    #[test]
    fn no_slip_of_one_key_in_a_subcommand_restarts() {
        for name in near_miss::SUBCOMMANDS {
            for at in 0..name.len() {
                let (before, after) = name.split_at(at);
                let mut swapped = name.as_bytes().to_vec();
                swapped.swap(at, (at + 1).min(name.len() - 1));
                for slip in [
                    format!("{before}{}", &after[1..]),
                    format!("{before}x{after}"),
                    format!("{before}x{}", &after[1..]),
                    String::from_utf8(swapped).unwrap(),
                ] {
                    for typed in [slip.clone(), format!("{slip} 2"), format!("{slip} --yes")] {
                        let found = fields(&typed);
                        let restarts = found["command"] == "move" && found["kind"] == "restart";
                        assert!(!restarts, "{typed}");
                    }
                }
            }
        }
    }
}
