//! The commits around some tips, read at once, so that questions about them need no more git.

use std::collections::{HashMap, HashSet};

use bstr::ByteSlice;

use super::{Git, ObjectId, unexpected_output};
use crate::error::Result;

/// Tips that share no history would have all of it read.
const MOST_COMMITS: &str = "--max-count=100000";
const MOST_REFLOG_ENTRIES: &str = "--max-count=10000";

#[derive(Default)]
pub(crate) struct Ancestry {
    /// Each before its parents. What lies under the floor is left out.
    commits: Vec<Ancestor>,
    places: HashMap<ObjectId, usize>,
    /// The newest commit that all the tips share.
    floor: Option<ObjectId>,
}

pub(crate) struct Ancestor {
    pub(crate) id: ObjectId,
    pub(crate) parents: Vec<ObjectId>,
    /// In seconds.
    pub(crate) committed: i64,
    /// Its author, their date and its subject, which a rebase keeps.
    pub(crate) identity: Vec<u8>,
    /// A remote-tracking ref has it.
    pub(crate) is_published: bool,
    /// How HEAD first came to it, if the reflog knows.
    pub(crate) arrival: Option<Arrival>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arrival {
    /// It was made here, by a commit, a merge, a cherry-pick or the like.
    Made,
    /// It was made here, by a rebase.
    Rebased,
    Pulled,
    /// By a switch, a reset or a fast-forward.
    Visited,
}

impl Git {
    pub(crate) fn ancestry(&self, tips: &HashSet<&ObjectId>) -> Result<Ancestry> {
        let born: Vec<&str> = tips
            .iter()
            .filter(|tip| !tip.is_null())
            .map(|tip| tip.as_str())
            .collect();
        if tips.len() < 2 {
            return Ok(Ancestry::default());
        }
        let mut floor = None;
        if born.len() == tips.len() {
            let shared = self
                .command("merge-base")
                .arg("--octopus")
                .args(&born)
                .query()?;
            floor = shared.and_then(|output| ObjectId::parse(output.trim()));
        }
        let mut range = born.join("\n") + "\n";
        range.extend(floor.iter().map(|floor| format!("{floor}^!\n")));
        let list = || {
            self.command("rev-list")
                .args([MOST_COMMITS, "--stdin"])
                .input(range.clone())
        };
        let format = [
            "--topo-order",
            "--no-commit-header",
            "--format=%H %ct %P%x00%ae %at %s",
        ];
        let (listed, unpublished) = (
            list().args(format).run()?,
            list().args(["--not", "--remotes"]).run()?,
        );
        let unpublished: HashSet<_> = unpublished.lines().filter_map(ObjectId::parse).collect();
        let arrivals = self.arrivals()?;

        let mut commits = Vec::new();
        for line in listed.lines() {
            let mut commit = parse(line).ok_or_else(|| unexpected_output("rev-list"))?;
            commit.is_published = !unpublished.contains(&commit.id);
            commit.arrival = arrivals.get(&commit.id).copied();
            commits.push(commit);
        }
        Ok(Ancestry::new(commits, floor))
    }

    /// Empty where there is no reflog, or HEAD has no commit.
    fn arrivals(&self) -> Result<HashMap<ObjectId, Arrival>> {
        let log = self
            .command("log")
            .args(["--walk-reflogs", MOST_REFLOG_ENTRIES]);
        let log = log
            .args(["--no-show-signature", "--format=%H %gs", "HEAD", "--"])
            .output()?;
        let entry = |line: &[u8]| {
            let (id, reason) = line.split_once_str(" ")?;
            Some((ObjectId::parse(id)?, Arrival::of(&reason.to_str_lossy())))
        };
        // The oldest entry comes last, and wins.
        Ok(log.stdout.lines().filter_map(entry).collect())
    }
}

fn parse(line: &[u8]) -> Option<Ancestor> {
    let (ids, identity) = line.split_once_str("\0")?;
    let mut fields = ids.fields();
    Some(Ancestor {
        id: ObjectId::parse(fields.next()?)?,
        committed: fields.next()?.to_str().ok()?.parse().unwrap_or_default(),
        parents: fields.filter_map(ObjectId::parse).collect(),
        identity: identity.into(),
        is_published: false,
        arrival: None,
    })
}

impl Arrival {
    fn of(reason: &str) -> Self {
        let (action, detail) = reason.split_once(": ").unwrap_or((reason, ""));
        let verb = action.split(' ').next().unwrap_or_default();
        let is_found = action.ends_with("(start)") || detail.eq_ignore_ascii_case("fast-forward");
        match verb {
            "pull" if is_found => Self::Pulled,
            "pull" if action.ends_with(')') => Self::Rebased,
            "checkout" | "reset" | "clone" | "" => Self::Visited,
            _ if is_found => Self::Visited,
            "rebase" => Self::Rebased,
            _ => Self::Made,
        }
    }
}

impl Ancestry {
    pub(crate) fn new(commits: Vec<Ancestor>, floor: Option<ObjectId>) -> Self {
        let places = commits
            .iter()
            .enumerate()
            .map(|(place, it)| (it.id.clone(), place));
        Self {
            places: places.collect(),
            commits,
            floor,
        }
    }

    pub(crate) fn get(&self, id: &ObjectId) -> Option<&Ancestor> {
        Some(&self.commits[*self.places.get(id)?])
    }

    /// For each of the commits, whether `tip` has it.
    fn reached_from(&self, tip: &ObjectId) -> Vec<bool> {
        let mut reached = vec![false; self.commits.len()];
        let mut waiting = vec![tip];
        while let Some(id) = waiting.pop() {
            if let Some(&place) = self.places.get(id).filter(|place| !reached[**place]) {
                reached[place] = true;
                waiting.extend(&self.commits[place].parents);
            }
        }
        reached
    }

    /// The commits that `tip` has and `base` lacks, each after its parents.
    pub(crate) fn between(&self, base: &ObjectId, tip: &ObjectId) -> Vec<&Ancestor> {
        let (old, new) = (self.reached_from(base), self.reached_from(tip));
        let places = (0..self.commits.len())
            .rev()
            .filter(|&at| new[at] && !old[at]);
        places.map(|at| &self.commits[at]).collect()
    }

    pub(crate) fn has(&self, tip: &ObjectId, commit: &ObjectId) -> bool {
        self.between(tip, commit).is_empty()
    }

    /// `None` if they share no history.
    pub(crate) fn merge_base<'a>(
        &'a self,
        one: &'a ObjectId,
        other: &ObjectId,
    ) -> Option<&'a ObjectId> {
        if one == other {
            return Some(one);
        }
        let (ones, others) = (self.reached_from(one), self.reached_from(other));
        let shared = (0..self.commits.len()).find(|&at| ones[at] && others[at]);
        shared
            .map(|at| &self.commits[at].id)
            .or(self.floor.as_ref())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch_repository::ScratchRepository;

    #[test]
    fn it_answers_as_git_does_and_knows_how_head_came_to_each_commit() {
        let repository = ScratchRepository::new(
            "git init -qb main; add() { echo $1 >$1; git add $1; git commit -qm $1; git tag $1; }
            add root; add base; git clone -q . .git/far; (cd .git/far; add theirs)
            git remote add far .git/far; add mine; git pull -q --rebase far main; git tag copy
            git checkout -qb side base; add beside; git checkout -q main; git merge -q --no-edit side; git tag merged
            git tag -f theirs far/main >/dev/null; git checkout -q side; add last; git merge -q --no-edit theirs; git tag joined",
        );
        let git = repository.git();
        let names = ["base", "mine", "theirs", "copy", "beside", "merged"];
        let ids = names.map(|name| git.resolve_commit(name).unwrap().unwrap());
        let ancestry = git.ancestry(&ids.iter().collect()).unwrap();
        for one in &ids {
            for other in &ids {
                let base = git.merge_base(one, other).unwrap();
                assert_eq!(ancestry.merge_base(one, other), base.as_ref());
                let count = git.commits_between(one, other).unwrap().len();
                assert_eq!(ancestry.between(one, other).len(), count);
            }
        }
        let [mine, theirs, copy, _, merged] =
            [1, 2, 3, 4, 5].map(|at| ancestry.get(&ids[at]).unwrap());
        assert!(mine.identity == copy.identity && theirs.is_published && !copy.is_published);
        // The teammate's commit forks off below what these two share.
        let [last, joined] =
            ["last", "joined"].map(|name| git.resolve_commit(name).unwrap().unwrap());
        let above = git.ancestry(&[&last, &joined].into()).unwrap();
        assert!(above.has(&joined, &last) && !above.has(&ids[2], &last));
        let arrivals = [mine, theirs, copy, merged].map(|it| it.arrival.unwrap());
        assert!(
            arrivals
                == [
                    Arrival::Made,
                    Arrival::Pulled,
                    Arrival::Rebased,
                    Arrival::Made
                ]
        );
    }
}
