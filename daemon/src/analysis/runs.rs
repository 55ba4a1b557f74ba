//! Lays a task's commands and edits out in order, with the state of the worktree that each command saw.

use std::collections::{HashMap, HashSet};

use pi_refactor_protocol::Outcome;

use super::acts::{Act, Work};
pub(crate) use super::changes::Change;
use super::changes::is_foreign;
use super::command::{Command, ELLIPSIS};
pub(crate) use super::misfires::Misfire;
use super::misfires::misfire;
use super::requests::Requests;
use super::runners;
use super::scope::Scope;
use super::verdict::verdict;
use crate::trace::patterns::holds_any;
use crate::trace::shell::Step;
use crate::trace::{Call, Kind};

/// How many runs before or after one are searched, so that the work stays linear in a long session.
const HORIZON: usize = 5000;

#[derive(Default)]
pub(crate) struct Runs<'a> {
    /// The task's, and those before it that still say something.
    pub(super) runs: Vec<Run<'a>>,
    /// Each test that failed anywhere in the transcript, with the last call that showed it. The latest come first.
    pub(crate) failed_tests: Vec<(&'a str, u32)>,
    pub(super) last_turn: usize,
    /// One with neither a call nor a path happened out of the transcript's sight.
    changes: Vec<Change<'a>>,
    /// How many calls so far may have changed files unnoticed.
    stirs: usize,
}

/// A command, or another tool's call that failed.
pub(crate) struct Run<'a> {
    pub(crate) call: &'a Call,
    pub(crate) attempt: u32,
    /// What the attempt's relative paths start from.
    pub(crate) root: Option<&'a str>,
    /// Equal for runs of the same thing.
    pub(crate) key: String,
    pub(crate) text: String,
    pub(crate) verdict: Outcome,
    pub(crate) misfire: Option<Misfire<'a>>,
    /// Those that its output names as failing.
    pub(crate) tests: Vec<&'a str>,
    pub(crate) state: State,
    /// Within its attempt.
    pub(crate) edits_after: usize,
    /// The place of the message that it came after.
    pub(super) turn: usize,
    /// Of its checks.
    pub(super) scopes: Vec<Scope<'a>>,
    /// An edit could change its result, unlike that of `git push` or `ls`.
    pub(super) tries_the_code: bool,
    pub(super) only_views: bool,
    /// The programs that it ran, each with its subcommand.
    pub(super) programs: Vec<(&'a str, &'a str)>,
    edits_before: usize,
    stirs_before: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Base,
    /// After changes from before the task, which stay.
    Kept,
    Stashed,
    /// After work that the transcript does not show.
    Unclear,
    Abandoned,
    /// After the task's changes, which the restart left in place.
    InPlace,
}

/// Follows the state of the worktree through one attempt.
struct Tracker {
    state: State,
    /// What the task's own changes bring it to.
    changed: State,
    is_stashed: bool,
}

impl<'a> Runs<'a> {
    pub(super) fn of(work: &[Work<'a>], requests: &Requests) -> Self {
        let mut runs = Self::default();
        let keeps_files = |it: &Work| it.attempt.facts.keeps_files;
        let mut begins_changed = false;
        for (at, attempt) in work.iter().enumerate() {
            let changed = match work[at..].iter().all(keeps_files) {
                true => State::InPlace,
                false => State::Abandoned,
            };
            let tracker = Tracker {
                state: if begins_changed { changed } else { State::Base },
                changed,
                is_stashed: false,
            };
            runs.add(attempt, tracker, requests);
            begins_changed = keeps_files(attempt);
        }
        let mut named = HashSet::new();
        for run in runs.runs.iter().rev() {
            let unnamed = run.tests.iter().filter(|test| named.insert(**test));
            runs.failed_tests
                .extend(unnamed.map(|test| (*test, run.call.number)));
        }
        runs.last_turn = requests.messages.len().saturating_sub(1);
        runs.forget_finished_work(requests.last_call_before);
        runs
    }

    fn add(&mut self, work: &Work<'a>, mut tracker: Tracker, requests: &Requests) {
        let first_run = self.runs.len();
        let holds_the_start = work.reaches(requests.last_call_before);
        for act in &work.acts {
            let call = act.call;
            let is_kept = holds_the_start && call.number <= requests.last_call_before;
            if call.number == requests.last_call_before + 1 && requests.last_call_before > 0 {
                tracker.state = State::Base;
            }
            if call.after_unseen_work {
                self.changes.push(Change::default());
                tracker.lose_sight(is_kept);
            }
            let stirs = act
                .command
                .as_ref()
                .map_or(call.kind == Kind::Other, Command::runs_the_unknown);
            self.stirs += usize::from(stirs);
            if let Some(change) = act.change.as_ref().filter(|it| !it.follows_checks) {
                self.changes.push(change.clone());
                tracker.change(is_kept);
            }
            let state = tracker.during(act.command.as_ref());
            self.runs.extend(Run::of(act).map(|run| Run {
                attempt: work.attempt.number,
                root: work.attempt.folder,
                state,
                turn: requests.turn_of(call.number),
                edits_before: self.changes.len(),
                stirs_before: self.stirs,
                ..run
            }));
            if let Some(change) = act.change.as_ref().filter(|it| it.follows_checks) {
                self.changes.push(change.clone());
                tracker.change(is_kept);
            }
            self.stirs += usize::from(stirs);
        }
        for run in &mut self.runs[first_run..] {
            run.edits_after = self.changes.len() - run.edits_before;
        }
    }

    /// Before the task, only these still matter: what the machine lacks, how each check last passed, and what the
    /// finished work left failing.
    fn forget_finished_work(&mut self, last_call_before: u32) {
        let is_before = |call: &Call| call.number <= last_call_before;
        let kept_changes = self
            .changes
            .iter()
            .rposition(|it| it.call.is_some_and(is_before))
            .map_or(0, |at| at + 1);
        let last_verdicts = last_verdicts(self.runs.iter().filter(|run| is_before(run.call)));
        self.runs.retain(|run| {
            let is_last = run.is_at_start() && last_verdicts.contains(&run.call.number);
            let is_here = !run.call.folder.as_deref().is_some_and(is_foreign);
            let still_holds = is_last
                && is_here
                && (run.verdict == Outcome::Ok || run.edits_before >= kept_changes);
            !is_before(run.call)
                || still_holds
                || matches!(run.misfire, Some(Misfire::MissingProgram(_)))
        });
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

    /// A pass of the same check or a wider one on the files that the retry starts from, which `failed` did not see.
    pub(super) fn pass_at_start(&self, failed: &Run) -> Option<&Run<'a>> {
        let covers = |run: &Run| {
            let is_included = |scope| run.scopes.iter().any(|wider| wider.includes(scope));
            run.key == failed.key
                || (run.call.folder == failed.call.folder && failed.scopes.iter().all(is_included))
        };
        let is_telling = |run: &&Run| run.is_at_start() && run.has_verdict() && covers(run);
        let last = self.runs.iter().rfind(is_telling)?;
        (failed.state == State::Abandoned && last.verdict == Outcome::Ok).then_some(last)
    }

    pub(super) fn passed_between(&self, earlier: &Run, later: &Run) -> bool {
        let between = &self.runs[self.position(earlier) + 1..self.position(later)];
        earlier.passed_in(between).is_some() || later.passed_in(between).is_some()
    }

    pub(super) fn edits_between(&self, earlier: &Run, later: &Run) -> &[Change<'a>] {
        &self.changes[earlier.edits_before..later.edits_before]
    }

    /// Each check's runs, in order of its last run.
    pub(super) fn checks(&self) -> Vec<Vec<&Run<'a>>> {
        let checks = self.runs.iter().filter(|run| run.is_check());
        grouped(checks.map(|run| (&run.key, run)))
    }
}

impl Tracker {
    fn change(&mut self, is_kept: bool) {
        self.state = if is_kept { State::Kept } else { self.changed };
        self.is_stashed = false;
    }

    fn lose_sight(&mut self, is_kept: bool) {
        if self.state == State::Base && !is_kept {
            self.state = State::Unclear;
        }
    }

    /// The state in which a command's checks ran.
    fn during(&mut self, command: Option<&Command>) -> State {
        let mut was_stashed = self.is_stashed;
        let first_check = command.and_then(|it| it.checks.first());
        for (at, step) in command.iter().flat_map(|it| &it.steps).enumerate() {
            if (step.program(), step.subcommand()) == ("git", "stash")
                && !step.has(&["list", "show", "drop"])
            {
                self.is_stashed = !step.has(&["pop", "apply"]);
                if first_check.is_none_or(|&first| at < first) {
                    was_stashed = self.is_stashed;
                }
            }
        }
        if was_stashed {
            State::Stashed
        } else {
            self.state
        }
    }
}

/// The call of each check's last run that passed or failed.
pub(super) fn last_verdicts<'h>(runs: impl Iterator<Item = &'h Run<'h>>) -> HashSet<u32> {
    let decided = runs.filter(|run| run.is_check() && run.has_verdict());
    let last: HashMap<_, _> = decided.map(|run| (&run.key, run.call.number)).collect();
    last.into_values().collect()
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

impl<'a> Run<'a> {
    /// Without its place among the others.
    pub(super) fn of(act: &Act<'a>) -> Option<Self> {
        let (call, command) = (act.call, act.command.as_ref());
        let (key, text) = match command {
            // Most commands only look, and say nothing of the code.
            Some(command)
                if command.only_views() && call.outcome == Outcome::Ok && !reads_log(command) =>
            {
                (String::new(), String::new())
            }
            Some(command) => (command.key(), command.text()),
            None if call.outcome == Outcome::Failed && call.kind == Kind::Other => {
                (call.name.clone() + &call.input, call.name.clone())
            }
            None => return None,
        };
        let misfire = command.and_then(misfire);
        let verdict = command.map_or(call.outcome, verdict);
        let checked = command.filter(|_| misfire.is_none());
        let names_tests = |it: &Command| match it.is_check() {
            true => verdict != Outcome::Ok,
            false => !it.only_views() || reads_log(it),
        };
        let steps = command.map_or(&[][..], |command| &command.steps);
        let program = |step: &Step<'a>| (step.program(), step.subcommand());
        Some(Self {
            call,
            attempt: 0,
            root: None,
            key,
            text,
            verdict,
            misfire,
            tests: command
                .filter(|it| names_tests(it))
                .map_or_else(Vec::new, |_| runners::failing_tests(&call.output)),
            state: State::Base,
            edits_after: 0,
            turn: 0,
            scopes: checked.map_or_else(Vec::new, Command::scopes),
            tries_the_code: checked.is_some_and(|it| it.subject().is_some()),
            only_views: command.is_none_or(Command::only_views),
            programs: steps.iter().map(program).collect(),
            edits_before: 0,
            stirs_before: 0,
        })
    }

    pub(crate) fn is_check(&self) -> bool {
        !self.scopes.is_empty()
    }

    pub(crate) fn can_be_run(&self) -> bool {
        !self.text.contains(ELLIPSIS)
    }

    pub(crate) fn has_verdict(&self) -> bool {
        self.misfire.is_none() && matches!(self.verdict, Outcome::Ok | Outcome::Failed)
    }

    /// It saw the files that the task began with.
    pub(crate) fn is_at_start(&self) -> bool {
        matches!(self.state, State::Base | State::Kept)
    }

    /// Whether nothing at all can have changed the files between this run and a later one.
    pub(super) fn is_undisturbed_until(&self, later: &Run) -> bool {
        (self.edits_before, self.stirs_before, self.turn)
            == (later.edits_before, later.stirs_before, later.turn)
    }

    /// Whether this is a check that passed, and that may have run `other` among things that it does not name.
    pub(super) fn may_cover(&self, other: &Run) -> bool {
        let (narrow, is_build) = (&other.scopes, other.tests.is_empty());
        let is_wider = |scope: &Scope| narrow.iter().any(|it| scope.may_include(it, is_build));
        self.verdict == Outcome::Ok && self.scopes.iter().any(is_wider)
    }

    /// The first of `runs` by which all that this one ran had passed, alone or within wider checks.
    fn passed_in<'h, 'b>(&self, runs: &'h [Run<'b>]) -> Option<&'h Run<'b>> {
        let mut waiting: Vec<&Scope> = self.scopes.iter().collect();
        // A pass at a later attempt's base says nothing about this one's changes.
        let is_comparable = |run: &&Run| {
            let saw_other_files = (run.attempt != self.attempt && run.state == State::Base)
                || (run.state == State::Stashed && self.state != State::Stashed);
            run.call.folder == self.call.folder && !saw_other_files
        };
        let passes = runs
            .iter()
            .filter(|run| run.verdict == Outcome::Ok && run.misfire.is_none());
        passes.filter(is_comparable).find(|run| {
            waiting.retain(|scope| !run.scopes.iter().any(|wider| wider.includes(scope)));
            run.key == self.key || (self.is_check() && waiting.is_empty())
        })
    }
}

/// A log that was viewed can show what no run here did.
pub(super) fn reads_log(command: &Command) -> bool {
    holds_any(&command.call.input, ".log .out .txt /tmp/")
}
