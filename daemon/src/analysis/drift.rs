//! Notices, turn by turn, a failure that will not go away. It keeps a small summary, and never looks at a turn twice.

use std::collections::BTreeMap;

use pi_refactor_protocol::Outcome;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::acts::{Attempt, Work};
use super::excerpt::complaints;
use super::facts::Facts;
use super::failures::ran;
use super::runs::Run;
use super::scope::Scope;
use super::verdict::outcome;
use crate::trace::{Trace, shell};

const LEAST_EDITS: u32 = 3;
const LEAST_TURNS_BROKEN: u32 = 3;
/// Of checks, and of one check's failures. The least recent check is forgotten first.
const MOST_WATCHED: usize = 30;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Drift {
    pub(crate) command: String,
    pub(crate) test: Option<String>,
    pub(crate) turns: u32,
    /// How many edits the same failure has survived. `None` for a check that passed and has failed since.
    pub(crate) edits: Option<u32>,
}

/// What a session's turns so far have shown. It is stored, so a field may be added, with a default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Watch {
    now: Moment,
    /// The least recent first.
    checks: Vec<Watched>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Moment {
    turn: u32,
    edits: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Watched {
    key: String,
    command: String,
    has_passed: bool,
    last_run: Moment,
    /// The turn since which it has failed.
    broken_since: Option<u32>,
    /// What its last run showed, by test or by a hash of the error.
    failures: BTreeMap<String, Sighting>,
    /// The user has heard of it since it last passed.
    is_told: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Sighting {
    first: Moment,
    is_test: bool,
    is_told: bool,
}

impl Watch {
    /// Takes the calls of one more turn. Returns what the user has not been told yet.
    pub(crate) fn turn(&mut self, mut trace: Trace) -> Option<Drift> {
        self.now.turn += 1;
        trace
            .tools
            .iter_mut()
            .for_each(|call| call.outcome = outcome(call));
        let (facts, folder) = (Facts::default(), trace.folder.as_deref());
        let attempt = Attempt {
            number: 1,
            users: &[],
            calls: &trace.tools,
            facts: &facts,
            folder,
            first_message: None,
            began: None,
        };
        for act in &Work::of(&attempt).acts {
            let edit = act.change.as_ref().filter(|change| !change.is_gits);
            self.now.edits +=
                u32::from(act.call.after_unseen_work || edit.is_some_and(|it| !it.follows_checks));
            match Run::of(act).filter(Run::is_check) {
                Some(run) if run.verdict == Outcome::Ok => self.passed(&run),
                Some(run) if run.verdict == Outcome::Failed => self.failed(&run),
                // It may have passed behind a filter.
                Some(run) => self.checks.retain(|check| check.key != run.key),
                None => {}
            }
            self.now.edits += u32::from(edit.is_some_and(|it| it.follows_checks));
        }
        let mut newest_first = self.checks.iter().rev();
        let drift = newest_first.find_map(|check| check.drift(self.now.turn))?;
        let is_broken = |check: &&mut Watched| check.broken_since.is_some();
        for check in self.checks.iter_mut().filter(is_broken) {
            check.is_told = true;
            check.failures.values_mut().for_each(|it| it.is_told = true);
        }
        Some(drift)
    }

    /// Moves the run's check to the end.
    fn watched(&mut self, run: &Run) -> &mut Watched {
        let known = self.checks.iter().position(|check| check.key == run.key);
        let check = known.map(|at| self.checks.remove(at)).unwrap_or_default();
        self.checks
            .drain(..self.checks.len().saturating_sub(MOST_WATCHED - 1));
        self.checks.push(Watched {
            key: run.key.clone(),
            command: run.text.clone(),
            last_run: self.now,
            ..check
        });
        self.checks.last_mut().expect("it has just been added")
    }

    fn passed(&mut self, run: &Run) {
        self.watched(run).has_passed = true;
        for check in &mut self.checks {
            let is_build = check.failures.values().all(|it| !it.is_test);
            let covers = |narrow: Scope| {
                run.scopes
                    .iter()
                    .any(|wide| wide.includes(&narrow) || wide.may_include(&narrow, is_build))
            };
            let is_covered = check.key == run.key
                || shell::steps(&check.command)
                    .iter()
                    .map(Scope::of)
                    .any(covers);
            check
                .failures
                .retain(|name, _| !is_covered && !ran(run, name));
            if is_covered {
                (check.broken_since, check.is_told) = (None, false);
            }
        }
    }

    fn failed(&mut self, run: &Run) {
        let tests = run.tests.iter().take(MOST_WATCHED);
        let mut names: Vec<String> = tests.map(|&test| test.into()).collect();
        let complaints = complaints(&run.call.output, &run.tests);
        if names.is_empty() && !complaints.is_empty() {
            names.push(hex::encode(Sha256::digest(complaints.join("\n"))));
        }
        // Agents run one test under many commands.
        let new = Sighting {
            first: self.now,
            is_test: !run.tests.is_empty(),
            is_told: false,
        };
        let mut failures = BTreeMap::new();
        for name in names {
            let mut newest_first = self.checks.iter().rev();
            let known = newest_first.find_map(|check| check.failures.get(&name).copied());
            failures.insert(name, known.unwrap_or(new));
        }
        let turn = self.now.turn;
        let check = self.watched(run);
        check.is_told |= failures.values().any(|it| it.is_told);
        check.broken_since.get_or_insert(turn);
        // A build that broke says nothing about the tests that failed before it.
        check
            .failures
            .retain(|_, it| it.is_test && run.tests.is_empty());
        check.failures.extend(failures);
    }
}

impl Watched {
    fn drift(&self, turn: u32) -> Option<Drift> {
        let broken_since = self.broken_since.filter(|_| self.last_run.turn == turn)?;
        let has_build_error = self.failures.values().any(|it| !it.is_test);
        let seen = || {
            self.failures
                .iter()
                .filter(|(_, it)| it.is_test != has_build_error)
        };
        let drift = |name: Option<&String>, since: u32, edits| Drift {
            command: self.command.clone(),
            test: name.filter(|_| !has_build_error).cloned(),
            turns: turn - since + 1,
            edits,
        };
        for (name, sighting) in seen() {
            let edits = self.last_run.edits - sighting.first.edits;
            if !sighting.is_told && sighting.first.turn < turn && edits >= LEAST_EDITS {
                return Some(drift(Some(name), sighting.first.turn, Some(edits)));
            }
        }
        let is_broken =
            self.has_passed && !self.is_told && turn - broken_since + 1 >= LEAST_TURNS_BROKEN;
        is_broken.then(|| drift(seen().next().map(|(name, _)| name), broken_since, None))
    }
}
