use jiff::Timestamp;
use pi_refactor_protocol::{BackupCause, BackupDetail, BackupInfo, Branched, Host, Pruned};

use super::{
    age, commit_line, count, facts, first_words, header, left_in_place, paragraphs, section, short,
    size, table,
};
use crate::output::{BOLD, CYAN, YELLOW, escape, escape_lines, paint};

pub(crate) fn backups(backups: &[BackupInfo], now: Timestamp) -> String {
    const WORKTREE_COLUMN: usize = 4;
    let or_dash = |text: Option<&str>| text.map_or_else(|| "-".into(), escape);
    let mut rows = vec![header(&[
        "ID", "AGE", "BEFORE", "HOST", "WORKTREE", "BRANCH", "COMMITS", "FILES", "SIZE", "TASK",
    ])];
    rows.extend(backups.iter().map(|info| {
        vec![
            paint(YELLOW, escape(&info.backup.id)),
            age(info.time, now),
            cause(info.cause).into(),
            or_dash(info.host.map(Host::name)),
            escape(info.worktree.as_deref().unwrap_or("(main)")),
            paint(CYAN, or_dash(info.branch.as_deref())),
            info.commits.to_string(),
            info.files.to_string(),
            known_size(info).unwrap_or_else(|| "-".into()),
            first_words(info.task.as_deref().unwrap_or("-"), 40),
        ]
    }));
    if backups.iter().all(|info| info.worktree.is_none()) {
        rows.iter_mut()
            .for_each(|row| drop(row.remove(WORKTREE_COLUMN)));
    }
    table(&rows)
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
        ("Before", Some(cause(info.cause).into())),
        (
            "Task",
            info.task.as_deref().map(|task| first_words(task, 100)),
        ),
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

pub(crate) fn pruned(pruned: &Pruned) -> String {
    format!(
        "Deleted {} and freed {}.",
        count(pruned.backups.len(), "backup"),
        size(pruned.freed_bytes)
    )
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
        BackupCause::NpmPackage => "restart (npm)",
    }
}
