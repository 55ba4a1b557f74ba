//! Lists for a host's screen, which may be 80 columns wide and indents what we say.

use jiff::Timestamp;
use pi_refactor_protocol::{BackupInfo, CheckResult, Timeline, Turn};

use super::{age, count, first_words, outcome, recovery, sessions};

const WIDTH: usize = 68;
const INDENT: &str = "     ";

/// The most entries in a list: a host's screen does not page.
const TURNS_SHOWN: usize = 30;
const STEPS_SHOWN: usize = 20;
const BACKUPS_SHOWN: usize = 10;

/// `name` is the typed command's.
pub(crate) fn timeline(timeline: &Timeline, name: &str, now: Timestamp) -> String {
    let turns = &timeline.turns;
    if turns.is_empty() {
        return "This session has no turns yet.".into();
    }
    let mut lines = vec![format!(
        "The turns of attempt {}:",
        timeline.session.attempt
    )];
    let (earlier, shown) = turns.split_at(turns.len().saturating_sub(TURNS_SHOWN));
    if !earlier.is_empty() {
        let earlier = count(earlier.len(), "earlier turn");
        lines.push(format!(
            "{INDENT}({earlier}: `pi-refactor timeline` has all)"
        ));
    }
    for turn in shown {
        if !turn.files_before.is_empty() {
            let paths = sessions::some_paths(&turn.files_before);
            lines.push(detail(&[format!("(between turns: {paths})")]));
        }
        lines.extend(turn_lines(turn, now));
    }
    lines.push(format!("\n`{name} rewind N` goes back to before turn N."));
    lines.push(format!(
        "`{name} diff N` shows it, and `{name} revert N` takes it out."
    ));
    lines.push(format!(
        "`{name} --from N` restarts the task that began there."
    ));
    lines.join("\n")
}

fn turn_lines(turn: &Turn, now: Timestamp) -> Vec<String> {
    let words = turn.words.as_deref().unwrap_or("(checkpoint)");
    let files = if turn.files.is_empty() {
        "no change".into()
    } else {
        sessions::changed_paths(&turn.files, turn.taken_back)
    };
    let mut lines = vec![
        heading(turn.number, words),
        detail(&[age(turn.time, now), files]),
    ];
    lines.extend(turn.last_check.as_ref().map(|it| detail(&[check(it)])));
    let (earlier, shown) = turn
        .steps
        .split_at(turn.steps.len().saturating_sub(STEPS_SHOWN));
    if !earlier.is_empty() {
        lines.push(detail(&[format!(
            "({})",
            count(earlier.len(), "earlier step")
        )]));
    }
    for step in shown {
        let call = format!(
            "{}.{} {}",
            turn.number,
            step.number,
            sessions::call_of(step)
        );
        let files = sessions::changed_paths(&step.files, step.taken_back);
        lines.push(detail(&[call, files]));
    }
    lines
}

/// One row of a picker, cell by cell.
pub(crate) fn turn_cells(turn: &Turn, is_on_live_branch: bool) -> Vec<String> {
    let branch = if is_on_live_branch {
        ""
    } else {
        "(other branch) "
    };
    let words = turn.words.as_deref().unwrap_or("(checkpoint)");
    let last_check = turn.last_check.as_ref().map(check).unwrap_or_default();
    vec![
        turn.number.to_string(),
        first_words(&format!("{branch}{words}"), 40),
        count(turn.files.len(), "file"),
        first_words(&last_check, 50),
    ]
}

fn check(check: &CheckResult) -> String {
    format!("{}: {}", outcome(check.outcome), check.command)
}

pub(crate) fn backups(backups: &[BackupInfo], name: &str, now: Timestamp) -> String {
    if backups.is_empty() {
        return "This worktree has no backups yet.".into();
    }
    let (shown, older) = backups.split_at(backups.len().min(BACKUPS_SHOWN));
    let mut lines = vec![recovery::backups(shown, now)];
    if !older.is_empty() {
        lines.push(format!(
            "({} older: `pi-refactor recover` has all)",
            older.len()
        ));
    }
    lines.push(format!(
        "\n`{name} undo` goes to the newest. For another, in a terminal:"
    ));
    lines.push("`pi-refactor recover diff @N`, then `recover restore @N`.".into());
    lines.join("\n")
}

fn heading(number: u32, words: &str) -> String {
    let label = format!("{number:<3}  ");
    let room = WIDTH - label.len();
    label + &first_words(words, room)
}

fn detail(parts: &[String]) -> String {
    let room = WIDTH - INDENT.len();
    format!("{INDENT}{}", first_words(&parts.join(" · "), room))
}
