//! Writes a move as the command that asks for it.

use pi_refactor_protocol::{Action, OsText, Restart};

use super::grammar::{self, Command};
use super::medium::Medium;
use super::options::BASE;

impl Medium {
    pub(crate) fn spell(self, action: &Action, yes: bool) -> String {
        let mut parts = vec![self.command(&self.subcommand(action))];
        let is_in_shell = matches!(self, Self::Shell);
        for (name, value) in options(action, is_in_shell) {
            parts.push(name.into());
            parts.extend(value.map(|value| self.quote(&value)));
        }
        parts.extend(yes.then(|| "--yes".into()));
        match action {
            Action::Restart(restart) => parts.extend(self.words(restart)),
            Action::Restore(restore) if !restore.paths.is_empty() => {
                parts.push("--".into());
                parts.extend(restore.paths.iter().map(|path| self.quote(&text(path))));
            }
            _ => {}
        }
        parts.join(" ")
    }

    fn subcommand(self, action: &Action) -> String {
        match action {
            Action::Restart(_) => String::new(),
            Action::Undo => "undo".into(),
            Action::Rewind(rewind) => format!("rewind {}", rewind.number),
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
        if !passes_for_words(words) {
            parts.push("--".into());
        }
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

/// In a host, the session is the one that the command is typed in.
fn options(action: &Action, names_session: bool) -> Vec<(&'static str, Option<String>)> {
    let (mut valued, switches, keep, session) = match action {
        Action::Restart(restart) => (
            vec![("--from", restart.from.map(|number| number.to_string()))],
            vec![
                ("--clean", restart.clean),
                ("--all", restart.all),
                ("--keep-files", restart.keep_files),
                ("--keep-between-turns", restart.keep_between_turns),
            ],
            &restart.keep,
            vec![
                ("--session", restart.source.session.clone()),
                ("--transcript", restart.source.transcript.as_ref().map(text)),
            ],
        ),
        Action::Rewind(rewind) => (
            Vec::new(),
            vec![
                ("--after", rewind.after),
                ("--keep-between-turns", rewind.keep_between_turns),
            ],
            &rewind.keep,
            vec![("--session", rewind.session.clone())],
        ),
        Action::Undo | Action::Restore(_) => return Vec::new(),
    };
    valued.extend(keep.iter().map(|path| ("--keep", Some(text(path)))));
    if names_session {
        valued.extend(session);
    }
    valued.retain(|(_, value)| value.is_some());
    let set = switches.into_iter().filter(|(_, is_set)| *is_set);
    set.map(|(name, _)| (name, None)).chain(valued).collect()
}

fn passes_for_words(words: &str) -> bool {
    let Ok(Command::Move(order)) = grammar::parse("", words) else {
        return false;
    };
    matches!(order.action, Action::Restart(restart) if restart.words == words)
}

fn text(path: &OsText) -> String {
    path.to_path().to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_spelt_as_it_is_read() {
        for (typed, in_shell) in [
            ("", "refactor"),
            ("undo --yes", "undo --yes"),
            (
                "rewind 3 --after --keep-between-turns",
                "rewind 3 --after --keep-between-turns",
            ),
            (
                "--all --from 2 --keep \"my notes\" --keep 'a\"b' --yes use tabs",
                "refactor --all --from 2 --keep 'my notes' --keep 'a\"b' --yes 'use tabs'",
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
            let Ok(Command::Move(order)) = grammar::parse("", typed) else {
                panic!("{typed} is no move");
            };
            let spell = |medium: Medium| medium.spell(&order.action, order.manner.yes);
            assert_eq!(spell(Medium::Host("/r")), format!("/r {typed}").trim_end());
            assert_eq!(spell(Medium::Shell), format!("pi-refactor {in_shell}"));
        }
    }
}
