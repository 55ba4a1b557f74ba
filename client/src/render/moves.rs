use pi_refactor_protocol::{
    Action, Change, Changes, Choice, FileChange, Moved, Plan, Question, TurnLabel,
};

use super::{
    commit_line, count, facts, first_words, left_in_place, paragraphs, position, section, sessions,
    warning_lines,
};
use crate::output::{BOLD, GREEN, RED, YELLOW, escape, escape_lines, paint};

/// The most turns, commits or paths in a list that is only a sample.
const SAMPLE: usize = 10;

/// What a move would do, with its warnings.
pub(crate) fn plan(plan: &Plan) -> String {
    let changes = &plan.changes;
    let index = count(changes.index_changes, "path");
    let overview = facts([
        ("Worktree", Some(escape(&changes.worktree))),
        ("Session", changes.session.as_ref().map(sessions::name)),
        ("From", Some(position(&changes.from))),
        ("To", Some(position(&changes.to))),
        ("New branch", changes.new_branch.as_deref().map(escape)),
        (
            "Index",
            (changes.index_changes > 0).then(|| format!("{index} to update")),
        ),
    ]);
    let (outside, own): (Vec<_>, Vec<_>) = changes.files.iter().partition(|it| it.between_turns);
    let no_change = if changes.keeps_files {
        "No file changes: the attempt's work stays in place."
    } else {
        "No file changes."
    };
    paragraphs([
        Some(overview),
        first_turn(changes),
        turns("Turns whose work goes", changes),
        files("Changed outside the task, and taken back too", &outside),
        section(
            "Commits that leave the branch",
            changes.commit_count,
            changes.commits.iter().map(commit_line),
        ),
        files("Files", &own),
        changes.files.is_empty().then(|| no_change.into()),
        spared(changes),
        left_in_place("Stays in place", &changes.left_in_place),
        remaining_edits(changes),
        installs(changes),
        warning_lines(&changes.warnings),
    ])
}

/// What a restart did and how to go back, with its warnings but not its packet.
pub(crate) fn moved(moved: &Moved) -> String {
    report(moved, "Files", "pi-refactor undo")
}

/// The same for any move. `undo` is the command that takes it back.
pub(crate) fn result(moved: &Moved, action: &Action, undo: &str) -> String {
    let heading = match (action, &moved.changes.session) {
        (_, Some(session)) if brings_back_a_session(action) => {
            format!("Files, back as attempt {} left them", session.attempt)
        }
        (Action::Undo | Action::Restore(_), _) => "Files, back as they were".into(),
        _ => "Files".into(),
    };
    report(moved, &heading, undo)
}

/// Whether the files are afterwards as some conversation left them.
pub(crate) fn brings_back_a_session(action: &Action) -> bool {
    match action {
        Action::Undo => true,
        Action::Restore(restore) => restore.paths.is_empty() && restore.picked.is_empty(),
        Action::Restart(_) | Action::Rewind(_) | Action::Revert(_) => false,
    }
}

/// Ids wait for `recover show`.
fn report(moved: &Moved, files_heading: &str, undo: &str) -> String {
    let changes = &moved.changes;
    let has_switched = changes.from.branch != changes.to.branch;
    let branches = facts([
        ("Was on", has_switched.then(|| position(&changes.from))),
        ("New branch", changes.new_branch.as_deref().map(escape)),
    ]);
    let commits = changes.commits.iter().take(SAMPLE).map(commit_line);
    let (outside, own): (Vec<_>, Vec<_>) = changes.files.iter().partition(|it| it.between_turns);
    paragraphs([
        Some(
            format!("{}\n{branches}", summary(changes))
                .trim_end()
                .into(),
        ),
        first_turn(changes),
        turns("Turns taken back", changes),
        section("Commits set aside", changes.commit_count, commits),
        section(
            files_heading,
            own.len(),
            own.iter().take(SAMPLE).copied().map(moved_file),
        ),
        section(
            "Changed outside the task, and now in the backup",
            outside.len(),
            outside.iter().copied().map(moved_file),
        ),
        spared(changes),
        left_in_place("Left in place", &changes.left_in_place),
        remaining_edits(changes),
        installs(changes),
        warning_lines(&changes.warnings),
        Some(format!("`{undo}` takes this back.")),
    ])
}

fn summary(changes: &Changes) -> String {
    let place = position(&changes.to);
    if changes.keeps_files {
        let still_on = paint(GREEN, "Still on");
        return format!("{still_on} {place}: no file changed, and the work stays in place.");
    }
    let files = count(changes.files.len(), "file");
    let commits = match changes.commit_count {
        0 => String::new(),
        commits => format!(", {} set aside", count(commits, "commit")),
    };
    let now_on = paint(GREEN, "Now on");
    format!("{now_on} {place}: {files} changed{commits}.")
}

fn turns(heading: &str, changes: &Changes) -> Option<String> {
    let line = |turn: &TurnLabel| {
        format!(
            "{} {}",
            paint(YELLOW, turn.number),
            first_words(&turn.words, 64)
        )
    };
    section(
        heading,
        changes.turns.len(),
        changes.turns.iter().take(SAMPLE).map(line),
    )
}

fn first_turn(changes: &Changes) -> Option<String> {
    let turn = changes.first_turn.as_ref()?;
    Some(format!(
        "The task begins with turn {}, \"{}\". Earlier work stays.",
        turn.number,
        first_words(&turn.words, 60)
    ))
}

fn spared(changes: &Changes) -> Option<String> {
    let spared = &changes.spared;
    let commits = spared.commits.iter().take(SAMPLE).map(commit_line);
    let files = spared.files.iter().map(|path| escape(path));
    let text = paragraphs([
        section(
            "Spared commits, not the task's",
            spared.commit_count,
            commits,
        ),
        section("Spared changes, not the task's", spared.files.len(), files),
    ]);
    (!text.is_empty()).then_some(text)
}

fn installs(changes: &Changes) -> Option<String> {
    let commands = changes.installs.iter().take(SAMPLE).map(|it| escape(it));
    section(
        "Packages stay as these commands left them",
        changes.installs.len(),
        commands,
    )
}

fn remaining_edits(changes: &Changes) -> Option<String> {
    left_in_place("The attempt's edits that remain", &changes.remaining_edits)
}

/// A question and the paths that it is about, without its choices.
pub(crate) fn question(question: &Question) -> String {
    let text = escape_lines(&question.text);
    if question.paths.iter().all(|path| text.contains(path)) {
        return paint(BOLD, text);
    }
    let paths = question.paths.iter().map(|path| escape(path));
    section(&text, question.paths.len(), paths).unwrap_or_default()
}

pub(crate) fn choice(choice: &Choice) -> String {
    let mark = if choice.is_default { " (default)" } else { "" };
    format!("{}{mark}", escape(&choice.label))
}

fn files(heading: &str, files: &[&FileChange]) -> Option<String> {
    section(heading, files.len(), files.iter().copied().map(file_line))
}

fn file_line(file: &FileChange) -> String {
    verb_and_path(file, ["create ", "replace", "remove "])
}

fn moved_file(file: &FileChange) -> String {
    verb_and_path(file, ["created ", "replaced", "removed "])
}

fn verb_and_path(file: &FileChange, [create, replace, remove]: [&str; 3]) -> String {
    let verb = match file.change {
        Change::Create => paint(GREEN, create),
        Change::Replace => paint(YELLOW, replace),
        Change::Remove => paint(RED, remove),
    };
    format!("{verb} {}", escape(&file.path))
}
