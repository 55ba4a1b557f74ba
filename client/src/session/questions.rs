//! A plan's questions, as a dialog offers them and as a reply shows them.

use pi_refactor_protocol::{Action, Changes, Choice, Error, Plan, Question};

use super::grammar::{Medium, options};
use crate::output::{CYAN, escape_lines, paint};
use crate::render;

/// The move that a choice stands for. `None` for the choice to leave things as they are.
pub(crate) fn chosen(action: &Action, choice: &Choice) -> Result<Option<Action>, Error> {
    if choice.arguments.is_empty() && !choice.is_default {
        return Ok(None);
    }
    let mut action = action.clone();
    let says_where_to_go = |it: &String| it == "--from" || it.starts_with(options::BASE);
    if let Action::Restart(restart) = &mut action
        && choice.arguments.iter().any(says_where_to_go)
    {
        (restart.base, restart.from) = (None, None);
    }
    options::add(&mut action, &choice.arguments)?;
    Ok(Some(action))
}

/// Takes out the warnings that stand for questions which the user has been asked.
pub(crate) fn leave_out_warnings(changes: &mut Changes) {
    let is_asked = |warning: &String| changes.questions.iter().any(|it| it.warning == *warning);
    changes.warnings.retain(|warning| !is_asked(warning));
}

/// A plan for someone who is not being asked just now.
pub(crate) fn plan_with_commands(
    plan: &Plan,
    action: &Action,
    medium: Medium,
) -> Result<String, Error> {
    let mut plan = plan.clone();
    leave_out_warnings(&mut plan.changes);
    let questions = with_commands(&plan.changes.questions, action, medium)?;
    Ok(render::joined([render::plan(&plan), questions]))
}

/// Each question, with a whole command under each of its choices.
pub(super) fn with_commands(
    questions: &[Question],
    action: &Action,
    medium: Medium,
) -> Result<String, Error> {
    let mut paragraphs = Vec::new();
    for question in questions {
        let mut lines = vec![render::question(question)];
        for choice in &question.choices {
            lines.push(format!("- {}", render::choice(choice)));
            if let Some(action) = chosen(action, choice)? {
                let command = medium.spell(&action, choice.arguments.is_empty());
                lines.push(format!("    {}", paint(CYAN, escape_lines(&command))));
            }
        }
        paragraphs.push(lines.join("\n"));
    }
    Ok(paragraphs.join("\n\n"))
}
