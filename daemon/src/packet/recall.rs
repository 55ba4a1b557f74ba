//! Recovers earlier attempts from a packet's text, for when their stored task is out of reach.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::history::Attempt;
use super::layout::{Item, Rank, Section, Sheet};
use super::quote::{self, regex};
use super::render::ORIGIN_NOTES;
use crate::trace::{Call, Kind, Message, Opening, Origin};

static CITATION: LazyLock<Regex> = LazyLock::new(|| regex(r"\[([TU])([0-9]{1,7})\]"));
static LABEL: LazyLock<Regex> = LazyLock::new(|| regex(r"^\[U([0-9]{1,7})\](?: \((.*)\))?$"));

/// What a packet said, beside the user's words.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Recalled {
    notes: Vec<(Section, String)>,
    /// The npm package's account of what the user asked for. Its packets hold nothing better.
    paraphrase: Vec<String>,
}

impl Recalled {
    pub(super) fn has_paraphrase(&self) -> bool {
        !self.paraphrase.is_empty()
    }
}

/// Each line with its section. The preamble and Recovery have none.
fn sectioned(packet: &str) -> impl Iterator<Item = (Option<Section>, &str)> {
    packet.split('\n').scan(None, |section, line| {
        if line.starts_with("## ") {
            *section = Section::ALL
                .into_iter()
                .find(|known| known.heading() == line.trim_end());
        }
        Some((*section, line))
    })
}

pub(super) fn attempt(opening: &Opening) -> Attempt {
    static ATTEMPTS: LazyLock<Regex> =
        LazyLock::new(|| regex(r"remains of ([0-9]{1,4}) abandoned"));
    let number = ATTEMPTS
        .captures(&opening.text)
        .and_then(|found| found[1].parse().ok())
        .unwrap_or(1);
    let mut attempt = Attempt {
        number,
        ..Attempt::default()
    };
    let mut recalled = Recalled::default();
    let mut cited = Vec::new();
    for (section, line) in
        sectioned(&opening.text).filter(|(_, line)| !line.starts_with("## ") && !line.is_empty())
    {
        match section {
            Some(section) if opening.paraphrased && section.holds_user_text() => {
                recalled.paraphrase.push(line.into())
            }
            _ if opening.paraphrased => {}
            Some(section) if section.holds_user_text() => match line.strip_prefix(quote::TOOL) {
                Some(line) => recalled.paraphrase.push(line.into()),
                None => read_user_line(&mut attempt.users, line),
            },
            None | Some(Section::RetryPlan) => cited.extend(cited_calls(line)),
            Some(section) if line.starts_with("- ") => {
                recalled.notes.push((section, quote::printable(line)))
            }
            Some(_) if line.starts_with("  ") => {
                recalled
                    .notes
                    .last_mut()
                    .into_iter()
                    .for_each(|(_, note)| note.extend(["\n", &quote::printable(line)]));
            }
            Some(_) => {}
        }
    }
    attempt
        .users
        .iter_mut()
        .for_each(|message| message.text.truncate(message.text.len().saturating_sub(1)));

    let mut said: BTreeMap<u32, Vec<&str>> =
        cited.into_iter().map(|call| (call, Vec::new())).collect();
    for (_, note) in &recalled.notes {
        cited_calls(note).for_each(|call| said.entry(call).or_default().push(note));
    }
    let stand_in = |(number, mut notes): (u32, Vec<&str>)| {
        notes.dedup();
        let input =
            "Only the packet's account of this call is at hand. The repository where it ran has all of it.".into();
        let output = quote::clip(&notes[..notes.len().min(5)].join("\n"), 4000);
        Call {
            number,
            name: "packet".into(),
            kind: Kind::Recalled,
            input,
            output,
            ..Call::default()
        }
    };
    attempt.calls = said.into_iter().map(stand_in).collect();
    Attempt {
        recalled: Some(recalled),
        ..attempt
    }
}

fn cited_calls(text: &str) -> impl Iterator<Item = u32> {
    CITATION
        .captures_iter(text)
        .filter(|found| &found[1] == "T")
        .filter_map(|found| found[2].parse().ok())
}

/// Leaves a line break after each message's last line.
fn read_user_line(users: &mut Vec<Message>, line: &str) {
    if let Some(label) = LABEL.captures(line) {
        let notes = label.get(2).map_or("", |notes| notes.as_str());
        let origin = ORIGIN_NOTES
            .iter()
            .find(|(_, note)| notes.starts_with(note))
            .map_or(Origin::Prompt, |(it, _)| *it);
        let number = label[1]
            .parse()
            .unwrap_or(0)
            .max(users.last().map_or(0, |last| last.number) + 1);
        users.push(Message {
            number,
            origin,
            ..Message::default()
        });
    } else if let Some((message, text)) = users.last_mut().zip(line.strip_prefix('>')) {
        message
            .text
            .extend([text.strip_prefix(' ').unwrap_or(text), "\n"]);
    }
}

/// What the user wrote into the packet's first two sections, or after its end, before sending it.
pub(super) fn added_lines(opening: &Opening) -> Vec<&str> {
    let is_note = |line: &str| line.is_empty() || (line.starts_with('_') && line.ends_with('_'));
    let is_ours = |line: &str| {
        is_note(line)
            || line.starts_with('>')
            || line.starts_with(quote::TOOL)
            || line.starts_with("## ")
            || CITATION.is_match(line)
    };
    let last_section = [super::recovery::HEADING, Section::RetryPlan.heading()]
        .iter()
        .find_map(|heading| Some(opening.text.split_once(&format!("\n{heading}\n"))?.1))
        .filter(|_| !opening.paraphrased);
    let Some(last_section) = last_section else {
        return Vec::new();
    };
    let within = sectioned(&opening.text)
        .filter(|(section, line)| section.is_some_and(Section::holds_user_text) && !is_ours(line));
    let after_list = last_section
        .trim_start()
        .split('\n')
        .skip_while(|line| line.starts_with("- "));
    within
        .map(|(_, line)| line)
        .chain(after_list.skip_while(|line| is_note(line)))
        .collect()
}

pub(super) fn write(sheet: &mut Sheet, recalled: &Recalled) {
    if recalled.has_paraphrase() {
        let lines = recalled
            .paraphrase
            .iter()
            .take(200)
            .map(|line| format!("{}{}", quote::TOOL, quote::inert(line)));
        sheet.lead(
            Section::Objective,
            "_The user's first words are not at hand. This is a model's summary of them, unverified._\n\n",
        );
        lines.for_each(|line| sheet.add(Item::new(Section::Objective, Rank::Urgent, line)));
    }
    for (at, (section, note)) in recalled.notes.iter().enumerate() {
        let rank = if at < 4 || *section == Section::Lessons {
            Rank::Important
        } else {
            Rank::Useful
        };
        sheet.add(Item::new(
            *section,
            rank,
            note.replacen("- The attempt ", "- Attempt 1 ", 1),
        ));
    }
}
