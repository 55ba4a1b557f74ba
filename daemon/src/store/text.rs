//! Line-by-line merges and diffs of bytes in memory. They live here because libgit2 does them.

use std::path::Path;

use git2::{FileFavor, MergeFileInput, MergeFileOptions, Patch};

/// Which of a merge's two sides wins where they conflict.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Ours,
    Theirs,
}

pub(crate) struct MergedLines {
    pub(crate) bytes: Vec<u8>,
    pub(crate) has_conflict: bool,
}

/// `None` if one of them is not text.
pub(crate) fn merge_lines(
    ancestor: &[u8],
    ours: &[u8],
    theirs: &[u8],
    winner: Side,
) -> Option<MergedLines> {
    if [ancestor, ours, theirs]
        .iter()
        .any(|bytes| bytes.contains(&0))
    {
        return None;
    }
    let [ancestor, ours, theirs] = [ancestor, ours, theirs].map(|bytes| {
        let mut input = MergeFileInput::new();
        input.content(bytes);
        input
    });
    let merge = |favor| {
        let mut options = MergeFileOptions::new();
        git2::merge_file(&ancestor, &ours, &theirs, Some(options.favor(favor))).ok()
    };
    let plain = merge(FileFavor::Normal)?;
    let has_conflict = !plain.is_automergeable();
    let merged = match winner {
        _ if !has_conflict => plain,
        Side::Ours => merge(FileFavor::Ours)?,
        Side::Theirs => merge(FileFavor::Theirs)?,
    };
    Some(MergedLines {
        bytes: merged.content().to_vec(),
        has_conflict,
    })
}
/// A unified diff of one file. A binary one is only named.
pub(crate) fn diff_lines(path: &Path, old: &[u8], new: &[u8]) -> Option<Vec<u8>> {
    let mut patch = Patch::from_buffers(old, Some(path), new, Some(path), None).ok()?;
    Some(patch.to_buf().ok()?.to_vec())
}
