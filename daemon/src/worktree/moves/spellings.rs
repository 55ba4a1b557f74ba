//! Gives files and folders the target's spelling, where the file system would keep the one that they have.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::target::{Scope, Target};
use super::wanted::{OnDisk, Wishes};
use crate::git::RepoPath;
use crate::worktree::folding::{Roots, Speller};
use crate::worktree::snapshot::Survey;

/// In each path, only the last part counts.
#[derive(Default)]
pub(super) struct Spellings {
    /// How each is to be spelt afterwards.
    pub(super) wanted: BTreeSet<RepoPath>,
    /// Those of them that the disk has now under another spelling, with that.
    renamed: BTreeMap<RepoPath, RepoPath>,
}

impl Spellings {
    pub(super) fn plan(
        root: &Path,
        now: &Survey,
        target: &Target,
        wanted: &Wishes,
        folders: &BTreeSet<RepoPath>,
    ) -> Self {
        let (folding, mut spellings) = (now.folding, Self::default());
        if !folding.folds() {
            return spellings;
        }
        let files = wanted
            .iter()
            .filter(|(_, it)| matches!(it.on_disk, OnDisk::Leaf(_) | OnDisk::Submodule));
        let paths = files.map(|(path, _)| path).chain(folders);
        let mut names: BTreeMap<RepoPath, BTreeSet<RepoPath>> = BTreeMap::new();
        for name in paths.flat_map(RepoPath::with_ancestors) {
            names
                .entry(folding.identity(&name))
                .or_default()
                .insert(name);
        }
        for recorded in target
            .snapshot
            .spellings
            .iter()
            .filter(|it| it.stays_inside())
        {
            names.insert(folding.identity(recorded), [recorded.clone()].into());
        }

        let kept = Roots::of(folding, &target.kept);
        let within = match &target.scope {
            Scope::Whole | Scope::Files => Roots::of(folding, [&RepoPath::ROOT]),
            Scope::Only(paths) => Roots::of(folding, paths),
        };
        let mut speller = Speller::new(root, folding);
        for names in names.into_values() {
            let first = names.first().expect("a group has a name");
            if kept.cover(first) || !within.cover(first) {
                continue;
            }
            let present = speller.spelt(first);
            let is_so = |name: &&RepoPath| {
                present
                    .as_ref()
                    .is_some_and(|it| it.file_name() == name.file_name())
            };
            let name = names.iter().find(is_so).unwrap_or(first);
            if !is_so(&name) {
                spellings
                    .renamed
                    .extend(present.map(|present| (name.clone(), present)));
            }
            spellings.wanted.insert(name.clone());
        }
        spellings
    }

    /// For the renames that the list of files does not show.
    pub(super) fn warnings(&self, is_listed: impl Fn(&RepoPath) -> bool) -> Vec<String> {
        let unlisted = self.renamed.iter().filter(|(name, _)| !is_listed(name));
        unlisted
            .map(|(name, present)| format!("{present} gets back the name {name}."))
            .collect()
    }
}
