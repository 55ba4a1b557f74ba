//! The table of a race's results.

use super::standing::{Outcome, Standing};
use crate::output::{GREEN, RED, paint};
use crate::render::{first_words, header, joined, table};

const NAME_WIDTH: usize = 16;
const NOTE_WIDTH: usize = 200;

pub(super) fn standings(racers: &[Standing]) -> String {
    let mut rows = vec![header(&[
        "#", "RACER", "OUTCOME", "TIME", "FILES", "SPENT", "TESTS", "BACKUP",
    ])];
    let mut notes = Vec::new();
    for (number, racer) in (1..).zip(racers) {
        let colour = if racer.outcome == Outcome::Passed {
            GREEN
        } else {
            RED
        };
        let tests = if racer.changed_tests.is_empty() {
            "-"
        } else {
            "edited"
        };
        rows.push(vec![
            format!("{number}"),
            first_words(&racer.name, NAME_WIDTH),
            paint(colour, racer.verdict()),
            duration(racer.seconds),
            racer.files.len().to_string(),
            spent(racer),
            tests.into(),
            racer.backup.clone().unwrap_or("-".into()),
        ]);
        for note in notes_on(racer) {
            notes.push(format!("{number}: {}", first_words(&note, NOTE_WIDTH)));
        }
    }
    joined([table(&rows), notes.join("\n")])
}

fn notes_on(racer: &Standing) -> Vec<String> {
    let mut notes = Vec::from_iter(racer.detail.clone());
    if !racer.was_denied && !racer.denials.is_empty() {
        notes.push(format!("It was denied {}", racer.denials.join("; ")));
    }
    if !racer.changed_tests.is_empty() {
        notes.push(format!(
            "It edited or deleted {}",
            racer.changed_tests.join(", ")
        ));
    }
    notes
}

fn spent(racer: &Standing) -> String {
    match (racer.cost_usd, racer.tokens) {
        (Some(dollars), _) => format!("${dollars:.2}"),
        (None, Some(tokens @ 10_000..)) => format!("{}k tok", tokens / 1000),
        (None, Some(tokens)) => format!("{tokens} tok"),
        (None, None) => "-".into(),
    }
}

pub(super) fn duration(seconds: f64) -> String {
    let seconds = seconds.round() as u64;
    match (seconds / 60, seconds % 60) {
        (0, seconds) => format!("{seconds}s"),
        (minutes, 0) => format!("{minutes}m"),
        (minutes, seconds) => format!("{minutes}m{seconds:02}s"),
    }
}
