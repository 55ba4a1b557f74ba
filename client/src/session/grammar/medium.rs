//! Where a command is typed decides what it is called.

use super::options::BASE;

#[derive(Clone, Copy)]
pub(crate) enum Medium {
    Shell,
    /// A host's input box, with the command's name there.
    Host(&'static str),
}

impl Medium {
    /// The whole command for what would follow `/refactor`.
    pub(crate) fn command(self, typed: &str) -> String {
        let is_restart = typed.is_empty() || typed.starts_with('-') || typed.starts_with(BASE);
        let whole = match self {
            _ if typed.starts_with("pi-refactor ") => typed.into(),
            Self::Host(name) => format!("{name} {typed}"),
            Self::Shell if is_restart => format!("pi-refactor refactor {typed}"),
            Self::Shell if typed == "list" => "pi-refactor recover list".into(),
            Self::Shell => format!("pi-refactor {typed}"),
        };
        whole.trim_end().into()
    }
}
