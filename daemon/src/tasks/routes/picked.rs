//! Lets the user pick among the lines that a move changes.

use std::collections::BTreeSet;

use pi_refactor_protocol::{FileVersions, PickedFile, Versions};

use crate::error::{Code, Result};
use crate::git::RepoPath;
use crate::tasks::paths::PATH_HINT;
use crate::worktree::{Content, MovePlan, Snapshot, Version, Worktree};

/// Nobody picks among the lines of a larger file.
const LARGEST_FILE: usize = 4 << 20;
const USUAL_MODE: u32 = 0o644;

pub(super) fn versions(worktree: &Worktree, plan: &MovePlan) -> Result<Versions> {
    let mut present = plan.now.snapshot.clone();
    worktree.capture(&mut present)?;
    let mut merger = worktree.merger(&plan.now)?;
    merger.meet([&present, &plan.target.snapshot])?;
    let mut ignored = worktree.git.ignored(&plan.paths(), &worktree.git.root)?;
    ignored.retain(|path| !merger.in_index(&present, path).is_present());

    let mut sides = Vec::new();
    for (path, planned) in plan.planned().filter(|(path, _)| !ignored.contains(*path)) {
        merger.expect(path, &planned);
        sides.push((path, [merger.on_disk(&present, path), planned]));
    }
    let mut files = Vec::new();
    for (path, versions) in sides {
        let mut read = |version: &Version| -> Result<Option<Option<Vec<u8>>>> {
            match version {
                _ if *version == Version::ABSENT => Ok(Some(None)),
                version => Ok(merger.bytes(path, version, LARGEST_FILE)?.map(Some)),
            }
        };
        if let (Some(now), Some(planned)) = (read(&versions[0])?, read(&versions[1])?) {
            files.push(FileVersions {
                path: path.as_bytes().to_vec().into(),
                now: now.map(Into::into),
                planned: planned.map(Into::into),
            });
        }
    }
    Ok(Versions { files })
}

/// Puts those files into a move's target, and gives their paths. Each keeps the mode that it has now.
pub(super) fn add_picked(
    worktree: &Worktree,
    target: &mut Snapshot,
    picked: &[PickedFile],
) -> Result<BTreeSet<RepoPath>> {
    let mut paths = BTreeSet::new();
    for PickedFile { path, content } in picked {
        let path = RepoPath::new(path.as_bytes());
        if !path.stays_inside() {
            return Err(
                Code::OutsideWorktree.usage(format!("{path} is not in this worktree."), PATH_HINT)
            );
        }
        let mode = match (worktree.capture_file(&path)?, target.files.get(&path)) {
            (Content::File { mode, .. }, _) | (_, Some(&Content::File { mode, .. })) => mode,
            _ => USUAL_MODE,
        };
        let content = match content.as_ref().map(|text| text.as_bytes()) {
            Some(bytes) => Content::File {
                blob: worktree.store.write_blob(bytes)?,
                mode,
                size: bytes.len() as u64,
            },
            None => Content::Absent,
        };
        target.files.insert(path.clone(), content);
        paths.insert(path);
    }
    Ok(paths)
}
