use console::truncate_str;
use jiff::Timestamp;
use pi_refactor_protocol::{
    BackupCause, BackupDetail, BackupInfo, Branched, CheckResult, Outcome, Pruned, Purged,
};

use super::{
    age, commit_line, count, facts, first_words, left_in_place, paragraphs, section, short, size,
};
use crate::output::{
    BOLD, CYAN, DIM, GREEN, RED, YELLOW, escape, escape_lines, paint, warning_line,
};

/// A host indents what it shows on a screen of 80 columns.
const LIST_WIDTH: usize = 74;

/// Two lines for each.
pub(crate) fn backups(backups: &[BackupInfo], now: Timestamp) -> String {
    let row_width = backups.iter().map(|info| info.row.len()).max().unwrap_or(0);
    let fit = |line: String| truncate_str(&line, LIST_WIDTH, "…").into_owned();
    let mut lines = Vec::new();
    for info in backups {
        let row = paint(YELLOW.bold(), format!("{:row_width$}", escape(&info.row)));
        let words = info
            .task
            .as_deref()
            .map(|task| first_words(task, LIST_WIDTH));
        let heading = [Some(row), Some(origin(info, now)), words];
        let id = paint(
            DIM,
            format!("{:row_width$}  {}", "", escape(&info.backup.id)),
        );
        let details = [
            Some(id),
            Some(extent(info)),
            info.last_check.as_ref().map(check),
        ];
        for cells in [heading, details] {
            lines.push(fit(cells
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join("  ")));
        }
    }
    lines.join("\n")
}

/// One row of a host's picker, cell by cell.
pub(crate) fn backup_cells(info: &BackupInfo, now: Timestamp) -> [String; 5] {
    [
        escape(&info.row),
        origin(info, now),
        first_words(info.task.as_deref().unwrap_or("-"), 40),
        extent(info),
        info.last_check.as_ref().map(check).unwrap_or_default(),
    ]
}

/// Such as "attempt 2, 5 min ago".
fn origin(info: &BackupInfo, now: Timestamp) -> String {
    let mut parts = Vec::from_iter(info.attempt.map(|number| format!("attempt {number}")));
    if info.bisect {
        parts.push("during a bisect".into());
    } else if info.cause != BackupCause::Restart {
        parts.push(format!("before {}", cause(info.cause)));
    }
    let worktree = info.worktree.as_deref();
    parts.extend(worktree.map(|name| format!("in {}", first_words(name, 16))));
    parts.push(age(info.time, now));
    paint(CYAN, parts.join(", "))
}

fn extent(info: &BackupInfo) -> String {
    let files = count(info.files, "file");
    known_size(info).map_or(files.clone(), |size| format!("{files}, {size}"))
}

pub(crate) fn check(check: &CheckResult) -> String {
    let verdict = match check.outcome {
        Outcome::Ok => paint(GREEN, "passed"),
        Outcome::Failed => paint(RED, "failed"),
        Outcome::Interrupted | Outcome::Unknown => "ran".into(),
    };
    format!("{verdict}: {}", first_words(&check.command, 100))
}

pub(crate) fn backup(detail: &BackupDetail, now: Timestamp) -> String {
    let info = &detail.backup;
    let overview = facts([
        ("Backup", Some(escape(&info.backup.id))),
        (
            "Taken",
            Some(format!(
                "{}, {}",
                info.time.strftime("%F %T UTC"),
                age(info.time, now)
            )),
        ),
        (
            "Before",
            Some(
                if info.bisect {
                    "a step of a bisect"
                } else {
                    cause(info.cause)
                }
                .into(),
            ),
        ),
        (
            "Task",
            info.task.as_deref().map(|task| first_words(task, 100)),
        ),
        ("Attempt", info.attempt.map(|number| number.to_string())),
        ("Check", info.last_check.as_ref().map(check)),
        ("Host", info.host.map(|host| host.name().into())),
        ("Session", info.session.as_deref().map(escape)),
        ("Worktree", info.worktree.as_deref().map(escape)),
        ("Branch", info.branch.as_deref().map(escape)),
        ("Head", Some(short(&info.backup.head))),
        ("Base", detail.base.as_deref().map(short)),
        ("Stash", info.backup.stash.as_deref().map(short)),
        ("Size", known_size(info)),
    ]);
    let commands = &detail.git_commands;
    paragraphs([
        Some(overview),
        section(
            "Commits",
            info.commits.max(detail.commits.len()),
            detail.commits.iter().map(commit_line),
        ),
        section(
            "Files",
            detail.files.len(),
            detail.files.iter().map(|path| escape(path)),
        ),
        left_in_place(
            "Left in place, and not in this backup",
            &detail.left_in_place,
        ),
        detail
            .packet
            .as_deref()
            .map(|packet| escape_lines(packet.trim_end())),
        Some(format!(
            "{}\n  pi-refactor recover restore {}",
            paint(BOLD, "To bring it back"),
            escape(&info.backup.id)
        )),
        section(
            "Or with plain git",
            commands.len(),
            commands.iter().map(|command| escape(command)),
        ),
    ])
}

pub(crate) fn branched(branched: &Branched) -> String {
    let work = if branched.committed_work {
        " Its last commit holds the attempt's uncommitted work."
    } else {
        ""
    };
    format!(
        "Made the branch {} at {}.{work}",
        paint(CYAN, escape(&branched.branch)),
        short(&branched.commit)
    )
}

/// Such as "2 backups and 9 checkpoints". `None` if nothing goes.
pub(crate) fn doomed_summary(pruned: &Pruned) -> Option<String> {
    let counts = [
        (pruned.backups.len(), "backup"),
        (pruned.sessions, "session"),
        (pruned.checkpoints, "checkpoint"),
    ];
    let counts = counts.into_iter().filter(|(number, _)| *number > 0);
    let parts: Vec<_> = counts.map(|(number, noun)| count(number, noun)).collect();
    Some(match parts.split_last()? {
        (only, []) => only.clone(),
        (last, others) => format!("{} and {last}", others.join(", ")),
    })
}

pub(crate) fn doomed(doomed: &Pruned, now: Timestamp) -> String {
    let mut lines = vec!["To delete for good:".to_owned()];
    if !doomed.backups.is_empty() {
        lines.push(backups(&doomed.backups, now));
    }
    if doomed.checkpoints > 0 {
        lines.push(format!(
            "{}. They can no longer be rewound to, or tell your edits from an agent's.",
            count(doomed.checkpoints, "checkpoint")
        ));
    }
    if doomed.sessions > 0 {
        lines.push(format!(
            "{}: all but each worktree's most recent. To restart one will need BASE=.",
            count(doomed.sessions, "session")
        ));
    }
    lines.join("\n")
}

pub(crate) fn pruned(pruned: &Pruned) -> String {
    let freed = size(pruned.freed_bytes);
    match doomed_summary(pruned) {
        Some(summary) => format!("Deleted {summary} and freed {freed}."),
        None => format!("Tidying the store freed {freed}."),
    }
}

/// `None` if there is nothing.
pub(crate) fn to_purge(
    purged: &Purged,
    drafts: &[std::path::PathBuf],
    now: Timestamp,
) -> Option<String> {
    let mut lines = Vec::new();
    if let Some(store) = &purged.store {
        let (sessions, bytes) = (count(purged.sessions, "session"), size(purged.bytes));
        lines.push(format!(
            "The store, with {sessions} ({bytes}): {}",
            escape(store)
        ));
    }
    for draft in drafts {
        let draft = escape(&draft.to_string_lossy());
        lines.push(format!("A packet's draft: {draft}"));
    }
    if purged.pins > 0 {
        lines.push(format!(
            "{}, named refs/pi-refactor-pin-*",
            count(purged.pins, "pin")
        ));
    }
    if !purged.backups.is_empty() {
        let (total, stashed) = (count(purged.backups.len(), "backup"), purged.stash_entries);
        lines.push(format!("{total}, {stashed} with a stash entry:"));
        lines.push(backups(&purged.backups, now));
    }
    if lines.is_empty() {
        return None;
    }
    lines.extend(purged.warnings.iter().map(|it| warning_line(it)));
    Some(format!(
        "To delete from this repository for good:\n{}",
        lines.join("\n")
    ))
}

pub(crate) fn purged(purged: &Purged) -> String {
    if purged.store.is_none() && purged.pins == 0 && purged.backups.is_empty() {
        return "This repository held nothing of ours.".into();
    }
    let backups = count(purged.backups.len(), "backup");
    format!("Purged this repository: its store, its pins and {backups}.")
}

/// Such a backup takes no space in the store.
fn known_size(info: &BackupInfo) -> Option<String> {
    (info.cause != BackupCause::NpmPackage).then(|| size(info.bytes))
}

fn cause(cause: BackupCause) -> &'static str {
    match cause {
        BackupCause::Restart => "restart",
        BackupCause::Undo => "undo",
        BackupCause::Restore => "restore",
        BackupCause::Rewind => "rewind",
        BackupCause::WorktreeRemoval => "its worktree's removal",
        BackupCause::Revert => "revert",
        BackupCause::NpmPackage => "restart (npm)",
    }
}
