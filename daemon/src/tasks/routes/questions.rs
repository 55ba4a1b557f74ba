//! What a plan asks first. Each question's default is what the plan does.

use std::collections::BTreeSet;

use pi_refactor_protocol::{Choice, Commit, Question, QuestionKind};

use crate::git::{ObjectId, RepoPath};
use crate::tasks::records::turn::CheckpointRecord;
use crate::tasks::target::Outside;

const NAMES_SHOWN: usize = 5;
/// Beside the earliest.
const LATER_TURNS_OFFERED: usize = 4;

/// `first` is the default's turn, and `later` the others.
pub(super) fn first_turn(first: &CheckpointRecord, later: &[CheckpointRecord]) -> Question {
    let choice = |mark: &CheckpointRecord, is_default| Choice {
        label: format!("Turn {}: {}", mark.number, mark.first_words()),
        arguments: vec!["--from".into(), mark.number.to_string()],
        is_default,
    };
    let latest = &later[later.len().saturating_sub(LATER_TURNS_OFFERED)..];
    let mut choices = vec![choice(first, true)];
    choices.extend(latest.iter().map(|mark| choice(mark, false)));
    let last = later.last().map_or(first.number, |mark| mark.number);
    Question {
        kind: QuestionKind::FirstTurn,
        text: "The earlier turns may be a finished task of their own. Where does this task begin?"
            .into(),
        paths: Vec::new(),
        choices,
        warning: format!(
            "The task is taken to begin at turn {}, though the work before turn {last} may be finished. --from {last} keeps that work.",
            first.number
        ),
    }
}

pub(super) fn conflict(paths: &BTreeSet<RepoPath>) -> Question {
    let names = some_of(paths);
    Question {
        kind: QuestionKind::Conflict,
        text: format!(
            "Changes made outside the task rest on the agent's, and the two cannot be parted in {names}."
        ),
        paths: texts(paths),
        choices: vec![
            default("Take back both there; the backup keeps them"),
            other("Keep both there", &["--keep-between-turns"]),
        ],
        warning: format!(
            "In {names}, outside changes that rest on the agent's are taken back too. The backup has them."
        ),
    }
}

/// No question, as it would come with every use of a formatter. `None` for no paths.
pub(super) fn aftermath(paths: &BTreeSet<RepoPath>) -> Option<String> {
    let names = some_of(paths);
    (!paths.is_empty()).then(|| {
        format!("In {names}, the agent's lines were changed again in the same turn, and those changes go with them. The backup has them.")
    })
}

pub(super) fn commits_left_alone(outside: &Outside) -> Vec<String> {
    let elsewhere = outside.branches_left.iter().map(|branch| {
        format!(
            "The agent's commits on {} stay there, as you have switched away.",
            branch.short()
        )
    });
    let dropped = [
        (
            &outside.stranded,
            "The agent took commits of yours off the branch, which has moved on since.",
        ),
        (
            &outside.dropped_in_doubt,
            "Commits of yours left the branch while a git command of the agent's may have been running.",
        ),
    ];
    let dropped = dropped.into_iter().filter_map(|(tip, cause)| {
        Some(format!(
            "{cause} `git branch saved {:.12}` gets them.",
            tip.as_ref()?.as_str()
        ))
    });
    elsewhere.chain(dropped).collect()
}

pub(super) fn ignored_staying(paths: &BTreeSet<RepoPath>) -> Option<String> {
    let names = some_of(paths);
    (!paths.is_empty()).then(|| {
        format!("These ignored files keep changes that were made during the task: {names}.")
    })
}

/// `folder` is the one that the user stands in.
pub(super) fn owner_in_doubt(paths: &BTreeSet<RepoPath>, folder: &RepoPath) -> Question {
    let names = some_of(paths);
    let root = "../".repeat(folder.with_ancestors().filter(|it| !it.is_root()).count());
    let is_plain = |path: &RepoPath| {
        str::from_utf8(path.as_bytes())
            .is_ok_and(|name| !name.starts_with('-') && name == path.to_string())
    };
    let taken: Vec<_> = match paths.len() <= NAMES_SHOWN && paths.iter().all(is_plain) {
        true => paths.iter().map(|path| format!("{root}{path}")).collect(),
        false => vec![format!("{root}.")],
    };
    let arguments: Vec<_> = taken.iter().flat_map(|path| ["--take", path]).collect();
    Question {
        kind: QuestionKind::OwnerInDoubt,
        text: format!("It is not known whether the agent or someone else changed {names}."),
        paths: texts(paths),
        choices: vec![
            default("Leave those changes"),
            other("Take them back too; the backup keeps them", &arguments),
        ],
        warning: format!(
            "Changes to {names} stay, though they may be this task's. --take PATH takes one back."
        ),
    }
}

pub(super) fn later_work_rests_on_it(paths: &BTreeSet<RepoPath>) -> Question {
    let names = some_of(paths);
    Question {
        text: format!(
            "Later work rests on what is to be taken out, and the two cannot be parted in {names}."
        ),
        warning: format!(
            "In {names}, later work that rests on it is taken out too. The backup has it."
        ),
        ..conflict(paths)
    }
}

pub(super) fn stays_under_later_work(paths: &BTreeSet<RepoPath>) -> String {
    format!(
        "In {}, later work rests on it, and both stay there.",
        some_of(paths)
    )
}

pub(super) fn doubt_in_reverted(paths: &BTreeSet<RepoPath>) -> Question {
    let (mut question, names) = (owner_in_doubt(paths, &RepoPath::ROOT), some_of(paths));
    question.choices.truncate(1);
    question.text += " To take that out too, revert again and name the path after `--`.";
    question.warning = format!(
        "Changes to {names} stay, though they may be the agent's. Naming a path after `--` takes it out."
    );
    question
}

pub(super) fn gone_already() -> Question {
    Question {
        kind: QuestionKind::NothingToDo,
        text: "None of that work is in the files any more, so there is nothing to take out.".into(),
        paths: Vec::new(),
        choices: vec![default("Go ahead all the same")],
        warning: "None of that work was in the files any more.".into(),
    }
}

pub(super) fn turn_running(session: &str) -> Question {
    let cause = format!("A turn of the session {session:?} is still running here");
    Question {
        kind: QuestionKind::TurnRunning,
        text: format!("{cause}, and its agent would go on with other files than it has read."),
        paths: Vec::new(),
        choices: vec![default("Move the files all the same")],
        warning: format!("{cause}, and the files move under its agent."),
    }
}

pub(super) fn task_is_done() -> Question {
    Question {
        kind: QuestionKind::NothingToDo,
        text: "You marked the task as done, and have asked for nothing since, so there is nothing to take back.".into(),
        paths: Vec::new(),
        choices: vec![
            default("Open a fresh session on the files as they are"),
            other("Take that task back after all", &["--from", "0"]),
        ],
        warning: "The task was marked as done, so nothing is taken back. --from 0 takes it back after all.".into(),
    }
}

pub(super) fn no_turn_yet(paths: &BTreeSet<RepoPath>) -> Question {
    let names = some_of(paths);
    Question {
        kind: QuestionKind::OwnerInDoubt,
        text: format!(
            "The agent has done nothing in this session, so the changes to {names} are probably not its own."
        ),
        paths: texts(paths),
        choices: vec![
            default("Take them back; the backup keeps them"),
            other("Change no file", &["--keep-files"]),
        ],
        warning: format!(
            "Changes to {names} are taken back, though the agent had done nothing in this session."
        ),
    }
}

pub(super) fn expired(oldest: u32, next_start: Option<u32>) -> Question {
    let cause = format!("The checkpoints before number {oldest} have expired");
    let mut choices = vec![default(
        "Take back all that changed before it too, whoever did it",
    )];
    if let Some(number) = next_start {
        choices.push(other(
            &format!("Begin the task at {number}"),
            &["--from", &number.to_string()],
        ));
    }
    Question {
        kind: QuestionKind::OwnerInDoubt,
        text: format!("{cause}, so it is not known whose the earlier changes are."),
        paths: Vec::new(),
        choices,
        warning: format!("{cause}, so all earlier changes count as the task's."),
    }
}

/// `earlier` is where HEAD was at the first edit.
pub(super) fn late_base(earlier: &ObjectId) -> Question {
    let base = format!("BASE={}", &earlier.as_str()[..12]);
    Question {
        kind: QuestionKind::LateBase,
        text: "The base was recorded after the agent's first edits, so a restart cannot take those back.".into(),
        paths: Vec::new(),
        choices: vec![
            default("Leave those edits"),
            other("Go to the commit that they were made on, without any uncommitted work", &[&base]),
        ],
        warning: format!("The base was recorded after the session's first edit, so that edit stays. {base} goes further back."),
    }
}

pub(super) fn nothing_to_do() -> Question {
    Question {
        kind: QuestionKind::NothingToDo,
        text:
            "There is nothing to take back, and nothing was said that a new session could work on."
                .into(),
        paths: Vec::new(),
        choices: vec![default("Restart all the same")],
        warning: "There was nothing to take back, and nothing was said.".into(),
    }
}

pub(super) fn all_committed(paths: &BTreeSet<RepoPath>) -> Question {
    let cause = format!(
        "The agent's changes to {} are in commits that are not the task's",
        some_of(paths)
    );
    Question {
        kind: QuestionKind::NothingToDo,
        text: format!("{cause}, so there is nothing to take back."),
        paths: texts(paths),
        choices: vec![
            default("Open a fresh session on the files as they are"),
            other("Take those commits back too", &["--all"]),
        ],
        warning: format!("{cause}, so nothing is taken back. --all takes those commits back too."),
    }
}

pub(super) fn later_commits(commits: &[Commit]) -> Question {
    let subjects = some_of(
        commits
            .iter()
            .map(|commit| format!("\"{}\"", commit.subject)),
    );
    Question {
        kind: QuestionKind::LaterCommits,
        text: format!("Commits made since that backup would leave the branch: {subjects}."),
        paths: Vec::new(),
        choices: vec![default("Go ahead; a new backup keeps them")],
        warning: format!(
            "Commits made since that backup leave the branch, and a new backup has them: {subjects}."
        ),
    }
}

pub(super) fn outside_changes(paths: &BTreeSet<RepoPath>, commits: &[Commit]) -> Question {
    let commits = commits
        .iter()
        .map(|commit| format!("the commit \"{}\"", commit.subject));
    let names = some_of(commits.chain(texts(paths)));
    Question {
        kind: QuestionKind::OutsideChanges,
        text: format!(
            "This would also take back changes that were made outside the task: {names}."
        ),
        paths: texts(paths),
        choices: vec![
            default("Take them back; the backup keeps them"),
            other("Keep them", &["--keep-between-turns"]),
        ],
        warning: format!(
            "Changes made outside the task are taken back too, and the backup has them: {names}."
        ),
    }
}

/// For an undo or a restore, which has no way to spare them.
pub(super) fn later_changes(paths: &BTreeSet<RepoPath>) -> Question {
    let mut question = outside_changes(paths, &[]);
    question.choices.truncate(1);
    question
}

fn default(label: &str) -> Choice {
    Choice {
        is_default: true,
        ..other(label, &[])
    }
}

fn other(label: &str, arguments: &[&str]) -> Choice {
    Choice {
        label: label.into(),
        arguments: arguments.iter().map(|&word| word.into()).collect(),
        is_default: false,
    }
}

fn texts(paths: &BTreeSet<RepoPath>) -> Vec<String> {
    paths.iter().map(RepoPath::to_string).collect()
}

/// The first few, and how many more there are.
fn some_of(items: impl IntoIterator<Item: ToString>) -> String {
    let mut items = items.into_iter();
    let shown: Vec<_> = items
        .by_ref()
        .take(NAMES_SHOWN)
        .map(|item| item.to_string())
        .collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
