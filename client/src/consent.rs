//! Asking before a change.

use std::io::{self, IsTerminal};

use pi_refactor_protocol::{Code, Error};

use crate::output::{self, BOLD, paint};

pub(crate) fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Goes on only after a yes.
pub(crate) fn require(question: &str) -> Result<(), Error> {
    if !can_ask() {
        let message =
            "This needs your consent, and there is no terminal to ask on. Nothing was changed.";
        return Err(Code::ConsentNeeded.refused(
            message,
            "Add --yes to go ahead, or --dry-run to see the plan.",
        ));
    }
    if ask(question, false)? {
        Ok(())
    } else {
        Err(declined())
    }
}

/// The end of input declines the whole command.
pub(crate) fn ask(question: &str, default: bool) -> Result<bool, Error> {
    loop {
        output::prompt(&format!(
            "{} {} ",
            paint(BOLD, question),
            if default { "[Y/n]" } else { "[y/N]" }
        ));
        let Some(Ok(answer)) = io::stdin().lines().next() else {
            output::prompt("\n");
            return Err(declined());
        };
        match answer.trim().to_lowercase().as_str() {
            "" => return Ok(default),
            "y" | "yes" => return Ok(true),
            "n" | "no" => return Ok(false),
            _ => {}
        }
    }
}

fn declined() -> Error {
    Code::Declined.refused("Nothing was changed.", "")
}
