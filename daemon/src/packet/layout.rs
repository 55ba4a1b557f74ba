//! A packet's sections, and the choice of what fits its budget.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::quote::count;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Section {
    Objective,
    Requirements,
    Evidence,
    Lessons,
    Verification,
    RetryPlan,
}

impl Section {
    pub(super) const ALL: [Self; 6] = [
        Self::Objective,
        Self::Requirements,
        Self::Evidence,
        Self::Lessons,
        Self::Verification,
        Self::RetryPlan,
    ];

    pub(super) fn heading(self) -> &'static str {
        match self {
            Self::Objective => "## Objective",
            Self::Requirements => "## Requirements",
            Self::Evidence => "## Evidence",
            Self::Lessons => "## Lessons",
            Self::Verification => "## Verification",
            Self::RetryPlan => "## Retry plan",
        }
    }

    pub(super) fn holds_user_text(self) -> bool {
        matches!(self, Self::Objective | Self::Requirements)
    }
}

/// The order in which items claim the budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    /// The newest unresolved failures.
    Urgent,
    Essential,
    Important,
    /// Items above this rank grow to their longer form before the items from here on are placed.
    Useful,
    Extra,
    /// It stands elsewhere in the packet too.
    Spare,
}

pub(super) struct Item {
    section: Section,
    rank: Rank,
    text: String,
    longer: Option<String>,
    /// Within a rank, the younger claim the budget first.
    age: usize,
}

impl Item {
    pub(super) fn new(section: Section, rank: Rank, text: String) -> Self {
        Self {
            section,
            rank,
            text,
            longer: None,
            age: 0,
        }
    }

    pub(super) fn aged(self, age: usize) -> Self {
        Self { age, ..self }
    }

    /// The form that it takes if there is room.
    pub(super) fn or_longer(self, longer: String) -> Self {
        Self {
            longer: Some(longer),
            ..self
        }
    }
}

/// The pieces of a packet, in the order in which they were added.
#[derive(Default)]
pub(super) struct Sheet {
    pieces: Vec<(Section, Piece)>,
    items: Vec<Item>,
    /// Characters of the fixed text that count against the budget.
    fixed: usize,
    left_out: [usize; 6],
}

enum Piece {
    Fixed(String),
    /// Its place among the items.
    Item(usize),
}

const NOTHING: &str = "_Nothing recorded._\n";

fn left_out_note(section: Section, items: usize) -> String {
    match section {
        // A message with nothing under it would read as one whose turn changed nothing.
        Section::Requirements => format!("_Left out: what {} changed._\n", count(items, "turn")),
        _ => format!("_{} left out._\n", count(items, "more item")),
    }
}

fn width(text: &str) -> usize {
    text.chars().count() + 1
}

impl Sheet {
    pub(super) fn add(&mut self, item: Item) {
        self.pieces
            .push((item.section, Piece::Item(self.items.len())));
        self.items.push(item);
    }

    /// Adds text that stays whatever the budget.
    pub(super) fn fix(&mut self, section: Section, text: &str) {
        self.fixed += text.chars().count();
        self.fix_user_text(section, text);
    }

    /// The user's text is also outside the budget.
    pub(super) fn fix_user_text(&mut self, section: Section, text: &str) {
        self.pieces.push((section, Piece::Fixed(text.into())));
    }

    pub(super) fn leave_out(&mut self, section: Section, items: usize) {
        self.left_out[section as usize] += items;
    }

    /// The preamble, the headings and the fixed text are never cut.
    pub(super) fn fit(mut self, preamble: &str, budget: usize) -> String {
        let all_items = self.items.len() + self.left_out.iter().sum::<usize>();
        let longest_note = |section| width(&left_out_note(section, all_items));
        let frames =
            Section::ALL.map(|section| width(section.heading()) + longest_note(section) + 2);
        let frame = width(preamble) + frames.iter().sum::<usize>() + self.fixed;

        let mut room = budget.saturating_sub(frame);
        let mut placed = vec![false; self.items.len()];
        self.place(Rank::Urgent..=Rank::Important, &mut room, &mut placed);
        self.place(Rank::Useful..=Rank::Spare, &mut room, &mut placed);

        let mut packet = preamble.to_owned();
        for section in Section::ALL {
            let body = self.body(section, &placed);
            packet += &format!(
                "\n{}\n\n{}\n",
                section.heading(),
                body.trim_end_matches('\n')
            );
        }
        packet
    }

    /// Places the items of these ranks that fit, and then lets them grow.
    fn place(&mut self, ranks: RangeInclusive<Rank>, room: &mut usize, placed: &mut [bool]) {
        let mut order: Vec<usize> = (0..self.items.len())
            .filter(|&at| ranks.contains(&self.items[at].rank))
            .collect();
        order.sort_by_key(|&at| (self.items[at].rank, self.items[at].age));
        for &at in &order {
            if let Some(left) = room.checked_sub(width(&self.items[at].text)) {
                (*room, placed[at]) = (left, true);
            }
        }
        for at in order.into_iter().filter(|&at| placed[at]) {
            let Item { text, longer, .. } = &mut self.items[at];
            if let Some(longer) = longer.take()
                && let Some(left) = (*room + width(text)).checked_sub(width(&longer))
            {
                (*room, *text) = (left, longer);
            }
        }
    }

    fn body(&self, section: Section, placed: &[bool]) -> String {
        let (mut body, mut left_out) = (String::new(), self.left_out[section as usize]);
        for (_, piece) in self.pieces.iter().filter(|(own, _)| *own == section) {
            match *piece {
                Piece::Fixed(ref text) => body += text,
                Piece::Item(at) if placed[at] => body.extend([&self.items[at].text, "\n"]),
                Piece::Item(_) => left_out += 1,
            }
        }
        if left_out > 0 {
            if !body.is_empty() && !body.ends_with("\n\n") {
                body.push('\n');
            }
            body += &left_out_note(section, left_out);
        }
        if body.is_empty() {
            NOTHING.into()
        } else {
            body
        }
    }
}
