//! Which of the agent's words stand with a message. They are chosen by their position, never by what anyone wrote.

use std::sync::LazyLock;

use regex::Regex;

use crate::trace::patterns::regex;
use crate::trace::{Message, Offer, OfferKind, Origin};

/// A longer message is taken to speak for itself.
const LONGEST_REPLY: usize = 200;

/// What the host recorded with the message, or else the end of the turn before it. `follows_changes` says whether that
/// turn changed a file: its account of the work is then a theory, of which only a closing question is needed.
pub(super) fn agents_words(message: &Message, follows_changes: bool) -> Option<Offer> {
    // A link to a file says no more than its text, and takes room.
    static LINK: LazyLock<Regex> = LazyLock::new(|| regex(r"\[([^\]\n]+)\]\(\[?/[^)\n]+\)"));
    if message.offer.is_some() {
        return message.offer.clone();
    }
    let said = message.answers.as_deref()?.trim();
    match message.origin {
        Origin::Answer => Offer::new(
            OfferKind::Question,
            &with_chosen_options(said, &message.text),
        ),
        Origin::Prompt
            if !message.interrupts && message.text.trim().chars().count() <= LONGEST_REPLY =>
        {
            let closing = if follows_changes {
                closing_question(said)?
            } else {
                said
            };
            Offer::new(OfferKind::Context, &LINK.replace_all(closing, "$1"))
        }
        _ => None,
    }
}

/// The last paragraph, if it ends in a question mark of any script.
fn closing_question(said: &str) -> Option<&str> {
    const MARKS: [char; 10] = ['?', '？', '﹖', '؟', '\u{37e}', '፧', '⁇', '⁈', '‽', '❓'];
    let blank_lines = ["\n\n", "\n\r\n"].iter().filter_map(|it| said.rfind(it));
    let paragraph = &said[blank_lines.max().unwrap_or(0)..];
    // Emphasis, brackets, quotes and emoji may follow the mark.
    let is_trimming =
        |c: char| !c.is_alphanumeric() && !MARKS.contains(&c) && !".;`!。".contains(c);
    let mut ending = paragraph.trim_end_matches(is_trimming).chars().rev();
    let asks = match ending.next()? {
        // Greek is typed with a semicolon for its question mark.
        ';' => ending
            .next()
            .is_some_and(|c| ('\u{370}'..='\u{3ff}').contains(&c)),
        last => MARKS.contains(&last),
    };
    asks.then_some(paragraph)
}

/// A question tool's question. If options were picked, it is without the others.
fn with_chosen_options(question: &str, answer: &str) -> String {
    let is_chosen = |option: &str| {
        let label = option.split(": ").next().unwrap_or_default();
        answer
            .lines()
            .any(|line| line == label || line.split(", ").any(|it| it == label))
    };
    let has_choice = question
        .lines()
        .filter_map(|line| line.strip_prefix("- "))
        .any(is_chosen);
    let is_kept = |line: &&str| !has_choice || line.strip_prefix("- ").is_none_or(is_chosen);
    question
        .lines()
        .filter(is_kept)
        .collect::<Vec<_>>()
        .join("\n")
}
