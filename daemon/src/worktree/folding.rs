//! When two names mean one file. Most file systems of macOS ignore case and Unicode normalisation.
//!
//! A path's *identity* is the same for all the names that mean it. Its *spelling* is the one that its folder lists.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::{fs, io};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::disk::{Disk, Found};
use crate::error::{Attempted, Result};
use crate::git::{Index, RepoPath};
use crate::system::{Stamp, fail_point};

/// What a file system ignores in a name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Folding {
    pub(super) case: bool,
    normalisation: bool,
    /// It takes `ß` for `ss`, as APFS does. HFS+, exFAT and NTFS only ever take one letter for another.
    #[serde(default)]
    expansion: bool,
}

impl Folding {
    /// Tries it out, as `core.ignoreCase` only says where the repository was made.
    pub(super) fn of(root: &Path, scratch: &Path) -> Result<Self> {
        let device = |path| Stamp::at(path).map(|stamp| stamp.device);
        if device(root) != device(scratch)
            && let Ok(folding) = Self::probe(root)
        {
            return Ok(folding);
        }
        Self::probe(scratch).attempted("write in", scratch)
    }

    fn probe(folder: &Path) -> io::Result<Self> {
        const NAME: &str = ".pi-refactor-\u{e9}-\u{df}-";
        let file = tempfile::NamedTempFile::with_prefix_in(NAME, folder)?;
        let name = file
            .path()
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let answers_to = |other: &str| folder.join(name.replace(NAME, other)).exists();
        Ok(Self {
            case: answers_to(".PI-REFACTOR-\u{e9}-\u{df}-"),
            normalisation: answers_to(".pi-refactor-e\u{301}-\u{df}-"),
            expansion: answers_to(".pi-refactor-\u{e9}-ss-"),
        })
    }

    pub(super) fn folds(self) -> bool {
        self.case || self.normalisation
    }

    pub(super) fn identity(self, path: &RepoPath) -> RepoPath {
        if !self.folds() || path.as_bytes().is_ascii() {
            return RepoPath::new(self.fold(path.as_bytes()));
        }
        let parts = path.as_bytes().split_str("/");
        RepoPath::new(bstr::join("/", parts.map(|name| self.fold(name))))
    }

    fn fold(self, name: &[u8]) -> Vec<u8> {
        if self.case && name.is_ascii() {
            return name.to_ascii_lowercase();
        }
        let Ok(mut text) = name.to_str().map(String::from) else {
            return name.to_vec();
        };
        if self.normalisation {
            text = text.nfd().collect();
        }
        if self.case {
            let small = text.chars().flat_map(char::to_lowercase);
            text = small.map(|letter| self.fold_letter(letter)).collect();
        }
        text.into_bytes()
    }

    /// By way of its capital, as some capitals have two small forms.
    fn fold_letter(self, small: char) -> String {
        const DOTLESS_I: char = '\u{131}';
        let capitals = small.to_uppercase();
        if small == DOTLESS_I || (capitals.len() > 1 && !self.expansion) {
            return small.into();
        }
        capitals.flat_map(char::to_lowercase).collect()
    }
}

/// Paths that stand for all that is within them, however it is spelt.
pub(super) struct Roots<T = ()> {
    folding: Folding,
    by_identity: BTreeMap<RepoPath, T>,
}

impl Roots {
    pub(super) fn of<'a>(folding: Folding, paths: impl IntoIterator<Item = &'a RepoPath>) -> Self {
        Self::with_values(folding, paths.into_iter().map(|path| (path, &())))
    }
}

impl<T: Copy> Roots<T> {
    pub(super) fn with_values<'a>(
        folding: Folding,
        roots: impl IntoIterator<Item = (&'a RepoPath, &'a T)>,
    ) -> Self
    where
        T: 'a,
    {
        let by_identity = roots
            .into_iter()
            .map(|(path, value)| (folding.identity(path), *value));
        Self {
            folding,
            by_identity: by_identity.collect(),
        }
    }

    /// The outermost root that the path is within, as the path spells it.
    pub(super) fn around(&self, path: &RepoPath) -> Option<(RepoPath, T)> {
        let identity = self.folding.identity(path);
        let mut lineage = identity.lineage().zip(path.lineage());
        lineage.find_map(|(key, root)| Some((RepoPath::new(root), *self.by_identity.get(key)?)))
    }

    pub(super) fn cover(&self, path: &RepoPath) -> bool {
        self.around(path).is_some()
    }

    /// Whether the path is itself one of them.
    pub(super) fn include(&self, path: &RepoPath) -> bool {
        self.by_identity.contains_key(&self.folding.identity(path))
    }
}

/// How the disk spells paths. It remembers folders, so it serves only until they are changed.
pub(super) struct Speller<'a> {
    root: &'a Path,
    folding: Folding,
    disk: Disk<'a>,
    folders: HashMap<RepoPath, FolderNames>,
}

#[derive(Default)]
struct FolderNames {
    names: HashSet<Vec<u8>>,
    by_identity: Option<HashMap<Vec<u8>, Vec<u8>>>,
}

impl<'a> Speller<'a> {
    pub(super) fn new(root: &'a Path, folding: Folding) -> Self {
        Self {
            root,
            folding,
            disk: Disk::new(root),
            folders: HashMap::new(),
        }
    }

    /// The path with its last part as the disk spells it. `None` if nothing is there.
    pub(super) fn spelt(&mut self, path: &RepoPath) -> Option<RepoPath> {
        let (folder, folding) = (path.parent(), self.folding);
        let listing = self.listing(&folder);
        if listing.names.contains(path.file_name()) {
            return Some(path.clone());
        }
        let by_identity = listing.by_identity.get_or_insert_with(|| {
            listing
                .names
                .iter()
                .map(|name| (folding.fold(name), name.clone()))
                .collect()
        });
        Some(folder.join(by_identity.get(&folding.fold(path.file_name()))?))
    }

    /// The same for each of its parts.
    pub(super) fn wholly_spelt(&mut self, path: &RepoPath) -> RepoPath {
        let mut spelt = RepoPath::ROOT;
        for name in path.as_bytes().split_str("/") {
            let next = spelt.join(name);
            spelt = self.spelt(&next).unwrap_or(next);
        }
        spelt
    }

    /// The disk's spelling of each path and of the folders above it, where that is another.
    pub(super) fn differences<'p>(
        &mut self,
        paths: impl IntoIterator<Item = &'p RepoPath>,
    ) -> BTreeSet<RepoPath> {
        if !self.folding.folds() {
            return BTreeSet::new();
        }
        let named: BTreeSet<_> = paths
            .into_iter()
            .flat_map(RepoPath::with_ancestors)
            .collect();
        named
            .iter()
            .filter_map(|path| self.difference(path))
            .collect()
    }

    /// The same for all that the index names. Git takes such a file for unchanged.
    pub(super) fn differences_from(&mut self, index: &Index) -> BTreeSet<RepoPath> {
        let mut differences = BTreeSet::new();
        for folder in index.folders().into_iter().chain([RepoPath::ROOT]) {
            for name in index.names_in(&folder) {
                differences.extend(self.difference(&folder.join(name)));
            }
            self.folders.clear();
        }
        differences
    }

    fn difference(&mut self, path: &RepoPath) -> Option<RepoPath> {
        self.spelt(path).filter(|spelt| spelt != path)
    }

    /// A folder that cannot be read counts as empty.
    fn listing(&mut self, folder: &RepoPath) -> &mut FolderNames {
        self.folders.entry(folder.clone()).or_insert_with(|| {
            let is_real =
                folder.is_root() || matches!(self.disk.look(folder), Ok(Found::Folder(_)));
            let entries = is_real
                .then(|| fs::read_dir(folder.under(self.root)).ok())
                .flatten();
            let entries = entries.into_iter().flatten().flatten();
            FolderNames {
                names: entries
                    .map(|entry| entry.file_name().into_encoded_bytes())
                    .collect(),
                by_identity: None,
            }
        })
    }
}

/// Gives each path that is there this spelling of its last part. Gives those that the file system spells its own way.
pub(super) fn respell(
    paths: &BTreeSet<RepoPath>,
    root: &Path,
    folding: Folding,
) -> Result<Vec<RepoPath>> {
    let mut speller = Speller::new(root, folding);
    let mut renamed = Vec::new();
    for path in paths {
        let Some(present) = speller.difference(path) else {
            continue;
        };
        // The folder does not list the new name, so if that answers, it is this very file. Nothing is replaced.
        if path.under(root).symlink_metadata().is_ok() {
            fail_point("respell")?;
            fs::rename(present.under(root), path.under(root))
                .attempted("rename", present.under(root))?;
            renamed.push(path.clone());
        }
    }
    let mut speller = Speller::new(root, folding);
    renamed.retain(|path| speller.difference(path).is_some());
    Ok(renamed)
}
