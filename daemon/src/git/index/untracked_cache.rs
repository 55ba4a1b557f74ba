//! The index's cache of each folder's untracked files. Without it, the next `git status` lists every folder again.
//!
//! After a header come the folders, depth first. Three bitmaps then say which are valid, which were only glanced at,
//! and which have an ignore file's id. Last come the valid ones' times, and those ids.

use std::collections::BTreeSet;

use super::read::take_varint;
use super::serialize::put_varint;
use super::{Index, bitmap};
use crate::git::RepoPath;

/// Nine numbers, of which the third is the second of the last write.
const TIMES: usize = 36;

struct Folder<'a> {
    path: RepoPath,
    name: &'a [u8],
    children: usize,
    untracked: Vec<&'a [u8]>,
}

impl Index {
    /// The cache without what it says of the folders above `changed`. `None` if it is damaged, and is best dropped.
    pub(super) fn untracked_cache_after<'p>(
        &self,
        changed: impl Iterator<Item = &'p RepoPath>,
    ) -> Option<Vec<u8>> {
        let cache = self.untracked_cache.as_deref()?;
        let mut rest = cache;
        let place_length = take_varint(&mut rest)?;
        rest.split_off(..place_length.checked_add(2 * TIMES + 4 + 2 * self.id_length)?)?;
        let _ignore_file = take_name(&mut rest)?;
        let count = take_varint(&mut rest)?;
        if count == 0 {
            return Some(cache.to_vec());
        }
        let mut bytes = cache[..cache.len() - rest.len()].to_vec();
        let folders = take_folders(&mut rest, count)?;
        let [valid, glanced_at, with_id] = [(); 3].map(|()| bitmap::take(&mut rest, count));
        let (valid, mut glanced_at) = (valid?, glanced_at?);
        let times = rest.split_off(..valid.len() * TIMES)?.chunks(TIMES);

        let stale: BTreeSet<&[u8]> = changed.flat_map(RepoPath::lineage).collect();
        // Git distrusts a folder as new as the index, and would stop once the index is newer.
        let is_racy = |times: &[u8]| {
            let written = u32::from_be_bytes(times.as_chunks().0[2]);
            self.stamp
                .is_none_or(|it| i64::from(written) >= it.modified.0)
        };
        let (valid, times): (Vec<_>, Vec<_>) = valid
            .into_iter()
            .zip(times)
            .filter(|(at, times)| !stale.contains(folders[*at].path.as_bytes()) && !is_racy(times))
            .unzip();
        let is_valid = |position: &usize| valid.binary_search(position).is_ok();
        glanced_at.retain(is_valid);

        for (position, folder) in folders.iter().enumerate() {
            let untracked = if is_valid(&position) {
                &folder.untracked[..]
            } else {
                &[]
            };
            put_varint(&mut bytes, untracked.len());
            put_varint(&mut bytes, folder.children);
            for name in [&folder.name].into_iter().chain(untracked) {
                bytes.extend([name, &b"\0"[..]].concat());
            }
        }
        for set in [&valid, &glanced_at, &with_id?] {
            bitmap::put(&mut bytes, set);
        }
        bytes.extend(times.concat());
        bytes.extend(rest);
        Some(bytes)
    }
}

fn take_folders<'a>(bytes: &mut &'a [u8], count: usize) -> Option<Vec<Folder<'a>>> {
    let mut folders = Vec::new();
    // The folders that are open, and how many children each has still to come.
    let mut open: Vec<(RepoPath, usize)> = Vec::new();
    for _ in 0..count {
        let (untracked, children) = (take_varint(bytes)?, take_varint(bytes)?);
        let name = take_name(bytes)?;
        while open.pop_if(|(_, to_come)| *to_come == 0).is_some() {}
        let path = open.last_mut().map_or(RepoPath::ROOT, |(parent, to_come)| {
            *to_come -= 1;
            parent.join(name)
        });
        open.push((path.clone(), children));
        let untracked = (0..untracked).map(|_| take_name(bytes));
        folders.push(Folder {
            path,
            name,
            children,
            untracked: untracked.collect::<Option<_>>()?,
        });
    }
    Some(folders)
}

fn take_name<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let name = bytes.split_off(..memchr::memchr(0, bytes)?)?;
    bytes.split_off_first().map(|_| name)
}
