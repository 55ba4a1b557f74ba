//! The commit that stays. It follows each outside move of HEAD, less the task's own commits on top. A step moves it only
//! by bringing in others' commits, as a pull does.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use itertools::Itertools;

use crate::git::{Ancestor, Ancestry, Arrival, Head, ObjectId, RefName};
use crate::tasks::steps::HeadOwner;

/// What one interval did with HEAD.
pub(super) struct HeadMove<'a> {
    pub(super) from: &'a Head,
    pub(super) to: &'a Head,
    pub(super) owner: HeadOwner,
    /// If it counts as outside, it may be a step's all the same.
    pub(super) is_in_doubt: bool,
    /// In whole seconds, as git has its dates.
    pub(super) seconds: std::ops::RangeInclusive<i64>,
}

/// What to merge over, to carry a state onto the commit that stays.
#[derive(Clone)]
pub(super) struct Ancestors {
    /// Those under the state, oldest first. The one that stays has the first, and may hold the others' changes in another
    /// form, after a rebase, a squash or an amend. Empty if they share no history.
    pub(super) commits: Vec<ObjectId>,
    /// A step had taken the commit that stays off the branch.
    pub(super) is_after_reset: bool,
}

pub(super) struct Landing<'a> {
    pub(super) head: Head,
    /// The places of the moves that made commits of the task's.
    pub(super) committing: BTreeSet<usize>,
    /// And of those that brought in others' commits.
    pub(super) pulling: BTreeSet<usize>,
    /// Other branches that the user left with commits of the task's on them.
    pub(super) branches_left: BTreeSet<RefName>,
    /// Others' commits that a step took off the branch, and that cannot go back as it has moved on since.
    pub(super) stranded: Option<ObjectId>,
    /// Others' commits that left the branch, and nobody knows by whose doing.
    pub(super) dropped_in_doubt: Option<ObjectId>,
    ancestry: &'a Ancestry,
    moves: &'a [HeadMove<'a>],
    /// Where `head` was before each move, and after the last.
    earlier_heads: Vec<Head>,
    own: HashSet<&'a ObjectId>,
    /// The commits that HEAD has had, by what a rebase keeps of them.
    seen: HashMap<&'a [u8], Vec<&'a Ancestor>>,
}

impl<'a> Landing<'a> {
    /// `tips` are the branches as they are now, here and on the remotes.
    pub(super) fn find(
        start: &Head,
        moves: &'a [HeadMove<'a>],
        tips: &BTreeMap<RefName, ObjectId>,
        ancestry: &'a Ancestry,
    ) -> Self {
        let mut landing = Self {
            head: start.clone(),
            committing: BTreeSet::new(),
            pulling: BTreeSet::new(),
            branches_left: BTreeSet::new(),
            stranded: None,
            dropped_in_doubt: None,
            ancestry,
            moves,
            earlier_heads: Vec::new(),
            own: HashSet::new(),
            seen: HashMap::new(),
        };
        // A switch away and back changes nothing, whatever the steps had done to that branch.
        let mut left: Vec<(&Head, ObjectId)> = Vec::new();
        for (place, moved) in moves.iter().enumerate() {
            let HeadMove { from, to, .. } = *moved;
            landing.earlier_heads.push(landing.head.clone());
            if from == to {
                continue;
            }
            let new = ancestry.between(&from.commit, &to.commit);
            let is_the_tasks = match moved.owner {
                HeadOwner::Step | HeadOwner::Task => true,
                HeadOwner::StepIfAtMost(most) => new.len() <= most,
                HeadOwner::Outside => false,
            };
            if landing.note_own_commits(moved, &new, is_the_tasks) {
                landing.committing.insert(place);
            }
            if !is_the_tasks {
                if from.commit != landing.head.commit {
                    left.push((from, landing.head.commit.clone()));
                }
                let earlier = landing.head.commit.clone();
                let returned = left.iter().rfind(|(head, _)| *head == to);
                landing.head.commit = match returned {
                    Some((_, commit)) => commit.clone(),
                    None if from.commit == to.commit => landing.head.commit.clone(),
                    None => landing.without_own_commits(&to.commit),
                };
                let is_same_branch = [&from.branch, &to.branch] == [&landing.head.branch; 2];
                if is_same_branch && !ancestry.has(&landing.head.commit, &earlier) {
                    if !ancestry.has(&from.commit, &earlier) {
                        landing.stranded = Some(earlier);
                    } else if moved.is_in_doubt {
                        landing.dropped_in_doubt = Some(earlier);
                    }
                }
                landing.head.branch = to.branch.clone();
            } else if moved.owner != HeadOwner::Task && landing.follow_pull(to, tips) {
                landing.pulling.insert(place);
            }
        }
        landing.earlier_heads.push(landing.head.clone());
        landing.follow_branch(tips);
        let dropped = landing.dropped_in_doubt.take();
        landing.dropped_in_doubt =
            dropped.filter(|tip| !landing.has_copies_of(tip, &landing.head.commit));
        let left = left
            .into_iter()
            .filter(|(head, _)| landing.own.contains(&head.commit));
        let branches = left.filter_map(|(head, _)| head.branch.clone());
        landing.branches_left = branches
            .filter(|it| {
                tips.contains_key(it) && landing.head.branch.as_ref().is_some_and(|own| own != it)
            })
            .collect();
        landing
    }

    /// Whether the move made any.
    fn note_own_commits(
        &mut self,
        moved: &HeadMove,
        new: &[&'a Ancestor],
        is_the_tasks: bool,
    ) -> bool {
        for gone in self.ancestry.between(&moved.to.commit, &moved.from.commit) {
            self.seen.entry(&gone.identity).or_default().push(gone);
        }
        let has_reflog = self
            .ancestry
            .get(&moved.to.commit)
            .is_some_and(|it| it.arrival.is_some());
        let mut has_made_any = false;
        for commit in new {
            let mut earlier = self.seen.get(&commit.identity[..]).into_iter().flatten();
            // To come back to a commit is not to make it.
            if earlier.any(|it| it.id == commit.id) {
                continue;
            }
            let is_own = match self.originals_of(commit) {
                Some(originals) => originals.iter().all(|it| self.own.contains(&it.id)),
                None if is_the_tasks => {
                    let is_fresh = commit.committed >= *moved.seconds.start();
                    let only_joins_others = commit.parents.len() > 1
                        && !commit.parents.iter().any(|it| self.own.contains(it));
                    let is_own =
                        is_fresh && !only_joins_others && !(has_reflog && came_from_afar(commit));
                    has_made_any |= is_own;
                    is_own
                }
                None => false,
            };
            if is_own {
                self.own.insert(&commit.id);
            }
        }
        has_made_any
    }

    /// The commit that a rebase made this one from, in each of its forms. An amend or a cherry-pick is no rebase.
    fn originals_of(&self, commit: &Ancestor) -> Option<&[&'a Ancestor]> {
        let originals = self.seen.get(&commit.identity[..])?;
        let has_moved = originals.iter().any(|it| it.parents != commit.parents);
        (has_moved && commit.arrival != Some(Arrival::Made)).then_some(originals)
    }

    pub(super) fn without_own_commits(&self, tip: &ObjectId) -> ObjectId {
        let (mut newest, mut waiting, mut passed) = (None, vec![tip], HashSet::new());
        while let Some(id) = waiting.pop() {
            match self.ancestry.get(id).filter(|_| self.own.contains(id)) {
                Some(own) if passed.insert(id) => waiting.extend(own.parents.iter().rev()),
                Some(_) => {}
                None if newest.is_none_or(|other| {
                    other != id && self.ancestry.has(id, other) && !self.ancestry.has(other, id)
                }) =>
                {
                    newest = Some(id)
                }
                None => {}
            }
        }
        newest.unwrap_or(&self.head.commit).clone()
    }

    /// Follows a step that brought others' commits of the task's own branch, and lost none of those that were there.
    fn follow_pull(&mut self, to: &Head, tips: &BTreeMap<RefName, ObjectId>) -> bool {
        let (old, new) = (&self.head.commit, self.without_own_commits(&to.commit));
        let gained = self.ancestry.between(old, &new);
        let is_the_branch = |name: &RefName| {
            self.head
                .branch
                .as_ref()
                .is_some_and(|it| it == name || it.is_mirrored_by(name))
        };
        let is_on_the_branch = to.branch == self.head.branch
            || tips
                .iter()
                .any(|(name, tip)| is_the_branch(name) && self.ancestry.has(tip, &new));
        let is_followed = is_on_the_branch
            && gained.iter().any(|commit| came_from_afar(commit))
            && self.has_copies_of(old, &new);
        if is_followed {
            self.head.commit = new;
        }
        is_followed
    }

    /// Whether `new` has each commit of `old`, if only as a rebase's copy.
    fn has_copies_of(&self, old: &ObjectId, new: &ObjectId) -> bool {
        let gained = self.ancestry.between(old, new);
        let has_a_copy = |lost: &&Ancestor| gained.iter().any(|it| it.identity == lost.identity);
        self.ancestry.between(new, old).iter().all(has_a_copy)
    }

    /// While HEAD was elsewhere, the branch may have gained commits that no checkpoint saw. Others' stay on it.
    fn follow_branch(&mut self, tips: &BTreeMap<RefName, ObjectId>) {
        let branch = &self.head.branch;
        let Some(tip) = branch.as_ref().and_then(|branch| tips.get(branch)) else {
            return;
        };
        let mut heads = self.moves.iter().flat_map(|moved| [moved.from, moved.to]);
        let Some(last) = heads.rfind(|head| head.branch == *branch) else {
            return;
        };
        let unseen = self.ancestry.between(&last.commit, tip);
        if unseen.is_empty() {
            return;
        }
        for commit in unseen {
            let made_it = |moved: &HeadMove| {
                moved.owner == HeadOwner::Step && moved.seconds.contains(&commit.committed)
            };
            if commit.arrival.is_some() && !came_from_afar(commit) && self.moves.iter().any(made_it)
            {
                self.own.insert(&commit.id);
            }
        }
        let theirs = self.without_own_commits(tip);
        if !self.ancestry.has(&last.commit, &theirs) {
            self.head.commit = theirs;
        }
    }

    /// For both ends of each move, and for the present.
    pub(super) fn ancestors(&self, present: &Head) -> (Vec<[Ancestors; 2]>, Ancestors) {
        let mut known = HashMap::new();
        let mut at = |place: usize, head: &Head| {
            let (then, stays) = (&self.earlier_heads[place], &self.head);
            let stayed_then = then.commit == stays.commit && then.branch == head.branch;
            let find = || Ancestors {
                commits: self.commits_under(&head.commit),
                is_after_reset: stayed_then && !self.ancestry.has(&head.commit, &stays.commit),
            };
            let entry = known.entry((head.commit.clone(), stayed_then));
            entry.or_insert_with(find).clone()
        };
        let moves = self.moves.iter().enumerate();
        let ends = moves.map(|(place, it)| [at(place, it.from), at(place + 1, it.to)]);
        (ends.collect(), at(self.moves.len(), present))
    }

    fn commits_under(&self, commit: &ObjectId) -> Vec<ObjectId> {
        let (ancestry, stays) = (self.ancestry, &self.head.commit);
        let shared = ancestry.merge_base(commit, stays);
        let mut heads = self
            .moves
            .iter()
            .flat_map(|moved| [moved.from, moved.to])
            .filter(|head| head.commit == *commit);
        let is_another_branchs =
            heads.all(|head| head.branch.is_some() && head.branch != self.head.branch);
        let theirs = self.without_own_commits(commit);
        let has_diverged = shared != Some(stays) && !ancestry.has(stays, &theirs);
        // What another branch has of its own is no part of any step.
        if is_another_branchs && has_diverged {
            return vec![theirs];
        }
        let Some(shared) = shared.filter(|it| *it != stays) else {
            return shared.into_iter().cloned().collect();
        };
        let later = [&theirs, commit].into_iter();
        let later = later.filter(|it| ancestry.has(it, shared));
        [shared].into_iter().chain(later).dedup().cloned().collect()
    }

    pub(super) fn is_own(&self, commit: &ObjectId) -> bool {
        self.own.contains(commit)
    }
}

fn came_from_afar(commit: &Ancestor) -> bool {
    match commit.arrival {
        Some(Arrival::Made | Arrival::Rebased) => false,
        Some(Arrival::Pulled) => true,
        Some(Arrival::Visited) | None => commit.is_published,
    }
}
