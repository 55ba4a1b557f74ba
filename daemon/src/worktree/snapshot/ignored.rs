//! The ignored files that a snapshot holds. They are private: kept for a move's sake, and never shown or given to git.
//!
//! So they have a place of their own in a snapshot, a target and a backup, where nothing that shows files looks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::hashes::Hashes;
use super::{Shared, Snapshot, Uncaptured};
use crate::error::{Code, Result};
use crate::git::{DEPENDENCY_FOLDERS, RepoPath};
use crate::system::{self, Stamp};
use crate::worktree::disk::{Content, Disk, Found};
use crate::worktree::site::Site;

/// These names say so only of what is ignored.
const BUILD_FOLDERS: [&str; 12] = [
    "Pods",
    "_build",
    "bin",
    "build",
    "coverage",
    "dist",
    "htmlcov",
    "obj",
    "out",
    "site-packages",
    "target",
    "venv",
];
const BUILD_ENDINGS: [&str; 11] = [
    ".DS_Store",
    ".a",
    ".class",
    ".dll",
    ".dylib",
    ".lo",
    ".o",
    ".obj",
    ".pyc",
    ".so",
    ".tsbuildinfo",
];

/// A log would be stored again for each line that it gains.
const LARGEST_LOG: u64 = 1 << 20;

/// Another file may hold fewer bytes than this by chance, and be no copy.
const SHORTEST_SECRET: u64 = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Ignored {
    /// In a backup, also what its move displaced. Only there can one be `Absent`.
    pub(crate) files: BTreeMap<RepoPath, Content>,
    /// The permission bits of the folders above them.
    pub(crate) folders: Shared<BTreeMap<RepoPath, u32>>,
    /// The ignored folders of which it has all that is worth having.
    pub(crate) whole: Shared<BTreeSet<RepoPath>>,
    /// The files and folders that it would hold but for a limit.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) past_limits: Shared<BTreeSet<RepoPath>>,
}

impl Ignored {
    pub(crate) fn is_empty(&self) -> bool {
        self.files.is_empty() && self.whole.is_empty() && self.past_limits.is_empty()
    }
}

impl Snapshot {
    /// Whether a limit kept that ignored file out of it, so that it does not say if the file was there.
    pub(crate) fn is_past_limits(&self, path: &RepoPath) -> bool {
        let is_so_in = |(root, nested): (&RepoPath, &Self)| {
            path.below(root)
                .is_some_and(|it| nested.is_past_limits(&it))
        };
        (path.is_within_any(&self.ignored.past_limits) && !self.ignored.files.contains_key(path))
            || self.nested.iter().any(is_so_in)
    }
}

/// Finds them, within the limits.
#[derive(Default)]
pub(super) struct IgnoredReader {
    hashes: Hashes,
}

/// What lies at or in one ignored path.
#[derive(Default)]
struct Haul {
    files: Vec<(RepoPath, Stamp)>,
    repositories: Vec<RepoPath>,
    too_large: Vec<RepoPath>,
    lacks_some: bool,
}

impl IgnoredReader {
    /// Gives the repositories among them too.
    pub(super) fn read(
        &mut self,
        site: Site,
        snapshot: &Snapshot,
    ) -> Result<(Ignored, Vec<RepoPath>)> {
        let (mut ignored, mut repositories, mut disk) =
            (Ignored::default(), Vec::new(), site.disk());
        let (mut files_left, mut bytes_left) = (
            site.settings.max_ignored_files,
            site.settings.max_ignored_bytes,
        );
        self.hashes.begin_survey();

        let roots = snapshot
            .uncaptured
            .iter()
            .filter(|(_, why)| **why == Uncaptured::Ignored);
        let mut roots: Vec<_> = roots
            .map(|(root, _)| root)
            .filter(|root| is_wanted(root, site))
            .collect();
        // What is worth most, such as `.env`, tends to lie high up.
        roots.sort_by_key(|root| root.ancestors().count());
        let mut hauls = Vec::new();
        for root in roots.into_iter().take(2 * site.settings.max_ignored_files) {
            hauls.extend(Haul::at(root, site, &mut disk).map(|haul| (root, haul)));
        }
        hauls.sort_by_key(|(_, haul)| haul.files.len());

        for (root, mut haul) in hauls {
            repositories.append(&mut haul.repositories);
            ignored.past_limits.extend(haul.too_large);
            let bytes: u64 = haul.files.iter().map(|(_, stamp)| stamp.size).sum();
            if haul.files.len() > files_left || bytes > bytes_left {
                ignored.past_limits.insert(root.clone());
                continue;
            }
            files_left -= haul.files.len();
            bytes_left -= bytes;
            for (path, stamp) in haul.files {
                match self.hashes.content_by_times(&path, stamp, &site.git.root) {
                    Ok(content) if content.is_present() => {
                        disk.note_folders_above(&path, &mut ignored.folders)?;
                        ignored.files.insert(path, content);
                    }
                    _ => haul.lacks_some = true,
                }
            }
            if !haul.lacks_some && !ignored.files.contains_key(root) {
                ignored.whole.insert(root.clone());
            }
        }
        Ok((ignored, repositories))
    }
}

impl Haul {
    fn at(root: &RepoPath, site: Site, disk: &mut Disk) -> Option<Self> {
        let mut haul = Self::default();
        match disk.look(root).ok()? {
            Found::Leaf(file) => haul.add(root.clone(), Stamp::of(&file), site),
            Found::Folder(_) => {
                let Some(leaves) = haul.walk(root, site) else {
                    return Some(Self {
                        too_large: vec![root.clone()],
                        lacks_some: true,
                        ..Self::default()
                    });
                };
                for path in leaves {
                    let file = path.under(&site.git.root).symlink_metadata().ok();
                    let file = file.filter(|it| it.is_file() || it.is_symlink());
                    match file.filter(|_| is_wanted(&path, site)) {
                        Some(file) => haul.add(path, Stamp::of(&file), site),
                        None => haul.lacks_some |= is_excluded(&path, site),
                    }
                }
            }
            Found::Nothing | Found::Special => return None,
        }
        Some(haul)
    }

    /// Lists what is no folder. `None` as soon as there is too much, so that a large folder costs little.
    fn walk(&mut self, folder: &RepoPath, site: Site) -> Option<Vec<RepoPath>> {
        let (top, mut leaves) = (&site.git.root, Vec::new());
        let mut entries = WalkDir::new(folder.under(top))
            .follow_root_links(false)
            .into_iter();
        for _ in 0..=site.settings.max_ignored_files / 2 {
            let entry = match entries.next() {
                None => return Some(leaves),
                Some(Ok(entry)) => entry,
                Some(Err(_)) => {
                    self.lacks_some = true;
                    continue;
                }
            };
            let path = RepoPath::from_relative(
                entry
                    .path()
                    .strip_prefix(top)
                    .expect("the walk starts there"),
            );
            if !entry.file_type().is_dir() {
                leaves.push(path);
            } else if !is_wanted(&path, site) || stands_apart(entry.path()) {
                entries.skip_current_dir();
                self.lacks_some = true;
                if !is_excluded(&path, site) && entry.path().join(".git").exists() {
                    self.repositories.push(path);
                }
            }
        }
        None
    }

    fn add(&mut self, path: RepoPath, stamp: Stamp, site: Site) {
        let is_log = path.as_bytes().ends_with(b".log");
        if stamp.size > site.settings.max_file_bytes || (is_log && stamp.size > LARGEST_LOG) {
            self.lacks_some = true;
            self.too_large.extend((!is_log).then_some(path));
        } else {
            self.files.push((path, stamp));
        }
    }
}

/// A repository, a workspace, a cache or a virtual environment, by any name.
fn stands_apart(folder: &Path) -> bool {
    [".git", ".jj", "CACHEDIR.TAG", "pyvenv.cfg"]
        .iter()
        .any(|mark| folder.join(mark).exists())
}

/// By its name alone, so that what a tool can make again costs not even a look.
fn is_wanted(path: &RepoPath, site: Site) -> bool {
    !is_made_by_a_tool(path)
        && !path.file_name().starts_with(b".pi-refactor-")
        && path.stays_inside()
        && !is_excluded(path, site)
}

pub(in crate::worktree) fn is_made_by_a_tool(ignored: &RepoPath) -> bool {
    let name = ignored.file_name();
    let mut folders = DEPENDENCY_FOLDERS.iter().chain(&BUILD_FOLDERS);
    folders.any(|it| it.as_bytes() == name)
        || BUILD_ENDINGS
            .iter()
            .any(|ending| name.ends_with(ending.as_bytes()))
}

/// A pattern with a slash before its end starts at the root. Any other matches a name at any depth.
fn is_excluded(path: &RepoPath, site: Site) -> bool {
    site.settings.exclude_ignored.iter().any(|pattern| {
        let pattern = pattern.trim_end_matches('/').trim_start_matches("**/");
        let matches = |place: RepoPath| match pattern.contains('/') {
            true => system::matches_glob(pattern.trim_start_matches('/'), place.as_bytes()),
            false => system::matches_glob(pattern, place.file_name()),
        };
        path.with_ancestors().any(matches)
    })
}

impl Ignored {
    /// One that cannot be read any more is left out.
    pub(super) fn capture(&mut self, site: Site) -> Result<()> {
        let mut disk = site.disk();
        for (path, content) in std::mem::take(&mut self.files) {
            let stored = match content.is_stored(site.store)? {
                true => Ok(content),
                false => {
                    if let Some(blob) = content.blob().filter(|_| content.size() >= SHORTEST_SECRET)
                    {
                        site.store.mark_private(blob)?;
                    }
                    disk.read(&path, Some(site.store))
                }
            };
            match stored {
                Err(error) if error.is(Code::PermissionDenied) || error.is(Code::FileUnstable) => {}
                stored => drop(self.files.insert(path, stored?)),
            }
        }
        Ok(())
    }
}
