//! The attempt's edits that a restart does not take back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use jiff::Timestamp;
use pi_refactor_protocol::LeftInPlace;

use crate::git::RepoPath;
use crate::tasks::steps::{Place, Transcript};
use crate::worktree::{MovePlan, Uncaptured};

/// What is written here is nobody's work, unless the worktree itself is here.
const SCRATCH_FOLDERS: [&str; 7] = [
    "/dev",
    "/proc",
    "/tmp",
    "/var/tmp",
    "/var/folders",
    "/private/tmp",
    "/private/var",
];

/// `committed` are those that others' commits hold. Edits before `since` are an earlier task's.
pub(super) fn remaining_edits(
    plan: &MovePlan,
    transcript: &Transcript,
    committed: &BTreeSet<RepoPath>,
    since: Option<Timestamp>,
    root: &Path,
) -> Vec<LeftInPlace> {
    let moved: BTreeSet<_> = plan.files().map(|(path, _)| path).collect();
    let mut remaining = BTreeMap::new();
    for edit in &transcript.edits {
        if edit
            .time
            .zip(since)
            .is_some_and(|(time, since)| time < since)
        {
            continue;
        }
        let (name, file, reason) = match &edit.place {
            Place::Here(path) if !moved.contains(path) => (
                path.to_string(),
                path.under(root),
                reason_to_stay(path, plan, root),
            ),
            Place::Elsewhere(file) if !is_scratch(file, root) => (
                file.display().to_string(),
                file.clone(),
                Some("outside the worktree"),
            ),
            _ => continue,
        };
        // What a command writes is a guess, which holds only if the file is there.
        if let Some(reason) = reason
            && (edit.is_certain || file.symlink_metadata().is_ok())
        {
            remaining.insert(name, reason);
        }
    }
    for path in committed {
        remaining.insert(path.to_string(), "in a commit that is not the task's");
    }
    let named = |(path, reason): (String, &str)| LeftInPlace {
        path,
        reason: reason.into(),
    };
    remaining.into_iter().map(named).collect()
}

fn reason_to_stay(path: &RepoPath, plan: &MovePlan, root: &Path) -> Option<&'static str> {
    if path
        .ancestors()
        .any(|folder| folder.join(".git").under(root).exists())
    {
        return Some("in another repository");
    }
    let mut snapshots = [&plan.now.snapshot, &plan.target.snapshot].into_iter();
    let (_, why) = snapshots.find_map(|snapshot| path.root_among(&snapshot.uncaptured))?;
    Some(match why {
        Uncaptured::Ignored => "ignored",
        Uncaptured::Oversized | Uncaptured::Crowded => "too large to capture",
        Uncaptured::Nested => "in another repository",
        Uncaptured::Special | Uncaptured::Unreadable => "not readable",
    })
}

fn is_scratch(file: &Path, root: &Path) -> bool {
    let Some(folder) = SCRATCH_FOLDERS
        .into_iter()
        .find(|folder| file.starts_with(folder))
    else {
        return false;
    };
    let is_beside_worktree = root
        .parent()
        .is_some_and(|parent| parent != Path::new(folder) && file.starts_with(parent));
    !(root.starts_with(folder) && is_beside_worktree)
}
