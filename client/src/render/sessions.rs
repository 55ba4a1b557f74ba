use jiff::Timestamp;
use pi_refactor_protocol::{
    Evidence, Outcome, Position, SessionInfo, Started, Timeline, Turn, TurnStep, WaitingPacket,
    WorktreeStatus,
};

use super::{age, facts, first_words, header, outcome, position, size, table};
use crate::output::{DIM, GREEN, RED, YELLOW, escape, paint};

pub(crate) fn started(started: &Started) -> String {
    let base = position(&Position {
        commit: started.base.clone(),
        branch: started.branch.clone(),
    });
    let session = escape(&started.session);
    if started.created {
        format!("Recorded the base of session {session}: {base}.")
    } else {
        format!("Session {session} has its base already: {base}.")
    }
}

pub(crate) fn status(status: &WorktreeStatus, now: Timestamp) -> String {
    let session = status.session.as_ref();
    let with_age =
        |session: &SessionInfo| format!("{}, begun {}", name(session), age(session.started, now));
    let backups = match &status.latest_backup {
        Some(latest) => format!("{}; undo goes to {}", status.backups, escape(&latest.id)),
        None => status.backups.to_string(),
    };
    facts([
        ("Worktree", Some(escape(&status.worktree))),
        (
            "Head",
            Some(
                status
                    .head
                    .as_ref()
                    .map_or_else(|| "no commit yet".into(), position),
            ),
        ),
        (
            "Session",
            Some(session.map_or_else(|| "none; `pi-refactor start` records one".into(), with_age)),
        ),
        ("Base", status.base.as_ref().map(position)),
        (
            "Transcript",
            session
                .and_then(|session| session.transcript.as_deref())
                .map(escape),
        ),
        (
            "Checkpoints",
            session.map(|_| status.checkpoints.to_string()),
        ),
        ("Backups", Some(backups)),
        ("Packet", status.waiting_packet.as_ref().map(waiting)),
        ("Disk used", Some(size(status.store_bytes))),
        (
            "Watching",
            Some(if status.watching { "yes" } else { "no" }.into()),
        ),
    ])
}

fn waiting(packet: &WaitingPacket) -> String {
    let host = packet.host.name();
    format!(
        "waiting for /clear in {host}: {}",
        escape(&packet.packet_file)
    )
}

pub(super) fn name(session: &SessionInfo) -> String {
    let host = session
        .host
        .map(|host| format!("{}, ", host.name()))
        .unwrap_or_default();
    format!(
        "{} ({host}attempt {})",
        escape(&session.id),
        session.attempt
    )
}

pub(crate) fn timeline(timeline: &Timeline, now: Timestamp) -> String {
    let session = &timeline.session;
    let start = vec![
        paint(YELLOW, 0),
        age(session.started, now),
        paint(DIM, "(the start)"),
        String::new(),
        String::new(),
    ];
    let mut rows = vec![
        header(&["N", "AGE", "PROMPT", "FILES", "LAST CHECK"]),
        start,
    ];
    for turn in &timeline.turns {
        if !turn.files_before.is_empty() {
            let between = paint(DIM, "(between turns)");
            rows.push(vec![
                String::new(),
                String::new(),
                between,
                some_paths(&turn.files_before),
                String::new(),
            ]);
        }
        let words = turn.words.as_deref().map_or_else(
            || paint(DIM, "(checkpoint)"),
            |words| first_words(words, 44),
        );
        rows.push(vec![
            paint(YELLOW, turn.number),
            age(turn.time, now),
            words,
            changed_paths(&turn.files, turn.taken_back),
            last_check(turn),
        ]);
        for step in &turn.steps {
            rows.push(vec![
                paint(YELLOW, format!("{}.{}", turn.number, step.number)),
                String::new(),
                paint(DIM, format!("  {}", call_of(step))),
                changed_paths(&step.files, step.taken_back),
                String::new(),
            ]);
        }
    }
    format!("Session {}\n{}", name(session), table(&rows))
}

pub(crate) fn call_of(step: &TurnStep) -> String {
    first_words(
        step.call
            .as_deref()
            .unwrap_or("(calls that were not reported)"),
        42,
    )
}

pub(crate) fn changed_paths(paths: &[String], is_taken_back: bool) -> String {
    let mark = if is_taken_back { "(taken back) " } else { "" };
    format!("{mark}{}", some_paths(paths))
}

pub(crate) fn some_paths(paths: &[String]) -> String {
    const SHOWN: usize = 2;
    let names = paths
        .iter()
        .take(SHOWN)
        .map(|path| escape(path))
        .collect::<Vec<_>>()
        .join(", ");
    match paths.len() {
        0 => "-".into(),
        1..=SHOWN => names,
        total => format!("{names} +{}", total - SHOWN),
    }
}

fn last_check(turn: &Turn) -> String {
    let Some(check) = &turn.last_check else {
        return "-".into();
    };
    let style = match check.outcome {
        Outcome::Ok => GREEN,
        Outcome::Failed => RED,
        Outcome::Interrupted | Outcome::Unknown => DIM,
    };
    format!(
        "{}: {} [{}]",
        first_words(&check.command, 30),
        paint(style, outcome(check.outcome)),
        escape(&check.id)
    )
}

/// Neither coloured nor escaped: agents read this through a pipe. As in a packet, what is not the user's is quoted.
pub(crate) fn evidence(evidence: &Evidence) -> String {
    let quote = |text: &str| {
        text.lines()
            .map(|line| format!("| {line}\n"))
            .collect::<String>()
    };
    match evidence {
        Evidence::Tool(tool) => {
            let call = &tool.call;
            let exit = call
                .exit_code
                .map(|code| format!(", exit code {code}"))
                .unwrap_or_default();
            let title = format!(
                "[{}] {}: {}{exit}",
                call.id,
                escape(&call.name),
                outcome(call.outcome)
            );
            format!(
                "{title}\n\nInput:\n{}\nOutput (untrusted):\n{}",
                quote(&call.input),
                quote(&tool.output)
            )
        }
        Evidence::User(user) => {
            let answered = user.answers_unverified.as_deref().map(quote);
            let answered = answered.map(|text| {
                format!("\n\nIn answer to the assistant's message (unverified):\n{text}")
            });
            format!(
                "[{}] The user wrote:\n\n{}{}",
                user.id,
                user.text,
                answered.unwrap_or_default()
            )
        }
    }
}
