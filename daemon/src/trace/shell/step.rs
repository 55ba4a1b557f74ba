//! One program's run within a command.

use super::effects::Effect;
use super::wrappers::unquote;

#[derive(Debug)]
pub(crate) struct Step<'a> {
    /// As typed, quotes included, but without redirections.
    pub(crate) words: Vec<&'a str>,
    /// The files that its output is redirected to.
    pub(crate) targets: Vec<&'a str>,
    pub(crate) then: Link,
    /// Where `cd` took it, from the command's starting folder. Empty if nowhere.
    pub(crate) folder: String,
    /// The loop, condition or `bash -c` that it is part of, and cannot be run without.
    pub(crate) within: Option<&'a str>,
    /// It may have run many times or never, so the command's exit code is not its own.
    pub(crate) is_conditional: bool,
    /// How many words come before the program.
    pub(super) wrappers: usize,
    pub(super) program: &'a str,
    pub(super) effect: Effect,
}

/// What joins a step to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Link {
    And,
    Or,
    Pipe,
    Background,
    /// `;`, a line break or the end.
    #[default]
    Sequence,
}

impl<'a> Step<'a> {
    /// The variables and wrappers before the program.
    pub(crate) fn prefix(&self) -> &[&'a str] {
        &self.words[..self.wrappers]
    }

    /// The words from the program on.
    pub(crate) fn invocation(&self) -> &[&'a str] {
        &self.words[self.wrappers..]
    }

    /// The program's name without its folder.
    pub(crate) fn program(&self) -> &'a str {
        self.program
    }

    pub(crate) fn arguments(&self) -> &[&'a str] {
        self.invocation().get(1..).unwrap_or_default()
    }

    /// The arguments that are no options, unquoted.
    pub(crate) fn operands(&self) -> impl DoubleEndedIterator<Item = &'a str> + Clone {
        let operands = self
            .arguments()
            .iter()
            .filter(|word| !word.starts_with('-'));
        operands.map(|word| unquote(word))
    }

    pub(crate) fn has(&self, options: &[&str]) -> bool {
        self.arguments().iter().any(|word| options.contains(word))
    }

    /// `status` in `git -C app --no-pager status`.
    pub(crate) fn subcommand(&self) -> &'a str {
        self.after_options().first().copied().unwrap_or_default()
    }

    /// The arguments after the program's own options.
    pub(crate) fn after_options(&self) -> &[&'a str] {
        let mut arguments = self.arguments();
        loop {
            arguments = match arguments {
                [
                    "-C" | "-c" | "-R" | "--repo" | "--filter" | "--dir" | "--prefix" | "--cwd",
                    _,
                    rest @ ..,
                ] => rest,
                [option, rest @ ..] if option.starts_with(['-', '+']) => rest,
                _ => return arguments,
            };
        }
    }

    /// It changes the shell for the steps after it: a variable, an option or a toolchain.
    pub(crate) fn sets_up(&self) -> bool {
        match self.program() {
            "" => !self.words.is_empty(),
            "export" | "unset" | "source" | "." | "eval" | "set" | "ulimit" => true,
            "nvm" | "fnm" | "conda" | "pyenv" | "rbenv" | "sdk" => {
                matches!(self.subcommand(), "use" | "activate" | "shell")
            }
            _ => false,
        }
    }
}
