//! How every section speaks of a run.

use pi_refactor_protocol::Outcome;

use super::quote::{cite, cite_all, code, whole_code};
use crate::analysis::runs::{Misfire, Run, State};

pub(super) fn cite_run(run: &Run) -> String {
    cite(run.call.number)
}

pub(super) fn cite_runs(runs: &[&Run]) -> String {
    cite_all(&runs.iter().map(|run| run.call.number).collect::<Vec<_>>())
}

/// The command as a code span, cut if it is long, and where it ran.
pub(super) fn name(run: &Run) -> String {
    code(&command(run)) + &place(run, code)
}

/// The same, uncut, for a command that is to be run.
pub(super) fn whole_name(run: &Run) -> String {
    whole_code(&command(run)) + &place(run, whole_code)
}

/// The retry may run in another worktree, so no path leads back to this one.
fn command(run: &Run) -> String {
    match run
        .root
        .filter(|root| root.len() > 1 && run.call.folder.is_none())
    {
        Some(root) => run
            .text
            .replace(&format!("={root}/"), "=$PWD/")
            .replace(&format!(" {root}/"), " ./"),
        None => run.text.clone(),
    }
}

fn place(run: &Run, span: fn(&str) -> String) -> String {
    run.call
        .folder
        .as_deref()
        .map_or_else(String::new, |folder| format!(" in {}", span(folder)))
}

/// A line of a run's output, with paths from the worktree.
pub(super) fn relative(run: &Run, line: &str) -> String {
    match run.root.filter(|root| root.len() > 1) {
        Some(root) => line
            .replace(&format!("file://{root}/"), "")
            .replace(&format!("{root}/"), ""),
        None => line.into(),
    }
}

/// `failed (exit 2) at base`.
pub(super) fn result(run: &Run) -> String {
    format!("{} {}", verb(run), state(run))
}

pub(super) fn verb(run: &Run) -> String {
    match (run.verdict, run.call.exit_code) {
        _ if run.misfire == Some(Misfire::Blocked) => "was blocked".into(),
        (Outcome::Failed, Some(code)) if code != 0 => format!("failed (exit {code})"),
        (Outcome::Failed, _) => "failed".into(),
        (Outcome::Ok, _) => "passed".into(),
        (Outcome::Interrupted, _) => "was stopped".into(),
        (Outcome::Unknown, _) => "showed no verdict".into(),
    }
}

pub(super) fn state(run: &Run) -> &'static str {
    match run.state {
        State::Base => "at base",
        State::Kept => "with the kept changes",
        State::Stashed => "with changes stashed",
        State::Unclear => "after work that the transcript does not show",
        State::Abandoned => "with the abandoned changes",
        State::InPlace => "with the work so far",
    }
}
