//! Which refs a move changes, and where HEAD ends up.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use pi_refactor_protocol::Commit;

use super::target::Target;
use crate::error::Result;
use crate::git::{Departure, Git, Head, ObjectId, RefMove, RefName};

const RETRY: &str = "-retry-";

pub(crate) struct Branches {
    pub(crate) from: Head,
    pub(crate) to: Head,
    pub(crate) moves: Vec<RefMove>,
    /// Why `to` is on a new branch, if it is.
    pub(crate) new_branch: Option<String>,
    /// The commits that leave a branch or a detached HEAD, newest first.
    pub(crate) dropped: Vec<Commit>,
    pub(crate) warnings: Vec<String>,
}

struct BranchPlanner<'a> {
    git: &'a Git,
    tips: BTreeMap<RefName, ObjectId>,
    in_use: BTreeSet<RefName>,
    undoes: &'a [RefMove],
    plan: Branches,
}

impl Branches {
    pub(super) fn plan(git: &Git, from: &Head, target: &Target) -> Result<Self> {
        let to = if target.moves_git() {
            &target.snapshot.head
        } else {
            from
        };
        let mut to = to.clone();
        if to.commit.is_null() {
            // A plain folder's is as long as a SHA-1, whatever `git init` then chose.
            to.commit = git.null_id();
        }
        let (moves, dropped, warnings) = Default::default();
        let plan = Self {
            from: from.clone(),
            to: to.clone(),
            moves,
            new_branch: None,
            dropped,
            warnings,
        };
        if !target.moves_git() {
            return Ok(plan);
        }
        let undoes = target.undone_refs();
        let named: Vec<_> = to
            .branch
            .iter()
            .chain(undoes.iter().chain(&target.extras.refs).map(|it| &it.name))
            .collect();
        let tips = match &from.branch {
            Some(own) if !from.commit.is_null() && named.iter().all(|name| *name == own) => {
                [(own.clone(), from.commit.clone())].into()
            }
            _ => git.refs(named.into_iter().chain([&RefName::new("refs/heads")]))?,
        };
        let in_use = git.branches_in_use_elsewhere(from.branch.as_ref())?;
        let mut planner = BranchPlanner {
            git,
            tips,
            in_use,
            undoes,
            plan,
        };
        if from.branch.is_none() {
            planner.plan.dropped = git.commits_between(&to.commit, &from.commit)?;
        }
        if let Some(branch) = &to.branch {
            let may_create = target.is_backup() || to.commit.is_null() || from.branch == to.branch;
            planner.take_branch(branch, &to.commit, may_create)?;
        }
        for undone in undoes
            .iter()
            .filter(|undone| Some(&undone.name) != to.branch.as_ref())
        {
            planner.put_back(undone)?;
        }
        for wanted in target
            .extras
            .refs
            .iter()
            .filter(|it| Some(&it.name) != to.branch.as_ref())
        {
            planner.bring_back(wanted)?;
        }
        Ok(planner.plan)
    }

    /// A rebase can end only while its branch is where it `began_on`.
    pub(super) fn warning_for_rebase(
        &self,
        git: &Git,
        began_on: Option<Head>,
    ) -> Result<Option<String>> {
        let Some(Head {
            commit,
            branch: Some(branch),
        }) = began_on
        else {
            return Ok(None);
        };
        let tip = match self.moves.iter().find(|it| it.name == branch) {
            Some(moved) => moved.new.clone(),
            None => git.refs([&branch])?.remove(&branch),
        };
        Ok((tip != Some(commit)).then(|| {
            format!(
                "{} has moved since that rebase began, so git cannot finish it. `git rebase --quit` ends it and leaves the branch alone.",
                branch.short()
            )
        }))
    }

    /// A branch with no commit is no ref.
    fn move_branch(&mut self, name: RefName, old: Option<ObjectId>, commit: &ObjectId) {
        let new = (!commit.is_null()).then(|| commit.clone());
        if old != new {
            self.moves.push(RefMove { name, old, new });
        }
    }
}

impl BranchPlanner<'_> {
    fn take_branch(&mut self, branch: &RefName, commit: &ObjectId, may_create: bool) -> Result<()> {
        let is_free = |name: &RefName| !self.tips.keys().any(|other| name.clashes_with(other));
        let hindrance = match self.tips.get(branch) {
            None if !may_create || !is_free(branch) => Some("no longer exists"),
            _ => self.try_move(branch, commit)?,
        };
        if let Some(hindrance) = hindrance {
            let name = self.retry_branch(branch)?;
            self.plan.new_branch = Some(format!("{} {hindrance}", branch.short()));
            self.plan.to.branch = Some(name.clone());
            self.plan.move_branch(name, None, commit);
        }
        Ok(())
    }

    /// A ref that the backup's move changed, other than the one that HEAD goes to.
    fn put_back(&mut self, undone: &RefMove) -> Result<()> {
        let hindrance = match &undone.old {
            Some(old) if undone.name.is_branch() => self.try_move(&undone.name, old)?,
            Some(_) if self.tips.get(&undone.name) != undone.new.as_ref() => Some(CHANGED),
            Some(_) => {
                self.plan.moves.push(undone.reversed());
                None
            }
            None if !self.tips.contains_key(&undone.name) => None,
            None if self.in_use.contains(&undone.name) => Some(IN_USE),
            None if self.tips.get(&undone.name) != undone.new.as_ref() => Some("has new commits"),
            None => {
                self.plan.moves.push(undone.reversed());
                None
            }
        };
        self.plan
            .warnings
            .extend(hindrance.map(|why| staying(&undone.name, why)));
        Ok(())
    }

    /// Another branch or a tag, which a step deleted or moved.
    fn bring_back(&mut self, wanted: &RefMove) -> Result<()> {
        let (name, Some(object)) = (&wanted.name, &wanted.new) else {
            return Ok(());
        };
        if self.in_use.contains(name) {
            // Whoever works there has moved it.
            return Ok(());
        }
        let clashes = |other: &RefName| other != name && other.clashes_with(name);
        let hindrance = if self.tips.get(name) != wanted.old.as_ref() {
            Some(CHANGED)
        } else if self.tips.keys().any(clashes) {
            Some("has another in its place")
        } else if !self.git.has_object(object)? {
            Some("named what git has since deleted")
        } else if name.is_branch() {
            self.try_move(name, object)?
        } else {
            self.plan.moves.push(wanted.clone());
            None
        };
        self.plan.warnings.push(match hindrance {
            Some(why) => staying(name, why),
            None => format!(
                "The {} comes back, at {:.10}.",
                described(name),
                object.as_str()
            ),
        });
        Ok(())
    }

    /// Plans to move the branch, or says why it must not move.
    fn try_move(&mut self, branch: &RefName, commit: &ObjectId) -> Result<Option<&'static str>> {
        let tip = self.tips.get(branch);
        if self.in_use.contains(branch) {
            return Ok(Some(IN_USE));
        }
        if tip == Some(commit) {
            return Ok(None);
        }
        if let Some(tip) = tip {
            let Departure {
                commits: dropped,
                unpublished,
            } = self.git.departure(commit, tip)?;
            if unpublished < dropped.len() {
                let left_there = |it: &RefMove| it.name == *branch && it.new.as_ref() == Some(tip);
                if !self.undoes.iter().any(left_there) {
                    return Ok(Some("has commits that are on a remote"));
                }
                let name = branch.short();
                self.plan.warnings.push(format!(
                    "Commits that leave {name} are on a remote, and stay there."
                ));
            }
            let listed: BTreeSet<_> = self.plan.dropped.iter().map(|it| it.id.clone()).collect();
            let unlisted = dropped.into_iter().filter(|it| !listed.contains(&it.id));
            self.plan.dropped.extend(unlisted);
        }
        self.plan.move_branch(branch.clone(), tip.cloned(), commit);
        Ok(None)
    }

    /// `main-retry-2` follows `main-retry-1`. A name that a remote has is passed over too.
    fn retry_branch(&self, branch: &RefName) -> Result<RefName> {
        let folders = ["refs/heads", "refs/remotes"].map(RefName::new);
        let existing = self.git.refs(&folders)?;
        let mut stem = stem_of(branch).to_vec();
        if existing
            .keys()
            .any(|other| RefName::branch(&stem).is_inside(other))
        {
            stem = stem.replace("/", "-");
        }
        let is_free = |short: &Vec<u8>| {
            let (local, on_a_remote) = (RefName::branch(short), [b"/", &short[..]].concat());
            let clashes = |other: &RefName| {
                local.clashes_with(other) || other.as_bytes().ends_with(&on_a_remote)
            };
            !existing.keys().any(clashes)
        };
        let mut names = (1..).map(|number| [&stem, format!("{RETRY}{number}").as_bytes()].concat());
        let name = names.find(is_free).expect("numbers do not run out");
        Ok(RefName::branch(name))
    }
}

fn staying(name: &RefName, why: &str) -> String {
    format!("The {} {why}, so it stays where it is.", described(name))
}

fn described(name: &RefName) -> String {
    match name.to_string().strip_prefix("refs/tags/") {
        Some(tag) => format!("tag {tag}"),
        None => format!("branch {}", name.short()),
    }
}

/// Its short name, without any `-retry-N`.
fn stem_of(branch: &RefName) -> &[u8] {
    let name = branch.as_bytes();
    let name = name.strip_prefix(b"refs/heads/").unwrap_or(name);
    match name.rsplit_once_str(RETRY) {
        Some((stem, number)) if !number.is_empty() && number.iter().all(u8::is_ascii_digit) => stem,
        _ => name,
    }
}

const CHANGED: &str = "has changed since";
const IN_USE: &str = "is checked out in another worktree";
