//! Where the task at hand begins among the user's messages, and which of them is the latest request.

use std::sync::LazyLock;

use jiff::SignedDuration;
use pi_refactor_protocol::Outcome;
use regex::Regex;

use super::accepted::accepted;
use super::acts::{Act, Attempt, Work};
use super::deeds::{Deed, DeedKind};
use super::facts::Kept;
use super::phrasing::{self, Stance};
use crate::trace::patterns::regex;
use crate::trace::{Message, Origin};

/// How far a message's own time may be from its prompt hook's.
const HOOK_SLACK: SignedDuration = SignedDuration::from_secs(2);

pub(crate) struct Requests<'a> {
    pub(crate) messages: Vec<&'a Message>,
    /// The place of the task's first request. The messages before it ask for nothing that is left to do.
    pub(crate) objective: usize,
    /// The place of the last request that is more than a nudge or a chore.
    pub(crate) latest: usize,
    /// The number of the last call before the task, or 0.
    pub(crate) last_call_before: u32,
    /// The place of the first of the messages that led up to the task with no work of their own.
    pub(super) lead_up: usize,
    /// Whether the messages before the task led to changes or deeds.
    pub(crate) follows_finished_work: bool,
}

impl<'a> Requests<'a> {
    /// The place of the message that a call came after.
    pub(crate) fn turn_of(&self, call: u32) -> usize {
        self.messages
            .partition_point(|message| message.after_call < call)
            .saturating_sub(1)
    }
}

/// What came of one message.
#[derive(Clone, Copy, Default)]
struct Turn {
    has_calls: bool,
    has_edits: bool,
    /// It edited more than the hidden folders in which tools keep their notes.
    has_work: bool,
    /// It ended with nothing uncommitted that the transcript shows.
    is_settled: bool,
    /// It did a deed, or committed as the user had asked. A commit of the agent's own accord may be just a step.
    delivers: bool,
}

pub(super) fn find<'a>(work: &[Work<'a>], deeds: &[Deed]) -> Requests<'a> {
    let mut requests = Requests {
        messages: work.iter().flat_map(|it| it.attempt.users).collect(),
        objective: 0,
        latest: 0,
        lead_up: 0,
        last_call_before: 0,
        follows_finished_work: false,
    };
    if requests.messages.is_empty() {
        return requests;
    }
    let turns = turns(&requests, work, deeds);
    let messages = &requests.messages;
    let recorded = work
        .iter()
        .rev()
        .find_map(|it| recorded_start(&it.attempt, messages));
    let (first, kept_calls) = recorded.unwrap_or_default();
    // With a repository, only the restart's target says which edits stay.
    let is_bound = work
        .iter()
        .any(|it| it.attempt.facts.base.is_some() || it.attempt.objective.is_some());
    let first_edit = (first..turns.len()).find(|&at| turns[at].has_edits);
    let end = first_edit
        .filter(|_| is_bound || recorded.is_some())
        .map_or(turns.len(), |at| at + 1);
    let objective = first + last_beginning(&messages[first..end], &turns[first..end]);

    let after_call = if objective > 0 {
        messages[objective].after_call
    } else {
        0
    };
    let is_request = |at: &usize| is_request(messages[*at], turns[*at]);
    requests.latest = (objective..messages.len())
        .rfind(is_request)
        .unwrap_or(objective);
    requests.follows_finished_work = first > 0
        || turns[..objective]
            .iter()
            .any(|it| it.has_edits || it.delivers);
    let finished = turns[..objective]
        .iter()
        .rposition(|it| it.has_edits || it.delivers);
    requests.lead_up = finished.map_or(0, |at| at + 1);
    requests.objective = objective;
    requests.last_call_before = after_call.max(kept_calls);
    requests
}

fn turns(requests: &Requests, work: &[Work], deeds: &[Deed]) -> Vec<Turn> {
    let mut turns = vec![Turn::default(); requests.messages.len()];
    let mut acts = work.iter().flat_map(|it| &it.acts).peekable();
    let (mut is_settled, mut commits_are_wanted) = (true, false);
    let is_a_tools_note = |path: &String| {
        path.starts_with('.')
            && path.contains('/')
            && !path.starts_with("..")
            && !path.starts_with(".git")
    };
    for (at, turn) in turns.iter_mut().enumerate() {
        let message = requests.messages[at];
        let mentions_commits = |text: &str| text.to_lowercase().contains("commit");
        commits_are_wanted = commits_are_wanted
            || mentions_commits(&message.text)
            || accepted(message).is_some_and(|it| mentions_commits(&it.text));
        while let Some(act) = acts.next_if(|act| requests.turn_of(act.call.number) <= at) {
            turn.has_calls = true;
            if let Some(change) = act.change.as_ref().filter(|change| !change.is_gits) {
                let is_work = change.has_unnamed || !change.paths.iter().all(is_a_tools_note);
                turn.has_edits = true;
                turn.has_work |= is_work;
                is_settled &= !is_work;
            }
            if let Some(settled) = settlement(act) {
                turn.delivers |=
                    !is_settled && (commits_are_wanted || settled == Settled::ByTheUser);
                is_settled = true;
            }
        }
        turn.is_settled = is_settled;
    }
    for deed in deeds
        .iter()
        .filter(|deed| !matches!(deed.kind, DeedKind::OutsideEdit | DeedKind::MachineChange))
    {
        let turn = &mut turns[requests.turn_of(deed.call.number)];
        turn.delivers = true;
        turn.is_settled |= deed.kind == DeedKind::Merge;
    }
    turns
}

#[derive(PartialEq, Eq)]
enum Settled {
    ByTheAgent,
    ByTheUser,
}

/// Whether the call committed the edits so far, or found them committed.
fn settlement(act: &Act) -> Option<Settled> {
    static COMMITTED: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"(?m)^\[[^\]\n]+ [0-9a-f]{7,}\] |Successfully rebased and updated")
    });
    let (call, command) = (act.call, act.command.as_ref().filter(|it| it.uses("git"))?);
    let commits =
        |at: usize| command.steps[at].subcommand() == "commit" && command.decides_exit(at);
    let has_committed = (call.outcome == Outcome::Ok && (0..command.steps.len()).any(commits))
        || COMMITTED.is_match(&call.output);
    match has_committed {
        true if call.is_the_users() => Some(Settled::ByTheUser),
        true => Some(Settled::ByTheAgent),
        false => call
            .output
            .contains("nothing to commit, working")
            .then_some(Settled::ByTheAgent),
    }
}

/// The place of the message with which a restart or a packet began the task, and the last call that stays.
fn recorded_start(attempt: &Attempt, messages: &[&Message]) -> Option<(usize, u32)> {
    let place = |number| messages.iter().position(|message| message.number == number);
    let Some(kept) = &attempt.facts.kept else {
        return Some((place(attempt.objective?)?, 0));
    };
    if let Some(message) = prompt_of(kept, attempt.users) {
        return Some((place(message.number)?, message.after_call));
    }
    let stays = attempt
        .calls
        .iter()
        .rfind(|call| call.time.is_some_and(|time| time <= kept.time));
    Some((0, stays.map_or(0, |call| call.number)))
}

fn prompt_of<'a>(kept: &Kept, users: &'a [Message]) -> Option<&'a Message> {
    let distance = |message: &&Message| {
        message
            .time
            .map(|time| time.duration_since(kept.time).abs())
    };
    let words = kept.words.as_deref().map(str::trim).unwrap_or_default();
    let prompts = || {
        users
            .iter()
            .filter(|it| matches!(it.origin, Origin::Prompt | Origin::Approval))
    };
    let by_words = prompts().filter(|it| !words.is_empty() && it.text.trim().starts_with(words));
    let since = prompts().filter(|it| {
        it.time
            .is_some_and(|time| kept.time.duration_since(time) <= HOOK_SLACK)
    });
    by_words
        .min_by_key(distance)
        .or_else(|| since.min_by_key(distance))
}

/// The place of the last request that follows finished work and began more, or else of the first real request.
fn last_beginning(messages: &[&Message], turns: &[Turn]) -> usize {
    let is_idle = |at: usize| {
        let (message, turn) = (messages[at], turns[at]);
        let is_chore = phrasing::is_chore(&message.text);
        !turn.has_edits && message.images.is_empty() && (is_chore || asks_nothing(message, turn))
    };
    let mut first = (0..messages.len()).find(|&at| !is_idle(at)).unwrap_or(0);
    first += opening_questions(&messages[first..], &turns[first..]);
    let (mut beginning, mut is_finished, mut candidate) = (first, false, None);
    for at in first..messages.len() {
        let message = messages[at];
        let is_new = match message.origin {
            Origin::Prompt => phrasing::stands_alone(&message.text),
            origin => origin == Origin::Approval && !message.text.is_empty(),
        };
        // A question after finished work is more likely about that work than the start of the next.
        let yields = |earlier: usize| {
            phrasing::only_asks(&messages[earlier].text) && !phrasing::only_asks(&message.text)
        };
        if is_finished && is_new && candidate.is_none_or(yields) {
            candidate = Some(at);
        }
        if turns[at].has_work {
            let was_asked = candidate.is_some_and(|it| phrasing::only_asks(&messages[it].text));
            let is_the_answers_use = was_asked && accepted(message).is_some();
            beginning = if is_the_answers_use {
                at
            } else {
                candidate.unwrap_or(beginning)
            };
            candidate = None;
            is_finished = false;
        }
        // A comment or a branch that was pushed does not finish a request for code.
        let awaits_work = || {
            !turns[beginning..=at].iter().any(|it| it.has_work)
                && phrasing::asks_for_work(&messages[beginning].text)
        };
        if turns[at].is_settled && turns[at].delivers && !awaits_work() {
            (is_finished, candidate) = (true, None);
        }
    }
    candidate
        .filter(|&at| !phrasing::only_asks(&messages[at].text))
        .unwrap_or(beginning)
}

/// How many brief questions were just answered before the first request, if that stands on its own.
fn opening_questions(messages: &[&Message], turns: &[Turn]) -> usize {
    let is_question = |(message, turn): &(&&Message, &Turn)| {
        let is_brief = phrasing::word_count(&message.text) <= 20 && message.images.is_empty();
        // "Why does it crash?" is how a bug is reported.
        let reports_a_fault = message.text.to_lowercase().contains("why");
        is_brief && phrasing::only_asks(&message.text) && !reports_a_fault && !turn.has_edits
    };
    let questions = messages.iter().zip(turns).take_while(is_question).count();
    let is_a_request = |next: &&Message| {
        phrasing::stands_alone(&next.text)
            && !phrasing::only_asks(&next.text)
            && accepted(next).is_none()
    };
    match messages.get(questions).is_some_and(is_a_request) {
        true => questions,
        false => 0,
    }
}

fn is_request(message: &Message, turn: Turn) -> bool {
    let is_nudge = match phrasing::stance(&message.text) {
        Stance::Nudges => accepted(message).is_none(),
        // "Stop."
        Stance::Declines => phrasing::word_count(&message.text) == 1,
        _ => false,
    };
    let is_recap = phrasing::asks_for_a_recap(&message.text) && !turn.has_edits;
    let is_done_chore = phrasing::is_chore(&message.text) && turn.delivers;
    !is_nudge && !is_recap && !is_done_chore && !asks_nothing(message, turn)
}

/// Small talk, or a mistyped command that the host passed on.
fn asks_nothing(message: &Message, turn: Turn) -> bool {
    let is_stray =
        phrasing::is_bare_command(&message.text) && message.offer.is_none() && !turn.has_calls;
    is_stray || phrasing::is_small_talk(&message.text)
}
