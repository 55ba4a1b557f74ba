//! The index's note for `core.fsmonitor`: the monitor's last token, and the entries that git has yet to look at.

use std::collections::BTreeMap;

use super::read::take_number;
use super::{Index, IndexChange, bitmap};
use crate::git::RepoPath;

impl Index {
    /// The note once `changes` are made. The token stays, so the monitor still reports all that came after it.
    pub(super) fn monitor_note_after(
        &self,
        changes: &BTreeMap<RepoPath, IndexChange>,
    ) -> Option<Vec<u8>> {
        let note = self.monitor_note.as_deref()?;
        let mut rest = note;
        let token_length = match take_number(&mut rest)? {
            1 => 8,
            2 => memchr::memchr(0, rest)? + 1,
            _ => return None,
        };
        rest.split_off(..token_length)?;
        let mut bytes = note[..note.len() - rest.len()].to_vec();
        let _bitmap_length = take_number(&mut rest)?;

        let mut is_unchecked = vec![false; self.starts.len()];
        for position in bitmap::take(&mut rest, self.starts.len())? {
            is_unchecked[position] = true;
        }
        let (mut after, mut next) = (Vec::new(), 0);
        for (path, change) in changes {
            let replaced = self.positions_of(path);
            after.extend(&is_unchecked[next..replaced.start]);
            after.extend(change.records(path).iter().map(|_| true));
            next = replaced.end;
        }
        after.extend(&is_unchecked[next..]);

        let unchecked: Vec<_> = (0..after.len()).filter(|at| after[*at]).collect();
        let mut encoded = Vec::new();
        bitmap::put(&mut encoded, &unchecked);
        bytes.extend((encoded.len() as u32).to_be_bytes());
        bytes.extend(encoded);
        Some(bytes)
    }
}
