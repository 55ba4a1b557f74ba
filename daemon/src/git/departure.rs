//! The commits that would leave a branch.

use pi_refactor_protocol::Commit;

use super::{Git, ObjectId};
use crate::error::Result;

pub(crate) struct Departure {
    /// Newest first.
    pub(crate) commits: Vec<Commit>,
    /// How many of them are on no remote-tracking ref.
    pub(crate) unpublished: usize,
}

impl Git {
    pub(crate) fn departure(&self, base: &ObjectId, tip: &ObjectId) -> Result<Departure> {
        let own = self.list_commits(base, tip, Some("--remotes"))?;
        let unpublished = own.commits.len();
        // If they stand on the base alone, the remotes have taken none away.
        let commits = if own.boundary == [base.as_str()] {
            own.commits
        } else {
            self.commits_between(base, tip)?
        };
        Ok(Departure {
            commits,
            unpublished,
        })
    }
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use crate::scratch_repository::ScratchRepository;

    #[test]
    fn a_departure_is_what_git_lists_whatever_a_remote_has() {
        let repository = ScratchRepository::new(
            "git init -qb main; add() { git commit -q --allow-empty -m $1; git tag $1; }
            add root; add base; add one; git checkout -qb side root; add beside
            git checkout -q --orphan other; add apart; git checkout -q main; add two
            git merge -q side; git tag merged; git merge -q --allow-unrelated-histories other; add tip",
        );
        let git = repository.git();
        let id = |name| git.resolve_commit(name).unwrap().unwrap();
        for remote in ["root", "base", "one", "beside", "apart", "merged", "tip"] {
            repository.sh(&format!("git update-ref refs/remotes/far/main {remote}"));
            for tip in ["root", "two", "beside", "apart", "merged", "tip"] {
                let listed = |more| repository.sh(&format!("git rev-list base..{tip} {more}"));
                let departure = git.departure(&id("base"), &id(tip)).unwrap();
                let ids = departure.commits.iter().map(|it| it.id.as_bytes());
                assert!(ids.eq(listed("").lines()), "{remote} {tip}");
                let unpublished = listed("--not --remotes").lines().count();
                assert_eq!(departure.unpublished, unpublished, "{remote} {tip}");
            }
        }
    }
}
