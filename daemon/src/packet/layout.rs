//! A packet's sections, and the choice of what fits its budget.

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
}

pub(super) struct Item {
    section: Section,
    rank: Rank,
    text: String,
    longer: Option<String>,
}

impl Item {
    pub(super) fn new(section: Section, rank: Rank, text: String) -> Self {
        Self {
            section,
            rank,
            text,
            longer: None,
        }
    }

    /// The form that it takes if there is room.
    pub(super) fn or_longer(self, longer: String) -> Self {
        Self {
            longer: Some(longer),
            ..self
        }
    }
}

#[derive(Default)]
pub(super) struct Sheet {
    items: Vec<Item>,
    /// By section: what opens it whatever the budget.
    leads: [String; 6],
    /// Characters of the leads that are the user's own, and so outside the budget.
    exempt: usize,
    left_out: [usize; 6],
}

const NOTHING: &str = "_Nothing recorded._\n";

fn left_out_note(items: usize) -> String {
    format!("_{} left out._\n", count(items, "more item"))
}

fn width(text: &str) -> usize {
    text.chars().count() + 1
}

impl Sheet {
    pub(super) fn add(&mut self, item: Item) {
        self.items.push(item);
    }

    pub(super) fn lead(&mut self, section: Section, text: &str) {
        self.leads[section as usize] += text;
    }

    pub(super) fn lead_with_user_text(&mut self, section: Section, text: &str) {
        self.lead(section, text);
        self.exempt += text.chars().count();
    }

    pub(super) fn leave_out(&mut self, section: Section, items: usize) {
        self.left_out[section as usize] += items;
    }

    /// Items keep the order in which they were added. The preamble, headings and leads are never cut.
    pub(super) fn fit(mut self, preamble: &str, budget: usize) -> String {
        let longest_note = width(&left_out_note(
            self.items.len() + self.left_out.iter().sum::<usize>(),
        ));
        let frame = |section: Section| {
            width(section.heading()) + width(&self.leads[section as usize]) + longest_note + 1
        };
        let mut room = budget.saturating_sub(
            width(preamble) + Section::ALL.map(frame).iter().sum::<usize>() - self.exempt,
        );

        let mut placed = vec![false; self.items.len()];
        for ranks in [
            &[Rank::Urgent, Rank::Essential, Rank::Important][..],
            &[Rank::Useful, Rank::Extra],
        ] {
            let of_rank = |rank| {
                self.items
                    .iter()
                    .enumerate()
                    .filter(move |(_, item)| item.rank == rank)
                    .map(|(at, _)| at)
            };
            let order: Vec<usize> = ranks.iter().copied().flat_map(of_rank).collect();
            for &at in &order {
                if let Some(left) = room.checked_sub(width(&self.items[at].text)) {
                    (room, placed[at]) = (left, true);
                }
            }
            for at in order.into_iter().filter(|&at| placed[at]) {
                let Item { text, longer, .. } = &mut self.items[at];
                if let Some(longer) = longer.take()
                    && let Some(left) = (room + width(text)).checked_sub(width(&longer))
                {
                    (room, *text) = (left, longer);
                }
            }
        }

        let mut packet = preamble.to_owned();
        for section in Section::ALL {
            let (mut body, mut left_out) = (
                self.leads[section as usize].clone(),
                self.left_out[section as usize],
            );
            for (item, &placed) in self
                .items
                .iter()
                .zip(&placed)
                .filter(|(item, _)| item.section == section)
            {
                if placed {
                    body.extend([&item.text, "\n"])
                } else {
                    left_out += 1
                }
            }
            if left_out > 0 {
                body += if body.is_empty() || body.ends_with("\n\n") {
                    ""
                } else {
                    "\n"
                };
                body += &left_out_note(left_out);
            }
            let body = if body.is_empty() { NOTHING } else { &body };
            packet.extend([
                "\n",
                section.heading(),
                "\n\n",
                body.trim_end_matches('\n'),
                "\n",
            ]);
        }
        packet
    }
}
