//! Lays a task's commands and edits out in order, with the state of the worktree that each command saw.

use std::collections::HashMap;
use std::fmt;

use pi_refactor_protocol::Outcome;

use super::checks::Command;
use super::history::{Attempt, History};
use super::quote::{cite, cite_all, code};
use super::scope::Scope;
use crate::trace::{Call, Kind, shell};

/// How many runs before or after one are searched, so that the work stays linear in a long session.
const HORIZON: usize = 5000;

pub(super) struct Runs<'a> {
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
    /// Of its checks.
    scopes: Vec<Scope<'a>>,
    /// An edit could change its result, unlike that of `git push` or `ls`.
    pub(super) tries_the_code: bool,
    pub(super) only_views: bool,
    pub(super) verdict: Outcome,
    pub(super) missing_program: Option<&'a str>,
    pub(super) state: State,
    edits_before: usize,
    /// Within its attempt.
    pub(super) edits_after: usize,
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

impl<'a> Runs<'a> {
    pub(super) fn of(task: &'a History) -> Self {
        let mut history = Self {
            runs: Vec::new(),
            edits: Vec::new(),
        };
        let mut began_at_base = true;
        for (at, attempt) in task.attempts.iter().enumerate() {
            // Only a restart to the base takes back what an earlier one kept.
            let stays_kept = task.attempts[at..]
                .iter()
                .all(|later| later.facts.kept.is_some());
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
        let (first_run, mut is_stashed) = (self.runs.len(), false);
        for call in &attempt.calls {
            let kept = attempt.facts.kept.as_ref().filter(|_| stays_kept);
            let is_kept = kept
                .zip(call.time)
                .is_some_and(|(kept, time)| time <= kept.time);
            if call.after_unseen_work {
                self.edits.push(None);
                state = if matches!(state, State::Base | State::Kept) && !is_kept {
                    State::Unclear
                } else {
                    state
                };
            }
            let command = Command::of(call);
            if command
                .as_ref()
                .map_or_else(|| call.changes_files(), Command::changes_files)
            {
                self.edits.push(Some(call));
                (state, is_stashed) = (
                    if is_kept {
                        State::Kept
                    } else {
                        State::Abandoned
                    },
                    false,
                );
            }
            let was_stashed = command
                .as_ref()
                .is_some_and(|command| follow_stashes(command, &mut is_stashed));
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
                scopes: command.as_ref().map_or_else(Vec::new, Command::scopes),
                tries_the_code: command.as_ref().is_some_and(Command::tries_the_code),
                only_views: command.as_ref().is_none_or(Command::only_views),
                verdict: command.as_ref().map_or(call.outcome, Command::verdict),
                missing_program: command
                    .filter(|_| call.outcome == Outcome::Failed)
                    .and_then(|it| it.missing_program()),
                state: if was_stashed { State::Stashed } else { state },
                edits_before: self.edits.len(),
                edits_after: 0,
            });
        }
        self.runs[first_run..]
            .iter_mut()
            .for_each(|run| run.edits_after = self.edits.len() - run.edits_before);
    }

    fn position(&self, run: &Run) -> usize {
        self.runs
            .partition_point(|it| it.call.number < run.call.number)
    }

    pub(super) fn after(&self, run: &Run) -> &[Run<'a>] {
        let later = &self.runs[self.position(run) + 1..];
        &later[..later.len().min(HORIZON)]
    }

    /// The attempt's previous run of the same thing that passed or failed.
    pub(super) fn verdict_before(&self, run: &Run) -> Option<&Run<'a>> {
        let earlier = self.runs[..self.position(run)].iter().rev().take(HORIZON);
        earlier
            .take_while(|it| it.attempt == run.attempt)
            .find(|it| it.has_verdict() && it.key == run.key)
    }

    pub(super) fn pass_after(&self, run: &Run) -> Option<&Run<'a>> {
        run.passed_in(self.after(run))
    }

    pub(super) fn passed_between(&self, earlier: &Run, later: &Run) -> bool {
        let between = &self.runs[self.position(earlier) + 1..self.position(later)];
        earlier
            .passed_in(between)
            .or_else(|| later.passed_in(between))
            .is_some()
    }

    pub(super) fn edits_between(&self, earlier: &Run, later: &Run) -> &[Option<&'a Call>] {
        &self.edits[earlier.edits_before..later.edits_before]
    }

    /// Each check's runs, in order of its last run.
    pub(super) fn checks(&self) -> Vec<Vec<&Run<'a>>> {
        grouped(
            self.runs
                .iter()
                .filter(|run| run.is_check())
                .map(|run| (&run.key, run)),
        )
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
    for step in command
        .steps
        .iter()
        .filter(|step| (step.program(), step.subcommand()) == ("git", "stash"))
    {
        let verbs = ["pop", "apply", "list", "show", "drop"];
        match step
            .arguments()
            .iter()
            .map(|word| shell::unquote(word))
            .find(|word| verbs.contains(word))
        {
            None => (*is_stashed, was_stashed) = (true, true),
            Some("pop" | "apply") => *is_stashed = false,
            Some(_) => {}
        }
    }
    was_stashed
}

pub(super) fn cite_runs(runs: &[&Run]) -> String {
    cite_all(&runs.iter().map(|run| run.call.number).collect::<Vec<_>>())
}

impl Run<'_> {
    pub(super) fn is_check(&self) -> bool {
        !self.scopes.is_empty()
    }

    pub(super) fn has_verdict(&self) -> bool {
        matches!(self.verdict, Outcome::Ok | Outcome::Failed)
    }

    /// The first of `runs` by which all that this one ran had passed, alone or within wider checks.
    fn passed_in<'h, 'a>(&self, runs: &'h [Run<'a>]) -> Option<&'h Run<'a>> {
        let mut waiting: Vec<&Scope> = self.scopes.iter().collect();
        // A pass at a later attempt's base says nothing about this one's changes.
        let is_comparable = |run: &&Run| {
            run.call.folder == self.call.folder
                && (run.attempt == self.attempt || run.state != State::Base)
        };
        runs.iter()
            .filter(|run| run.verdict == Outcome::Ok)
            .filter(is_comparable)
            .find(|run| {
                waiting.retain(|scope| !run.scopes.iter().any(|wider| wider.includes(scope)));
                run.key == self.key || (self.is_check() && waiting.is_empty())
            })
    }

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
        format!("{} {}", self.verb(), self.state)
    }

    pub(super) fn verb(&self) -> String {
        match (self.verdict, self.call.exit_code) {
            (Outcome::Failed, Some(code)) if code != 0 => format!("failed (exit {code})"),
            (Outcome::Failed, _) => "failed".into(),
            (Outcome::Ok, _) => "passed".into(),
            (Outcome::Interrupted, _) => "was stopped".into(),
            (Outcome::Unknown, _) => "showed no verdict".into(),
        }
    }
}
