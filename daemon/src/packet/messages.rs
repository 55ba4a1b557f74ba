//! Writes the Objective and the Requirements: the user's messages in order, each with its context and what came of it.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::history::History;
use super::labels::{self, label};
use super::layout::{Item, Rank, Section, Sheet};
use super::quote::{self, cite, cite_all, code, count, listed};
use super::repeated::Written;
use super::tries::{changed, verb_of_change};
use crate::analysis::Findings;
use crate::analysis::deeds::{Deed, DeedKind};
use crate::analysis::turns::{Cause, Fate, Turn};
use crate::trace::{Message, OfferKind};

const LONGEST_COMMAND_BODY: usize = 8000;
const LONGEST_CONTEXT: usize = 1500;
/// Once later messages have this much context, earlier ones get only the end of theirs.
const ALL_CONTEXT: usize = 12_000;
const BRIEF_CONTEXT: usize = 300;
/// What the turns before these changed yields to all else.
const RECENT: usize = 30;

pub(super) struct Messages<'f, 'a> {
    history: &'a History,
    findings: &'f Findings<'a>,
    /// By message, its lines that begin with `~`.
    taken_up: Vec<String>,
    /// By the number of the message that each follows.
    turns: HashMap<u32, Vec<&'f Turn<'a>>>,
}

impl<'f, 'a> Messages<'f, 'a> {
    pub(super) fn new(history: &'a History, findings: &'f Findings<'a>) -> Self {
        let mut taken_up = vec![String::new(); findings.agents_words.len()];
        let offers = findings.agents_words.iter().enumerate();
        let offers = offers.filter_map(|(at, offer)| {
            Some((at, offer.as_ref().filter(|_| !history.hides_accepted)?))
        });
        let mut room = ALL_CONTEXT;
        for (at, offer) in offers.rev() {
            let is_earlier = at < findings.requests.first;
            let text = match offer.kind {
                OfferKind::Command if is_earlier => {
                    quote::clip(&offer.text, LONGEST_COMMAND_BODY / 4)
                }
                OfferKind::Command => quote::clip(&offer.text, LONGEST_COMMAND_BODY),
                OfferKind::Context => {
                    let text = quote::tail(
                        &offer.text,
                        if room > 0 {
                            LONGEST_CONTEXT
                        } else {
                            BRIEF_CONTEXT
                        },
                    );
                    room = room.saturating_sub(text.chars().count());
                    text
                }
                _ => offer.text.clone(),
            };
            let heading = labels::offer(offer.kind, findings.requests.messages[at].origin);
            taken_up[at] = quote::accepted(&format!("{heading}\n{text}"));
        }
        // A command's body or a plan that comes again stands once.
        let mut shown = HashSet::new();
        for lines in taken_up.iter_mut().filter(|it| it.len() > BRIEF_CONTEXT) {
            if !shown.insert(lines.clone()) {
                lines.clear();
            }
        }
        let requests = &findings.requests;
        let with_message = |turn: &'f Turn<'a>| match turn.cause {
            Cause::Message(asked) => Some((asked, turn)),
            Cause::Opening if turn.attempt > 1 => {
                let last = requests.messages.get(requests.turn_of(turn.position))?;
                Some((last.number, turn))
            }
            Cause::Opening | Cause::Unseen => None,
        };
        Self {
            history,
            findings,
            turns: findings
                .turns
                .iter()
                .filter_map(with_message)
                .into_group_map(),
            taken_up,
        }
    }

    pub(super) fn has_agents_words(&self) -> bool {
        self.taken_up.iter().any(|lines| !lines.is_empty())
    }

    pub(super) fn write_objective(&self, sheet: &mut Sheet) {
        let messages = &self.findings.requests.messages;
        let (Some(last), Some(began)) = (messages.last(), messages.get(self.findings.began)) else {
            return;
        };
        let judge = if messages.len() > 1 {
            " Judge that from all of Requirements."
        } else {
            ""
        };
        let line = format!(
            "Do what is still wanted after the last message, [U{}].{judge}\n",
            last.number
        );
        sheet.fix(Section::Objective, &line);
        sheet.fix(
            Section::Objective,
            &format!("{}[U{}]", labels::BEGAN, began.number),
        );
        let words = match began
            .text
            .lines()
            .map(str::trim)
            .find(|line| !line.is_empty())
        {
            Some(line) => format!(": “{}”\n\n", quote::inert(&quote::clip(line, 200))),
            None => ".\n\n".into(),
        };
        sheet.fix(Section::Objective, &words);
    }

    pub(super) fn write_requirements(&self, sheet: &mut Sheet) {
        let section = Section::Requirements;
        let requests = &self.findings.requests;
        if requests.messages.len() > 1 {
            sheet.fix(section, "_Every message, in order, with what its turn did. Where they conflict, later ones win._\n\n");
        }
        let mut written = Written::default();
        for (at, message) in requests.messages.iter().enumerate() {
            if at == requests.first && at > 0 {
                sheet.fix(section, &format!("{}\n\n", labels::TASK_BEGINS));
            }
            let words = if message.text.is_empty() {
                String::new()
            } else {
                written.quote(message)
            };
            sheet.fix_user_text(section, &format!("{}\n", self.block(at, &words)));
            self.write_facts(sheet, at);
        }
        if requests.messages.is_empty() {
            self.write_facts(sheet, 0);
        }
        if self.history.is_unjudged() {
            let note = "_The last turn ran to its end. No message followed, so nobody has judged its work._\n";
            sheet.add(Item::new(section, Rank::Urgent, note.into()));
        }
    }

    /// A message's label and lines, where `words` are the user's.
    pub(super) fn block(&self, at: usize, words: &str) -> String {
        let (label, taken_up) = (
            message_label(self.findings.requests.messages[at]),
            &self.taken_up[at],
        );
        match &self.findings.agents_words[at] {
            Some(offer) if offer.kind == OfferKind::Command => {
                format!("{label}\n{words}{taken_up}")
            }
            _ => format!("{label}\n{taken_up}{words}"),
        }
    }

    fn write_facts(&self, sheet: &mut Sheet, at: usize) {
        let (brief, full) = (self.facts(at, 2), self.facts(at, 5));
        if !brief.is_empty() {
            let age = self.findings.requests.messages.len().saturating_sub(at + 1);
            let rank = match age {
                ..RECENT => Rank::Essential,
                _ if brief.contains(labels::DEEDS) => Rank::Important,
                _ => Rank::Extra,
            };
            sheet.add(
                Item::new(Section::Requirements, rank, brief)
                    .or_longer(full)
                    .aged(age),
            );
        }
    }

    /// The lines under a message, which name at most `most` things of each kind.
    pub(super) fn facts(&self, at: usize, most: usize) -> String {
        let Findings {
            requests, deeds, ..
        } = self.findings;
        let number = requests.messages.get(at).map(|message| message.number);
        let recalled = self.history.recalled().into_iter().flat_map(|it| &it.deeds);
        let recalled = recalled.filter(|(message, _)| Some(*message) == number);
        let mut lines: Vec<String> = recalled
            .map(|(_, line)| line.replacen(labels::FIRST_DEEDS, labels::DEEDS, 1))
            .collect();

        let turns = number.and_then(|number| self.turns.get(&number));
        lines.extend(
            turns
                .into_iter()
                .flatten()
                .map(|turn| turn_line(turn, most)),
        );
        let before = |turn| deeds.partition_point(|deed| requests.turn_of(deed.call.number) < turn);
        let deeds = &deeds[before(at)..before(at + 1)];
        lines.extend((!deeds.is_empty()).then(|| deed_line(deeds, most)));
        lines.into_iter().map(|line| line + "\n").collect()
    }
}

fn message_label(message: &Message) -> String {
    let mut notes = Vec::from_iter(label(&labels::ORIGINS, &message.origin).map(String::from));
    if !message.images.is_empty() {
        notes.push(count(message.images.len(), "image"));
    }
    if !message.attached.is_empty() {
        let paths = message.attached.iter().map(|path| code(path));
        notes.push(format!("attached {}", listed(paths, 3)));
    }
    match notes.is_empty() {
        true => format!("[U{}]", message.number),
        false => format!("[U{}] ({})", message.number, notes.join(", ")),
    }
}

fn turn_line(turn: &Turn, most: usize) -> String {
    let mut phrases = Vec::new();
    for (fates, note) in [
        (&[Fate::Went][..], " (taken back)"),
        (&[Fate::Stays, Fate::InPlace], " (still in place)"),
        (&[Fate::Unknown], ""),
    ] {
        let files = turn.files.iter().filter(|(_, fate)| fates.contains(fate));
        let paths: Vec<&str> = files.map(|(diff, _)| diff.path.as_str()).collect();
        let has_unnamed = turn.unnamed.is_some_and(|fate| fates.contains(&fate));
        if has_unnamed || !paths.is_empty() {
            phrases.push(format!(
                "{} {}{note}",
                verb_of_change(turn),
                changed(&paths, has_unnamed, most)
            ));
        }
    }
    match turn.commits[..] {
        [] => {}
        [(call, Some(files))] => {
            phrases.push(format!("committed {} {}", count(files, "file"), cite(call)))
        }
        _ => {
            let calls: Vec<u32> = turn.commits.iter().map(|(call, _)| *call).collect();
            phrases.push(format!("committed {}", cite_all(&calls)));
        }
    }
    match turn.cause {
        Cause::Opening => format!(
            "{}{} {}.",
            labels::OPENING_TURN,
            turn.attempt,
            phrases.join("; ")
        ),
        _ => format!("{}{}.", labels::TURN, phrases.join("; ")),
    }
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
    format!("{}{}.", labels::DEEDS, phrases.join("; "))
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
