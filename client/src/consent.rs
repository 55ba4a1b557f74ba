//! Asking before a change.

use std::io::{self, IsTerminal};

use pi_refactor_protocol::{Choice, Code, Error, Question};

use crate::output::{self, BOLD, paint};
use crate::render;

pub(crate) fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Goes on only after a yes.
pub(crate) fn require(question: &str) -> Result<(), Error> {
    if !can_ask() {
        return Err(needed());
    }
    if ask(question)? {
        Ok(())
    } else {
        Err(declined())
    }
}

fn ask(question: &str) -> Result<bool, Error> {
    loop {
        match read_answer(&format!("{} [y/N]", paint(BOLD, question)))?.as_str() {
            "y" | "yes" => return Ok(true),
            "" | "n" | "no" => return Ok(false),
            _ => {}
        }
    }
}

pub(crate) fn choose(question: &Question) -> Result<&Choice, Error> {
    let choices = &question.choices;
    let labels: Vec<_> = choices.iter().map(render::choice).collect();
    let default = choices.iter().position(|choice| choice.is_default);
    Ok(&choices[pick(&render::question(question), &labels, default)?])
}

/// Gives the index of the choice made. Enter alone takes the default.
pub(crate) fn pick(text: &str, choices: &[String], default: Option<usize>) -> Result<usize, Error> {
    output::note(text);
    for (index, choice) in choices.iter().enumerate() {
        output::note(&format!("{}. {choice}", index + 1));
    }
    loop {
        let answer = read_answer(&format!("{} [1-{}]", paint(BOLD, "Which?"), choices.len()))?;
        let chosen = match answer.parse::<usize>() {
            Ok(number) => number.checked_sub(1).filter(|index| *index < choices.len()),
            Err(_) if answer.is_empty() => default,
            Err(_) if matches!(answer.as_str(), "n" | "no" | "q") => return Err(declined()),
            Err(_) => None,
        };
        if let Some(chosen) = chosen {
            return Ok(chosen);
        }
    }
}

/// The end of input declines the whole command.
fn read_answer(prompt: &str) -> Result<String, Error> {
    output::prompt(&format!("{prompt} "));
    let Some(Ok(answer)) = io::stdin().lines().next() else {
        output::prompt("\n");
        return Err(declined());
    };
    Ok(answer.trim().to_lowercase())
}

pub(crate) fn needed() -> Error {
    Code::ConsentNeeded.refused(
        "This needs your consent, and there is no terminal to ask on. Nothing was changed.",
        "Add --yes to go ahead, or --dry-run to see the plan.",
    )
}

pub(crate) fn declined() -> Error {
    Code::Declined.refused("Nothing was changed.", "")
}
