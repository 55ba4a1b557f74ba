//! What each turn's steps changed, line by line, for a packet or a rewind's lessons.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::standing::standing_times;
use super::subtraction::net_changes;
use crate::error::Result;
use crate::git::RepoPath;
use crate::packet::{FileDiff, MOST_TURNS_DIFFED};
use crate::tasks::records::move_record::{MoveKind, MoveRecord};
use crate::tasks::records::task::TaskId;
use crate::tasks::sessions::briefing::standing_moves;
use crate::tasks::steps::Interval;
use crate::worktree::{Merger, Version, Worktree};

/// Of one turn. The others are only named.
const MOST_FILES_DIFFED: usize = 30;
const LARGEST_DIFFED: usize = 1 << 20;

/// Steps that follow each other in one turn, and that all still stand or were all taken back.
pub(crate) struct Stretch {
    pub(crate) turn: u32,
    pub(crate) began: Timestamp,
    pub(crate) was_undone: bool,
    pub(crate) files: Vec<ChangedPath>,
}

pub(crate) struct ChangedPath {
    pub(crate) path: RepoPath,
    pub(crate) diff: FileDiff,
    /// Some of the change is not settled.
    pub(crate) goes: bool,
}

/// The work that rewinds and reverts have taken back.
#[derive(Default)]
pub(crate) struct Undone(Vec<MoveRecord>);

impl Undone {
    pub(crate) fn since(
        time: Timestamp,
        worktree: &Worktree,
        task: &Option<TaskId>,
    ) -> Result<Self> {
        let (mut undone, mut rewound) = (Self::default(), Self::default());
        for moved in standing_moves(worktree, time)? {
            // A rewind goes to a time when the moves after it had not been made.
            if moved.note.task != *task || rewound.covers(moved.backup.id.time()) {
                continue;
            }
            if matches!(moved.note.kind, MoveKind::Rewind) {
                rewound.0.push(moved.note.clone());
            }
            undone.0.push(moved.note);
        }
        Ok(undone)
    }

    pub(crate) fn covers(&self, time: Timestamp) -> bool {
        self.covering(time).next().is_some()
    }

    /// Those of which nothing was left in place, and those that an undo has passed over.
    pub(crate) fn mark(&self, intervals: &mut [Interval]) {
        let stands = standing_times(intervals, Timestamp::MIN);
        for interval in intervals {
            let takes_all = |moved: &MoveRecord| {
                let mut files = interval.own_files();
                !files.any(|path| path.is_within_any(&moved.left_work_in))
            };
            interval.is_taken_back = !stands.contains(&interval.times)
                || self.covering(interval.times.start).any(takes_all);
        }
    }

    fn covering(&self, time: Timestamp) -> impl Iterator<Item = &MoveRecord> {
        let moves = self.0.iter();
        moves.filter(move |it| it.took_back.iter().any(|range| range.contains(&time)))
    }
}

/// Oldest first. Work from before `diffed_from` is only named.
pub(crate) fn stretches(
    merger: &mut Merger,
    intervals: &[&Interval],
    diffed_from: Timestamp,
    is_undone: impl Fn(&Interval) -> bool,
    goes: impl Fn(&Interval, &RepoPath) -> bool,
) -> Vec<Stretch> {
    let steps = intervals
        .iter()
        .filter_map(|it| Some(((it.step.as_ref()?.id.turn, is_undone(it)), *it)));
    let steps: Vec<_> = steps.collect();
    let groups: Vec<_> = steps.chunk_by(|one, other| one.0 == other.0).collect();
    let recent = groups[groups.len().saturating_sub(MOST_TURNS_DIFFED)..].first();
    let diffed_from = recent.map_or(diffed_from, |group| group[0].1.times.start.max(diffed_from));
    // Git is then asked once for all the files that were clean.
    for (_, interval) in steps.iter().filter(|(_, it)| it.times.start >= diffed_from) {
        for path in interval.own_files().take(MOST_FILES_DIFFED) {
            interval.files[path]
                .1
                .disk
                .iter()
                .for_each(|version| merger.expect(path, version));
        }
    }
    let stretch = |group: &[((u32, bool), &Interval)]| {
        let ((turn, was_undone), first) = group[0];
        let own: Vec<&Interval> = group.iter().map(|(_, interval)| *interval).collect();
        let touched = || {
            own.iter()
                .flat_map(|it| it.own_files().map(move |path| (*it, path)))
        };
        let going: BTreeSet<_> = touched()
            .filter(|(it, path)| goes(it, path))
            .map(|(_, path)| path)
            .collect();
        // A diff that cannot be had must not stop a move.
        let net = (first.times.start >= diffed_from)
            .then(|| net_changes(merger, &own).ok())
            .flatten();
        let mut paths: BTreeSet<&RepoPath> = touched().map(|(_, path)| path).collect();
        paths.retain(|path| net.as_ref().is_none_or(|net| net.contains_key(*path)));
        let file = |(at, path): (usize, &RepoPath)| {
            let ends = net
                .as_ref()
                .filter(|_| at < MOST_FILES_DIFFED)
                .map(|net| &net[path]);
            let diff = ends.and_then(|ends| diff(merger, path, ends));
            ChangedPath {
                path: path.clone(),
                diff: diff.unwrap_or_else(|| FileDiff::named(&path.to_string())),
                goes: going.contains(path),
            }
        };
        Stretch {
            turn,
            began: first.times.start,
            was_undone,
            files: paths.into_iter().enumerate().map(file).collect(),
        }
    };
    groups.into_iter().map(stretch).collect()
}

fn diff(merger: &mut Merger, path: &RepoPath, [before, after]: &[Version; 2]) -> Option<FileDiff> {
    if merger.is_private(before) || merger.is_private(after) {
        return None;
    }
    let mut bytes = |version: &Version| match *version == Version::ABSENT {
        true => Some(Vec::new()),
        false => merger.bytes(path, version, LARGEST_DIFFED).ok()?,
    };
    Some(FileDiff::between(
        &path.to_string(),
        &bytes(before)?,
        &bytes(after)?,
    ))
}
