//! What the agent changed after each message, and what became of that work. Steps say so, or else the calls.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use pi_refactor_protocol::Outcome;
use regex::Regex;

use super::acts::{Act, Work};
use super::changes::{Change, is_foreign};
use super::facts::{ChangedFile, Facts, FileDiff, TurnChanges};
use super::requests::{Requests, prompt_with, start_of};
use crate::trace::patterns::regex;
use crate::trace::{Call, Kind, Message, paths};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Went,
    /// It is part of what the task starts from.
    Stays,
    /// It is the task's, and the restart changed no file.
    InPlace,
    /// No restart could tell, as with a transcript alone.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cause {
    /// By its number.
    Message(u32),
    /// The packet that opened the attempt.
    Opening,
    /// A message that the transcript lacks, as after a rewind.
    Unseen,
}

pub(crate) struct Turn<'a> {
    pub(crate) attempt: u32,
    pub(crate) cause: Cause,
    /// The attempt's next message.
    pub(crate) followed_by: Option<u32>,
    /// In the order of their first edits.
    pub(crate) files: Vec<(FileDiff, Fate)>,
    /// Set if it also changed files that it does not name.
    pub(crate) unnamed: Option<Fate>,
    /// It has no steps, and no call that would change a file is known to have run to its end.
    pub(crate) is_unsure: bool,
    /// Those that changed something.
    pub(crate) calls: Vec<u32>,
    /// Each call that committed, with the number of files if it says.
    pub(crate) commits: Vec<(u32, Option<usize>)>,
    /// The last call that came before it or in it.
    pub(crate) position: u32,
    /// Where it has no steps, the calls that its diffs can be made from.
    pub(crate) edits: Vec<&'a Call>,
}

impl Turn<'_> {
    pub(crate) fn has_changes(&self) -> bool {
        !self.files.is_empty() || self.unnamed.is_some()
    }

    /// Whether some of its work is not known to stay.
    pub(crate) fn is_a_try(&self) -> bool {
        let mut fates = self.files.iter().map(|(_, fate)| *fate).chain(self.unnamed);
        fates.any(|fate| fate != Fate::Stays)
    }
}

/// Oldest first. A turn that neither changed nor committed anything is left out.
pub(super) fn find<'a>(work: &[Work<'a>]) -> Vec<Turn<'a>> {
    let mut all = Vec::new();
    for (at, own) in work.iter().enumerate() {
        let fate = fate_of(&work[at..]);
        let recorded = own.attempt.facts.turns.iter().zip(&own.turns);
        let (mut turns, mut is_recorded) = (Vec::new(), vec![false; own.acts.len()]);
        for (turn, acts) in recorded.filter(|(turn, _)| turn.gone.is_some()) {
            is_recorded[acts.clone()].fill(true);
            turns.push(from_steps(own, turn, acts.clone(), fate));
        }
        let last_kept = start_of(&own.attempt).map_or(0, |(_, call)| call);
        let unrecorded = (0..own.acts.len()).filter(|&at| !is_recorded[at]);
        let unrecorded: Vec<&Act> = unrecorded.map(|at| &own.acts[at]).collect();
        let stays = |act: &Act| act.call.number <= last_kept;
        let group = |act: &Act| (cause_of(own.attempt.users, act.call.number), stays(act));
        for acts in unrecorded.chunk_by(|one, other| group(one) == group(other)) {
            let fate = if stays(acts[0]) { Fate::Stays } else { fate };
            turns.push(from_calls(own, acts, fate));
        }
        turns.retain(|turn| turn.has_changes() || !turn.commits.is_empty());
        turns.sort_by_key(|turn| turn.position);
        all.extend(turns);
    }
    all
}

/// The place of the message with which the work began, if any turn of the task changed a file.
pub(super) fn beginning(turns: &[Turn], requests: &Requests) -> Option<usize> {
    let place = |turn: &Turn| match turn.cause {
        Cause::Message(number) => requests.messages.iter().position(|it| it.number == number),
        _ => None,
    };
    let mut places = turns
        .iter()
        .filter(|turn| turn.has_changes())
        .filter_map(place);
    Some(requests.prompt_before(places.find(|&at| at >= requests.first)?))
}

/// Of the first attempt's work within its task. The others came after it.
fn fate_of(attempts: &[Work]) -> Fate {
    let facts = attempts[0].attempt.facts;
    match attempts.get(1) {
        _ if facts.base.is_none() && facts.files.is_none() => Fate::Unknown,
        _ if !facts.keeps_files => Fate::Went,
        None => Fate::InPlace,
        Some(next) if next.attempt.facts.kept.is_some() => Fate::Stays,
        Some(_) => fate_of(&attempts[1..]),
    }
}

fn cause_of(users: &[Message], call: u32) -> Cause {
    let before = &users[..users.partition_point(|it| it.after_call < call)];
    before
        .last()
        .map_or(Cause::Opening, |it| Cause::Message(it.number))
}

/// The user's own commands are no try, and nor is what git puts in place.
fn agents_change<'w, 'a>(act: &'w Act<'a>) -> Option<&'w Change<'a>> {
    act.change
        .as_ref()
        .filter(|it| !it.is_gits && !act.call.is_the_users())
}

fn bare<'a>(work: &Work, cause: Cause, position: u32) -> Turn<'a> {
    let follows = |it: &&Message| match cause {
        Cause::Message(number) => it.number > number && it.after_call >= position,
        Cause::Opening => it.after_call >= position,
        Cause::Unseen => false,
    };
    let users = work.attempt.users;
    let later = &users[users.partition_point(|it| it.after_call < position)..];
    Turn {
        attempt: work.attempt.number,
        cause,
        followed_by: later.iter().find(follows).map(|it| it.number),
        files: Vec::new(),
        unnamed: None,
        is_unsure: false,
        calls: Vec::new(),
        commits: Vec::new(),
        position,
        edits: Vec::new(),
    }
}

/// `places` are those of the calls in its time.
fn from_steps<'a>(
    work: &Work<'a>,
    recorded: &TurnChanges,
    places: Range<usize>,
    fate: Fate,
) -> Turn<'a> {
    let (users, facts) = (work.attempt.users, work.attempt.facts);
    let (earlier, acts) = (&work.acts[..places.start], &work.acts[places]);
    let changing = acts.iter().filter(|act| agents_change(act).is_some());
    let calls: Vec<u32> = changing.map(|act| act.call.number).collect();
    let prompt = || prompt_with(users, recorded.words.as_deref(), recorded.began);
    let cause = match calls.first() {
        // Some hosts keep the calls of a rewound turn, and drop its message.
        Some(&call) if !recorded.was_undone || prompt().is_some() => cause_of(users, call),
        _ => prompt().map_or(Cause::Unseen, |it| Cause::Message(it.number)),
    };
    let before = earlier.last().map_or(0, |act| act.call.number);
    let mut turn = bare(work, cause, calls.last().copied().unwrap_or(before));
    let gone = recorded.gone.as_deref().unwrap_or_default();
    let fate = match recorded.was_undone {
        true => Fate::Went,
        false => fate,
    };
    let mut listed: HashSet<&String> = gone.iter().map(|diff| &diff.path).collect();
    turn.files = gone.iter().map(|diff| (diff.clone(), fate)).collect();
    for path in recorded.files.iter().filter(|path| listed.insert(path)) {
        turn.files.push((FileDiff::named(path), Fate::Stays));
    }
    // No step holds an edit to an ignored file, or in another worktree.
    let edits = acts.iter().filter(|act| act.call.kind == Kind::Edit);
    for path in edits.filter_map(agents_change).flat_map(|it| &it.paths) {
        let fate = fate_at(facts, path, Fate::Went);
        if (fate == Fate::Stays || is_foreign(path)) && listed.insert(path) {
            turn.files.push((FileDiff::named(path), fate));
        }
    }
    Turn { calls, ..turn }
}

fn from_calls<'a>(work: &Work<'a>, acts: &[&Act<'a>], fate: Fate) -> Turn<'a> {
    let (facts, last) = (work.attempt.facts, acts[acts.len() - 1].call.number);
    let fate = if facts.late_base && fate == Fate::Went {
        Fate::Unknown
    } else {
        fate
    };
    let mut turn = bare(work, cause_of(work.attempt.users, last), last);
    let has_ended = |act: &&Act| matches!(act.call.outcome, Outcome::Ok | Outcome::Failed);
    let mut changing = acts.iter().filter(|act| agents_change(act).is_some());
    turn.is_unsure = !changing.any(has_ended);
    let mut named = HashSet::new();
    for act in acts {
        if fate == Fate::Unknown {
            turn.commits.extend(commit(act));
        }
        let Some(change) = agents_change(act) else {
            continue;
        };
        let new = change.paths.iter().filter(|path| named.insert(*path));
        turn.files
            .extend(new.map(|path| (FileDiff::named(path), fate_at(facts, path, fate))));
        turn.unnamed = turn.unnamed.or(change.has_unnamed.then_some(fate));
        turn.calls.extend(change.call.map(|call| call.number));
        turn.edits
            .extend(change.call.filter(|call| call.outcome == Outcome::Ok));
    }
    turn
}

/// Of a file that a call names. Git's list lacks one that is ignored, lies elsewhere, or ended as it began.
fn fate_at(facts: &Facts, path: &str, fate: Fate) -> Fate {
    let is_listed = |files: &Vec<ChangedFile>| {
        files
            .iter()
            .any(|it| paths::under(path, &it.path).is_some())
    };
    match fate {
        Fate::Went if facts.remaining.iter().any(|it| it.path == path) => Fate::Stays,
        Fate::Went if is_foreign(path) || !facts.files.as_ref().is_none_or(is_listed) => {
            Fate::Unknown
        }
        fate => fate,
    }
}

fn commit(act: &Act) -> Option<(u32, Option<usize>)> {
    static COMMITTED: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"(?m)^\[[^\]\n]+ [0-9a-f]{7,}\] .*(?:\n Date: .*)?(?:\n ([0-9]+) files? changed)?")
    });
    let (call, command) = (act.call, act.command.as_ref().filter(|it| it.uses("git"))?);
    let mut steps = (0..command.steps.len())
        .filter(|&at| command.steps[at].subcommand() == "commit")
        .peekable();
    steps.peek()?;
    let sizes = COMMITTED
        .captures_iter(&call.output)
        .map(|found| found.get(1)?.as_str().parse::<usize>().ok());
    match sizes.collect::<Vec<_>>() {
        sizes if !sizes.is_empty() => Some((call.number, sizes.into_iter().sum())),
        _ => (call.outcome == Outcome::Ok && steps.any(|at| command.decides_exit(at)))
            .then_some((call.number, None)),
    }
}
