//! An attempt's calls, each read once, with their changes held to what the checkpoints show.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};

use super::changes::{Change, Ground};
use super::command::Command;
use super::facts::{Facts, TurnChanges};
use crate::trace::{Call, Kind, Message, paths};

/// One session's try at a task.
#[derive(Clone, Copy)]
pub(crate) struct Attempt<'a> {
    pub(crate) number: u32,
    pub(crate) users: &'a [Message],
    pub(crate) calls: &'a [Call],
    pub(crate) facts: &'a Facts,
    /// What its relative paths start from.
    pub(crate) folder: Option<&'a str>,
    /// Where only its packet is left: the numbers of the messages with which the task and the work began.
    pub(crate) first_message: Option<u32>,
    pub(crate) began: Option<u32>,
}

pub(super) struct Work<'a> {
    pub(super) attempt: Attempt<'a>,
    pub(super) ground: Ground<'a>,
    pub(super) acts: Vec<Act<'a>>,
    /// For each of the turns among its facts, the acts in that turn's time.
    pub(super) turns: Vec<Range<usize>>,
}

pub(super) struct Act<'a> {
    pub(super) call: &'a Call,
    pub(super) command: Option<Command<'a>>,
    pub(super) change: Option<Change<'a>>,
    /// The files that it changed outside the worktree.
    pub(super) outside: Vec<String>,
}

impl<'a> Work<'a> {
    pub(super) fn of(attempt: &Attempt<'a>) -> Self {
        let is_root = attempt.facts.root.is_some();
        let ground = Ground::of(attempt.calls, attempt.folder, is_root);
        let act = |call: &'a Call| {
            let command = Command::of(call);
            let (change, outside) = ground.changes(call, command.as_ref());
            Act {
                call,
                command,
                change,
                outside,
            }
        };
        let mut acts: Vec<Act> = attempt.calls.iter().map(act).collect();
        let (recorded, mut turns) = (&attempt.facts.turns, Vec::new());
        for (at, turn) in recorded.iter().enumerate() {
            let (first, next) = (first_since(&acts, turn.began), recorded.get(at + 1));
            let next = next.map_or(acts.len(), |next| first_since(&acts, next.began));
            let is_in_time = |act: &Act| turn.ended.is_none() || act.call.time <= turn.ended;
            let range = first..next.min(acts.partition_point(is_in_time)).max(first);
            hold_to_checkpoints(&mut acts[range.clone()], turn);
            turns.push(range);
        }
        Self {
            attempt: *attempt,
            ground,
            acts,
            turns,
        }
    }

    pub(super) fn after(&self, call: u32) -> &[Act<'a>] {
        &self.acts[self.acts.partition_point(|act| act.call.number <= call)..]
    }

    pub(super) fn changes_after(&self, call: u32) -> impl Iterator<Item = &Change<'a>> {
        self.after(call).iter().flat_map(|act| &act.change)
    }

    /// Whether it has that call, or a later one.
    pub(super) fn reaches(&self, call: u32) -> bool {
        self.acts.last().is_some_and(|act| act.call.number >= call)
    }
}

/// Transcripts give times to the millisecond.
fn first_since(acts: &[Act], time: Timestamp) -> usize {
    let is_before = |at: Timestamp| time.duration_since(at) > SignedDuration::from_millis(1);
    acts.partition_point(|act| act.call.time.is_none_or(is_before))
}

/// The checkpoints say what a turn changed. Guesses at its commands only say when.
fn hold_to_checkpoints(acts: &mut [Act], turn: &TurnChanges) {
    let covers = |path: &str, file: &str| paths::under(path, file).is_some();
    let mut unexplained = turn.files.clone();
    for change in acts.iter().flat_map(|act| &act.change) {
        unexplained.retain(|file| !change.paths.iter().any(|path| covers(path, file)));
    }

    let is_confirmed = |path: &String| turn.files.iter().any(|file| covers(path, file));
    let is_a_guess = |act: &&mut Act| act.call.kind == Kind::Command && turn.ended.is_some();
    for act in acts.iter_mut().filter(is_a_guess) {
        act.change = act.change.take().and_then(|mut guess| {
            guess.paths.retain(is_confirmed);
            guess.has_unnamed &= !turn.files.is_empty();
            (guess.has_unnamed || !guess.paths.is_empty()).then_some(guess)
        });
    }
    if unexplained.is_empty() {
        return;
    }
    let has_changes = acts.iter().any(|act| act.change.is_some());
    let changes = acts.iter_mut().flat_map(|act| &mut act.change);
    let mut guesses = changes.filter(|it| it.has_unnamed);
    if let Some(guess) = guesses.next() {
        if guesses.next().is_none() {
            guess.paths.extend(unexplained);
            guess.has_unnamed = false;
        }
        return;
    }
    let suspect = acts
        .iter()
        .position(|act| act.command.as_ref().is_some_and(Command::runs_the_unknown));
    let last = acts.len().checked_sub(1).filter(|_| !has_changes);
    if let Some(at) = suspect.or(last) {
        let act = &mut acts[at];
        let unseen = Change {
            call: suspect.map(|_| act.call),
            follows_checks: suspect.is_none(),
            ..Change::default()
        };
        act.change.get_or_insert(unseen).paths.extend(unexplained);
    }
}
