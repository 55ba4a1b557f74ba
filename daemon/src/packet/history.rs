//! Lays a task's commands and edits out in order, with the state of the worktree that each command saw.

use std::collections::HashMap;
use std::fmt;

use pi_refactor_protocol::Outcome;

use super::checks::Command;
use super::quote::{cite, code};
use super::task::{Attempt, Task};
use crate::trace::{Call, Kind, shell};

pub(super) struct History<'a> {
    pub(super) runs: Vec<Run<'a>>,
    /// Calls that changed files; `None` where that happened out of the transcript's sight.
    edits: Vec<Option<&'a Call>>,
}

/// A command, or another tool's call that failed.
pub(super) struct Run<'a> {
    pub(super) call: &'a Call,
    pub(super) attempt: u32,
    /// Equal for runs of the same thing.
    pub(super) key: String,
    pub(super) text: String,
    pub(super) is_check: bool,
    pub(super) only_views: bool,
    pub(super) verdict: Outcome,
    pub(super) missing_program: Option<&'a str>,
    pub(super) state: State,
    edits_before: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Base,
    /// After changes that a restart from a checkpoint kept.
    Kept,
    Stashed,
    /// After work that the transcript does not show.
    Unclear,
    Abandoned,
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Base => "at base",
            Self::Kept => "with the kept changes",
            Self::Stashed => "with changes stashed",
            Self::Unclear => "after work that the transcript does not show",
            Self::Abandoned => "with the abandoned changes",
        })
    }
}

impl<'a> History<'a> {
    pub(super) fn of(task: &'a Task) -> Self {
        let mut history = Self { runs: Vec::new(), edits: Vec::new() };
        let mut began_at_base = true;
        for (at, attempt) in task.attempts.iter().enumerate() {
            // Only a restart to the base takes back what an earlier one kept.
            let stays_kept = task.attempts[at..].iter().all(|later| later.facts.kept.is_some());
            let start = match began_at_base {
                true => State::Base,
                false if stays_kept => State::Kept,
                false => State::Abandoned,
            };
            history.add(attempt, start, stays_kept);
            began_at_base = attempt.facts.kept.is_none();
        }
        history
    }

    fn add(&mut self, attempt: &'a Attempt, mut state: State, stays_kept: bool) {
        let mut is_stashed = false;
        for call in &attempt.calls {
            let kept = attempt.facts.kept.filter(|_| stays_kept);
            let is_kept = kept.zip(call.time).is_some_and(|(kept, time)| time <= kept.time);
            if call.after_unseen_work {
                self.edits.push(None);
                state = if matches!(state, State::Base | State::Kept) && !is_kept { State::Unclear } else { state };
            }
            if call.changes_files() {
                self.edits.push(Some(call));
                (state, is_stashed) = (if is_kept { State::Kept } else { State::Abandoned }, false);
            }
            let command = Command::of(call);
            let was_stashed = command.as_ref().is_some_and(|command| follow_stashes(command, &mut is_stashed));
            let (key, text) = match &command {
                Some(command) => (command.key(), command.text()),
                None if call.outcome == Outcome::Failed && call.kind == Kind::Other => {
                    (call.name.clone() + &call.input, call.name.clone())
                }
                None => continue,
            };
            self.runs.push(Run {
                call,
                attempt: attempt.number,
                key: format!("{key}\n{}", call.folder.as_deref().unwrap_or_default()),
                text,
                is_check: command.as_ref().is_some_and(Command::is_check),
                only_views: command.as_ref().is_none_or(Command::only_views),
                verdict: command.as_ref().map_or(call.outcome, Command::verdict),
                missing_program: command
                    .filter(|_| call.outcome == Outcome::Failed)
                    .and_then(|it| it.missing_program()),
                state: if was_stashed { State::Stashed } else { state },
                edits_before: self.edits.len(),
            });
        }
    }

    pub(super) fn edits_between(&self, earlier: &Run, later: &Run) -> &[Option<&'a Call>] {
        &self.edits[earlier.edits_before..later.edits_before]
    }

    /// Each check's runs, in order of its last run.
    pub(super) fn checks(&self) -> Vec<Vec<&Run<'a>>> {
        grouped(self.runs.iter().filter(|run| run.is_check).map(|run| (&run.key, run)))
    }
}

/// Groups runs by a key, and orders the groups by their last runs.
pub(super) fn grouped<'h, 'a, K: std::hash::Hash + Eq>(
    runs: impl Iterator<Item = (K, &'h Run<'a>)>,
) -> Vec<Vec<&'h Run<'a>>> {
    let mut groups: HashMap<K, Vec<&Run>> = HashMap::new();
    runs.for_each(|(key, run)| groups.entry(key).or_default().push(run));
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|runs| runs.last().map(|run| run.call.number));
    groups
}

/// Returns whether changes were stashed at any point of the command.
fn follow_stashes(command: &Command, is_stashed: &mut bool) -> bool {
    let mut was_stashed = *is_stashed;
    for step in command.steps.iter().filter(|step| (step.program(), step.subcommand()) == ("git", "stash")) {
        let verbs = ["pop", "apply", "list", "show", "drop"];
        match step.arguments().iter().map(|word| shell::unquote(word)).find(|word| verbs.contains(word)) {
            None => (*is_stashed, was_stashed) = (true, true),
            Some("pop" | "apply") => *is_stashed = false,
            Some(_) => {}
        }
    }
    was_stashed
}

impl Run<'_> {
    pub(super) fn cite(&self) -> String {
        cite(self.call.number)
    }

    /// The command as a code span, and where it ran.
    pub(super) fn name(&self) -> String {
        match &self.call.folder {
            Some(folder) => format!("{} in {}", code(&self.text), code(folder)),
            None => code(&self.text),
        }
    }

    /// `failed (exit 2) at base`.
    pub(super) fn result(&self) -> String {
        let verb = match (self.verdict, self.call.exit_code) {
            (Outcome::Failed, Some(code)) if code != 0 => &format!("failed (exit {code})"),
            (Outcome::Failed, _) => "failed",
            (Outcome::Ok, _) => "passed",
            (Outcome::Interrupted, _) => "was stopped",
            (Outcome::Unknown, _) => "showed no verdict",
        };
        format!("{verb} {}", self.state)
    }
}
