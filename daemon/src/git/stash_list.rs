//! The stash list, which all of a repository's worktrees and their users share.

use bstr::ByteSlice;

use super::{Git, ObjectId, RefName, unexpected_output};
use crate::error::Result;
use crate::system::fail_point;

pub(crate) struct StashEntry {
    pub(crate) commit: ObjectId,
    pub(crate) message: String,
}

impl Git {
    /// Newest first.
    pub(crate) fn stash_list(&self) -> Result<Vec<StashEntry>> {
        let list =
            self.command("log")
                .args(["--walk-reflogs", "--no-show-signature", "--format=%H %gs"]);
        if self.refs([&RefName::new("refs/stash")])?.is_empty() {
            return Ok(Vec::new());
        }
        let parse = |line: &[u8]| {
            let (commit, message) = line.split_once_str(" ")?;
            Some(StashEntry {
                commit: ObjectId::parse(commit)?,
                message: message.to_str_lossy().into_owned(),
            })
        };
        let output = list.args(["refs/stash", "--"]).run()?;
        output
            .lines()
            .map(|line| parse(line).ok_or_else(|| unexpected_output("log")))
            .collect()
    }

    /// Drops that commit's first entry, if it has one. A later one is a copy that the user stored.
    pub(crate) fn drop_stash(&self, commit: &ObjectId) -> Result<()> {
        loop {
            let list = self.stash_list()?;
            let Some(position) = list.iter().rposition(|entry| entry.commit == *commit) else {
                return Ok(());
            };
            fail_point("drop-stash")?;
            let said = self
                .command("stash")
                .args(["drop", &format!("stash@{{{position}}}")])
                .run()?;
            let dropped = said
                .rsplit_once_str("(")
                .and_then(|(_, id)| ObjectId::parse(id.trim().strip_suffix(b")")?));
            let Some(other) = dropped.filter(|dropped| dropped != commit) else {
                return Ok(());
            };
            // Git drops by position, and someone changed the list just now. Their entry goes back.
            let message = list
                .iter()
                .find(|entry| entry.commit == other)
                .map_or("restored", |entry| &entry.message);
            self.unstoppable()
                .command("stash")
                .args(["store", "-m", message, other.as_str()])
                .run()?;
        }
    }
}
