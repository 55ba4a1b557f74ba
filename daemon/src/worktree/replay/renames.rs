//! A span that renames a file must not carry the rest's changes along under the new name.

use std::collections::BTreeSet;

use super::state::State;
use super::version::Version;
use super::workbench::Merged;
use super::{Landing, Replay, Span};
use crate::git::RepoPath;

impl Replay<'_> {
    /// Moves each file that the span only renamed, without the rest's changes to it. Takes both its names out of
    /// `paths`, and gives the new ones.
    pub(super) fn follow_renames(
        &mut self,
        paths: &mut BTreeSet<RepoPath>,
        span: &Span,
        landing: &Landing,
    ) -> Vec<RepoPath> {
        let mut created = Vec::new();
        for (old, new) in renames(paths, span, &self.state, landing) {
            let ours = self.state.on_disk(&old);
            for (path, version) in [(&old, Version::ABSENT), (&new, ours)] {
                if span.is_staged_anew(path) {
                    self.state.index.insert(path.clone(), version.clone());
                }
                let replaced = self.state.on_disk(path);
                self.set(path.clone(), replaced, Merged::cleanly(&version), span);
                paths.remove(path);
            }
            created.push(new);
        }
        created.retain(|path| self.state.on_disk(path).is_present());
        created
    }
}

/// The old and the new name of each file with changes of the rest's that the span renamed, and did not commit.
fn renames(
    paths: &BTreeSet<RepoPath>,
    span: &Span,
    state: &State,
    landing: &Landing,
) -> Vec<(RepoPath, RepoPath)> {
    let commits = &state.commits;
    let (mut gone, mut new) = (Vec::new(), Vec::new());
    for path in paths {
        let is_committed_anew =
            commits.entry(&landing.old, path) != commits.entry(&landing.new, path);
        if is_committed_anew || path.is_within_any(&span.except) {
            continue;
        }
        let (before, after) = (
            commits.on_disk(&span.from, path),
            commits.on_disk(&span.to, path),
        );
        let ours = state.on_disk(path);
        if before.is_present()
            && after == Version::ABSENT
            && !ours.is_like(&before)
            && ours != Version::Uncaptured
        {
            gone.push((path, before));
        } else if before == Version::ABSENT && ours == Version::ABSENT && after.is_present() {
            new.push((path, after));
        }
    }
    let mut pairs = Vec::new();
    for (old, content) in gone {
        // Empty files are all alike.
        let is_empty = matches!(&content, Version::Raw(raw) if raw.size() == 0);
        if let Some(place) = new
            .iter()
            .position(|(_, it)| !is_empty && it.is_like(&content))
        {
            pairs.push((old.clone(), new.swap_remove(place).0.clone()));
        }
    }
    pairs
}
