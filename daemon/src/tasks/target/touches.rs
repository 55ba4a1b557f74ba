//! The intervals that changed each file, through any rename.

use std::collections::BTreeMap;

use super::file::Author;
use super::subtraction::Options;
use crate::git::RepoPath;
use crate::tasks::steps::{Interval, Owner};
use crate::worktree::Version;

/// One interval's change to a file, under the name that it had then.
pub(super) struct Touch<'a> {
    pub(super) place: usize,
    pub(super) name: &'a RepoPath,
    pub(super) author: Author,
}

/// By each file's present name, oldest first.
pub(super) fn touches<'a>(
    intervals: &[&'a Interval],
    options: &Options,
) -> BTreeMap<RepoPath, Vec<Touch<'a>>> {
    let mut touched: BTreeMap<RepoPath, Vec<Touch>> = BTreeMap::new();
    for (place, interval) in intervals.iter().enumerate() {
        let goes = |path: &RepoPath| (options.goes)(interval, path, interval.files[path].0);
        let has_steps = |path: &RepoPath| {
            touched
                .get(path)
                .is_some_and(|all| all.iter().any(|it| it.author == Author::Step))
        };
        // A file that a step made is the user's once they have put it somewhere.
        let was_there = |path: &RepoPath| {
            let first = touched
                .get(path)
                .and_then(|all| all.iter().find(|it| it.author == Author::Step));
            first.is_some_and(|step| intervals[step.place].files[step.name].1.disk[0].is_present())
        };
        let renamed = renames(
            interval,
            |old| !goes(old) && was_there(old),
            |new| !goes(new) && !has_steps(new),
        );
        for (old, new) in renamed {
            let earlier = touched.remove(old).unwrap_or_default();
            touched.insert(new.clone(), earlier);
        }
        for (name, (owner, _)) in &interval.files {
            let earlier = touched.entry(name.clone()).or_default();
            let last_step = || earlier.iter().rfind(|it| it.author == Author::Step);
            let is_in_its_turn =
                |step: &Touch| intervals[step.place].turn_began == interval.turn_began;
            let author = if goes(name) {
                Author::Step
            } else if *owner != Owner::Task
                && interval.turn_began.is_some()
                && last_step().is_some_and(is_in_its_turn)
            {
                Author::Aftermath
            } else {
                Author::Other
            };
            earlier.push(Touch {
                place,
                name,
                author,
            });
        }
    }
    touched
}

/// The old and the new name of each file that was only renamed. It must not take the steps' changes along.
fn renames(
    interval: &Interval,
    may_be_old: impl Fn(&RepoPath) -> bool,
    may_be_new: impl Fn(&RepoPath) -> bool,
) -> Vec<(&RepoPath, &RepoPath)> {
    let on_disk = || {
        interval
            .files
            .iter()
            .map(|(path, (_, change))| (path, &change.disk))
    };
    let mut pairs: Vec<(_, &RepoPath)> = Vec::new();
    for (old, [content, _]) in
        on_disk().filter(|(path, [_, after])| *after == Version::ABSENT && may_be_old(path))
    {
        // Empty files are all alike.
        let is_empty = matches!(content, Version::Raw(raw) if raw.size() == 0);
        let mut same = on_disk()
            .filter(|(_, [before, after])| *before == Version::ABSENT && after.is_like(content));
        let is_free =
            |path: &RepoPath| may_be_new(path) && pairs.iter().all(|(_, taken)| *taken != path);
        if let Some((new, _)) = same.find(|(path, _)| !is_empty && is_free(path)) {
            pairs.push((old, new));
        }
    }
    pairs
}
