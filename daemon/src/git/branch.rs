//! The name for a new branch, from anything that a user typed.

use super::{Git, RefName};
use crate::error::{Code, Result};

impl Git {
    /// Refuses a name that `git branch` would refuse.
    pub(crate) fn new_branch_name(&self, name: &str) -> Result<RefName> {
        let branch = RefName::branch(name);
        let is_reserved = name.starts_with('-') || matches!(name, "HEAD" | "@");
        let is_valid =
            !is_reserved && gix_validate::reference::name(branch.as_bytes().into()).is_ok();
        if !is_valid {
            let hint = "Choose another. `git help check-ref-format` has the rules.";
            return Err(Code::BadBranchName
                .usage(format!("{name:?} is not a valid name for a branch."), hint));
        }
        // A branch with no commit yet is no ref, but making it would move that worktree's HEAD.
        let mut taken = self.branches_in_use_elsewhere(None)?;
        taken.extend(
            self.refs([&RefName::new("refs/heads")])?
                .into_keys()
                .chain(self.current_branch()?),
        );
        match taken.iter().find(|other| branch.clashes_with(other)) {
            Some(other) => {
                let message = format!("There is a branch {} already.", other.short());
                Err(Code::BranchExists.refused(message, "Choose another name."))
            }
            None => Ok(branch),
        }
    }
}

impl RefName {
    /// One ref cannot be another's folder.
    pub(crate) fn clashes_with(&self, other: &Self) -> bool {
        self == other || self.is_inside(other) || other.is_inside(self)
    }

    /// A pattern for this branch's namesakes on the remotes.
    pub(crate) fn on_any_remote(&self) -> Self {
        Self::new(format!("refs/remotes/*/{}", self.short()))
    }

    pub(crate) fn is_mirrored_by(&self, other: &Self) -> bool {
        let other = other.to_string();
        let on_remote = other
            .strip_prefix("refs/remotes/")
            .and_then(|rest| rest.split_once('/'));
        on_remote.is_some_and(|(_, name)| name == self.short())
    }

    pub(crate) fn is_inside(&self, outer: &Self) -> bool {
        self.as_bytes()
            .strip_prefix(outer.as_bytes())
            .is_some_and(|rest| rest.starts_with(b"/"))
    }
}
