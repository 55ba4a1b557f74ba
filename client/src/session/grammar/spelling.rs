//! Writes a move as the command that asks for it.

use pi_refactor_protocol::{Action, OsText, Restart, Restore, Revert, Rewind, TurnOrStep};
use serde_json::{Value, json};

use super::medium::Medium;
use super::options::{self, BASE};

impl Medium {
    pub(crate) fn spell(self, action: &Action, yes: bool) -> String {
        let mut parts = vec![self.command(&self.subcommand(action))];
        parts.extend(self.options(action));
        parts.extend(yes.then(|| "--yes".into()));
        match action {
            Action::Restart(restart) => parts.extend(self.words(restart)),
            Action::Restore(Restore { paths, .. }) | Action::Revert(Revert { paths, .. })
                if !paths.is_empty() =>
            {
                parts.push("--".into());
                parts.extend(paths.iter().map(|path| self.quote(&text(path))));
            }
            _ => {}
        }
        parts.join(" ")
    }

    /// An option has the name of the action's field that it sets.
    fn options(self, action: &Action) -> Vec<String> {
        let fields = json!(action);
        let mut given = Vec::new();
        for option in options::all() {
            let name = options::long_name(&option);
            match &fields[option.get_id().as_str()] {
                Value::Array(values) => given.extend(values.iter().map(|it| (name.clone(), it))),
                value => given.push((name, value)),
            }
        }
        // In a host, the session is the one that the command is typed in.
        if matches!(self, Self::Shell) {
            let source = fields.get("source").unwrap_or(&fields);
            given.extend(["session", "transcript"].map(|it| (format!("--{it}"), &source[it])));
        }
        let spell = |(name, value): (String, &Value)| match value {
            Value::Null | Value::Bool(false) => None,
            Value::Bool(true) => Some(name),
            Value::Number(number) => Some(format!("{name} {number}")),
            other => {
                let value = serde_json::from_value(other.clone()).ok()?;
                Some(format!("{name} {}", self.quote(&text(&value))))
            }
        };
        given.into_iter().filter_map(spell).collect()
    }

    fn subcommand(self, action: &Action) -> String {
        match action {
            Action::Restart(_) => String::new(),
            Action::Undo => "undo".into(),
            &Action::Rewind(Rewind { number, step, .. }) => {
                format!("rewind {}", TurnOrStep { number, step })
            }
            Action::Revert(revert) => {
                let places: Vec<_> = revert.steps.iter().map(TurnOrStep::to_string).collect();
                format!("revert {}", places.join(" "))
            }
            Action::Restore(restore) => format!("recover restore {}", self.quote(&restore.id)),
        }
    }

    fn words(self, restart: &Restart) -> Vec<String> {
        let mut parts = Vec::new();
        if let Some(base) = &restart.base {
            parts.push(format!("{BASE}{}", self.quote(base)));
        }
        let words = &restart.words;
        if words.is_empty() {
            return parts;
        }
        parts.push("--".into());
        parts.push(match self {
            Self::Shell => self.quote(words),
            Self::Host(_) => words.clone(),
        });
        parts
    }

    fn quote(self, value: &str) -> String {
        match self {
            Self::Shell => shlex::try_quote(value).unwrap_or(value.into()).into_owned(),
            Self::Host(_) if value.contains('"') => format!("'{value}'"),
            Self::Host(_) if value.starts_with(['-', '\'']) => format!("\"{value}\""),
            Self::Host(_) if value.contains(char::is_whitespace) => format!("\"{value}\""),
            Self::Host(_) => value.into(),
        }
    }
}

fn text(path: &OsText) -> String {
    path.to_path().to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::super::{Command, parse};
    use super::*;

    #[test]
    fn a_command_is_spelt_as_it_is_read() {
        for (typed, in_shell) in [
            ("", "refactor"),
            ("undo --yes", "undo --yes"),
            ("rewind 7.3", "rewind 7.3"),
            ("--take a --take b", "refactor --take a --take b"),
            (
                "revert 2 7.3 --keep-between-turns -- \"my notes\" a",
                "revert 2 7.3 --keep-between-turns -- 'my notes' a",
            ),
            (
                "rewind 3 --keep-between-turns --after",
                "rewind 3 --keep-between-turns --after",
            ),
            (
                "--from 2 --all --keep \"my notes\" --keep 'a\"b' --yes -- use tabs",
                "refactor --from 2 --all --keep 'my notes' --keep 'a\"b' --yes -- 'use tabs'",
            ),
            (
                "BASE=HEAD~2 -- undo it",
                "refactor BASE='HEAD~2' -- 'undo it'",
            ),
            (
                "--keep-files -- add --yes",
                "refactor --keep-files -- 'add --yes'",
            ),
        ] {
            let Ok(Command::Move(order)) = parse("", typed, ".".as_ref()) else {
                panic!("{typed} is no move");
            };
            let spell = |medium: Medium| medium.spell(&order.action, order.manner.yes);
            assert_eq!(spell(Medium::Host("/r")), format!("/r {typed}").trim_end());
            assert_eq!(spell(Medium::Shell), format!("pi-refactor {in_shell}"));
        }
    }
}
