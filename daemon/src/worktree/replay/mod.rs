//! Replays some spans of a worktree's past on an earlier snapshot, and so makes one without the changes in between.
//! It changes no worktree, and does not know whose the spans are. Here "the rest" is all that is not replayed.
//!
//! For a span from X to Y, each file becomes the three-way merge of the state so far and Y, over X. If HEAD moved,
//! the state's HEAD becomes Y's, with all that its commit holds.

mod files;
mod renames;
mod span;
mod state;
mod version;
mod workbench;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub(crate) use span::{Span, after_move};

use self::state::State;
use self::version::{Commits, Version};
use self::workbench::{Merged, Workbench, is_submodule};
use super::snapshot::Snapshot;
use super::snapshot::Survey;
use crate::error::Result;
use crate::git::{Git, Head, ObjectId, RefName, RepoPath};
use crate::store::{Side, Store};

pub(crate) struct Replay<'a> {
    git: &'a Git,
    state: State<'a>,
    workbench: Workbench<'a>,
    winner: Side,
    /// Where HEAD has been, each with the state's commit at the time. A switch away and back changes nothing.
    heads_left: Vec<(Head, ObjectId)>,
    /// The same for files, as after `git stash` and `git stash pop`.
    files_left: BTreeMap<RepoPath, Vec<Left>>,
    /// What the state had at each path before any span touched it.
    at_first: BTreeMap<RepoPath, Version>,
    conflicts: BTreeSet<RepoPath>,
    absorbed: BTreeSet<RepoPath>,
}

/// A version that held some of the rest's changes, and the same without them.
struct Left {
    actual: Version,
    ours: Version,
    /// It holds only on top of this.
    committed: Version,
    /// The span left the file clean, as `git stash` does.
    was_put_away: bool,
}

pub(crate) struct Replayed {
    pub(crate) snapshot: Snapshot,
    /// The uncommitted changes that the spans brought.
    pub(crate) changed: BTreeSet<RepoPath>,
    pub(crate) conflicts: BTreeSet<RepoPath>,
    /// Where a span's commits took in changes of the rest's, which therefore stay.
    pub(crate) absorbed: BTreeSet<RepoPath>,
    /// The branches that the spans switched away from while commits of the rest's were on them.
    pub(crate) branches_left: BTreeSet<RefName>,
}

/// What a span did with the rest's work.
pub(crate) struct Effect {
    /// It committed some that was not committed.
    pub(crate) commits_rests_work: bool,
    /// It built on the rest's commits, or left them behind on another branch.
    pub(crate) leaves_rests_commits: bool,
}

/// How a span moves the state's commit.
struct Landing {
    old: ObjectId,
    new: ObjectId,
    /// HEAD moved, and the state follows it to that very commit.
    is_followed: bool,
}

impl<'a> Replay<'a> {
    /// `spans` are all that will be applied. `winner` is `Ours` if the base's side of a conflict stays.
    pub(crate) fn new(
        git: &'a Git,
        store: &'a Store,
        scratch: PathBuf,
        now: &'a Survey,
        base: Snapshot,
        spans: &[&Span],
        winner: Side,
    ) -> Result<Self> {
        let ends = || spans.iter().flat_map(|span| [&span.from, &span.to]);
        let met = [&base]
            .into_iter()
            .chain(ends())
            .map(|snapshot| snapshot.head.commit.clone());
        let commits = Commits::read(git, met, now)?;

        let mut workbench = Workbench::new(git, store, scratch);
        for snapshot in ends().chain([&base]) {
            let staged = snapshot.staged.values().flatten();
            workbench
                .copies
                .extend(staged.filter_map(|it| Some((it.entry.id.clone(), it.copy?))));
        }
        for path in spans.iter().flat_map(|span| span.from.files.keys()) {
            let entry = commits
                .entry(&base.head.commit, path)
                .filter(|it| !it.is_submodule());
            workbench
                .likely
                .extend(entry.map(|entry| (path.clone(), entry)));
        }
        let state = State::new(base, commits);
        let (heads_left, files_left, at_first, conflicts, absorbed) = Default::default();
        Ok(Self {
            git,
            state,
            workbench,
            winner,
            heads_left,
            files_left,
            at_first,
            conflicts,
            absorbed,
        })
    }

    pub(crate) fn commit(&self) -> &ObjectId {
        &self.state.rest.head.commit
    }

    pub(crate) fn apply(&mut self, span: &Span) -> Result<Effect> {
        self.git.caller.check_cancelled()?;
        let landing = self.landing(span);
        let commits = &self.state.commits;
        let mut paths = span.listed();
        paths.extend(commits.changed(&span.from.head.commit, &span.to.head.commit));
        paths.extend(commits.changed(&landing.old, &landing.new));

        let mut effect = Effect {
            leaves_rests_commits: landing.is_followed && span.from.head.commit != landing.old,
            commits_rests_work: false,
        };
        let mut created = self.follow_renames(&mut paths, span, &landing);
        for path in paths {
            let ours = self.state.on_disk(&path);
            let Some(merged) = self.file_after(&path, &ours, span, &landing)? else {
                continue;
            };
            self.restage(&path, &ours, span, &landing)?;
            if landing.is_followed
                && self.is_absorbed(&path, &ours, &merged.version, span, &landing)?
            {
                effect.commits_rests_work |=
                    span.from.files.contains_key(&path) || path.is_within_any(&span.except);
                self.absorbed.insert(path.clone());
            }
            if merged.version.is_present() && !ours.is_present() {
                created.push(path.clone());
            }
            self.set(path, ours, merged, span);
        }

        if span.moves_head && span.from.head != span.to.head {
            self.state.rest.head = Head {
                commit: landing.new,
                branch: span.to.head.branch.clone(),
            };
        }
        self.state.follow_the_rest(span);
        for path in created {
            self.make_room_for(path);
        }
        Ok(effect)
    }

    fn landing(&mut self, span: &Span) -> Landing {
        let (from, to) = (&span.from.head, &span.to.head);
        let old = self.commit().clone();
        if span.moves_head && from != to && from.commit != old {
            self.heads_left.push((from.clone(), old.clone()));
        }
        if !span.moves_head || from.commit == to.commit {
            return Landing {
                new: old.clone(),
                old,
                is_followed: false,
            };
        }
        let returned = self.heads_left.iter().rfind(|(left, _)| left == to);
        let new = returned.map_or(&to.commit, |(_, commit)| commit).clone();
        Landing {
            is_followed: new == to.commit,
            old,
            new,
        }
    }

    fn set(&mut self, path: RepoPath, ours: Version, merged: Merged, span: &Span) {
        let actual = self.state.commits.on_disk(&span.from, &path);
        if !actual.is_like(&ours) && actual != Version::Uncaptured {
            let left = Left {
                actual,
                ours: ours.clone(),
                committed: self.state.committed(&path),
                was_put_away: !span.to.files.contains_key(&path)
                    && self.state.commits.on_disk(&span.to, &path) == self.state.committed(&path),
            };
            self.files_left.entry(path.clone()).or_default().push(left);
        }
        if merged.has_conflict {
            self.conflicts.insert(path.clone());
        } else if merged
            .version
            .is_like(&self.state.commits.on_disk(&span.to, &path))
        {
            self.conflicts.remove(&path);
        }
        if !merged.version.is_present() && self.state.intended.contains(&path) {
            self.state.unstage(&path);
        }
        self.at_first.entry(path.clone()).or_insert(ours);
        self.state.disk.insert(path, merged.version);
    }

    /// The rest may have turned a file into a folder, or a folder into a file, that the span then used.
    fn make_room_for(&mut self, path: RepoPath) {
        let in_the_way = self.state.in_the_way(&path, State::on_disk);
        if in_the_way.is_empty() {
            return;
        }
        let stays = self.winner == Side::Theirs || self.state.committed(&path).is_present();
        for loser in if stays { in_the_way } else { vec![path] } {
            self.state.unstage(&loser);
            self.state.disk.insert(loser.clone(), Version::ABSENT);
            self.conflicts.insert(loser);
        }
    }

    /// Whether the worktree had, at that snapshot, changes of the rest's that were in no commit.
    pub(crate) fn has_uncommitted_rest(&self, actual: &Snapshot) -> bool {
        let state = &self.state;
        for (path, content) in &actual.files {
            let ours = state.on_disk(path);
            if ours != Version::Uncaptured && !ours.is_like(&Version::Raw(content.clone())) {
                return true;
            }
        }
        let is_undone = |(path, ours): (&RepoPath, &Version)| {
            let actual = state.commits.on_disk(actual, path);
            let is_known = ![ours, &actual].contains(&&Version::Uncaptured) && !is_submodule(ours);
            is_known && !ours.is_like(&actual)
        };
        actual.head.commit == *self.commit() && state.disk.iter().any(is_undone)
    }

    /// Forgets what the spans so far have brought: the state is the new base.
    pub(crate) fn begin_again(&mut self) {
        self.at_first.clear();
        self.conflicts.clear();
        self.absorbed.clear();
        self.files_left.clear();
        self.heads_left.clear();
    }

    pub(crate) fn finish(mut self) -> Result<Replayed> {
        let left = self
            .heads_left
            .into_iter()
            .filter_map(|(head, _)| head.branch);
        let branches_left = left
            .filter(|branch| self.state.rest.head.branch.as_ref() != Some(branch))
            .collect();
        let mut changed = BTreeSet::new();
        for (path, at_first) in self.at_first {
            // Uncommitted work that a span put away is not the rest's for having been brought back by it.
            let was_put_away = self
                .state
                .on_disk(&path)
                .is_like(&self.state.committed(&path));
            if was_put_away
                && matches!(&at_first, Version::Raw(content) if content.is_present())
                && self.state.commits.now(&path) == at_first
            {
                self.state.disk.insert(path.clone(), at_first.clone());
            }
            let at_last = self.state.on_disk(&path);
            let is_known = at_last != Version::Uncaptured;
            if is_known
                && !at_last.is_like(&at_first)
                && !at_last.is_like(&self.state.committed(&path))
            {
                changed.insert(path);
            }
        }
        Ok(Replayed {
            snapshot: self.state.into_snapshot(&mut self.workbench)?,
            changed,
            conflicts: self.conflicts,
            absorbed: self.absorbed,
            branches_left,
        })
    }
}
