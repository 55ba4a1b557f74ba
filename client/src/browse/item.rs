//! A row of a list, and what it says.

use jiff::Timestamp;
use pi_refactor_protocol::{BackupInfo, CheckResult, SessionSummary, Turn, TurnOrStep, TurnStep};

use crate::output::{BOLD, CYAN, DIM, YELLOW, escape, escape_lines, paint};
use crate::render;

/// More of someone's words than any row has room for.
const WORDS: usize = 200;

pub(super) enum Item {
    Session(SessionSummary),
    Turn { turn: Turn, is_open: bool },
    Step { turn: u32, step: TurnStep },
    Backup(BackupInfo),
}

impl Item {
    pub(super) fn place(&self) -> Option<TurnOrStep> {
        let (turn, step) = match self {
            Self::Turn { turn, .. } => (turn.number, None),
            Self::Step { turn, step } => (*turn, Some(step.number)),
            Self::Session(_) | Self::Backup(_) => return None,
        };
        Some(TurnOrStep { number: turn, step })
    }

    /// Its name, its words, and two facts.
    pub(super) fn cells(&self, now: Timestamp) -> [String; 4] {
        match self {
            Self::Session(session) => render::session_cells(session, WORDS, now),
            Self::Turn { turn, is_open } => {
                let fold = match (turn.steps.len(), is_open) {
                    (0, _) => ' ',
                    (_, true) => '▾',
                    (_, false) => '▸',
                };
                let words = match &turn.words {
                    Some(words) => render::first_words(words, WORDS),
                    None => paint(DIM, "(checkpoint)"),
                };
                let name = format!("{fold} {}", paint(YELLOW, turn.number));
                [
                    name,
                    words,
                    render::changed_paths(&turn.files, turn.taken_back),
                    check(&turn.last_check),
                ]
            }
            Self::Step { turn, step } => [
                format!("  {}", paint(YELLOW, format!("{turn}.{}", step.number))),
                format!("  {}", paint(CYAN, render::first_words(call(step), WORDS))),
                render::changed_paths(&step.files, step.taken_back),
                String::new(),
            ],
            Self::Backup(backup) => {
                let [row, origin, words, extent, check] = render::backup_cells(backup, now);
                [
                    paint(YELLOW, row),
                    format!("{origin}  {words}"),
                    extent,
                    check,
                ]
            }
        }
    }

    pub(super) fn title(&self, now: Timestamp) -> String {
        let (name, time) = match self {
            Self::Session(session) => (format!("Session {}", escape(&session.id)), session.updated),
            Self::Turn { turn, .. } if turn.words.is_none() => {
                (format!("Checkpoint {}", turn.number), turn.time)
            }
            Self::Turn { turn, .. } => (format!("Turn {}", turn.number), turn.time),
            Self::Step { turn, step } => (format!("Step {turn}.{}", step.number), step.time),
            Self::Backup(it) => (format!("Backup {}", escape(&it.backup.id)), it.time),
        };
        format!("{}, {}", paint(BOLD, name), render::age(time, now))
    }

    /// What stands above its diff.
    pub(super) fn introduction(&self) -> String {
        let quoted = |words: &String| format!("> {}", render::first_words(words, 2 * WORDS));
        let last_check = |it: &CheckResult| format!("Last check {}", render::check(it));
        let parts = match self {
            Self::Session(session) => vec![session.title.as_ref().map(quoted)],
            Self::Turn { turn, .. } => vec![
                turn.words.as_ref().map(quoted),
                turn.last_check.as_ref().map(last_check),
                (!turn.ended).then(|| "It has not ended.".into()),
                (!turn.files_before.is_empty()).then(|| {
                    let files = render::some_paths(&turn.files_before);
                    paint(DIM, format!("Changed just before it: {files}"))
                }),
            ],
            Self::Step { step, .. } => vec![Some(paint(CYAN, escape_lines(call(step))))],
            Self::Backup(backup) => vec![
                backup.task.as_ref().map(quoted),
                backup.last_check.as_ref().map(last_check),
            ],
        };
        parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }
}

fn call(step: &TurnStep) -> &str {
    step.call
        .as_deref()
        .unwrap_or("(calls that were not reported)")
}

pub(super) fn check(check: &Option<CheckResult>) -> String {
    check.as_ref().map(render::check).unwrap_or_default()
}
