//! The index's cache of tree ids. Without it, each later `git status` would read every tree.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use crate::git::RepoPath;

/// Marks the folders above `changed` as unknown. `None` if the cache is damaged, and is best dropped.
///
/// Each node is `name NUL entries SP children LF`, then an id unless `entries` is negative, then its children.
pub(super) fn invalidate<'a>(
    mut tree: &[u8],
    changed: impl Iterator<Item = &'a RepoPath>,
    id_length: usize,
) -> Option<Vec<u8>> {
    let stale: BTreeSet<&[u8]> = changed.flat_map(RepoPath::lineage).collect();
    let mut kept = Vec::with_capacity(tree.len());
    // The folders that are open, and how many children each has still to come.
    let mut open: Vec<(RepoPath, usize)> = Vec::new();
    while !tree.is_empty() {
        let (name, rest) = tree.split_once_str("\0")?;
        let (counts, rest) = rest.split_once_str("\n")?;
        let (entries, children) = counts.split_once_str(" ")?;
        let rest = rest.get(if entries.starts_with(b"-") { 0 } else { id_length }..)?;

        while open.pop_if(|(_, to_come)| *to_come == 0).is_some() {}
        let path = open.last_mut().map_or(RepoPath::ROOT, |(parent, to_come)| {
            *to_come -= 1;
            parent.join(name)
        });
        if stale.contains(path.as_bytes()) {
            kept.extend([name, b"\0-1 ", children, b"\n"].concat());
        } else {
            kept.extend(&tree[..tree.len() - rest.len()]);
        }
        open.push((path, children.to_str().ok()?.parse().ok()?));
        tree = rest;
    }
    Some(kept)
}
