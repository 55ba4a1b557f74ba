//! What a message took up of the words before it. Nothing else of the agent's may enter a packet.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::phrasing::{self, Stance};
use crate::trace::patterns::{any_of, is_among, regex};
use crate::trace::{Message, Offer, OfferKind, Origin};

const LONGEST_PROPOSAL: usize = 1500;
/// Stands where lines are left out.
const GAP: &str = "…";
/// A question that ends in a list of choices, and so has no question mark.
const CHOICE: &str = r"(?m)(?-u:\b)(?:Should|Shall|Would you|Do you) [^\n]*:\**\r?$";

static COURTEOUS: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?i-u)anything else|how can i|what (?:would you like|can i|next|should we)")
});
static ASKS: LazyLock<Regex> = LazyLock::new(|| any_of(&["[?？]", CHOICE]));

pub(crate) fn accepted(message: &Message) -> Option<Offer> {
    if let Some(offer) = message
        .offer
        .as_ref()
        .filter(|offer| takes_up(message, offer))
    {
        return Some(offer.clone());
    }
    let said = message.answers.as_deref()?.trim();
    match message.origin {
        Origin::Answer => Offer::new(
            OfferKind::Question,
            &with_chosen_options(said, &message.text),
        ),
        Origin::Prompt => reply_to(said, &message.text),
        _ => None,
    }
}

/// Some hosts record only that the user left plan mode, which is no approval yet.
fn takes_up(message: &Message, offer: &Offer) -> bool {
    static GOES_AHEAD: LazyLock<Regex> =
        LazyLock::new(|| regex(r"(?i-u)\b(?:plan|implement|proceed|execute|go ahead)"));
    if offer.kind != OfferKind::Plan || message.origin == Origin::Approval {
        return true;
    }
    match phrasing::stance(&message.text) {
        Stance::Declines => false,
        Stance::None => GOES_AHEAD.is_match(&message.text),
        _ => true,
    }
}

/// A question tool's question, without the options that were passed over.
fn with_chosen_options(question: &str, answer: &str) -> String {
    let answer = answer.to_lowercase();
    let is_chosen = |option: &str| {
        let option = option.to_lowercase();
        let label = option.split(": ").next().unwrap_or_default();
        answer.contains(label)
            || answer
                .lines()
                .any(|line| !line.is_empty() && option.starts_with(line))
    };
    let has_choice = question
        .lines()
        .filter_map(|line| line.strip_prefix("- "))
        .any(is_chosen);
    // "Both" and "the second" need them all.
    let needs_all =
        !has_choice && matches!(phrasing::stance(&answer), Stance::Agrees | Stance::Picks(_));
    let is_kept = |line: &&str| needs_all || line.strip_prefix("- ").is_none_or(is_chosen);
    question
        .lines()
        .filter(is_kept)
        .collect::<Vec<_>>()
        .join("\n")
}

fn reply_to(said: &str, reply: &str) -> Option<Offer> {
    // A link's target says no more than its text, and takes room.
    static LINK: LazyLock<Regex> = LazyLock::new(|| regex(r"\[([^\]\n]+)\]\(\[?/[^)\n]+\)"));
    let stance = phrasing::stance(reply);
    let said = &*LINK.replace_all(said, "$1");
    if phrasing::adopts_a_plan(reply) && items(said).len() > 1 {
        return Offer::new(OfferKind::Plan, said);
    }
    let offer = closing_offer(said);
    let question = offer
        .map(|start| &said[start..])
        .filter(|closing| ASKS.is_match(closing));
    let asks_back = reply.contains('?') && reply.starts_with(|c: char| c.is_ascii_digit());
    let labels = match stance {
        // A numbered message that goes on, or asks back, is more likely the user's own.
        Stance::Picks(_) if question.is_none() && (reply.lines().count() > 1 || asks_back) => {
            return None;
        }
        Stance::Picks(labels) => labels,
        Stance::Agrees if phrasing::is_chore(reply) && question.is_none() => return None,
        Stance::Agrees if offer.is_some() || phrasing::gives_an_order(reply) => Vec::new(),
        Stance::Nudges if offer.is_some() => Vec::new(),
        Stance::None | Stance::Nudges if points_back(said, question, reply) => Vec::new(),
        Stance::None => {
            let question = question.filter(|it| answers_openly(it, reply))?;
            if !question.starts_with("Which") || phrasing::word_count(question) > 12 {
                return Offer::new(OfferKind::Question, &clip(question, LONGEST_PROPOSAL));
            }
            Vec::new()
        }
        // A long "don't" or "wait" is about something else.
        Stance::Declines
            if phrasing::word_count(reply) <= 12
                || reply.starts_with("no")
                || reply.starts_with("No") =>
        {
            let asked = question?.split_inclusive(['?', '？']).next()?;
            let asked = asked.split("\n\n").next()?;
            return Offer::new(OfferKind::Question, &clip(asked, 300));
        }
        _ => return None,
    };
    Offer::new(OfferKind::Proposal, &proposal(said, offer, &labels))
}

/// Whether a message is an answer to a question such as "Which database?" or "Tabs or spaces?".
fn answers_openly(question: &str, reply: &str) -> bool {
    static OPEN: LazyLock<Regex> =
        LazyLock::new(|| regex(r"(?i-u)\b(?:or|which|what|where|how)\b"));

    let (question, length) = (question.to_lowercase(), phrasing::word_count(reply));
    let echoes = echoes(&question, reply);
    let is_answer = match OPEN.is_match(&question) {
        _ if length > 30 => length <= 150 && echoes >= 3,
        true => length <= 3 || echoes >= 1,
        false => echoes >= 2,
    };
    is_answer && !COURTEOUS.is_match(&question) && !reply.contains('?') && may_answer(reply)
}

/// Whether a message such as "good idea" or "fix the issues" means nothing without the question or the list before it.
fn points_back(said: &str, question: Option<&str>, reply: &str) -> bool {
    static ACTS: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"(?i-u)\b(?:do|fix|implement|apply|address|go ahead|prefer|only)\b")
    });
    let has_something_to_take = match question {
        // The choices in a question are told by `answers_openly`.
        Some(question) => !COURTEOUS.is_match(question) && !answers_openly(question, reply),
        None => ACTS.is_match(reply) && items(said).len() > 1,
    };
    has_something_to_take && may_answer(reply) && phrasing::only_echoes(reply, said)
}

fn may_answer(reply: &str) -> bool {
    let is_no_answer = [
        phrasing::is_chore,
        phrasing::is_small_talk,
        phrasing::is_bare_command,
        phrasing::only_asks,
    ];
    !is_no_answer.iter().any(|is| is(reply))
}

/// How many of a question's telling words its answer repeats. The question is in lower case.
fn echoes(question: &str, reply: &str) -> usize {
    const COMMON: &str = "also been could does from have into just like make more should some than that them then there \
        these they this want were what when which will with would your";
    let reply = reply.to_lowercase();
    let words = reply.split(|c: char| !c.is_alphanumeric());
    let telling = words.filter(|word| word.len() >= 4 && !is_among(word, COMMON));
    let repeated: HashSet<&str> = telling.filter(|word| question.contains(word)).collect();
    repeated.len()
}

/// Where the sentence begins with which the agent offers or asks something, in one of its last paragraphs.
fn closing_offer(said: &str) -> Option<usize> {
    let start = last_offer(said)?;
    let is_alternative = said[start..].starts_with("Or ");
    let first = is_alternative.then(|| last_offer(said[..start].trim_end()));
    first.flatten().or(Some(start))
}

fn last_offer(said: &str) -> Option<usize> {
    static OFFER: LazyLock<Regex> = LazyLock::new(|| {
        any_of(&[
            r"(?m)\?[*_)]*(?: |\r?$)|？",
            CHOICE,
            r"(?-u:\b)(?:[Ii]f you(?: want| like| prefer| agree|['’]d like)|[Ww]ant me to|[Ll]et me know|[Ss]ay the word)",
            r"(?-u:\b)(?:I(?: can | could | would |['’]d | recommend| suggest| propose)|[Mm]y recommendation|[Nn]ext steps?)",
        ])
    });
    let starts = said
        .rmatch_indices("\n\n")
        .map(|(at, _)| at + 2)
        .chain([0])
        .take(3);
    let mark = starts
        .into_iter()
        .find_map(|start| OFFER.find_at(said, start))?
        .start();
    let ends = ["\n", ". ", "! ", "。"]
        .iter()
        .filter_map(|end| Some(said[..mark].rfind(end)? + end.len()));
    let start = ends.max().unwrap_or(0);
    Some(start)
}

fn proposal(said: &str, offer: Option<usize>, labels: &[char]) -> String {
    let (before, closing) = said.split_at(offer.unwrap_or(said.len()));
    let has_own_options = || closing.lines().any(|line| label_of(line).is_some());
    if is_self_contained(closing) && (labels.is_empty() || has_own_options()) {
        return clip(closing, LONGEST_PROPOSAL);
    }
    if said.chars().count() <= LONGEST_PROPOSAL {
        return said.into();
    }
    // What "that" stands for is most often said just before, in the same line.
    let line_start = before.rfind('\n').map_or(0, |at| at + 1);
    let (before, closing) = match said[line_start..].chars().count() <= LONGEST_PROPOSAL / 3 {
        true => said.split_at(line_start),
        false => (before, closing),
    };
    let closing = clip(closing, LONGEST_PROPOSAL / 3);
    let room = LONGEST_PROPOSAL - closing.chars().count() - 4;
    let items = items(before);
    let picked = |label: &char| items.iter().rfind(|item| label_of(item[0]) == Some(*label));
    let mut chosen: Vec<&Vec<&str>> = labels.iter().take(9).filter_map(picked).collect();
    chosen.dedup();
    let body = match () {
        _ if !chosen.is_empty() => shortened(&chosen, room),
        _ if items.len() > 1 => shortened(&items.iter().take(20).collect::<Vec<_>>(), room),
        _ => tail(before, room),
    };
    format!("{GAP}\n{}\n{closing}", body.trim_end())
}

/// Whether an offer says what is offered, as "Shall I fix that?" does not.
fn is_self_contained(closing: &str) -> bool {
    static POINTS_BACK: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"(?i-u)\b(?:these|those|above|which|either|both|proceed|go ahead|options?|(?:this|that|the) (?:approach|plan|design|fix|changes?))\b|#[0-9]",
        )
    });
    static BARE: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"(?i-u)\b(?:start|begin|continue|implement(?:ing|ation)?|ready|good|right|sense)(?: now)?[?.]\s*$",
        )
    });
    static PRONOUN: LazyLock<Regex> =
        LazyLock::new(|| regex(r"(?i-u)\b(?:this|that|it|them|one|any)\b"));
    let sentence = closing
        .split_inclusive(['?', '\n'])
        .next()
        .unwrap_or_default();

    match phrasing::word_count(sentence) {
        // "Would you like me to start implementing?"
        _ if BARE.is_match(sentence) => false,
        ..5 => sentence.trim_end().ends_with(':'),
        5..14 => !POINTS_BACK.is_match(sentence) && !PRONOUN.is_match(sentence),
        14..30 => !POINTS_BACK.is_match(sentence),
        _ => true,
    }
}

/// Shares the room among the items. What a short one leaves goes to those after it.
fn shortened(items: &[&Vec<&str>], mut room: usize) -> String {
    let mut parts = Vec::new();
    for (at, item) in items.iter().enumerate() {
        let share = (room / (items.len() - at)).max(4) - 2;
        let mut part = clip(&item.join("\n"), share);
        // The stump of a line says nothing.
        if let Some((whole, stump)) = part.rsplit_once('\n')
            && stump.ends_with(GAP)
            && stump.len() < 60
        {
            part = format!("{whole} {GAP}");
        }
        room = room.saturating_sub(part.chars().count() + 1);
        parts.push(part);
    }
    parts.join("\n")
}

/// The `b` of "**Option B:** …", or the `2` of "2. …".
fn label_of(line: &str) -> Option<char> {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"^(?:[-#*|]+ ?)*(?:(?:Option|Approach|Phase|Step) ([A-E1-9])(?-u:\b)|\(?([A-Ea-e1-9])(?:[.):]| \||\*\*))",
        )
    });
    let label = LABEL.captures(line)?.iter().skip(1).flatten().next()?;
    label.as_str().to_ascii_lowercase().parse().ok()
}

/// The labelled items of a text, each with its lines.
fn items(text: &str) -> Vec<Vec<&str>> {
    let mut items: Vec<Vec<&str>> = Vec::new();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        match items.last_mut() {
            _ if label_of(line).is_some() => items.push(vec![line]),
            Some(item) => item.push(line),
            None => {}
        }
    }
    items
}

/// As many of the last lines as fit.
fn tail(text: &str, room: usize) -> String {
    let text = text.trim_end();
    let start = text
        .char_indices()
        .rev()
        .nth(room - 1)
        .map_or(0, |(at, _)| at);
    let whole_lines = text[start..].split_once('\n').filter(|_| start > 0);
    whole_lines
        .map_or(&text[start..], |(_, lines)| lines)
        .trim_start()
        .into()
}

fn clip(text: &str, most: usize) -> String {
    match text.chars().count() <= most {
        true => text.into(),
        false => text.chars().take(most - 1).chain(GAP.chars()).collect(),
    }
}
