//! Recovers earlier attempts from a packet's text, for when their stored task is out of reach.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::attempt::{Attempt, Recalled};
use super::layout::{Item, Rank, Section, Sheet};
use super::{labels, quote, repeated};
use crate::trace::patterns::regex;
use crate::trace::{Call, Kind, Message, Offer, Opening, Origin};

static CITATION: LazyLock<Regex> = LazyLock::new(|| regex(r"\[([TU])([0-9]{1,7})\]"));
static LABEL: LazyLock<Regex> = LazyLock::new(|| regex(r"^\[U([0-9]{1,7})\](?: \((.*)\))?$"));

/// Older than any try whose diff is at hand.
const RECALLED_AGE: usize = super::MOST_TURNS_DIFFED;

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
    static ATTEMPTS: LazyLock<Regex> = LazyLock::new(|| regex(r"remains of ([0-9]{1,4}) "));
    let (mut users, mut recalled, mut cited) = (Vec::new(), Recalled::default(), Vec::new());
    for (section, line) in sectioned(&opening.text) {
        match section {
            _ if line.starts_with("## ") || line.is_empty() => {}
            Some(section) if opening.paraphrased && section.holds_user_text() => {
                recalled.paraphrase.push(line.into())
            }
            _ if opening.paraphrased => {}
            Some(section) if section.holds_user_text() => {
                read_user_line(&mut users, &mut recalled, line)
            }
            None | Some(Section::RetryPlan) => cited.extend(cited_calls(line)),
            Some(section) => read_note(&mut recalled.notes, section, line),
        }
    }
    // Earlier releases put the task's first message first.
    let first = users.first().map(|message| message.number);
    users.sort_by_key(|message| message.number);
    recalled.objective = recalled
        .objective
        .or(first.filter(|&first| first != users[0].number));
    for message in &mut users {
        message.text.pop();
        if let Some(offer) = &mut message.offer {
            offer.text.pop();
        }
    }
    let number = ATTEMPTS
        .captures(&opening.text)
        .and_then(|found| found[1].parse().ok());
    Attempt {
        number: number.unwrap_or(1),
        users,
        calls: stand_ins(cited, &recalled),
        recalled: Some(recalled),
        ..Attempt::default()
    }
}

fn read_note(notes: &mut Vec<(Section, String)>, section: Section, line: &str) {
    match notes.last_mut() {
        _ if line.starts_with("- ") => notes.push((section, quote::printable(line))),
        Some((_, note)) if line.starts_with("  ") => note.extend(["\n", &quote::printable(line)]),
        _ => {}
    }
}

/// A call for each id that the packet cites, which holds what the packet said of it.
fn stand_ins(cited: Vec<u32>, recalled: &Recalled) -> Vec<Call> {
    let mut said: BTreeMap<u32, Vec<&str>> =
        cited.into_iter().map(|call| (call, Vec::new())).collect();
    let deeds = recalled.deeds.iter().map(|(_, line)| line);
    for note in recalled.notes.iter().map(|(_, note)| note).chain(deeds) {
        cited_calls(note).for_each(|call| said.entry(call).or_default().push(note));
    }
    let stand_in = |(number, mut notes): (u32, Vec<&str>)| {
        notes.dedup();
        notes.truncate(5);
        Call {
            number,
            name: "packet".into(),
            kind: Kind::Recalled,
            input: "Only the packet's account of this call is at hand. The repository where it ran has all of it.".into(),
            output: quote::clip(&notes.join("\n"), 4000),
            ..Call::default()
        }
    };
    said.into_iter().map(stand_in).collect()
}

fn cited_calls(text: &str) -> impl Iterator<Item = u32> {
    CITATION
        .captures_iter(text)
        .filter(|found| &found[1] == "T")
        .filter_map(|found| found[2].parse().ok())
}

/// Leaves a line break after the last line of each message and offer.
fn read_user_line(users: &mut Vec<Message>, recalled: &mut Recalled, line: &str) {
    let unmarked = |mark| {
        line.strip_prefix(mark)
            .map(|text: &str| text.strip_prefix(' ').unwrap_or(text))
    };
    if let Some(summary) = line.strip_prefix(quote::TOOL) {
        return recalled.paraphrase.push(summary.into());
    }
    if let Some(found) = line
        .strip_prefix(labels::BEGAN)
        .and_then(|rest| CITATION.captures(rest))
    {
        recalled.began = found[2].parse().ok();
        return;
    }
    if line == labels::TASK_BEGINS {
        recalled.objective = users.last().map(|message| message.number + 1);
    }
    if let Some(label) = LABEL.captures(line) {
        let notes = label.get(2).map_or("", |notes| notes.as_str());
        let origin = labels::ORIGINS
            .iter()
            .find(|(_, note)| notes.starts_with(note));
        let mut number = label[1].parse().unwrap_or(1);
        // The user may have copied a message, label and all.
        if number == 0 || users.iter().any(|known| known.number == number) {
            number = users.iter().map(|known| known.number).max().unwrap_or(0) + 1;
        }
        return users.push(Message {
            number,
            origin: origin.map_or(Origin::Prompt, |(it, _)| *it),
            ..Message::default()
        });
    }
    let Some((message, earlier)) = users.split_last_mut() else {
        return;
    };
    if let Some(text) = repeated::restore(line, earlier) {
        message.text += &text;
    } else if let Some(text) = unmarked('>') {
        message.text.extend([text, "\n"]);
    } else if let Some((text, offer)) = unmarked('~').zip(message.offer.as_mut()) {
        offer.text.extend([text, "\n"]);
    } else if let Some((kind, _)) = labels::OFFERS
        .iter()
        .find(|(_, label)| unmarked('~') == Some(label))
    {
        message.offer = Some(Offer {
            kind: *kind,
            text: String::new(),
        });
    } else if is_a_fact(line) {
        recalled
            .deeds
            .push((message.number, quote::printable(line)));
    }
}

fn is_a_fact(line: &str) -> bool {
    let starts = [
        labels::TURN,
        labels::OPENING_TURN,
        labels::DEEDS,
        labels::FIRST_DEEDS,
    ];
    starts.iter().any(|start| line.starts_with(start))
}

/// What the user wrote into the packet's first two sections, or after its end, before sending it.
pub(super) fn added_lines(opening: &Opening) -> Vec<&str> {
    let is_note = |line: &str| line.is_empty() || (line.starts_with('_') && line.ends_with('_'));
    let is_ours = |line: &str| {
        is_note(line)
            || line.starts_with(['>', '~'])
            || line.starts_with(quote::TOOL)
            || line.starts_with("## ")
            || is_a_fact(line)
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

pub(super) fn write_paraphrase(sheet: &mut Sheet, recalled: &Recalled) {
    if !recalled.paraphrase.is_empty() {
        sheet.fix(Section::Objective, "_The user's first words are not at hand. This is a model's summary of them, unverified._\n\n");
    }
    for line in recalled.paraphrase.iter().take(200) {
        let line = format!("{}{}", quote::TOOL, quote::inert(line));
        sheet.add(Item::new(Section::Objective, Rank::Urgent, line));
    }
}

pub(super) fn write_notes(sheet: &mut Sheet, recalled: &Recalled, is_wanted: fn(Section) -> bool) {
    let notes = recalled.notes.iter().enumerate();
    for (at, (section, note)) in notes.filter(|(_, (section, _))| is_wanted(*section)) {
        let rank = if at < 4 || *section == Section::Lessons {
            Rank::Important
        } else {
            Rank::Useful
        };
        let note = note.replacen("- The attempt ", "- Attempt 1 ", 1);
        let head = note.lines().next().unwrap_or_default();
        let item = match section {
            Section::Lessons => Item::new(*section, rank, head.into())
                .aged(RECALLED_AGE + recalled.notes.len() - at),
            _ => Item::new(*section, rank, note.clone()),
        };
        sheet.add(item.or_longer(note));
    }
}
