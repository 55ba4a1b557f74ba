//! The whole worktree, minus some steps.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use bstr::ByteSlice;
use jiff::Timestamp;

use super::carry::Ancestor;
use super::commit::{Ancestors, HeadMove, Landing};
use super::file::{self, Author, Edit, Fate, History, Merges};
use super::ignored::is_changed_since_ignored;
use super::touches::{Touch, touches};
use crate::error::Result;
use crate::git::{Git, Head, ObjectId, RefName, RepoPath};
use crate::store::Side;
use crate::tasks::steps::{Interval, Owner};
use crate::worktree::{Merged, Merger, MovePlan, Snapshot, SnapshotBuilder, Version};

const LARGEST_COMPARED: usize = 8 << 20;

pub(crate) struct Options<'a> {
    /// Whether that path's change in that interval is to be subtracted.
    pub(crate) goes: &'a dyn Fn(&Interval, &RepoPath, Owner) -> bool,
    /// The same for what the interval did to flags, folders and uncaptured paths.
    pub(crate) rest_goes: &'a dyn Fn(&Interval) -> bool,
    /// `Theirs` if a step's start wins a conflict, and `Ours` if the present does.
    pub(crate) winner: Side,
}

impl Options<'_> {
    /// Takes back what is the task's.
    pub(crate) fn the_tasks(winner: Side) -> Self {
        Self {
            goes: &|_, _, owner| owner == Owner::Task,
            rest_goes: &|interval| interval.owns_the_rest,
            winner,
        }
    }
}

pub(crate) struct Subtraction {
    pub(crate) snapshot: Snapshot,
    pub(crate) outside: Outside,
    /// For each step's change to a path: the interval's place, and what became of it.
    pub(super) fates: BTreeMap<RepoPath, Vec<(usize, Fate)>>,
    /// The places of the intervals in which the task made commits.
    pub(super) committing: BTreeSet<usize>,
}

/// How the changes that were not subtracted fared.
#[derive(Default)]
pub(crate) struct Outside {
    /// Those that stay, and are in no commit.
    pub(crate) files: BTreeSet<RepoPath>,
    /// Those that are in the index, and were not on disk.
    pub(crate) staged: BTreeSet<RepoPath>,
    /// Those among `files` that may be the task's.
    pub(crate) in_doubt: BTreeSet<RepoPath>,
    /// The commit that outside commits were made on, if HEAD follows them.
    pub(crate) commits_after: Option<ObjectId>,
    /// Where they cannot be parted from the steps'.
    pub(crate) conflicts: BTreeSet<RepoPath>,
    /// The same for those made in a step's own turn, which go with it.
    pub(crate) aftermath: BTreeSet<RepoPath>,
    /// The task's changes that stay, as a commit of someone else's holds them.
    pub(crate) committed: BTreeSet<RepoPath>,
    /// Other branches, with commits of the task's on them.
    pub(crate) branches_left: BTreeSet<RefName>,
    /// The tip of others' commits that a step dropped, and that cannot go back on the branch.
    pub(crate) stranded: Option<ObjectId>,
    /// The tip of others' commits that a step may have dropped.
    pub(crate) dropped_in_doubt: Option<ObjectId>,
    /// What cannot be taken back in nested repositories.
    pub(crate) warnings: BTreeSet<String>,
}

impl Outside {
    pub(crate) fn paths(&self) -> BTreeSet<RepoPath> {
        &self.files | &self.conflicts
    }

    /// Those that a move would take away which does not spare them.
    pub(crate) fn taken_by(&self, plan: &MovePlan) -> BTreeSet<RepoPath> {
        let mut paths = &self.paths() & &plan.paths();
        paths.extend(
            self.staged
                .iter()
                .filter(|path| plan.restages(path))
                .cloned(),
        );
        paths
    }
}

/// Where the result stands, and over which commit each state is carried there.
struct Footing {
    head: Head,
    /// For both ends of each interval, and for the present. With none, nothing is carried.
    ancestors: Option<(Vec<[Ancestors; 2]>, Ancestors)>,
    pulling: BTreeSet<usize>,
    committing: BTreeSet<usize>,
}

impl Subtraction {
    /// Onto the commit that stays, which begins as that of `start`. What it holds is settled.
    pub(crate) fn settling(
        git: &Git,
        merger: &mut Merger,
        [start, present]: [&Snapshot; 2],
        intervals: &[&Interval],
        options: &Options,
    ) -> Result<Self> {
        let moves = head_moves(intervals);
        let heads = moves
            .iter()
            .flat_map(|it| [it.from, it.to])
            .chain([&start.head, &present.head]);
        let heads: Vec<_> = heads.collect();
        let elsewhere: BTreeSet<_> = heads
            .iter()
            .filter_map(|head| head.branch.as_ref())
            .filter(|it| present.head.branch.as_ref() != Some(it))
            .collect();
        let mut tips = if elsewhere.is_empty() {
            BTreeMap::new()
        } else {
            let on_remotes: Vec<_> = elsewhere
                .iter()
                .map(|branch| branch.on_any_remote())
                .collect();
            git.refs(elsewhere.into_iter().chain(&on_remotes))?
        };
        tips.extend(
            present
                .head
                .branch
                .clone()
                .map(|branch| (branch, present.head.commit.clone())),
        );
        let commits: HashSet<_> = heads.iter().map(|head| &head.commit).collect();
        let ancestry = git.ancestry(&commits.iter().copied().chain(tips.values()).collect())?;

        let landing = Landing::find(&start.head, &moves, &tips, &ancestry);
        let (of_ends, of_present) = landing.ancestors(&present.head);
        let all = of_ends.iter().flatten().chain([&of_present]);
        merger.meet_commits(all.flat_map(|it| &it.commits).chain([&landing.head.commit]))?;
        let footing = Footing {
            head: landing.head,
            ancestors: Some((of_ends, of_present)),
            pulling: landing.pulling,
            committing: landing.committing,
        };
        let mut result = footing.subtract(merger, present, intervals, options)?;
        let outside = &mut result.outside;
        outside.branches_left = landing.branches_left;
        outside.stranded = landing.stranded;
        outside.dropped_in_doubt = landing.dropped_in_doubt;
        outside.commits_after =
            Some(start.head.commit.clone()).filter(|it| *it != footing.head.commit);
        // What was put away and brought back again is no change.
        outside.files.retain(|path| {
            !merger
                .on_disk(&result.snapshot, path)
                .is_like(&merger.on_disk(start, path))
        });
        outside.in_doubt.retain(|path| outside.files.contains(path));
        Ok(result)
    }

    /// On that HEAD, whatever its commit holds.
    pub(crate) fn on(
        head: Head,
        merger: &mut Merger,
        present: &Snapshot,
        intervals: &[&Interval],
        options: &Options,
    ) -> Result<Self> {
        merger.meet_commits([&head.commit])?;
        let footing = Footing {
            head,
            ancestors: None,
            pulling: BTreeSet::new(),
            committing: BTreeSet::new(),
        };
        footing.subtract(merger, present, intervals, options)
    }

    /// Each step's change that the commit which stays holds whole, by the step's start.
    pub(super) fn settled(&self, intervals: &[&Interval]) -> BTreeSet<(Timestamp, &RepoPath)> {
        let all = self
            .fates
            .iter()
            .flat_map(|(path, fates)| fates.iter().map(move |it| (path, it)));
        let settled = all.filter(|(_, (_, fate))| !fate.goes);
        settled
            .map(|(path, (place, _))| (intervals[*place].times.start, path))
            .collect()
    }

    /// The turns of which some work goes.
    pub(crate) fn turns(&self, intervals: &[&Interval]) -> BTreeSet<u32> {
        let going = self.fates.values().flatten().filter(|(_, fate)| fate.goes);
        let places = going.map(|(place, _)| place).chain(&self.committing);
        places
            .filter_map(|&place| Some(intervals[place].step.as_ref()?.id.turn))
            .collect()
    }
}

/// Whether the task wrote that change, and did not just check it out. `commits` says whether the interval made commits.
pub(super) fn is_work(interval: &Interval, path: &RepoPath, commits: bool) -> bool {
    let (owner, change) = &interval.files[path];
    let is_listed = [&interval.span.from, &interval.span.to]
        .iter()
        .any(|end| end.files.contains_key(path));
    *owner == Owner::Task && change.is_seen_on_disk() && (is_listed || commits)
}

/// What those intervals' steps did to each path, without what others did in between: its version before, and after.
pub(crate) fn net_changes(
    merger: &mut Merger,
    intervals: &[&Interval],
) -> Result<BTreeMap<RepoPath, [Version; 2]>> {
    let mut changes = BTreeMap::new();
    for interval in intervals.iter().rev() {
        for path in interval.own_files() {
            let [start, end] = &interval.files[path].1.disk;
            let [before, _] = changes
                .entry(path.clone())
                .or_insert([end.clone(), end.clone()]);
            *before = merger
                .merge(path, before, [end, start], Side::Theirs)?
                .version;
        }
    }
    changes.retain(|_, [before, after]| !before.is_like(after));
    Ok(changes)
}

pub(super) fn head_moves<'a>(intervals: &[&'a Interval]) -> Vec<HeadMove<'a>> {
    let head_move = |interval: &&'a Interval| HeadMove {
        from: &interval.span.from.head,
        to: &interval.span.to.head,
        owner: interval.head,
        is_in_doubt: interval.may_have_moved_head(),
        seconds: match interval.times.is_empty() {
            true => i64::MIN..=interval.times.end.as_second(),
            false => interval.times.start.as_second()..=interval.times.end.as_second(),
        },
    };
    intervals.iter().map(head_move).collect()
}

impl Footing {
    fn subtract(
        &self,
        merger: &mut Merger,
        present: &Snapshot,
        intervals: &[&Interval],
        options: &Options,
    ) -> Result<Subtraction> {
        let mut touched = touches(intervals, options);
        if let Some((_, of_present)) = &self.ancestors
            && let Some(ancestor) = of_present.commits.first()
        {
            for path in merger.differing(ancestor, &self.head.commit) {
                touched.entry(path).or_default();
            }
        }
        let mut histories = Vec::new();
        for (path, touches) in &touched {
            let history = self.history(path, touches, merger, present, intervals)?;
            let is_carried = history.ancestor.version != history.stays;
            let first_step = history
                .edits
                .iter()
                .find(|edit| edit.author == Author::Step);
            if let Some(step) =
                first_step.filter(|_| touches.iter().any(|it| it.author != Author::Step))
            {
                merger.expect(path, &step.change.disk[0]);
            }
            if is_carried || first_step.is_some() {
                histories.push((path, history));
            }
        }

        let mut built = SnapshotBuilder::new(present, self.head.clone(), merger);
        let (mut outside, mut fates, mut restored) =
            (Outside::default(), BTreeMap::new(), Vec::new());
        for (path, history) in histories {
            let mut outcome =
                file::subtract(&mut OnePath { merger, path }, &history, options.winner)?;
            if history.on_disk == Version::Uncaptured
                && outcome.on_disk.is_present()
                && is_changed_since_ignored(path, present, intervals, options, merger)
            {
                outcome.on_disk = merger.capture(path)?;
                outside.files.insert(path.clone());
            }
            match outcome.conflict {
                Some(Author::Other) => drop(outside.conflicts.insert(path.clone())),
                Some(_) => drop(outside.aftermath.insert(path.clone())),
                None => {}
            }
            let steps = touched[path].iter().filter(|it| it.author == Author::Step);
            let of_its_work = |(touch, mut fate): (&Touch, Fate)| {
                let is_work = is_work(
                    intervals[touch.place],
                    touch.name,
                    self.committing.contains(&touch.place),
                );
                fate.is_committed &= is_work && !self.pulling.contains(&touch.place);
                (touch.place, fate)
            };
            let steps: Vec<_> = steps.zip(outcome.steps).map(of_its_work).collect();
            if steps.iter().any(|(_, fate)| fate.is_committed) {
                outside.committed.insert(path.clone());
            }
            fates.insert(path.clone(), steps);
            if outcome.on_disk.is_present() && !history.on_disk.is_present() {
                restored.push(path);
            }
            let is_as_it_is = outcome.on_disk.is_like(&history.on_disk);
            built.set(
                path,
                if is_as_it_is {
                    history.on_disk
                } else {
                    outcome.on_disk
                },
                outcome.in_index,
            );
        }
        for path in restored {
            make_room_for(
                path,
                &mut built,
                merger,
                options.winner,
                &mut outside.conflicts,
            );
        }
        for interval in intervals.iter().rev().filter(|it| (options.rest_goes)(it)) {
            built.take_back_the_rest(&interval.span);
        }

        for (path, touches) in &touched {
            let is_only_staged = |touch: &Touch| {
                let change = &intervals[touch.place].files[touch.name].1;
                touch.author != Author::Step
                    && change.stages
                    && !change.index[1].is_like(&change.disk[1])
            };
            if touches.iter().any(is_only_staged) && built.is_staged(path, merger) {
                outside.staged.insert(path.clone());
            }
            let is_uncommitted = !built
                .on_disk(path, merger)
                .is_like(&built.committed(path, merger));
            for Touch { place, name, .. } in touches
                .iter()
                .filter(|it| is_uncommitted && it.author != Author::Step)
            {
                let (owner, change) = &intervals[*place].files[*name];
                if merger.is_changed(path, change)? {
                    outside.files.insert(path.clone());
                    outside
                        .in_doubt
                        .extend((*owner == Owner::InDoubt).then(|| path.clone()));
                }
            }
        }
        Ok(Subtraction {
            snapshot: built.finish(merger)?,
            outside,
            fates,
            committing: self.committing.clone(),
        })
    }

    fn history(
        &self,
        path: &RepoPath,
        touches: &[Touch],
        merger: &mut Merger,
        present: &Snapshot,
        intervals: &[&Interval],
    ) -> Result<History<Version>> {
        let stays = merger.committed(Some(&self.head.commit), path);
        let mut ancestor = |ancestors: Option<&Ancestors>| {
            let Some(ancestors) = ancestors else {
                return Ok(Ancestor::exactly(stays.clone()));
            };
            let commits = ancestors.commits.iter();
            let versions: Vec<_> = commits.map(|it| merger.committed(Some(it), path)).collect();
            let (shared, later) = versions.split_first().unwrap_or((&Version::ABSENT, &[]));
            let merges = &mut OnePath { merger, path };
            Ancestor::find(merges, shared, later, &stays, ancestors.is_after_reset)
        };
        let (of_ends, of_present) = self.ancestors.as_ref().map(|it| (&it.0, &it.1)).unzip();
        let edit = |touch: &Touch| {
            let interval = intervals[touch.place];
            let [from, to] = [0, 1].map(|end| of_ends.map(|it| &it[touch.place][end]));
            Ok(Edit {
                author: touch.author,
                is_taken_back: interval.is_taken_back,
                change: interval.files[touch.name].1.clone(),
                ancestors: [ancestor(from)?, ancestor(to)?],
                made_staying_commit: self.committing.contains(&touch.place)
                    && to.is_some_and(|it| {
                        it.commits.first() == Some(&interval.span.to.head.commit)
                    }),
            })
        };
        Ok(History {
            edits: touches.iter().map(edit).collect::<Result<_>>()?,
            ancestor: ancestor(of_present)?,
            stays,
            on_disk: merger.on_disk(present, path),
            in_index: merger.in_index(present, path),
        })
    }
}

/// A step may have turned a file into a folder, or a folder into a file, that someone else then used.
fn make_room_for(
    path: &RepoPath,
    built: &mut SnapshotBuilder,
    merger: &Merger,
    winner: Side,
    conflicts: &mut BTreeSet<RepoPath>,
) {
    let in_the_way = built.in_the_way(path, merger);
    if in_the_way.is_empty() {
        return;
    }
    let losers = if winner == Side::Theirs {
        in_the_way.clone()
    } else {
        vec![path.clone()]
    };
    for loser in losers {
        built.set(&loser, Version::ABSENT, built.committed(&loser, merger));
    }
    conflicts.extend(in_the_way);
}

struct OnePath<'a, 'b> {
    merger: &'a mut Merger<'b>,
    path: &'a RepoPath,
}

impl Merges for OnePath<'_, '_> {
    type Version = Version;

    fn is_like(one: &Version, other: &Version) -> bool {
        one.is_like(other)
    }

    fn merge(&mut self, ours: &Version, change: [&Version; 2], winner: Side) -> Result<Merged> {
        self.merger.merge(self.path, ours, change, winner)
    }

    fn may_have_lines_of(
        &mut self,
        version: &Version,
        [start, end]: &[Version; 2],
    ) -> Result<bool> {
        if !end.is_present() {
            return Ok(false);
        }
        let mut bytes = |version: &Version| match version.is_present() {
            true => self.merger.bytes(self.path, version, LARGEST_COMPARED),
            false => Ok(Some(Vec::new())),
        };
        let (Some(text), Some(start), Some(end)) = (bytes(version)?, bytes(start)?, bytes(end)?)
        else {
            return Ok(true);
        };
        // Nobody has edited a few lines of a binary file.
        if end.contains(&0) {
            return Ok(false);
        }
        let [text, start, end] = [&text, &start, &end].map(|it| it.lines().collect::<HashSet<_>>());
        // Anyone's code has blank lines and brackets.
        let added = end
            .difference(&start)
            .filter(|line| line.chars().any(char::is_alphanumeric));
        let (there, gone): (Vec<&[u8]>, Vec<_>) = added.partition(|line| text.contains(*line));
        Ok(!there.is_empty() && there.len() >= gone.len())
    }
}
