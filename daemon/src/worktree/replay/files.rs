//! What one span makes of one file, on disk and in the index.

use super::state::is_intended;
use super::version::Version;
use super::workbench::Merged;
use super::{Landing, Replay, Span};
use crate::error::Result;
use crate::git::RepoPath;
use crate::store::Side;

impl Replay<'_> {
    /// `None` if the span has no bearing on the path.
    pub(super) fn file_after(
        &mut self,
        path: &RepoPath,
        ours: &Version,
        span: &Span,
        landing: &Landing,
    ) -> Result<Option<Merged>> {
        let commits = &self.state.commits;
        let after = commits.on_disk(&span.to, path);
        let is_excepted = path.is_within_any(&span.except);
        let before = if is_excepted {
            after.clone()
        } else {
            commits.on_disk(&span.from, path)
        };
        let old_commit = commits.version(&landing.old, path);
        let new_commit = commits.version(&landing.new, path);
        if old_commit == new_commit && before.is_like(&after) {
            let is_restaged = !is_excepted && span.is_staged_anew(path);
            return Ok(is_restaged.then(|| Merged::cleanly(ours)));
        }

        if landing.is_followed && after.is_like(&new_commit) && old_commit != new_commit {
            return Ok(Some(Merged::cleanly(&after)));
        }
        let has_same_commit = commits.version(&span.from.head.commit, path) == old_commit;
        if let Some(merged) =
            self.without_returning_changes(path, ours, [&before, &after], &new_commit)?
        {
            return Ok(Some(merged));
        }
        if landing.is_followed && ours.is_like(&before) && has_same_commit {
            return Ok(Some(Merged::cleanly(&after)));
        }
        let edit = [&before, &after];
        if old_commit == new_commit || self.is_uncommitting(landing)? {
            return self
                .workbench
                .merge(path, ours, edit, self.winner)
                .map(Some);
        }
        // The edit may rest on the commit, or the commit on the edit.
        let commit = [&old_commit, &new_commit];
        let edit_first = self.merge_in_turn(path, ours, [edit, commit])?;
        if !edit_first.has_conflict {
            return Ok(Some(edit_first));
        }
        let commit_first = self.merge_in_turn(path, ours, [commit, edit])?;
        Ok(Some(if commit_first.has_conflict {
            edit_first
        } else {
            commit_first
        }))
    }

    /// If the span brings back changes of the rest's that an earlier one put away, the file without them.
    fn without_returning_changes(
        &mut self,
        path: &RepoPath,
        ours: &Version,
        [before, after]: [&Version; 2],
        committed: &Version,
    ) -> Result<Option<Merged>> {
        let earlier = self.files_left.get(path).map_or(&[][..], Vec::as_slice);
        if let Some(left) = earlier
            .iter()
            .rfind(|it| it.actual.is_like(after) && it.committed == *committed)
        {
            return Ok(Some(Merged::cleanly(&left.ours)));
        }
        // They may come back along with an edit, or on top of a pull.
        let were_put_away = ours.is_like(before) && before.is_like(&self.state.committed(path));
        let Some(left) = earlier
            .last()
            .filter(|it| were_put_away && it.was_put_away && after.is_present())
        else {
            return Ok(None);
        };
        let again = self
            .workbench
            .merge(path, after, [&left.ours, &left.actual], Side::Ours)?;
        if again.has_conflict || !self.workbench.are_alike(path, &again.version, after)? {
            return Ok(None);
        }
        self.workbench
            .merge(path, &left.ours, [&left.actual, after], self.winner)
            .map(Some)
    }

    fn merge_in_turn(
        &mut self,
        path: &RepoPath,
        ours: &Version,
        [first, second]: [[&Version; 2]; 2],
    ) -> Result<Merged> {
        let first = self.workbench.merge(path, ours, first, self.winner)?;
        let mut second = self
            .workbench
            .merge(path, &first.version, second, self.winner)?;
        second.has_conflict |= first.has_conflict;
        Ok(second)
    }

    /// After `git reset HEAD~`, the commit's changes are still on disk, and must stay there.
    fn is_uncommitting(&self, landing: &Landing) -> Result<bool> {
        Ok(self.git.merge_base(&landing.old, &landing.new)?.as_ref() == Some(&landing.new))
    }

    /// What the span staged is staged, less the rest's changes.
    pub(super) fn restage(
        &mut self,
        path: &RepoPath,
        ours: &Version,
        span: &Span,
        landing: &Landing,
    ) -> Result<()> {
        let commits = &self.state.commits;
        let is_committed_anew =
            commits.entry(&landing.old, path) != commits.entry(&landing.new, path);
        if !is_committed_anew && !span.is_staged_anew(path) {
            return Ok(());
        }
        let before = commits.on_disk(&span.from, path);
        let staged = commits.in_index(&span.to, path);
        self.state.unstage(path);
        if !span.to.staged.contains_key(path) {
            return Ok(());
        }
        let version = if is_intended(&span.to, path) {
            self.state.intended.insert(path.clone());
            staged
        } else if ours.is_like(&before) || (staged == Version::ABSENT && before.is_present()) {
            staged
        } else {
            self.workbench
                .merge(path, ours, [&before, &staged], self.winner)?
                .version
        };
        self.state.index.insert(path.clone(), version);
        Ok(())
    }

    /// Whether the new commit brought changes of the rest's into `merged`.
    pub(super) fn is_absorbed(
        &mut self,
        path: &RepoPath,
        ours: &Version,
        merged: &Version,
        span: &Span,
        landing: &Landing,
    ) -> Result<bool> {
        let commits = &self.state.commits;
        let (before, after) = (
            commits.on_disk(&span.from, path),
            commits.on_disk(&span.to, path),
        );
        let committed = commits.version(&landing.new, path);
        if merged.is_like(ours) || committed == commits.version(&landing.old, path) {
            return Ok(false);
        }
        if path.is_within_any(&span.except) {
            return Ok(true);
        }
        if ours.is_like(&before) {
            return Ok(false);
        }
        if span.from.files.contains_key(path) && after.is_like(&committed) {
            return Ok(true);
        }
        // A pull or a switch changes the commit's file too, but no further than it changes the one on disk.
        let by_edit_alone = self
            .workbench
            .merge(path, ours, [&before, &after], Side::Ours)?
            .version;
        if by_edit_alone.is_like(merged) {
            return Ok(false);
        }
        Ok(!self.workbench.are_alike(path, &by_edit_alone, merged)?)
    }
}
