use pi_refactor_protocol::{Change, Changes, FileChange, Moved, Plan};

use super::{commit_line, count, facts, left_in_place, paragraphs, position, section, short};
use crate::output::{GREEN, RED, YELLOW, escape, paint, warning_line};

/// What a move would do, with its warnings.
pub(crate) fn plan(plan: &Plan) -> String {
    let changes = &plan.changes;
    let overview = facts([
        ("Worktree", Some(escape(&changes.worktree))),
        (
            "Session",
            changes.session.as_ref().map(super::sessions::name),
        ),
        ("From", Some(position(&changes.from))),
        ("To", Some(position(&changes.to))),
        ("New branch", changes.new_branch.as_deref().map(escape)),
        (
            "Index",
            (changes.index_changes > 0)
                .then(|| format!("{} to update", count(changes.index_changes, "path"))),
        ),
    ]);
    let (own, others): (Vec<_>, Vec<_>) = changes.files.iter().partition(|file| file.between_turns);
    paragraphs([
        Some(overview),
        section(
            "Commits that leave the branch",
            changes.commit_count,
            changes.commits.iter().map(commit_line),
        ),
        files("Files", &others),
        files(
            "Changed between turns, so probably by you (--keep-between-turns leaves them)",
            &own,
        ),
        changes.files.is_empty().then(|| "No file changes.".into()),
        left_in_place("Stays in place", &changes.left_in_place),
        warnings(changes),
    ])
}

/// What a move did and how to go back, with its warnings but not its packet.
pub(crate) fn moved(moved: &Moved) -> String {
    moved_with_undo(moved, "pi-refactor undo")
}

/// The same, where undo goes by another name.
pub(crate) fn moved_with_undo(moved: &Moved, undo: &str) -> String {
    let (changes, backup) = (&moved.changes, &moved.backup);
    let mut summary = format!(
        "{} {}: {} changed",
        paint(GREEN, "Now on"),
        position(&changes.to),
        count(changes.files.len(), "file")
    );
    if changes.commit_count > 0 {
        summary += &format!(", {} set aside", count(changes.commit_count, "commit"));
    }
    let own = changes
        .files
        .iter()
        .filter(|file| file.between_turns)
        .collect::<Vec<_>>();
    let names = facts([
        ("Backup", Some(escape(&backup.id))),
        (
            "Ref",
            Some(format!(
                "{} at {}",
                escape(&backup.reference),
                short(&backup.head)
            )),
        ),
        ("Stash", backup.stash.as_deref().map(short)),
        ("New branch", changes.new_branch.as_deref().map(escape)),
        ("Packet", moved.packet_file.as_deref().map(escape)),
    ]);
    paragraphs([
        Some(format!("{summary}.\n{names}")),
        files(
            "Changed between turns, so probably by you, and now in the backup",
            &own,
        ),
        left_in_place("Left in place", &changes.left_in_place),
        warnings(changes),
        Some(format!("`{undo}` takes this back.")),
    ])
}

fn files(heading: &str, files: &[&FileChange]) -> Option<String> {
    let line = |file: &&FileChange| {
        let verb = match file.change {
            Change::Create => paint(GREEN, "create "),
            Change::Replace => paint(YELLOW, "replace"),
            Change::Remove => paint(RED, "remove "),
        };
        format!("{verb} {}", escape(&file.path))
    };
    section(heading, files.len(), files.iter().map(line))
}

fn warnings(changes: &Changes) -> Option<String> {
    let lines: Vec<_> = changes
        .warnings
        .iter()
        .map(|warning| warning_line(warning))
        .collect();
    (!lines.is_empty()).then(|| lines.join("\n"))
}
