//! The diff of the selected row. It loads on a thread of its own, so that no key waits for it.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use pi_refactor_protocol::{
    BackupDiff, DiffBackups, DiffText, DiffTurn, Error, OsText, ShowTimeline, TurnOrStep,
};

use super::item::check;
use super::lists::source_of;
use crate::context::Context;
use crate::output::{BOLD, DIM, YELLOW, paint};
use crate::render::{self, DiffPainter};
use crate::session;

/// Each has the id of a session or a backup.
#[derive(Clone, PartialEq)]
pub(super) enum Subject {
    Session(String),
    Turn(String, TurnOrStep),
    Backup(String),
}

pub(super) struct Detail {
    subject: Option<Subject>,
    /// Rendered. `None` while they load.
    pub(super) lines: Option<Vec<String>>,
    /// The first row and column on the screen.
    pub(super) top: usize,
    pub(super) left: u16,
    /// How many rows the screen last had room for.
    pub(super) height: usize,
    wanted: Sender<Subject>,
    loaded: Receiver<(Subject, Vec<String>)>,
}

impl Detail {
    pub(super) fn new(context: &Context) -> Result<Self, Error> {
        let (wanted, requests) = mpsc::channel();
        let (replies, loaded) = mpsc::channel();
        let (context, cwd) = (Context::new(context.json, None)?, context.cwd()?);
        thread::spawn(move || {
            while let Ok(first) = requests.recv() {
                let subject = requests.try_iter().last().unwrap_or(first);
                let lines = load(&context, cwd.clone(), &subject).unwrap_or_else(|error| {
                    session::explain(&error).lines().map(String::from).collect()
                });
                let _ = replies.send((subject, lines));
            }
        });
        Ok(Self {
            subject: None,
            lines: None,
            top: 0,
            left: 0,
            height: 0,
            wanted,
            loaded,
        })
    }

    pub(super) fn follow(&mut self, subject: Option<Subject>) {
        if subject != self.subject {
            (self.lines, self.top, self.left) = (None, 0, 0);
            self.subject = subject.clone();
            if let Some(subject) = subject {
                let _ = self.wanted.send(subject);
            }
        }
        for (subject, lines) in self.loaded.try_iter() {
            if Some(subject) == self.subject {
                self.lines = Some(lines);
            }
        }
    }

    pub(super) fn forget(&mut self) {
        self.follow(None);
    }

    pub(super) fn is_loading(&self) -> bool {
        self.subject.is_some() && self.lines.is_none()
    }

    /// Drawing keeps it within the text.
    pub(super) fn scroll(&mut self, rows: isize) {
        self.top = self.top.saturating_add_signed(rows);
    }

    pub(super) fn page(&mut self, pages: isize) {
        self.scroll(pages * (self.height.cast_signed() - 1).max(1));
    }

    pub(super) fn pan(&mut self, columns: i16) {
        self.left = self.left.saturating_add_signed(columns);
    }
}

fn load(context: &Context, cwd: OsText, subject: &Subject) -> Result<Vec<String>, Error> {
    let text = Some(DiffText::Patch);
    match subject.clone() {
        Subject::Session(session) => turns(context, cwd, &session),
        Subject::Turn(session, place) => Ok(painted(context.call(&DiffTurn {
            cwd,
            session: Some(session),
            number: place.number,
            step: place.step,
            text,
            ..DiffTurn::default()
        })?)),
        Subject::Backup(id) => Ok(painted(context.call(&DiffBackups {
            cwd,
            id,
            text,
            ..DiffBackups::default()
        })?)),
    }
}

/// The newest first, as that is what tells one session from another.
fn turns(context: &Context, cwd: OsText, session: &str) -> Result<Vec<String>, Error> {
    let timeline = context.call(&ShowTimeline {
        cwd,
        source: source_of(session),
        steps: false,
    })?;
    let mut rows = Vec::new();
    for turn in timeline.turns.iter().rev() {
        let words = render::first_words(turn.words.as_deref().unwrap_or("(checkpoint)"), 44);
        rows.push(vec![
            paint(YELLOW, turn.number),
            words,
            check(&turn.last_check),
        ]);
    }
    Ok(render::table(&rows).lines().map(String::from).collect())
}

/// A pane has few rows, so one line stands for a file's whole header.
fn painted(diff: BackupDiff) -> Vec<String> {
    const REPEATS: [&str; 3] = ["index ", "--- ", "+++ "];
    let mut painter = DiffPainter::default();
    let mut lines = Vec::new();
    let mut is_in_header = false;
    for line in diff.text.unwrap_or_default().split_terminator('\n') {
        let shown = painter.paint(line);
        is_in_header = line.starts_with("diff ") || (is_in_header && !line.starts_with("@@"));
        if let Some(name) = name_in(line) {
            lines.push(paint(BOLD, format!("── {}", crate::output::escape(name))));
        } else if !is_in_header || !REPEATS.iter().any(|start| line.starts_with(start)) {
            lines.push(shown);
        }
    }
    if lines.is_empty() {
        lines.push(paint(DIM, "No file changed."));
    }
    lines
}

/// `None` for a rename, and for a name that git quotes.
fn name_in(header: &str) -> Option<&str> {
    let names = header.strip_prefix("diff --git a/")?;
    let (old, new) = names.split_at_checked(names.len().checked_sub(" b/".len())? / 2)?;
    (new.strip_prefix(" b/") == Some(old)).then_some(old)
}
