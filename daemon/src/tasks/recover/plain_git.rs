//! The commands with which plain git recovers a backup. They move no branch and overwrite nothing.

use std::collections::BTreeSet;

use super::contents::Contents;
use crate::error::Result;
use crate::git::{Kind, Monitor, RepoPath, Untracked};
use crate::tasks::records::recorded::RecordedMove;
use crate::worktree::Snapshot;

const PATHS_NAMED_AT_MOST: usize = 50;

pub(super) fn commands(contents: &Contents) -> Vec<String> {
    let listed = contents.listed;
    let id = &listed.id;
    if listed.head.commit.is_null() || contents.git.kind != Kind::Repository {
        return Vec::new();
    }
    let mut commands = clearing_commands(contents)
        .unwrap_or_else(|| vec!["git stash --include-untracked".to_owned()]);
    commands.push(format!(
        "git switch --no-overwrite-ignore --create attempt-{id} {}",
        listed.head.commit
    ));
    if let Some(stash) = &listed.stash {
        commands.push(format!("git stash apply --index {stash}"));
    }
    let other_tips = listed.recorded.iter().flat_map(|it| it.backup.other_tips());
    for (tip, nth) in other_tips.zip(2..) {
        commands.push(format!("git branch attempt-{id}-{nth} {tip}"));
    }
    commands
}

/// They stash the present work, but for the untracked files that the backup's stash will not bring back. `None` if there
/// are no such files, or the others cannot be named in a line.
fn clearing_commands(contents: &Contents) -> Option<Vec<String>> {
    let untouched = untouched_files(contents).ok()?;
    let mut untracked = contents.git.status(Monitor::Off).ok()?.untracked;
    untracked.retain(|_, kind| *kind == Untracked::File);
    let (staying, going): (Vec<_>, Vec<_>) =
        untracked.keys().partition(|it| untouched.contains(*it));
    if staying.is_empty() || going.len() > PATHS_NAMED_AT_MOST {
        return None;
    }
    let mut commands = Vec::new();
    if !going.is_empty() {
        let paths: Vec<_> = going.into_iter().map(pathspec).collect::<Option<_>>()?;
        let paths = paths.join(" ");
        commands.push(format!("git stash push --include-untracked -- {paths}"));
    }
    commands.push("git stash".into());
    Some(commands)
}

/// Those that were untracked, and that the move left as they were.
fn untouched_files(contents: &Contents) -> Result<BTreeSet<RepoPath>> {
    let Some((RecordedMove { backup, .. }, worktree)) = contents.record else {
        return Ok(BTreeSet::new());
    };
    let snapshot = Snapshot::load(&worktree.store, backup.snapshot)?;
    let committed = contents.git.listing(&snapshot.head.commit)?;
    let is_tracked =
        |path: &RepoPath| committed.contains_key(path) || snapshot.staged.contains_key(path);
    let paths = snapshot.files.keys();
    let untouched = paths.filter(|path| !backup.files.contains_key(*path) && !is_tracked(path));
    Ok(untouched.cloned().collect())
}

/// `None` for a name that shells do not all quote alike.
fn pathspec(path: &RepoPath) -> Option<String> {
    let name = str::from_utf8(path.as_bytes()).ok()?;
    let is_plain = !name.contains(|it: char| it.is_control() || "'\\".contains(it));
    is_plain.then(|| format!("':(top,literal){name}'"))
}
