//! Writes the Objective and the Requirements: the user's messages, each with what it took up and its deeds.

use std::collections::HashSet;

use super::attempt::Recalled;
use super::labels::{self, label};
use super::layout::{Item, Rank, Section, Sheet};
use super::quote::{self, cite_all, code, count, listed};
use crate::analysis::deeds::{Deed, DeedKind};
use crate::analysis::{self, Findings};
use crate::trace::{Message, Offer, OfferKind, Origin};

const LONGEST_COMMAND_BODY: usize = 8000;
/// Of a proposal whose work is long done. A part of a longer one would mislead, so that is left out.
const LONGEST_PAST_PROPOSAL: usize = 300;
/// This many messages before the task may be needed to understand it.
const RECENT: usize = 2;

pub(super) struct Messages<'f, 'a> {
    findings: &'f Findings<'a>,
    recalled: Option<&'f Recalled>,
    shows_accepted: bool,
    /// The texts of `~` lines so far. None is shown twice.
    shown: HashSet<String>,
}

impl<'f, 'a> Messages<'f, 'a> {
    pub(super) fn new(
        findings: &'f Findings<'a>,
        recalled: Option<&'f Recalled>,
        shows_accepted: bool,
    ) -> Self {
        Self {
            findings,
            recalled,
            shows_accepted,
            shown: HashSet::new(),
        }
    }

    pub(super) fn has_accepted_words(&self) -> bool {
        !self.shown.is_empty()
    }

    pub(super) fn write_task(&mut self, sheet: &mut Sheet) {
        let requests = &self.findings.requests;
        let mut later = requests.objective..requests.messages.len();
        if self.recalled.is_none_or(|it| it.paraphrase.is_empty()) {
            match later.next() {
                Some(first) => self.write(sheet, Section::Objective, first),
                None => self.write_deeds(sheet, Section::Objective, 0),
            }
        }
        if later.contains(&requests.latest) {
            name_latest(sheet, requests.messages[requests.latest], later.len());
        }
        if !later.is_empty() {
            sheet.fix(
                Section::Requirements,
                "_In the order given. Where they conflict, later ones win._\n\n",
            );
        }
        later.for_each(|at| self.write(sheet, Section::Requirements, at));
    }

    pub(super) fn write_earlier(&mut self, sheet: &mut Sheet) {
        let requests = &self.findings.requests;
        let note = match requests.follows_finished_work {
            _ if requests.objective == 0 => return,
            true => {
                "_Done before this task began. That work stays: do not redo it. Standing rules in these messages still hold._\n\n"
            }
            false => "_Said before this task began._\n\n",
        };
        sheet.fix(Section::Requirements, note);
        (0..requests.objective).for_each(|at| self.write(sheet, Section::Requirements, at));
    }

    fn write(&mut self, sheet: &mut Sheet, section: Section, at: usize) {
        let message = self.findings.requests.messages[at];
        let is_done = at < self.findings.requests.objective;
        let accepted = analysis::accepted(message);
        sheet.fix_user_text(section, &format!("[U{}]", message.number));
        let notes = notes(
            message,
            accepted.as_ref(),
            is_done && self.findings.requests.follows_finished_work,
        );
        if !notes.is_empty() {
            sheet.fix(section, &format!(" ({})", notes.join(", ")));
        }
        let is_long_done = at + RECENT < self.findings.requests.objective;
        let is_spent = |offer: &Offer| {
            is_long_done
                && offer.kind == OfferKind::Proposal
                && offer.text.len() > LONGEST_PAST_PROPOSAL
        };
        let offer = accepted
            .filter(|offer| self.shows_accepted && !is_spent(offer))
            .map(|offer| (offer.kind, self.offer_lines(offer, is_done)));
        let words = if message.text.is_empty() {
            String::new()
        } else {
            quote::user(&message.text)
        };
        let text = match offer {
            Some((OfferKind::Command, lines)) => words + &lines,
            Some((_, lines)) => lines + &words,
            None => words,
        };
        sheet.fix_user_text(section, &format!("\n{text}\n"));
        self.write_deeds(sheet, section, at);
    }

    fn offer_lines(&mut self, offer: Offer, is_done: bool) -> String {
        let text = match offer.kind {
            OfferKind::Command if is_done => quote::clip(&offer.text, LONGEST_COMMAND_BODY / 4),
            OfferKind::Command => quote::clip(&offer.text, LONGEST_COMMAND_BODY),
            _ => offer.text,
        };
        if !self.shown.insert(text.clone()) && text.len() > LONGEST_PAST_PROPOSAL {
            return String::new();
        }
        let heading = label(&labels::OFFERS, &offer.kind).unwrap_or_default();
        quote::accepted(&format!("{heading}\n{text}"))
    }

    fn write_deeds(&self, sheet: &mut Sheet, section: Section, at: usize) {
        let requests = &self.findings.requests;
        let number = requests.messages.get(at).map(|message| message.number);
        let recalled = self
            .recalled
            .iter()
            .flat_map(|it| &it.deeds)
            .filter(|(message, _)| Some(*message) == number);
        for (_, line) in recalled {
            sheet.add(Item::new(section, Rank::Important, format!("{line}\n")));
        }
        let all = &self.findings.deeds;
        let before = |turn| all.partition_point(|deed| requests.turn_of(deed.call.number) < turn);
        let deeds = &all[before(at)..before(at + 1)];
        if !deeds.is_empty() {
            let rank = if at < requests.objective {
                Rank::Important
            } else {
                Rank::Essential
            };
            sheet.add(Item::new(section, rank, deed_line(deeds, 2)).or_longer(deed_line(deeds, 6)));
        }
    }
}

fn notes(message: &Message, accepted: Option<&Offer>, is_done: bool) -> Vec<String> {
    let origin = match (message.origin, accepted.map(|offer| offer.kind)) {
        (Origin::Prompt, Some(OfferKind::Plan)) => Origin::Approval,
        (Origin::Prompt, Some(OfferKind::Proposal | OfferKind::Question)) => Origin::Answer,
        (origin, _) => origin,
    };
    let mut notes: Vec<String> = label(&labels::ORIGINS, &origin)
        .into_iter()
        .map(String::from)
        .collect();
    if !message.images.is_empty() {
        notes.push(count(message.images.len(), "image"));
    }
    if !message.attached.is_empty() {
        notes.push(format!(
            "attached {}",
            listed(message.attached.iter().map(|path| code(path)), 3)
        ));
    }
    notes.extend(is_done.then(|| "done".into()));
    notes
}

/// Far down a long list, it is also quoted.
fn name_latest(sheet: &mut Sheet, latest: &Message, requirements: usize) {
    let is_reply = analysis::accepted(latest).is_some_and(|it| it.kind != OfferKind::Command);
    let note = if is_reply {
        " with what it replies to"
    } else {
        ""
    };
    let line = format!(
        "The latest request is [U{}], under Requirements{note}",
        latest.number
    );
    let mut item = Item::new(Section::Objective, Rank::Urgent, format!("{line}.\n"));
    let words = quote::inert(&quote::one_line(&quote::clip(&latest.text, 500)));
    if requirements > 3 && !words.is_empty() {
        item = item.or_longer(format!("{line}: “{words}”\n"));
    }
    sheet.add(item);
}

/// Names at most `most` things of each kind.
fn deed_line(deeds: &[Deed], most: usize) -> String {
    let mut kinds: Vec<(DeedKind, bool)> = Vec::new();
    for deed in deeds {
        if !kinds.contains(&(deed.kind, deed.is_doubtful)) {
            kinds.push((deed.kind, deed.is_doubtful));
        }
    }
    let phrase = |(kind, is_doubtful): (DeedKind, bool)| {
        let alike = || {
            deeds
                .iter()
                .filter(|deed| (deed.kind, deed.is_doubtful) == (kind, is_doubtful))
        };
        let mut seen = HashSet::new();
        let subjects: Vec<String> = alike()
            .filter(|deed| seen.insert(&deed.subject))
            .map(|deed| code(&deed.subject))
            .collect();
        let mut calls: Vec<u32> = alike().map(|deed| deed.call.number).collect();
        calls.dedup();
        let doubt = if is_doubtful { "may have " } else { "" };
        format!(
            "{doubt}{} {} {}",
            verb(kind),
            listed(subjects.into_iter(), most),
            cite_all(&calls)
        )
    };
    let phrases: Vec<String> = kinds.into_iter().map(phrase).collect();
    format!("{}{}.\n", labels::DEEDS, phrases.join("; "))
}

fn verb(kind: DeedKind) -> &'static str {
    match kind {
        DeedKind::Push => "pushed",
        DeedKind::NewPullRequest => "opened a pull request",
        DeedKind::Merge => "merged a pull request",
        DeedKind::PullRequestChange => "changed a pull request",
        DeedKind::NewIssue => "opened an issue",
        DeedKind::IssueChange => "changed an issue",
        DeedKind::Comment => "commented",
        DeedKind::Release => "released",
        DeedKind::Deployment => "deployed",
        DeedKind::RemoteChange => "sent a change to a server",
        DeedKind::MachineChange => "changed this machine's setup",
        DeedKind::OutsideEdit => "changed, outside the project's folder,",
    }
}
